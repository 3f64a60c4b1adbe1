"""Every call that only Linux has. Each raises OSError elsewhere, and the caller does without.

Setting DIFFBISECT_PORTABLE makes Linux behave as other systems do.
"""

import fcntl
import os
import re
import shutil
import stat
import subprocess
import sys
import weakref
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import BinaryIO

SWITCH = "DIFFBISECT_PORTABLE"
_FICLONE = 0x40049409
_WATCH_LIMIT = Path("/proc/sys/fs/inotify/max_user_watches")
_EVENT_LIMIT = Path("/proc/sys/fs/inotify/max_queued_events")
_SHARE_OF_WATCHES = 8  # the test and the user's editor need watches too
_MOUNTED = "mounted"
_SHELL_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)


class NotLinuxError(OSError):
    pass


def require_linux() -> None:
    if sys.platform != "linux" or os.environ.get(SWITCH):
        raise NotLinuxError("this is not Linux")


def share_blocks(old: BinaryIO, new: BinaryIO) -> None:
    """Make a copy that takes no room until either file is written."""
    require_linux()
    fcntl.ioctl(new, _FICLONE, old.fileno())


class Watcher:
    """Tells which entries of some folders were touched, so that the rest need no look."""

    def __init__(self, root: Path) -> None:
        require_linux()
        from inotify_simple import INotify, flags  # type: ignore[import-untyped]

        self._root = root
        self._most = _most_watches()
        self._queue = INotify()
        weakref.finalize(self, self._queue.close)
        # A write through mmap shows only as CLOSE_WRITE.
        self._events = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.CREATE
        self._events |= flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        self._events |= flags.DELETE_SELF | flags.MOVE_SELF | flags.DONT_FOLLOW
        self._folders: dict[int, str] = {}

    def watch(self, folders: Collection[str]) -> None:
        if len(folders) > self._most:
            raise OSError("too many folders")
        for folder in folders:
            self._folders[self._queue.add_watch(self._root / folder, self._events)] = folder

    def touched(self) -> set[str] | None:
        """The paths with events since the last call. None if some events were lost."""
        paths = set()
        while events := self._queue.read(timeout=0):
            if any(event.wd < 0 for event in events):
                return None
            paths |= {os.path.join(self._folders[e.wd], e.name).rstrip("/") for e in events}
        return paths


class OpenWatcher:
    """Tells which of some files any process has opened. Through an overlay, it needs Linux 6.5."""

    def __init__(self, root: Path, paths: Collection[str]) -> None:
        require_linux()
        from inotify_simple import INotify, flags

        # A watch ends at the first opening, with two events in all, so the queue cannot overflow.
        if len(paths) > min(_most_watches(), int(_EVENT_LIMIT.read_bytes()) // 2):
            raise OSError("too many files")
        self._queue, self._open = INotify(), flags.OPEN
        weakref.finalize(self, self._queue.close)
        self._paths: dict[int, str] = {}
        once = flags.OPEN | flags.ONESHOT | flags.DONT_FOLLOW
        for path in paths:
            with suppress(FileNotFoundError, NotADirectoryError):  # this candidate lacks it
                self._paths[self._queue.add_watch(f"{root}/{path}", once)] = path

    def opened(self) -> frozenset[str]:
        events = self._queue.read(timeout=0)
        return frozenset(self._paths[event.wd] for event in events if event.mask & self._open)


def _most_watches() -> int:
    return int(_WATCH_LIMIT.read_bytes()) // _SHARE_OF_WATCHES


def make_whiteout(path: Path) -> None:
    """In a layer of an overlay, this hides what the layers below have at that path."""
    os.mknod(path, stat.S_IFCHR, os.makedev(0, 0))


def is_whiteout(status: os.stat_result) -> bool:
    return stat.S_ISCHR(status.st_mode) and not status.st_rdev


def is_opaque(folder: str | Path) -> bool:
    """Whether a folder of a layer hides the folders of that path in the layers below."""
    with suppress(OSError):
        return os.getxattr(folder, "user.overlay.opaque") == b"y"
    return False


@dataclass(frozen=True)
class Mount:
    """A line of fstab(5)."""

    source: str
    target: Path
    kind: str
    options: str

    @classmethod
    def bind(cls, source: Path, target: Path, *, read_only: bool = False) -> "Mount":
        return cls(str(source), target, "none", "bind,ro,nosuid,nodev" if read_only else "rbind")

    @classmethod
    def overlay(cls, lower: Sequence[str], upper: str, work: str, target: Path) -> "Mount":
        """Without `volatile`, the end of each probe would wait for the whole disk to be flushed."""
        layers = f"lowerdir={':'.join(lower)},upperdir={upper},workdir={work}"
        return cls("diffbisect", target, "overlay", f"userxattr,volatile,{layers}")

    def __bytes__(self) -> bytes:
        fields = (self.source, str(self.target), self.kind, self.options)
        escaped = (re.sub(r"[\s\\]", _octal, field, flags=re.ASCII) for field in fields)
        return os.fsencode(" ".join(escaped) + "\n")


def _octal(character: re.Match[str]) -> str:
    return f"\\{ord(character[0]):03o}"


def with_mounts(
    mounts: Sequence[Mount],
    optional: Sequence[Mount],
    folder: Path,
    start: Path,
    env: Mapping[str, str],
) -> tuple[list[str], dict[str, str]]:
    """The words to put before a command, so that it alone sees these mounts and begins in `start`.

    They must be run in `folder`, to which the mounts' layers are relative, and with the variables
    that are returned. Each program replaces the one before it, so the command's exit code, signals
    and process id are its own.
    """
    require_linux()
    unshare, mount, env_program, sh = map(_program, ("unshare", "mount", "env", "sh"))
    (folder / _MOUNTED).unlink(missing_ok=True)
    as_root, as_user = [], []
    if not _may_mount():
        as_root = ["--map-root-user"]
        as_user = [f"--map-user={os.getuid()}", f"--map-group={os.getgid()}"]
    staged, placed = _in_two_steps(mounts, folder, "mount")
    before, after = _in_two_steps(optional, folder, "optional")
    script = ""
    for name, table in (("before", before), ("fstab", staged + placed), ("after", after)):
        if table:
            (folder / name).write_bytes(b"".join(map(bytes, table)))
            script += f'"$0" --no-mtab --no-canonicalize --all --fstab {name} '
            script += "|| exit; " if name == "fstab" else "2>/dev/null; "
    script += f': >{_MOUNTED} && exec "$@"'
    # A shell drops the variables that it could not name, and anybody can read a command line. So
    # they travel under other names, which `env` expands.
    odd = (f"{name}={value}" for name, value in env.items() if not _SHELL_NAME.fullmatch(name))
    carried = {f"DIFFBISECT_VARIABLE_{number}": text for number, text in enumerate(odd)}
    restored = [*(f"-u {name}" for name in carried), "--", *(f"${{{name}}}" for name in carried)]
    return [
        *(unshare, "--mount", *as_root, sh, "-c", script, mount),
        *(env_program, f"-S{' '.join(restored)}" if carried else "--", f"PWD={start}"),
        *(unshare, *as_user, f"--wd={start}", "--"),
    ], {**env, **carried}


def _in_two_steps(
    mounts: Sequence[Mount], folder: Path, name: str
) -> tuple[list[Mount], list[Mount]]:
    """A mount may hide the source of another. So all are made aside, and then put in place."""
    staged, placed = [], []
    for number, mount in enumerate(mounts):
        is_folder = os.path.isdir(mount.source if mount.kind == "none" else mount.target)
        stage = Path(f"{name}-{number}-{'folder' if is_folder else 'file'}")
        (Path.mkdir if is_folder else Path.touch)(folder / stage, exist_ok=True)
        if Path(mount.source).is_relative_to(folder.parent):  # ours, so it needs its overlay first
            placed.append(mount)
        else:
            staged.append(replace(mount, target=stage))
            placed.append(Mount.bind(stage, mount.target))
    return staged, sorted(placed, key=lambda m: (m.source.startswith("/"), m.target))


def sockets() -> set[Path]:
    """The real paths of the Unix sockets that processes have bound."""
    found = set()
    with suppress(OSError):
        for name in set(re.findall(rb"(?m)\d (/.*)$", Path("/proc/net/unix").read_bytes())):
            with suppress(OSError):
                if (path := Path(os.fsdecode(name))).is_socket():
                    found.add(path.resolve())
    return found


def were_mounted(folder: Path) -> bool:
    return (folder / _MOUNTED).exists()


@cache
def _program(name: str) -> str:
    """The system's own comes first: a project may bring a program of the same name."""
    if found := shutil.which(name, path=os.defpath) or shutil.which(name):
        return found
    raise OSError(f"{name} is not installed")


@cache
def _may_mount() -> bool:
    """Root needs no user namespace, in which it would lose its rights to other users' files."""
    trial = [_program("unshare"), "--mount", _program("true")]
    return not os.getuid() and not subprocess.run(trial, capture_output=True).returncode
