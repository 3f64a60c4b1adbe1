"""Seen in a mirror, applying regions to base is reverting them, so one search does both."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Protocol

from git_diffbisect.failure import Failure, Likeness
from git_diffbisect.search.guide import Conflict, Guide, Mismatch, Ranking
from git_diffbisect.subset import Subset


class Mirror(Protocol):
    def off(self, applied: Subset) -> Subset:
        """What to revert from full in order to get base with these regions."""


@dataclass(frozen=True)
class MirroredGuide(Guide):
    """A guide's answers with "reverted" and "applied" exchanged."""

    _guide: Guide
    _mirror: Mirror

    def compare(self, reference: Failure | None, seen: Failure | None) -> Likeness:
        return self._guide.compare(reference, seen)

    def ranking(self, failure: Failure | None, off: Subset) -> Ranking:
        return self._guide.ranking(failure, self._mirror.off(off))

    def dependants(self, index: int) -> Iterable[int]:
        return self._guide.prerequisites(index)

    def prerequisites(self, index: int) -> Iterable[int]:
        return self._guide.dependants(index)

    def associates(self, index: int) -> Iterable[int]:
        return self._guide.associates(index)

    def whole_definition(self, index: int) -> Iterable[int]:
        return self._guide.whole_definition(index)

    def conflicts(self, index: int) -> Iterable[Conflict]:
        return (Conflict(each.applied, each.reverted) for each in self._guide.conflicts(index))

    def is_well_formed(self, off: Subset) -> bool:
        return self._guide.is_well_formed(self._mirror.off(off))

    def mismatches(self, off: Subset, failure: Failure | None) -> Iterable[Mismatch]:
        found = self._guide.mismatches(self._mirror.off(off), failure)
        return (replace(each, reverted=each.applied, applied=each.reverted) for each in found)

    def only_reaches(self, caller: Subset, callee: Subset) -> bool:
        return self._guide.only_reaches(caller, callee)

    def changes_of_logic(self, wanted: Subset, among: Subset) -> Subset:
        return self._guide.changes_of_logic(wanted, among)

    def pieces(self, hunks: Subset, large: Subset) -> Subset:
        return self._guide.pieces(hunks, large)

    def within(self, regions: Subset) -> Guide:
        return replace(self, _guide=self._guide.within(regions))

    def wholes(self, regions: Subset) -> Subset:
        return self._guide.wholes(regions)

    def size(self, regions: Subset) -> int:
        return self._guide.size(regions)
