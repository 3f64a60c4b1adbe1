"""Have Linux tell which entries of some folders were touched, so that the rest need no look."""

import ctypes
import io
import os
import struct
import sys
import weakref
from collections.abc import Collection, Iterator
from pathlib import Path

# From inotify(7). A write through mmap shows only as IN_CLOSE_WRITE.
_MODIFY, _ATTRIB, _CLOSE_WRITE, _MOVE, _CREATE, _DELETE = 0x2, 0x4, 0x8, 0xC0, 0x100, 0x200
_DELETE_SELF, _MOVE_SELF = 0x400, 0x800
_EVENTS = _MODIFY | _ATTRIB | _CLOSE_WRITE | _MOVE | _CREATE | _DELETE | _DELETE_SELF | _MOVE_SELF
_HEADER = struct.Struct("iIII")  # watch, mask, cookie, length of the name
_LIMIT = Path("/proc/sys/fs/inotify/max_user_watches")
_OUR_SHARE = 16  # the test and the user's editor need watches too


class Watcher:
    """Raises OSError where it cannot work."""

    def __init__(self, root: Path) -> None:
        if sys.platform != "linux":
            raise OSError("inotify is Linux's")
        self._root = root
        self._most = int(_LIMIT.read_bytes()) // _OUR_SHARE
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._queue = io.FileIO(_checked(self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)))
        weakref.finalize(self, self._queue.close)
        self._prefixes: dict[int, str] = {}
        self._watched: set[str] = set()
        self._touched: set[str] | None = set()

    def restart(self, folders: Collection[str]) -> None:
        """Forget what has happened, and watch the root and these folders below it."""
        if len(folders) > self._most:
            raise OSError("too many folders")
        touched = self.touched()
        if touched is None or touched & self._watched:
            self._watched.clear()
        for folder in {"", *folders} - self._watched:
            place = os.fsencode(f"{self._root}/{folder}")
            watch = _checked(self._libc.inotify_add_watch(self._queue.fileno(), place, _EVENTS))
            self._prefixes[watch] = folder and f"{folder}/"
            self._watched.add(folder)
        self._touched = set()

    def touched(self) -> set[str] | None:
        """None if it may be anything: events were lost, or a watched folder itself was hit."""
        for watch, name in self._events():
            if not name:
                self._touched = None
            elif self._touched is not None:
                self._touched.add(self._prefixes[watch] + os.fsdecode(name))
        return self._touched

    def _events(self) -> Iterator[tuple[int, bytes]]:
        while data := self._queue.read(2**16):
            end = 0
            while end < len(data):
                watch, _, _, length = _HEADER.unpack_from(data, end)
                end += _HEADER.size + length
                yield watch, data[end - length : end].rstrip(b"\0")


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
