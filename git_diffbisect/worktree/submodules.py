"""Find the user's copies of submodules, from which a worktree gets its own."""

import os
from collections.abc import Iterator
from pathlib import Path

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


def users_copy(source: Repository, path: str, commit: str) -> Repository | None:
    """The one on disk, or the one that git keeps of a submodule that has left the tree.

    None if the user never fetched it.
    """
    place = source.root / path
    if on_disk := _open(place, place / ".git"):
        return on_disk
    # It is kept under the submodule's name, which need not be its path.
    for folder, inner, files in os.walk(source.git_dir / "modules"):
        if "HEAD" in files:
            inner.clear()
            if _ask(Path(folder), "rev-parse", "--verify", f"{commit}^{{commit}}"):
                return _open(Path(folder), Path(folder))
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
