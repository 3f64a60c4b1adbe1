"""Look at the user's files as they are now, without changing them or the index."""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path, PurePosixPath

from git_diffbisect.files import Entry
from git_diffbisect.git import Repository, split_nul
from git_diffbisect.git.scratch import scratch_index
from git_diffbisect.report.model import Edit

# A throwaway index must hold just what it is given, and trust no timestamp.
_PLAIN_INDEX = ("-c", "core.sparseCheckout=false", "-c", "core.ignoreStat=false")


def differing(repository: Repository, edits: Sequence[Edit]) -> list[str]:
    """The edited paths that are no longer as in full. Like a snapshot, it skips ignored files."""
    present = [edit.before for edit in edits if edit.before]
    with scratch_index() as env:
        add_to_index(repository, present, env)
        repository.run(*_PLAIN_INDEX, "update-index", "-q", "--refresh", env=env)
        changed = split_nul(repository.run("diff-files", "--name-only", "-z", env=env))
    extra = occupied(repository.root, edits)
    return sorted(changed + [path for path in extra if not _is_ignored(repository, path)])


def occupied(root: Path, edits: Sequence[Edit]) -> list[str]:
    """The paths that full lacks and the revert would create, and that hold a file now."""
    return [edit.path for edit in edits if not edit.before and holds_file(root, edit.path)]


def holds_file(root: Path, path: str) -> bool:
    """Whether a file or symlink is there, and not by way of a symlinked folder."""
    place = root / path
    return not _blocking_parent(root, path) and (place.is_symlink() or place.is_file())


def obstacles(root: Path, written: Iterable[str], deleted: Collection[str]) -> list[str]:
    """What would have to be destroyed, beyond the deleted files, to make room for the written."""
    found = []
    for path in written:
        if parent := _blocking_parent(root, path):
            found.append(parent)
        elif not holds_file(root, path):
            found += _leaves(root, path)
    return sorted({path for path in found if path not in deleted})


def _blocking_parent(root: Path, path: str) -> str | None:
    for parent in reversed(PurePosixPath(path).parents[:-1]):
        place = root / parent
        if place.is_symlink() or (place.exists() and not place.is_dir()):
            return str(parent)
    return None


def _leaves(root: Path, path: str) -> list[str]:
    place = root / path
    if place.is_dir() and not place.is_symlink():
        return [leaf for name in os.listdir(place) for leaf in _leaves(root, f"{path}/{name}")]
    return [path] if os.path.lexists(place) else []


def _is_ignored(repository: Repository, path: str) -> bool:
    ignored = ("ls-files", "--others", "--ignored", "--exclude-standard")
    return bool(repository.run("--literal-pathspecs", *ignored, "--", path))


def add_to_index(repository: Repository, entries: Iterable[Entry], env: dict[str, str]) -> None:
    records = "".join(f"{entry.mode:o} {entry.object_id}\t{entry.path}\0" for entry in entries)
    repository.run(
        *_PLAIN_INDEX, "update-index", "-z", "--index-info", stdin=os.fsencode(records), env=env
    )
