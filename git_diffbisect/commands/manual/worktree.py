"""The one worktree in which a person tries each candidate."""

import json
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec

from git_diffbisect.cache import cache_folder
from git_diffbisect.commands.manual.owner import (
    SHELLS_VARIABLES,
    leave_stand_in,
    mark,
    owner_of,
    stands_in,
)
from git_diffbisect.ecosystems import environment
from git_diffbisect.files import Mode
from git_diffbisect.git import Repository, split_nul
from git_diffbisect.git.scratch import scratch_index
from git_diffbisect.text import shell_word
from git_diffbisect.worktree.copying import CopyIsolation, FrozenFiles, PlainFiles
from git_diffbisect.worktree.disk import remove
from git_diffbisect.worktree.ignored import IgnoredFiles
from git_diffbisect.worktree.job import Notify, Project, Recipe
from git_diffbisect.worktree.lease import remove_worktrees
from git_diffbisect.worktree.maker import usage_of
from git_diffbisect.worktree.repository import link_to
from git_diffbisect.worktree.worktree import command_environment

_NOTE = "contents.json"
_WHOLE = ("-c", "core.sparseCheckout=false")


class _Contents(msgspec.Struct, frozen=True):
    """Stored beside the worktree."""

    git_dir: str
    tree: str  # of the candidate that was laid
    ignored: list[str] = msgspec.field(name="guests")  # the paths that were brought along
    environment: str | None = msgspec.field(name="venv")
    links: dict[str, str] = {}  # the tracked symlinks that we have given another target
    version: int = 1


class ManualWorktree:
    """It is one of the user's own git worktrees, so that they can work in it as in any other."""

    def __init__(self, repository: Repository, notify: Notify) -> None:
        self._repository, self._notify = repository, notify
        self._home = cache_folder("manual", repository.git_dir)
        self._note = self._home / _NOTE
        self.root = self._home / (repository.root.name or "project")
        active = (SHELLS_VARIABLES.get(name, "") for name in environment.activation_variables())
        self.is_environment_active = any(Path(path).is_relative_to(self._home) for path in active)

    @property
    def environment(self) -> str | None:
        """A stand-in for the user's installed packages, in which the project's own lead here."""
        contents = self._contents()
        return contents.environment if contents else None

    def holds(self, tree: str) -> bool:
        contents = self._contents()
        return contents is not None and contents.tree == tree

    def lay(self, tree: str, commit: Callable[[], str], recipe: Recipe) -> None:
        if self.holds(tree):
            return
        was_inside = stands_in(self.root)
        if contents := self._contents():
            self._save_edits(self._git(contents), contents)
            self._note.unlink()  # if this is cut short, the worktree is no candidate at all
        if not (contents and self._switch(contents, tree, commit)):
            self._demolish()
            contents = self._build(tree, commit(), recipe)
        if was_inside and not stands_in(self.root):
            self.lead_back()
        draft = self._note.with_suffix(".new")
        draft.write_text(
            json.dumps(msgspec.to_builtins(msgspec.structs.replace(contents, tree=tree)))
        )
        draft.replace(self._note)

    def lead_back(self) -> None:
        self._notify(f"The folder that you are in was replaced: cd {shell_word(str(self.root))}")

    def close(self) -> None:
        if contents := self._contents():
            self._save_edits(self._git(contents), contents)
        self._demolish()

    def _demolish(self) -> None:
        leave_stand_in()
        remove_worktrees(self._repository, self._home)
        for orphan in self._orphans():
            if (contents := _read(orphan.root.parent / _NOTE)) and orphan.root.exists():
                self._save_edits(orphan, contents)
            remove_worktrees(self._repository, orphan.root.parent)

    def _orphans(self) -> Iterator[Repository]:
        """The manual worktrees that were made before the checkout was moved."""
        common_dir = self._repository.common_dir
        for pointer in list(common_dir.glob("worktrees/*/gitdir")):
            root = (
                (pointer.parent / os.fsdecode(pointer.read_bytes()).rstrip("\n")).resolve().parent
            )
            owner = owner_of(pointer.parent)
            if owner and not (owner / ".git").exists() and root.parent.parent == self._home.parent:
                yield Repository(root, pointer.parent, common_dir, pointer.parent / "index")

    def _contents(self) -> _Contents | None:
        """None where the worktree has to be made anew."""
        contents = _read(self._note)
        is_whole = contents and self.root.exists() and os.path.isdir(contents.git_dir)
        return contents if is_whole else None

    def _git(self, contents: _Contents) -> Repository:
        git_dir = Path(contents.git_dir)
        return Repository(self.root, git_dir, self._repository.common_dir, git_dir / "index")

    def _build(self, tree: str, commit: str, recipe: Recipe) -> _Contents:
        source, scratch = self._repository, self._home / ".files"
        project, ignored = Project(source, commit), IgnoredFiles.of(source, recipe)
        frozen = FrozenFiles(ignored, scratch / "ignored", self._notify)
        files = CopyIsolation(project, frozen, usage_of(project, recipe), scratch, self.root)
        to_activate = _prepare(files.site)
        files.forget_start()
        remove(scratch / "ignored")
        files.checkout.offer_git()  # for the submodules
        git = link_to(source, self.root, commit)
        shutil.copy2(files.checkout.repository.index, git.index)
        mark(git.git_dir, source.root)
        brought = [path for path in ignored.topmost if not environment.is_cache(path)]
        return _Contents(str(git.git_dir), tree, brought, to_activate, files.redirected)

    def _switch(self, contents: _Contents, tree: str, commit: Callable[[], str]) -> bool:
        """False where a submodule moves or an ignored file is in the way: that takes a new one."""
        git = self._git(contents)
        listing = ("diff-tree", "-r", "-z", "--ignore-submodules=none", contents.tree, tree)
        fields = split_nul(git.run(*listing))
        headers, paths = fields[::2], fields[1::2]
        moves_submodule = any(f"{Mode.SUBMODULE:o} " in header[:15] for header in headers)
        if moves_submodule or not set(paths).isdisjoint((*contents.ignored, *contents.links)):
            return False
        git.run("clean", "-fdq", *_without(contents.ignored))
        git.run(*_WHOLE, "checkout", "-qf", "--no-recurse-submodules", "--detach", commit())
        for path, target in contents.links.items():
            remove(self.root / path)
            (self.root / path).symlink_to(target)
        listed = split_nul(git.run("ls-files", "-z", "--recurse-submodules"))
        files = {path for path in listed if os.path.lexists(self.root / path)}
        environment.refresher(PlainFiles(self.root, files), contents.ignored)(set(paths))
        return True

    def _save_edits(self, git: Repository, contents: _Contents) -> None:
        with scratch_index() as env:
            git.run(*_WHOLE, "read-tree", contents.tree, env=env)
            git.run(*_WHOLE, "add", "--update", *_without(contents.links), env=env)
            listing = ("ls-files", "-z", "--others", "--exclude-standard")
            new = git.run(*listing, *_without(contents.ignored), env=env)
            git.run("update-index", "--add", "--replace", "-z", "--stdin", stdin=new, env=env)
            patch = git.run("diff-index", "--cached", "-p", "--binary", contents.tree, env=env)
        if patch:
            saved = self._repository.state_dir / "edits" / f"{time.time_ns():x}.patch"
            saved.parent.mkdir(parents=True, exist_ok=True)
            saved.write_bytes(patch)
            self._notify(f"Your edits in the worktree are saved in {saved}")


def _read(note: Path) -> _Contents | None:
    try:
        return msgspec.convert(json.loads(note.read_bytes()), _Contents)
    except (FileNotFoundError, ValueError, msgspec.ValidationError):
        return None


def _prepare(site: environment.Site) -> str | None:
    """Make the stand-ins, and return the one to activate."""
    env = command_environment(site)
    origins = {ours: theirs for theirs, ours in site.stand_ins.items() if ours.is_dir()}
    for stand_in, origin in origins.items():
        mark(stand_in, origin)
    active = (Path(env.get(name, "")) for name in environment.activation_variables())
    inside = (site.root / path for path in site.replaced)
    return next((str(folder) for folder in (*active, *inside) if folder in origins), None)


def _without(paths: Iterable[str]) -> list[str]:
    return ["--", ".", *(f":(exclude,literal){path}" for path in paths)]
