"""A file as git stores it, and the files by which a candidate differs from full."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum


class Mode(IntEnum):
    REGULAR = 0o100644
    EXECUTABLE = 0o100755
    SYMLINK = 0o120000
    SUBMODULE = 0o160000


@dataclass(frozen=True, slots=True)
class Entry:
    """A file as a tree lists it."""

    path: str
    mode: Mode
    object_id: str


@dataclass(frozen=True, slots=True)
class File:
    """`data` is the blob, before any smudge filter. For a submodule it is the hex commit id."""

    mode: Mode
    data: bytes


# How a candidate differs from full, by path from the root. None: the candidate has no such file.
Overlay = Mapping[str, File | None]
