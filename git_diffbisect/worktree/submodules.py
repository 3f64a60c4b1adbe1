"""Give a worktree its submodules, from the objects that the user already has."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from git_diffbisect.errors import Refusal
from git_diffbisect.files import Mode
from git_diffbisect.git import GitError, Repository, git, split_nul


def listed(source: Repository) -> Iterator[str]:
    for record in split_nul(source.run("ls-files", "--stage", "-z")):
        if record.startswith(f"{Mode.SUBMODULE:o}"):
            yield record.partition("\t")[2]


def checked_out(source: Repository) -> Iterator[tuple[str, Repository]]:
    """The submodules that the user has on disk."""
    for path in listed(source):
        if found := _open(source.root / path, source.root / path / ".git"):
            yield path, found


def borrow_submodule(
    source: Repository, path: str, commit: str, root: Path, git_dir: Path
) -> tuple[Repository, Repository] | None:
    """An empty working tree at `commit` and the user's copy. None if they never fetched one."""
    theirs = _users_copy(source, path, commit)
    if theirs is None:
        return None
    place = root / path
    git_dir.parent.mkdir(parents=True)
    kind = "--object-format=" + ("sha1" if len(commit) == 40 else "sha256")
    git("init", "--quiet", "--template=", kind, f"--separate-git-dir={git_dir}", place, cwd=root)
    theirs.lend_objects(git_dir / "objects")
    if (theirs.common_dir / "shallow").exists():
        shutil.copy(theirs.common_dir / "shallow", git_dir)
    ours = Repository(place, git_dir, git_dir, git_dir / "index")
    if not ours.resolve(f"{commit}^{{commit}}"):
        raise Refusal(
            "submodule-commit-missing",
            f"The submodule {path} lacks commit {commit[:12]}; run `git fetch` in it.",
        )
    ours.run("config", "lfs.storage", theirs.common_dir / "lfs")
    ours.run("update-ref", "--no-deref", "HEAD", commit)
    return ours, theirs


def _users_copy(source: Repository, path: str, commit: str) -> Repository | None:
    """The one on disk, or the one that git keeps of a submodule that has left the tree."""
    place = source.root / path
    if on_disk := _open(place, place / ".git"):
        return on_disk
    # It is kept under the submodule's name, which need not be its path.
    for folder, inner, files in os.walk(source.git_dir / "modules"):
        if "HEAD" in files:
            inner.clear()
            if _ask(Path(folder), "rev-parse", "--verify", f"{commit}^{{commit}}"):
                return _open(place, Path(folder))
    return None


def _open(place: Path, location: Path) -> Repository | None:
    question = ("rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
    if location.exists() and (answer := _ask(location, *question)):
        git_dir, common_dir = map(Path, answer.splitlines())
        return Repository(place, git_dir, common_dir, git_dir / "index")
    return None


def _ask(location: Path, *question: str) -> str:
    try:
        answer = git(f"--git-dir={location}", "--work-tree=.", *question, cwd=location.parent)
    except GitError:
        return ""
    return os.fsdecode(answer)
