"""File operations on folders that a probe may have left in any state."""

import os
import secrets
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from git_diffbisect.worktree import linux

_LEAST_ROOM = 2**18


def remove(path: Path) -> None:
    """Delete whatever is there, read-only folders included. No symlink is followed."""
    if not is_folder(path):
        if os.path.lexists(path):
            path.unlink()
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        path.chmod(stat.S_IRWXU)
        for child in path.iterdir():
            remove(child)
        path.rmdir()


def set_aside(path: Path, trash: Path) -> None:
    """Move a folder to where it can be deleted later. Deleting is slow on some disks."""
    trash.mkdir(exist_ok=True)
    try:
        path.rename(trash / secrets.token_hex(8))
    except OSError:
        remove(path)


def status_of(path: str | Path) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def is_folder(path: str | Path) -> bool:
    """A symlink to a folder is none."""
    status = status_of(path)
    return bool(status and stat.S_ISDIR(status.st_mode))


def is_reached_directly(root: Path, path: str) -> bool:
    """Whether no symlink lies on the way, by which a write could leave the root."""
    return all(is_folder(f"{root}/{folder}") for folder in parents(path))


def make_folder(path: Path) -> None:
    """Have a real folder there that we can write, whatever is there now."""
    if not is_folder(path):
        remove(path)
        path.mkdir(parents=True)
    if (mode := path.stat().st_mode) & stat.S_IRWXU != stat.S_IRWXU:
        path.chmod(mode | stat.S_IRWXU)


def copy(source: str | Path, target: str | Path) -> None:
    """Copy a file or a symlink with its times, or make an empty folder for a folder."""
    mode = os.lstat(source).st_mode
    if stat.S_ISDIR(mode):
        os.makedirs(target, mode & 0o777 | stat.S_IRWXU, exist_ok=True)
    elif stat.S_ISLNK(mode):
        os.symlink(os.readlink(source), target)
    elif stat.S_ISREG(mode):
        # Opened once: ext4 flushes a file that is truncated and written again, which is slow.
        with open(source, "rb") as old, open(target, "wb") as new:
            try:
                linux.share_blocks(old, new)
            except OSError:
                shutil.copyfileobj(old, new)
        shutil.copystat(source, target)


def walk(root: Path, path: str) -> Iterator[str]:
    """A path from the root and all below it, each folder first. No symlink is followed."""
    yield path
    if is_folder(f"{root}/{path}"):
        for name in names_in(f"{root}/{path}"):
            yield from walk(root, joined(path, name))


def names_in(folder: str | Path) -> list[str]:
    """Nothing for a folder that is gone or cannot be read."""
    with suppress(OSError):
        return os.listdir(folder)
    return []


def joined(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def parents(path: str) -> Iterator[str]:
    """The folders above a relative path, nearest first, without the root."""
    while path := path.rpartition("/")[0]:
        yield path


def is_full(folder: Path) -> bool:
    """Too full for a failure on this disk to be trusted."""
    try:
        disk = os.statvfs(folder)
    except OSError:
        return False
    lacks_room = disk.f_blocks and disk.f_bavail * disk.f_frsize < _LEAST_ROOM
    return bool(lacks_room or (disk.f_files and not disk.f_favail))


def let_clock_tick(marker: Path) -> int:
    """Wait until a new file is sure to look newer than any before it, and return that time."""
    marker.touch()
    before = marker.stat().st_mtime_ns
    marker.touch()
    while (now := marker.stat().st_mtime_ns) == before:
        time.sleep(0.0005)
        marker.touch()
    return now
