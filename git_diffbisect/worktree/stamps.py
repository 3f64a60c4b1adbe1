"""Find what a probe did to a folder tree, with no reading and at most one lstat for each file."""

import os
import stat
from collections import Counter
from collections.abc import Collection, Iterable, KeysView
from pathlib import Path

from git_diffbisect.worktree.disk import parents, remove
from git_diffbisect.worktree.watcher import Watcher

_ROOT = "."
_WORTH_WATCHING = 1000  # files


class Stamps:
    """Any write, chmod or replacement moves a file's ctime, and no program can set that back."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._files: dict[str, int] = {}
        self._folders: dict[str, tuple[int, int]] = {}
        self._holdings: Counter[str] = Counter()  # how many files lie below each folder
        self._watcher: Watcher | None = None
        self._can_watch = True

    def __contains__(self, path: str) -> bool:
        return path in self._files or path in self._holdings

    @property
    def files(self) -> KeysView[str]:
        return self._files.keys()

    def touch(self, paths: Iterable[str]) -> None:
        for path in paths:
            os.utime(f"{self._root}/{path}", follow_symlinks=False)
            self._files[path] = os.lstat(f"{self._root}/{path}").st_ctime_ns

    def add(self, paths: Collection[str]) -> None:
        for path in paths:
            self._files[path] = os.lstat(f"{self._root}/{path}").st_ctime_ns
        self._holdings.update(folder for path in paths for folder in parents(path))

    def discard(self, paths: Iterable[str]) -> list[str]:
        """Returns the folders that are left with no file of ours."""
        emptied = []
        for path in paths:
            if self._files.pop(path, None) is not None:
                self._holdings.subtract(parents(path))
                emptied += [folder for folder in parents(path) if not self._holdings[folder]]
        for folder in emptied:
            del self._holdings[folder]
        return emptied

    def settle(self) -> None:
        """From here on, any change is a probe's."""
        if self._can_watch and (self._watcher or len(self._files) >= _WORTH_WATCHING):
            try:
                self._watcher = self._watcher or Watcher(self._root)
                self._watcher.restart(self._holdings)
            except OSError:
                self._watcher, self._can_watch = None, False
        folders = () if self._watcher else (_ROOT, *self._holdings)
        self._folders = {name: self._folder_stamp(name) for name in folders}

    def survey(self, *, thorough: bool = False) -> tuple[set[str], set[str]]:
        """The files that were changed or deleted, and the entries that may be new.

        A watcher misses a write through a hard link from elsewhere; a thorough survey does not.
        """
        touched = self._watcher.touched() if self._watcher and not thorough else None
        # The loss of a folder that some process still stands in shows only in its parent.
        if touched is None or touched & self._holdings.keys() or not self._root.is_dir():
            entries = self._entries_of_changed_folders()
            changed = self._changed_files(self._files)
        else:
            entries = {path for path in touched if os.path.lexists(f"{self._root}/{path}")}
            changed = self._changed_files(touched & self._files.keys())
        return changed, {path for path in entries if path not in self}

    def _entries_of_changed_folders(self) -> set[str]:
        """They are made sound, so that no later step is led out of the tree by a symlink."""
        entries: set[str] = set()
        for folder in (_ROOT, *sorted(self._holdings)):
            if self._folder_stamp(folder) != self._folders.get(folder):
                prefix = "" if folder == _ROOT else f"{folder}/"
                entries.update(prefix + name for name in os.listdir(self._sound(folder)))
        return entries

    def _changed_files(self, suspects: Iterable[str]) -> set[str]:
        changed = set()
        root = os.open(self._root, os.O_RDONLY)
        lstat = os.lstat  # with no watcher, this loop is most of the time between two probes
        try:
            for path in suspects:
                try:
                    if lstat(path, dir_fd=root).st_ctime_ns != self._files[path]:
                        changed.add(path)
                except OSError:
                    changed.add(path)
        finally:
            os.close(root)
        return changed

    def _folder_stamp(self, folder: str) -> tuple[int, int]:
        try:
            status = os.lstat(f"{self._root}/{folder}")
        except OSError:
            return 0, 0
        return status.st_ino, status.st_ctime_ns

    def _sound(self, folder: str) -> Path:
        path = self._root / folder
        if path.is_symlink() or not path.is_dir():
            remove(path)
            path.mkdir(parents=True)
        if (mode := path.stat().st_mode) & stat.S_IRWXU != stat.S_IRWXU:
            path.chmod(mode | stat.S_IRWXU)
        return path
