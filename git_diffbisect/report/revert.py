"""A result's revert: as a patch, as a stash entry, and against the user's files as they are now."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from git_diffbisect.diff import Changes
from git_diffbisect.errors import RuntimeFault
from git_diffbisect.git import GitError, Repository, split_nul
from git_diffbisect.git.disk import holds_file, is_alias
from git_diffbisect.git.stash import add_entry
from git_diffbisect.git.trees import (
    DIFF_TREE,
    MAX_TEXT_BYTES,
    changed_files,
    modified_on_disk,
    path_of,
)
from git_diffbisect.report.model import Edit, Report, Revert
from git_diffbisect.subset import Subset
from git_diffbisect.text import listed

_PATCH = (*DIFF_TREE, "-p", "--binary")


def build_revert(changes: Changes, hunks: Subset) -> Revert:
    """The patch of huge files is left empty, and `patch_of` makes it if it is asked for."""
    repository, sides = changes.repository, changes.sides
    failing = sides.base_tree if changes.onto_base else sides.full_tree
    trees = failing, changes.store(changes.switched(hunks))
    edits = tuple(Edit(path_of(*pair), *pair) for pair in changed_files(repository, *trees))
    size = sum(
        max(len(changes.content(f.old)), len(changes.content(f.new)))
        for f in changes.by_file(hunks)
    )
    patch = b""
    if size <= MAX_TEXT_BYTES:
        with suppress(GitError):  # running out of memory here must not lose a finished search
            patch = repository.run(*_PATCH, *trees)
    return Revert(trees[1], edits, patch)


def patch_of(repository: Repository, report: Report, revert: Revert) -> bytes:
    if revert.patch:
        return revert.patch
    require_objects(repository, report, revert)
    return repository.run(*_PATCH, report.failing_commit, revert.tree)


def stash_revert(repository: Repository, report: Report, revert: Revert) -> str:
    """Add a stash entry whose diff is the revert, and return its commit id."""
    require_objects(repository, report, revert)
    names = listed(report.ids(report.suspects))
    what = f"the cluster {names}" if report.cluster else names
    title = f"{report.words.switch} {what}"
    return add_entry(repository, report.failing_commit, revert.tree, title)


def has_objects(repository: Repository, report: Report, revert: Revert) -> bool:
    """No ref protects the trees of a search, so `git gc` prunes them in time."""
    return all(repository.resolve(f"{n}^{{tree}}") for n in (report.failing_commit, revert.tree))


def require_objects(repository: Repository, report: Report, revert: Revert) -> None:
    if not has_objects(repository, report, revert):
        way_on = (
            "Its patch is still there: `git diffbisect show` prints the command that applies it."
        )
        raise RuntimeFault(
            "result-pruned",
            "`git gc` has pruned the trees of the last result. "
            + (way_on if revert.patch else "Run the search again."),
        )


def differing(repository: Repository, edits: Sequence[Edit]) -> list[str]:
    """The edited paths that are no longer as in full. Like a snapshot, it skips ignored files."""
    changed = modified_on_disk(repository, [edit.before for edit in edits if edit.before])
    extra = occupied(repository.root, edits)
    return sorted(changed + [path for path in extra if not _is_ignored(repository, path)])


def not_checked_out(repository: Repository, edits: Sequence[Edit]) -> list[str]:
    """The edited paths that the index has as in full, and that a sparse checkout leaves out."""
    absent = [e.before for e in edits if e.before and not os.path.lexists(repository.root / e.path)]
    index = set(split_nul(repository.run("ls-files", "-t", "--stage", "-z"))) if absent else ()
    return [e.path for e in absent if f"S {e.mode:o} {e.object_id} 0\t{e.path}" in index]


def occupied(root: Path, edits: Sequence[Edit]) -> list[str]:
    """The paths that full lacks and the revert would create, and that hold a file now."""
    paths = {edit.path for edit in edits}
    created = (edit.path for edit in edits if not edit.before)
    return [path for path in created if holds_file(root, path) and not is_alias(root, path, paths)]


def _is_ignored(repository: Repository, path: str) -> bool:
    ignored = ("ls-files", "--others", "--ignored", "--exclude-standard")
    return bool(repository.run("--literal-pathspecs", *ignored, "--", path))
