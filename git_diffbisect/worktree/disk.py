"""File operations on folders that a probe may have left in any state."""

import glob
import os
import shutil
import stat
import time
from collections.abc import Iterator
from pathlib import Path

_LEAST_ROOM = 2**18


def remove(path: Path) -> None:
    """Delete whatever is there, read-only folders included. No symlink is followed."""
    if path.is_symlink() or not path.is_dir():
        if os.path.lexists(path):
            path.unlink()
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        path.chmod(stat.S_IRWXU)
        for child in path.iterdir():
            remove(child)
        path.rmdir()


def is_full(folder: Path) -> bool:
    """Too full for a failure on this disk to be trusted."""
    try:
        disk = os.statvfs(folder)
    except OSError:
        return False
    lacks_room = disk.f_blocks and disk.f_bavail * disk.f_frsize < _LEAST_ROOM
    return bool(lacks_room or (disk.f_files and not disk.f_favail))


def parents(path: str) -> Iterator[str]:
    """The folders above a relative path, nearest first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def forget_bytecode(source: Path) -> None:
    """Python trusts it for any source of the same size that was written in the same second."""
    cache = source.parent / "__pycache__"
    if source.suffix == ".py" and not cache.is_symlink():
        for compiled in [*cache.glob(f"{glob.escape(source.stem)}.*"), source.with_suffix(".pyc")]:
            remove(compiled)


def let_clock_tick(marker: Path) -> None:
    """Return once a file written from now on is sure to look newer than any written before."""
    marker.touch()
    before = marker.stat().st_mtime_ns
    marker.touch()
    while marker.stat().st_mtime_ns == before:
        time.sleep(0.0005)
        marker.touch()
