"""Names for regions and pieces that hold across releases, for stored formats."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from os import fsencode
from typing import TYPE_CHECKING

from git_diffbisect.diff.regions import Kind, Region
from git_diffbisect.subset import Subset

if TYPE_CHECKING:
    from git_diffbisect.diff.changes import Changes


class Naming:
    def __init__(self, changes: "Changes") -> None:
        self._changes = changes
        self._names: dict[int, str] = {}

    def name(self, region: Region) -> str:
        """A short ASCII name made from the region's path, kind and content.

        It stays the same when other regions come, go or are cut differently. Equal regions of one
        file are told apart by their order. A piece's name is its region's, a dot, and its own.
        """
        if region.index not in self._names:
            changes = self._changes
            whole = changes.regions[changes.whole(region.index)]
            if whole is region:
                prefix, siblings = "", [changes.regions[index] for index in region.file.regions]
            else:
                prefix = f"{self.name(whole)}."
                siblings = (
                    changes.aligned_in(whole) if region.piece else changes.pieces(whole.index)
                )
            seen: Counter[str] = Counter()
            for sibling in siblings:
                digest = self._digest(sibling)
                seen[digest] += 1
                ordinal = f"-{seen[digest]}" if seen[digest] > 1 else ""
                self._names[sibling.index] = prefix + digest + ordinal
        return self._names[region.index]

    def names(self, subset: Subset) -> list[str]:
        return [self.name(self._changes[index]) for index in subset]

    def named(self, names: Iterable[str]) -> Subset:
        """The regions and pieces that have these names. Raises KeyError for an unknown one."""
        indexes = []
        for name in names:
            if name not in self._indexes:
                whole = self._changes.regions[self._indexes[name.partition(".")[0]]]
                pieces = self._changes.pieces(whole.index) + self._changes.aligned_in(whole)
                self._indexes.update((self.name(piece), piece.index) for piece in pieces)
            indexes.append(self._indexes[name])
        return Subset.of(indexes)

    @cached_property
    def all_names(self) -> list[str]:
        return self.names(self._changes.everything)

    @cached_property
    def _indexes(self) -> dict[str, int]:
        return {self.name(region): region.index for region in self._changes.regions}

    def _digest(self, region: Region) -> str:
        entries = region.file.old, region.file.new
        if upgrade := region.upgrade:
            content = [ascii((upgrade.package, upgrade.old, upgrade.new)).encode()]
        elif region.piece:
            content = [b"piece", *map(b"".join, self._changes.text(region))]
        elif region.kind is Kind.REGION:
            content = [b"".join(lines) for lines in self._changes.text(region)]
        elif region.kind in (Kind.RENAME, Kind.MODE):  # the same whatever is edited in the file
            content = [fsencode(entry.path) for entry in entries if entry]
        else:
            content = [entry.object_id.encode() for entry in entries if entry]
        parts = [fsencode(region.path), region.kind.encode(), *content]
        return hashlib.sha256(b"".join(b"%d %b" % (len(p), p) for p in parts)).hexdigest()[:16]
