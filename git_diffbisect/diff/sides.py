"""Turn what the user asked for into two trees that cannot change under the search."""

import re
import shutil
from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import StrEnum
from os import fsencode

from git_diffbisect.errors import Refusal
from git_diffbisect.git import GitError, Repository, join_nul, split_nul
from git_diffbisect.git.filters import unlike_checkout
from git_diffbisect.git.scratch import scratch_index
from git_diffbisect.text import listed, printable


class Source(StrEnum):
    """Where full came from."""

    WORKING_TREE = "working-tree"
    INDEX = "index"
    COMMIT = "commit"
    MERGE = "merge"  # made in memory

    @property
    def has_commits(self) -> bool:
        """Whether commits lead from base to full."""
        return self in (Source.COMMIT, Source.MERGE)


@dataclass(frozen=True)
class Parent:
    """One of the two commits that a merge joins."""

    commit: str
    name: str  # as the user knows it


@dataclass(frozen=True)
class Sides:
    source: Source
    base_commit: str | None  # None below a root commit
    base_tree: str
    full_commit: str  # for the working tree or the index, a commit that no ref points to
    full_tree: str
    # The edited files that `git status` does not show, because they are marked skip-worktree or
    # assume-unchanged. Such an edit is usually a local setting that every probe needs.
    hidden_edits: tuple[str, ...] = ()
    parents: tuple[Parent, ...] = ()  # where base is the merge base of these: ours, then theirs
    tip: str | None = None  # the commit on top of which `full_commit` was made for this search

    @property
    def last_commit(self) -> str:
        return self.tip or self.full_commit

    @property
    def tips(self) -> list[str]:
        """The revisions whose history bears on the diff. A range may be on another branch."""
        return ["HEAD", self.last_commit] if self.source.has_commits else ["HEAD"]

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
    tree, hidden_edits = _snapshot(repository, staged)
    full = repository.commit(tree, head, message="The changes under test")
    sides = _sides(repository, Source.INDEX if staged else Source.WORKING_TREE, base_commit, full)
    return replace(sides, hidden_edits=hidden_edits, tip=head)


def with_files(repository: Repository, sides: Sides, paths: Collection[str]) -> Sides:
    """Committed sides, with these files of the working tree added to full."""
    with scratch_index() as env:
        repository.run("read-tree", sides.full_tree, env=env)
        listing = join_nul(paths)
        adding = ("update-index", "--add", "--replace", "-z", "--stdin")
        repository.run("-c", "core.safecrlf=false", *adding, stdin=listing, env=env)
        tree = repository.text("write-tree", env=env)
    full = repository.commit(tree, sides.full_commit, message="The files of the test")
    return replace(sides, full_commit=full, full_tree=tree, tip=sides.full_commit)


def freeze_merge(repository: Repository, ours: str, theirs: str) -> Sides:
    """Merge two commits in memory. Base is their merge base."""
    parents = tuple(Parent(_commit(repository, name), name) for name in (ours, theirs))
    commits = [parent.commit for parent in parents]
    base = _merge_base(repository, commits[0], commits[1], f"{ours} and {theirs}")
    if base == commits[1]:
        raise Refusal(
            "empty-diff",
            f"{ours} already holds all of {theirs}, so there is nothing to merge; to search a "
            "merge that was committed, use --target 'MERGE^!'.",
        )
    try:
        # With --stdin, a conflict is a result and not an error.
        merging = ("merge-tree", "--stdin", "--name-only", "--no-messages")
        output = repository.run(*merging, stdin=f"{' '.join(commits)}\n".encode())
    except GitError as error:
        message = "git could not merge in memory, which takes git 2.39 or later; commit the merge"
        raise Refusal("no-merge", f"{message} and use --target 'HEAD^!'.", error.output) from error
    is_clean, tree, *paths = split_nul(output)
    if is_clean != "1":
        where = f" in {listed(paths[:-1], most=20)}" if paths[:-1] else ""
        raise Refusal(
            "merge-conflict",
            f"Merging {theirs} into {ours} conflicts{where}. Make the merge and commit it, then "
            "use --target 'HEAD^!'.",
        )
    full = repository.commit(tree, *commits, message="The merge under test")
    return replace(_sides(repository, Source.MERGE, base, full), parents=parents)


def from_merge_base(repository: Repository, sides: Sides) -> Sides:
    """If full is a merge of two lines of work, widen the diff so that it holds them both."""
    commits = repository.text("rev-parse", f"{sides.last_commit}^@").split()
    if len(commits) != 2 or not repository.succeeds("merge-base", *commits):
        return sides
    base = repository.text("merge-base", *commits)
    widened = _sides(repository, sides.source, base, sides.full_commit)
    if base in commits or widened.base_tree == widened.full_tree:
        return sides
    parents = tuple(Parent(commit, commit[:10]) for commit in commits)
    return replace(widened, parents=parents, tip=sides.tip)


def unseen_edits(repository: Repository, sides: Sides) -> list[str]:
    """Reasons, for a refusal, why the user's files may fail where full passes."""
    if sides.source is not Source.WORKING_TREE:
        return []
    paths = unlike_checkout(repository, sides.full_tree)
    reason = (
        f"git does not store {printable(listed(paths))} as on your disk, so no probe sees those "
        "bytes: look at the line endings (`git ls-files --eol`) and at what a clean filter strips."
    )
    return [reason] if paths else []


def _snapshot(repository: Repository, staged: bool) -> tuple[str, tuple[str, ...]]:
    """Store the working tree or the index, and return the tree and its `hidden_edits`.

    The user's index is only read.
    """
    if repository.run("ls-files", "--unmerged"):
        raise Refusal(
            "unmerged",
            "There are unresolved merge conflicts; resolve them and `git add` the files first.",
        )
    hidden: set[str] = set()
    with scratch_index() as env:
        if repository.index.exists():
            # With a newer mtime git would trust entries that were edited in the same second.
            shutil.copy2(repository.index, env["GIT_INDEX_FILE"])
        if not staged:
            hidden = _unhide(repository, env)
            _add_all(repository, env)
        tree = repository.text("write-tree", env=env)
    if hidden:
        unstaged = repository.run("diff-index", "--cached", "--name-only", "-z", tree, "--")
        hidden &= set(split_nul(unstaged))
    return tree, tuple(sorted(hidden))


def _unhide(repository: Repository, env: dict[str, str]) -> set[str]:
    """Unmark and return the assume-unchanged and skip-worktree files: a test sees their edits."""
    entries = split_nul(repository.run("ls-files", "-v", "-z", env=env))
    marked = (entry[2:] for entry in entries if entry[0] in "hsS")
    present = {path for path in marked if (repository.root / path).is_file()}
    if request := join_nul(present):
        for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
            repository.run("update-index", flag, "-z", "--stdin", stdin=request, env=env)
    return present


def _add_all(repository: Repository, env: dict[str, str]) -> None:
    """`git add --all`, but for untracked repositories.

    A clone is no change of this project's, and comes along to probes as ignored files do. A
    repository that has no commit is taken for a plain folder.
    """
    listing = ("ls-files", "--others", "--exclude-standard", "-z")
    # ls-files lists no folder but a repository.
    nested = [path for path in split_nul(repository.run(*listing, env=env)) if path[-1] == "/"]
    has_commit = ("rev-parse", "--verify", "HEAD")
    if empty := [f for f in nested if not repository.succeeds(f"--git-dir={f}.git", *has_commit)]:
        # git goes into any folder of which the index lists a file, and then finds this one gone.
        blob = repository.write_blob(b"")
        records = "".join(f"100644 {blob}\t{folder}.diffbisect\0" for folder in empty)
        repository.run("update-index", "-z", "--index-info", stdin=fsencode(records), env=env)
        _add_all(repository, env)
        return
    clones = (f":(exclude,literal){folder[:-1]}" for folder in nested)
    adding = ("add", "--all", "--sparse", "--", ".", *clones)
    repository.run("-c", "core.safecrlf=false", *adding, env=env)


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
    return _merge_base(repository, left, right, f"The two ends of {target}"), right


def _merge_base(repository: Repository, left: str, right: str, names: str) -> str:
    try:
        return repository.text("merge-base", left, right)
    except GitError as error:
        raise Refusal(
            "no-merge-base",
            f"{names} share no history here; run `git fetch --unshallow` in a "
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
