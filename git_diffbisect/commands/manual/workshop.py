"""The one worktree in which a person tries each candidate."""

import json
import os
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from git_diffbisect.cache import cache_folder
from git_diffbisect.commands.manual.owner import SHELLS_VENV, leave_stand_in, mark, stands_in
from git_diffbisect.files import Mode
from git_diffbisect.git import Repository, split_nul
from git_diffbisect.git.scratch import scratch_index
from git_diffbisect.text import shell_word
from git_diffbisect.worktree.checkout import Checkout
from git_diffbisect.worktree.disk import forget_bytecode, remove
from git_diffbisect.worktree.ignored import take_stock
from git_diffbisect.worktree.job import Notify, Recipe
from git_diffbisect.worktree.lease import remove_worktrees
from git_diffbisect.worktree.luggage import Luggage
from git_diffbisect.worktree.surroundings import HostSurroundings, Site
from git_diffbisect.worktree.worktree import add_worktree

_WHOLE = ("-c", "core.sparseCheckout=false")


@dataclass(frozen=True)
class _Contents:
    """Stored beside the worktree."""

    git_dir: str
    tree: str  # of the candidate that was laid
    guests: list[str]  # the ignored paths that were brought along
    venv: str | None
    version: int = 1


class Workshop:
    def __init__(self, repository: Repository, notify: Notify) -> None:
        self._repository, self._notify = repository, notify
        self._home = cache_folder("manual", repository.git_dir)
        self._note = self._home / "contents.json"
        self.root = self._home / (repository.root.name or "project")
        self.is_venv_active = Path(SHELLS_VENV).is_relative_to(self._home)

    @property
    def venv(self) -> str | None:
        """A stand-in for the user's environment, in which an editable install leads here."""
        contents = self._contents()
        return contents.venv if contents else None

    def holds(self, tree: str) -> bool:
        contents = self._contents()
        return contents is not None and contents.tree == tree

    def lay(self, tree: str, commit: Callable[[], str], recipe: Recipe) -> None:
        if self.holds(tree):
            return
        was_inside = stands_in(self.root)
        if contents := self._contents():
            self._save_edits(contents)
            self._note.unlink()  # if this is cut short, the worktree is no candidate at all
        if not (contents and self._switch(contents, tree, commit)):
            self._demolish()
            contents = self._build(tree, commit(), recipe)
        if was_inside and not stands_in(self.root):
            self.lead_back()
        draft = self._note.with_suffix(".new")
        draft.write_text(json.dumps(asdict(replace(contents, tree=tree))))
        draft.replace(self._note)

    def lead_back(self) -> None:
        self._notify(f"The folder that you are in was replaced: cd {shell_word(str(self.root))}")

    def close(self) -> None:
        if contents := self._contents():
            self._save_edits(contents)
        self._demolish()

    def _demolish(self) -> None:
        leave_stand_in()
        remove_worktrees(self._repository, self._home)

    def _contents(self) -> _Contents | None:
        """None where the worktree has to be made anew."""
        try:
            contents = _Contents(**json.loads(self._note.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None
        return contents if self.root.exists() and os.path.isdir(contents.git_dir) else None

    def _git(self, contents: _Contents) -> Repository:
        git_dir = Path(contents.git_dir)
        return Repository(self.root, git_dir, self._repository.common_dir, git_dir / "index")

    def _build(self, tree: str, commit: str, recipe: Recipe) -> _Contents:
        source, home = self._repository, self._home
        belongings = take_stock(source, recipe, self._notify)
        worktree = add_worktree(source, commit, self.root)
        mark(worktree.git_dir, source.root)
        checkout = Checkout(worktree, source, home / ".git-scratch")
        luggage = Luggage(source.root, belongings, home / ".ignored")
        luggage.unpack(self.root, checkout.holds, luggage.paths)
        remove(home / ".ignored")
        (home / ".python").mkdir()
        site = Site(source.root, self.root, home / ".python", luggage.venvs)
        return _Contents(str(worktree.git_dir), tree, list(belongings.sizes), _venv(site, recipe))

    def _switch(self, contents: _Contents, tree: str, commit: Callable[[], str]) -> bool:
        """False where a submodule moves or an ignored file is in the way: that takes a new one."""
        git = self._git(contents)
        listing = ("diff-tree", "-r", "-z", "--ignore-submodules=none", contents.tree, tree)
        fields = split_nul(git.run(*listing))
        headers, paths = fields[::2], fields[1::2]
        moves_submodule = any(f"{Mode.SUBMODULE:o} " in header[:15] for header in headers)
        if moves_submodule or not set(paths).isdisjoint(contents.guests):
            return False
        git.run("clean", "-fdq", *_without(contents.guests))
        git.run(*_WHOLE, "checkout", "-qf", "--no-recurse-submodules", "--detach", commit())
        for path in paths:
            forget_bytecode(self.root / path)
        return True

    def _save_edits(self, contents: _Contents) -> None:
        git = self._git(contents)
        with scratch_index() as env:
            git.run(*_WHOLE, "read-tree", contents.tree, env=env)
            git.run(*_WHOLE, "add", "--update", env=env)
            listing = ("ls-files", "-z", "--others", "--exclude-standard")
            new = git.run(*listing, *_without(contents.guests), env=env)
            git.run("update-index", "--add", "--replace", "-z", "--stdin", stdin=new, env=env)
            patch = git.run("diff-index", "--cached", "-p", "--binary", contents.tree, env=env)
        if patch:
            saved = self._repository.state_dir / "edits" / f"{time.time_ns():x}.patch"
            saved.parent.mkdir(parents=True, exist_ok=True)
            saved.write_bytes(patch)
            self._notify(f"Your edits in the worktree are saved in {saved}")


def _venv(site: Site, recipe: Recipe) -> str | None:
    """Make the stand-ins, and return the one to activate."""
    origins = {site.root / path: site.checkout / path for path in site.venvs}
    active = HostSurroundings(site, recipe).env.get("VIRTUAL_ENV")
    if active and active != os.environ["VIRTUAL_ENV"]:
        origins = {Path(active): Path(os.environ["VIRTUAL_ENV"])} | origins
    for stand_in, origin in origins.items():
        mark(stand_in, origin)
    return next(map(str, origins), None)


def _without(paths: list[str]) -> list[str]:
    return ["--", ".", *(f":(exclude,literal){path}" for path in paths)]
