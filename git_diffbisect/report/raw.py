"""Files exactly as they are on disk: no filter, no line-ending conversion, no ignore rule."""

import os
import stat
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from git_diffbisect.files import Mode
from git_diffbisect.report.disk import holds_file


@dataclass(frozen=True)
class RawFile:
    mode: Mode
    data: bytes  # for a symlink, its target
    permissions: int | None = None  # None: those that the umask gives a new file


# By path from the root. None: no file is there.
RawFiles = Mapping[str, RawFile | None]


def read_raw(root: Path, path: str) -> RawFile | None:
    place = root / path
    if not holds_file(root, path):
        return None
    if place.is_symlink():
        return RawFile(Mode.SYMLINK, os.readlink(os.fsencode(place)))
    permissions = stat.S_IMODE(place.stat().st_mode)
    mode = Mode.EXECUTABLE if permissions & stat.S_IXUSR else Mode.REGULAR
    return RawFile(mode, place.read_bytes(), None if permissions == _usual(mode) else permissions)


def write_raw(root: Path, files: RawFiles) -> None:
    """Deletions come first, since a file may be giving way to a folder, or a folder to a file."""
    for path, file in files.items():
        if file is None and holds_file(root, path):
            (root / path).unlink()
            _remove_empty_parents(root, path)
    for path, file in files.items():
        if file:
            _write(root / path, file)


def _write(place: Path, file: RawFile) -> None:
    """By a rename, so that no file is ever half written and no symlink is written through."""
    place.parent.mkdir(parents=True, exist_ok=True)
    if not place.is_symlink():
        for folder, _, _ in os.walk(place, topdown=False):
            os.rmdir(folder)
    with tempfile.TemporaryDirectory(prefix=".diffbisect-", dir=place.parent) as folder:
        draft = Path(folder, "draft")
        if file.mode is Mode.SYMLINK:
            os.symlink(file.data, draft)
        else:
            draft.write_bytes(file.data)
            draft.chmod(file.permissions or _usual(file.mode))
        draft.replace(place)


def _remove_empty_parents(root: Path, path: str) -> None:
    """As git does, except for the folder in which the user's shell stands."""
    with suppress(OSError):
        for parent in PurePosixPath(path).parents[:-1]:
            if (root / parent).samefile(os.curdir):
                return
            (root / parent).rmdir()


def _usual(mode: Mode) -> int:
    umask = os.umask(0o077)  # it can be read only by setting it
    os.umask(umask)
    return (0o777 if mode is Mode.EXECUTABLE else 0o666) & ~umask
