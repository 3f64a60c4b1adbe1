"""A frozen copy of the ignored files, from which each worktree gets a copy of its own.

Symlinks and hard links would let a test write through to the user's files.
"""

import fcntl
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from git_diffbisect.worktree.disk import parents, remove
from git_diffbisect.worktree.ignored import Belongings

_FICLONE = 0x40049409  # Linux: share the blocks until either file is written


class Luggage:
    def __init__(self, source: Path, belongings: Belongings, store: Path) -> None:
        self.venvs = belongings.venvs
        self._source, self._store = source, store
        self._linked = belongings.linked
        self._entries: dict[str, os.stat_result] = {}
        past = time.time() - 1
        for path, status in belongings.copied.items():
            with suppress(FileNotFoundError, PermissionError):
                _copy(f"{source}/{path}", f"{store}/{path}", status)
                if status.st_mtime > past + 1:  # make would take it for newer than any source
                    os.utime(f"{store}/{path}", (past, past), follow_symlinks=False)
                self._entries[path] = os.lstat(f"{store}/{path}")
        own = [*self._entries, *self._linked, *self.venvs]
        self.paths = frozenset(own) | {folder for path in own for folder in parents(path)}

    def around(self, replaced: Collection[str]) -> set[str]:
        """What went with these paths, for a file can be ignored in full and tracked in base."""
        lost = self.paths.intersection(replaced)
        # To write below a link, git has put a folder in its place.
        lost |= {f for path in replaced for f in parents(path) if f in self._linked}
        if not lost:
            return set()
        below = {path for path in self.paths if not lost.isdisjoint(parents(path))}
        return below | lost | {folder for path in lost for folder in parents(path)}

    def unpack(self, root: Path, is_taken: Callable[[str], bool], only: Collection[str]) -> None:
        """Put those of these paths in place that are missing. The candidate's own files win."""
        blocked: set[str] = set()
        for path in sorted(only):
            place, status = f"{root}/{path}", self._entries.get(path)
            if not blocked.isdisjoint(parents(path)):
                continue
            if path in self._linked and not is_taken(path):
                remove(root / path)
            if is_taken(path) or os.path.lexists(place):
                blocked.update([path] * (os.path.islink(place) or not os.path.isdir(place)))
            elif path in self._linked:
                os.symlink(self._source / path, place)
            elif status and stat.S_ISLNK(status.st_mode):
                os.symlink(self._link_target(path, root), place)
            elif status:
                _copy(f"{self._store}/{path}", place, status)
            elif path not in self.venvs:
                os.mkdir(place)

    def discard_changes(self, root: Path, is_taken: Callable[[str], bool]) -> None:
        """Delete whatever probes added or altered, for `unpack` to put back."""
        for path, packed in self._entries.items():
            place = root / path
            if is_taken(path) or not os.path.lexists(place):
                continue
            status = place.lstat()
            if stat.S_ISDIR(packed.st_mode) and stat.S_ISDIR(status.st_mode):
                for added in {f"{path}/{name}" for name in os.listdir(place)} - self.paths:
                    if not is_taken(added):
                        remove(root / added)
            elif _essence(status) != _essence(packed):
                remove(place)

    def _link_target(self, path: str, root: Path) -> str:
        """A link into the checkout leads into the worktree; one that leaves it still arrives."""
        target = os.readlink(self._store / path)
        absolute = Path(os.path.normpath((self._source / path).parent / target))
        if not absolute.is_relative_to(self._source):
            return str(absolute)
        return os.path.relpath(root / absolute.relative_to(self._source), (root / path).parent)


def _essence(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_mode, status.st_size, status.st_mtime_ns


def _copy(source: str, target: str, status: os.stat_result) -> None:
    """Times are kept, so that build output stays older than the sources, which are new."""
    if stat.S_ISDIR(status.st_mode):
        os.makedirs(target, exist_ok=True)
        return
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if stat.S_ISLNK(status.st_mode):
        os.symlink(os.readlink(source), target)
        return
    # Opened once: ext4 flushes a file that is truncated and written again, at many times the cost.
    with open(source, "rb") as old, open(target, "wb") as new:
        if not _reflinked(old, new):
            shutil.copyfileobj(old, new)
    shutil.copystat(source, target)


def _reflinked(old: BinaryIO, new: BinaryIO) -> bool:
    if sys.platform == "linux":
        with suppress(OSError):
            return not fcntl.ioctl(new, _FICLONE, old.fileno())
    return False
