"""Turn what the user asked for into two trees that cannot change under the search."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from os import fsencode
from pathlib import Path

from git_diffbisect.errors import Refusal
from git_diffbisect.git import GitError, Repository, split_nul
from git_diffbisect.worktree.scratch import scratch_folder


class Source(StrEnum):
    """Where full came from."""

    WORKING_TREE = "working-tree"
    INDEX = "index"
    COMMIT = "commit"


@dataclass(frozen=True)
class Sides:
    source: Source
    base_commit: str | None  # None below a root commit
    base_tree: str
    full_commit: str  # for the working tree or the index, a commit that no ref points to
    full_tree: str

    def same(self, other: "Sides") -> bool:
        return (self.base_tree, self.full_tree) == (other.base_tree, other.full_tree)


def freeze(
    repository: Repository, base: str | None = None, target: str | None = None, staged: bool = False
) -> Sides:
    if target is not None:
        if staged:
            raise Refusal("usage", "--staged and --target both name the failing side; drop one.")
        return _sides(repository, Source.COMMIT, *_committed_sides(repository, base, target))
    head = _commit(repository, "HEAD")
    base_commit = head if base is None else _commit(repository, base)
    tree = snapshot(repository, staged=staged)
    full = repository.commit(tree, head, message="The changes under test")
    return _sides(repository, Source.INDEX if staged else Source.WORKING_TREE, base_commit, full)


def snapshot(repository: Repository, *, staged: bool = False) -> str:
    """Store the working tree, or the index, as a tree. The user's index is only read."""
    if repository.run("ls-files", "--unmerged"):
        raise Refusal(
            "unmerged",
            "There are unresolved merge conflicts; resolve them and `git add` the files first.",
        )
    with scratch_index() as env:
        if repository.index.exists():
            # With a newer mtime git would trust entries that were edited in the same second.
            shutil.copy2(repository.index, env["GIT_INDEX_FILE"])
        if not staged:
            _reveal_hidden_edits(repository, env)
            repository.run("-c", "core.safecrlf=false", "add", "--all", "--sparse", env=env)
        return repository.text("write-tree", env=env)


@contextmanager
def scratch_index() -> Iterator[dict[str, str]]:
    """The environment in which git works on a throwaway index."""
    with scratch_folder() as folder:
        yield {"GIT_INDEX_FILE": str(Path(folder, "index"))}


def _reveal_hidden_edits(repository: Repository, env: dict[str, str]) -> None:
    """The user's test sees edits to assume-unchanged and skip-worktree files, so full has them."""
    entries = split_nul(repository.run("ls-files", "-v", "-z", env=env))
    hidden = [entry[2:] for entry in entries if entry[0] in "hsS"]
    present = b"".join(fsencode(p) + b"\0" for p in hidden if (repository.root / p).is_file())
    if present:
        for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
            repository.run("update-index", flag, "-z", "--stdin", stdin=present, env=env)


def _sides(repository: Repository, source: Source, base: str | None, full: str) -> Sides:
    base_tree = (
        repository.text("rev-parse", f"{base}^{{tree}}") if base else repository.text("mktree")
    )
    return Sides(source, base, base_tree, full, repository.text("rev-parse", f"{full}^{{tree}}"))


def _committed_sides(
    repository: Repository, base: str | None, target: str
) -> tuple[str | None, str]:
    one_commit = target.endswith("^!")
    ends = re.fullmatch(r"(.*?)\.\.\.?(.*)", target)
    if not one_commit and (not ends or repository.resolve(target)):
        return _commit(repository, "HEAD" if base is None else base), _commit(repository, target)
    if base is not None:
        raise Refusal("usage", f"The range {target} names its own base; drop --base.")
    if not ends:
        commit = _commit(repository, target.removesuffix("^!"))
        return _first_parent(repository, commit), commit
    left, right = (_commit(repository, end or "HEAD") for end in ends.groups())
    try:
        return repository.text("merge-base", left, right), right
    except GitError as error:
        raise Refusal(
            "no-merge-base",
            f"The two ends of {target} share no history here; run `git fetch --unshallow` in a "
            "shallow clone, or compare two trees with --base A --target B.",
        ) from error


def _first_parent(repository: Repository, commit: str) -> str | None:
    parent = repository.resolve(f"{commit}^")
    header = repository.run("cat-file", "commit", commit).partition(b"\n\n")[0]
    if parent is None and b"\nparent " in header:
        raise Refusal(
            "unknown-revision",
            f"This shallow clone lacks the parent of {commit[:12]}; run `git fetch --deepen=1`.",
        )
    return parent


def _commit(repository: Repository, revision: str) -> str:
    # Two steps, since a revision such as `:/text` would swallow the suffix.
    named = repository.resolve(revision)
    commit = named and repository.resolve(f"{named}^{{commit}}")
    if commit:
        return commit
    if revision == "HEAD":
        raise Refusal(
            "no-commits",
            "This branch has no commits yet, so there is no base; commit a passing state first.",
        )
    raise Refusal(
        "unknown-revision",
        f"'{revision}' names no commit; check it with `git log -1`, or fetch it first.",
    )
