"""The units that a search switches on and off."""

from dataclasses import dataclass
from enum import StrEnum

from git_diffbisect.files import Entry


class Kind(StrEnum):
    REGION = "region"  # lines of a text file; every other kind is atomic
    ADDED = "added"
    DELETED = "deleted"
    RENAME = "rename"
    MODE = "mode"
    BINARY = "binary"
    TYPE = "type"
    SUBMODULE = "submodule"


@dataclass(frozen=True, slots=True, eq=False)
class FileChange:
    path: str  # the new path, or the old one for a deletion
    old: Entry | None
    new: Entry | None
    regions: range  # their indexes


@dataclass(frozen=True, slots=True, eq=False)
class Region:
    """`old` and `new` are lines, counted from 0. They are empty for an atomic change."""

    index: int
    id: str
    kind: Kind
    file: FileChange
    old: range = range(0)
    new: range = range(0)

    @property
    def path(self) -> str:
        return self.file.path


def header_start(lines: range) -> int:
    """The start as a hunk header gives it: the first line, or the line before an empty range."""
    return lines.start + 1 if lines else lines.start
