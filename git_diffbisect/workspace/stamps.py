"""Find what a probe did to a folder tree, with one lstat for each file and no reading."""

import os
import stat
from collections import Counter
from collections.abc import Collection, Iterable, KeysView
from pathlib import Path

from git_diffbisect.workspace.disk import parents, remove

_ROOT = "."


class Stamps:
    """Any write, chmod or replacement moves a file's ctime, and no program can set that back."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._files: dict[str, int] = {}
        self._folders: dict[str, tuple[int, int]] = {}
        self._holdings: Counter[str] = Counter()  # how many files lie below each folder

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

    def stamp_folders(self) -> None:
        self._folders = {name: self._folder_stamp(name) for name in (_ROOT, *self._holdings)}

    def survey(self) -> tuple[set[str], set[str]]:
        """The files that were changed or deleted, and the entries that may be new.

        Folders are made sound first, so that no later step is led out of the tree by a symlink.
        """
        entries: set[str] = set()
        for folder in sorted(self._folders, key=lambda name: (name != _ROOT, name)):
            if self._folder_stamp(folder) != self._folders[folder]:
                prefix = "" if folder == _ROOT else f"{folder}/"
                entries.update(prefix + name for name in os.listdir(self._sound(folder)))
        return self._changed_files(), {path for path in entries if path not in self}

    def _changed_files(self) -> set[str]:
        changed = set()
        root = os.open(self._root, os.O_RDONLY)
        lstat = os.lstat  # this loop is nearly all the time between two probes
        try:
            for path, ctime in self._files.items():
                try:
                    if lstat(path, dir_fd=root).st_ctime_ns != ctime:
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
