"""Files exactly as they are on disk: no filter, no line-ending conversion, no ignore rule."""

import os
import stat
import tempfile
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from git_diffbisect.files import Mode


@dataclass(frozen=True)
class RawFile:
    mode: Mode
    data: bytes  # for a symlink, its target
    permissions: int | None = None  # None: those that the umask gives a new file
    owner: tuple[int, int] | None = field(default=None, compare=False)  # None: its folder's


# By path from the root. None: no file is there.
RawFiles = Mapping[str, RawFile | None]


def read_raw(root: Path, path: str) -> RawFile | None:
    place = root / path
    if not holds_file(root, path):
        return None
    status = place.lstat()
    owner = status.st_uid, status.st_gid
    if place.is_symlink():
        return RawFile(Mode.SYMLINK, os.readlink(os.fsencode(place)), None, owner)
    permissions = stat.S_IMODE(status.st_mode)
    mode = Mode.EXECUTABLE if permissions & stat.S_IXUSR else Mode.REGULAR
    unusual = None if permissions == _usual(mode) else permissions
    return RawFile(mode, place.read_bytes(), unusual, owner)


def read_all(root: Path, paths: Collection[str]) -> dict[str, RawFile | None]:
    return {path: None if is_alias(root, path, paths) else read_raw(root, path) for path in paths}


def is_alias(root: Path, path: str, paths: Collection[str]) -> bool:
    """Whether this path only leads to another of these, on a disk that ignores case."""
    return (actual := spelled(root, path)) != path and actual in paths


def spelled(root: Path, path: str) -> str:
    """The path as the disk spells it, which may be in another case."""
    found = Path()
    for name in path.split("/"):
        is_in_doubt = all(os.path.lexists(root / found / n) for n in (name, name.swapcase()))
        names = os.listdir(root / found) if is_in_doubt else []
        alike = (other for other in names if other.casefold() == name.casefold())
        found /= name if name in names else next(alike, name)
    return str(found)


def write_raw(root: Path, files: RawFiles) -> None:
    """Delete files and then write files, since a file and a folder may be changing places."""
    for path, file in files.items():
        if file is None and holds_file(root, path):
            (root / path).unlink()
            _remove_empty_parents(root, path)
    deleted = {path.casefold() for path, file in files.items() if file is None}
    for path in (path for path, file in files.items() if file and path.casefold() in deleted):
        for folder in map(str, reversed(PurePosixPath(path).parents[:-1])):
            if (actual := spelled(root, folder)) != folder:  # ignored files kept it from going
                (root / actual).rename(root / folder)
    given: dict[int, RawFile] = {}  # by inode: two names of one file may need different bytes
    for path, file in files.items():
        if file:
            place = root / path
            fits = holds_file(root, path) and given.setdefault(place.lstat().st_ino, file) == file
            if not (fits and _overwrite(place, file)):
                _create(place, file)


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


def _overwrite(place: Path, file: RawFile) -> bool:
    """Write into the file that is there, which keeps its owner, hard links and attributes.

    Returns False for a symlink, and for a file that cannot be written, such as a running program.
    """
    if file.mode is Mode.SYMLINK or place.is_symlink():
        return False
    permissions = file.permissions or _usual(file.mode)
    try:
        if not os.access(place, os.W_OK):
            place.chmod(place.stat().st_mode | stat.S_IWUSR)
        with place.open("r+b") as stream:
            stream.write(file.data)
            stream.truncate()
        if stat.S_IMODE(place.stat().st_mode) != permissions:
            place.chmod(permissions)
    except OSError:
        return False
    return True


def _create(place: Path, file: RawFile) -> None:
    """Put a new file in place by a rename, so that no symlink is written through."""
    for parent in reversed(place.parents):
        if not parent.exists():
            parent.mkdir()
            _give(parent, _owner(parent.parent))
    if not place.is_symlink():
        for folder, _, _ in os.walk(place, topdown=False):
            os.rmdir(folder)
    with tempfile.TemporaryDirectory(prefix=".diffbisect-", dir=place.parent) as folder:
        draft = Path(folder, "draft")
        if file.mode is Mode.SYMLINK:
            os.symlink(file.data, draft)
        else:
            draft.write_bytes(file.data)
        _give(draft, file.owner or _owner(place.parent))
        if file.mode is not Mode.SYMLINK:
            draft.chmod(file.permissions or _usual(file.mode))
        draft.replace(place)


def _owner(place: Path) -> tuple[int, int]:
    status = place.stat()
    return status.st_uid, status.st_gid


def _give(place: Path, owner: tuple[int, int]) -> None:
    with suppress(OSError):  # only root may give a file away
        os.chown(place, *owner, follow_symlinks=False)


def _remove_empty_parents(root: Path, path: str) -> None:
    """Remove folders that became empty, as git does, but not the one that the user stands in."""
    with suppress(OSError):
        for parent in PurePosixPath(path).parents[:-1]:
            if (root / parent).samefile(os.curdir):
                return
            (root / parent).rmdir()


def _usual(mode: Mode) -> int:
    umask = os.umask(0o077)  # it can be read only by setting it
    os.umask(umask)
    return (0o777 if mode is Mode.EXECUTABLE else 0o666) & ~umask
