"""Tell what probes did to a folder of copies, and put back what was there at the start."""

import os
import stat
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from git_diffbisect.worktree import linux
from git_diffbisect.worktree.disk import (
    copy,
    is_folder,
    is_reached_directly,
    joined,
    make_folder,
    names_in,
    parents,
    remove,
    status_of,
)

_WORTH_WATCHING = 1000  # entries


class Store:
    """Files that are set aside, each under its path from some root."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.saved: dict[str, str] = {}  # where each path's file, symlink or folder lies

    def save(self, path: str, source: str | Path) -> None:
        """One that has gone, or cannot be read, is passed over."""
        with suppress(FileNotFoundError, PermissionError):
            place = self._free_place(path)
            copy(source, place)
            # A build would take output from the future for newer than any source.
            if os.lstat(place).st_mtime > (now := time.time()):
                os.utime(place, (now - 1, now - 1), follow_symlinks=False)
            self.saved[path] = place

    def save_symlink(self, path: str, target: str | Path) -> None:
        os.symlink(target, place := self._free_place(path))
        self.saved[path] = place

    def _free_place(self, path: str) -> str:
        folder = os.path.dirname(path)
        if folder not in self.saved or not self.saved[folder].startswith(f"{self._folder}/"):
            os.makedirs(self._folder / folder, exist_ok=True)
            for above in parents(path):
                self.saved.setdefault(above, f"{self._folder}/{above}")
        if path in self.saved:
            remove(self._folder / path)
        return f"{self._folder}/{path}"


class StartingState(Store):
    """The starting state of the untracked paths in `root`. `shared` is from another store."""

    def __init__(self, root: Path, folder: Path, shared: Mapping[str, str]) -> None:
        super().__init__(folder)
        self.root = root
        self.saved |= shared
        self.stamps = Stamps(root)

    def restore(self, paths: Collection[str], is_taken: Callable[[str], bool]) -> None:
        """Have these paths, and all below them, as at the start. Those that are taken stay."""
        paths = set(paths)
        for path in paths:
            if not is_taken(path) and is_reached_directly(self.root, path):
                make_folder((self.root / path).parent)
                remove(self.root / path)
        wanted = paths & self.saved.keys()
        if folders := tuple(f"{path}/" for path in wanted if is_folder(self.saved[path])):
            wanted.update(path for path in self.saved if path.startswith(folders))
        wanted.update([f for path in paths for f in parents(path) if f in self.saved])
        usable = {""}  # real folders, so that no write follows a symlink
        for path in sorted(wanted):
            place = f"{self.root}/{path}"
            if os.path.dirname(path) in usable:
                if not os.path.lexists(place):
                    copy(self.saved[path], place)
                elif not is_folder(place):
                    continue
                usable.add(path)
        self.stamps.record(paths | wanted)


class Stamps:
    """Finds changes with no reading, and with at most one lstat for each entry.

    Any write, chmod or replacement moves a file's ctime, and no program can set that back.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._files: dict[str, int] = {}
        self._folders: dict[str, tuple[int, int, int]] = {}  # inode, mode and ctime
        self._suspects: set[str] = set()  # what differed at the last look
        self._watcher: linux.Watcher | None = None
        self._can_watch = True
        self.record([""])

    def record(self, paths: Iterable[str]) -> None:
        """Take the present state of these paths for the right one."""
        folders = []
        for path in paths:
            self._files.pop(path, None)
            known = self._folders.pop(path, None)
            if status := status_of(f"{self._root}/{path}"):
                if stat.S_ISDIR(status.st_mode):
                    self._folders[path] = status.st_ino, status.st_mode, status.st_ctime_ns
                    folders.append(path)
                else:
                    self._files[path] = status.st_ctime_ns
            if known and path not in self._folders:
                self._forget_below(path)
        self._watch(folders)

    def _forget_below(self, folder: str) -> None:
        self._files = {p: v for p, v in self._files.items() if not p.startswith(f"{folder}/")}
        self._folders = {p: v for p, v in self._folders.items() if not p.startswith(f"{folder}/")}

    def _watch(self, folders: Collection[str]) -> None:
        try:
            if self._watcher:
                self._watcher.watch(folders)
            elif self._can_watch and len(self._files) >= _WORTH_WATCHING:
                self._watcher = linux.Watcher(self._root)
                self._watcher.watch(self._folders)
        except OSError:
            self._watcher, self._can_watch = None, False

    def changed(self, *, thorough: bool = False) -> set[str]:
        """The known paths that were changed or deleted, and the topmost new ones.

        A watcher misses a write through a hard link from elsewhere; a thorough look does not.
        """
        touched = self._watcher.touched() if self._watcher else None
        if touched is None or thorough:
            touched = {*self._files, *self._folders}
        suspects = touched | self._suspects
        changed = set()
        # A folder is suspect only for what happened to it, and not for what happened in it.
        for folder in sorted(suspects & self._folders.keys()):
            status = status_of(f"{self._root}/{folder}")
            inode, mode, ctime = self._folders[folder]
            if not status or (status.st_ino, status.st_mode) != (inode, mode):
                changed.add(folder)
            elif status.st_ctime_ns != ctime:
                names = names_in(f"{self._root}/{folder}")
                suspects.update(joined(folder, name) for name in names)
        if lost := tuple(joined(folder, "") for folder in changed):
            known = (*self._files, *self._folders)
            changed.update(path for path in known if path.startswith(lost))
            for folder in changed & self._folders.keys():
                if is_folder(self._root / folder) and is_reached_directly(self._root, folder):
                    make_folder(self._root / folder)
                    changed.update(joined(folder, name) for name in names_in(self._root / folder))
        changed.update(self._differing(suspects - self._folders.keys() - changed))
        self._suspects = changed
        return set(changed)

    def _differing(self, paths: Iterable[str]) -> Iterable[str]:
        root, files, lstat = f"{self._root}/", self._files, os.lstat
        for path in paths:  # with no watcher, this loop is most of the time between two probes
            try:
                if lstat(root + path).st_ctime_ns != files.get(path):
                    yield path
            except OSError:
                if path in files:
                    yield path
