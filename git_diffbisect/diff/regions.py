"""The units that a search switches on and off."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from git_diffbisect.diff.pieces import Piece
from git_diffbisect.files import Entry, Overlay


class Kind(StrEnum):
    REGION = "region"  # lines of a text file; every other kind is atomic
    ADDED = "added"
    DELETED = "deleted"
    RENAME = "rename"
    MODE = "mode"
    BINARY = "binary"
    TYPE = "type"
    SUBMODULE = "submodule"
    DEPENDENCY = "dependency"


@dataclass(frozen=True, slots=True)
class Upgrade:
    """A package whose version differs between base and full, in either direction."""

    package: str
    old: str | None  # None: that side does not have it
    new: str | None
    path: str  # its manifest, or its lockfile if only that changed
    needed_by: tuple[str, ...] = ()  # empty if the project itself asks for it

    def __str__(self) -> str:
        if self.old and self.new:
            return f"{self.package} {self.old} → {self.new}"
        return f"{self.package} {self.old or self.new} {'removed' if self.old else 'added'}"


class PackageFiles(Protocol):
    """A lockfile and its manifests, which are cut by package and not by line."""

    @property
    def upgrades(self) -> Mapping[Upgrade, tuple[range, range]]:
        """Each with its old and new lines in its manifest."""

    @property
    def changed(self) -> Mapping[str, tuple[Entry, Entry]]:
        """The old and new file at each path that the upgrades are written in."""

    @property
    def carried(self) -> Mapping[str, Entry | None]:
        """Full's file, if any, at each other path that changes only together with a package."""

    def upgraded(self, path: str) -> bytes:
        """Base's file with every upgrade applied. Its other changes are ordinary regions."""

    def made_in(self, contents: Mapping[str, bytes]) -> set[Upgrade]:
        """The upgrades whose package has another version in these files than on base."""

    def files(self, reverted: Collection[Upgrade], others: Overlay) -> Overlay:
        """The files with these upgrades reverted, on top of the ordinary regions in `others`."""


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
    upgrade: Upgrade | None = None
    piece: Piece | None = None  # the lines of its source are left out if those are in another file

    @property
    def path(self) -> str:
        return self.file.path


def header_start(lines: range) -> int:
    """The start as a hunk header gives it: the first line, or the line before an empty range."""
    return lines.start + 1 if lines else lines.start
