"""What a narrowing is after. Reverting and witnessing are one search, mirrored.

Each chooses a set of regions: to revert from full until the test passes, or to apply to base
until it fails.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from git_diffbisect.failure import Likeness
from git_diffbisect.search.guide import Guide, Mismatch
from git_diffbisect.search.model import Outcome, Probe, Purpose, Verdict
from git_diffbisect.subset import Subset


class Answer(Enum):
    ENOUGH = auto()
    SHORT = auto()
    UNCLEAR = auto()  # it did not build, or failed in some other way


def likeness(guide: Guide, reference: Outcome, seen: Outcome) -> Likeness:
    if (reference.verdict, reference.timed_out) != (seen.verdict, seen.timed_out):
        return Likeness.OTHER
    return Likeness.SAME if seen.timed_out else guide.compare(reference.failure, seen.failure)


@dataclass(frozen=True)
class Goal(ABC):
    guide: Guide
    choices: Subset

    @abstractmethod
    def probe(self, chosen: Subset, chance: float = 0.5) -> Probe:
        """`chance` is how likely the choice is to be enough."""

    @abstractmethod
    def chosen(self, off: Subset) -> Subset: ...

    @abstractmethod
    def is_reached(self, outcome: Outcome) -> bool: ...

    @abstractmethod
    def answer(self, outcome: Outcome, obstacle: Outcome) -> Answer:
        """Whether a choice gets past `obstacle`, the outcome of a smaller one."""

    @abstractmethod
    def companions(self, index: int) -> Iterable[int]:
        """What probably has to be chosen along with a region."""

    @abstractmethod
    def patrons(self, index: int) -> Iterable[int]:
        """The regions that have this one among their companions."""

    @abstractmethod
    def conflicts(self, index: int) -> Iterable[tuple[Sequence[int], Sequence[int]]]:
        """Each as the regions that cannot all be chosen, unless one of some others is too."""

    @abstractmethod
    def sides(self, mismatch: Mismatch) -> tuple[Subset, Subset]:
        """The chosen side of a mismatch, and the side that is missing."""


@dataclass(frozen=True)
class Reverting(Goal):
    def probe(self, chosen: Subset, chance: float = 0.5) -> Probe:
        return Probe(chosen, purpose=Purpose.NARROW, pass_chance=chance)

    def chosen(self, off: Subset) -> Subset:
        return off

    def is_reached(self, outcome: Outcome) -> bool:
        return outcome.verdict is Verdict.PASS

    def answer(self, outcome: Outcome, obstacle: Outcome) -> Answer:
        if self.is_reached(outcome):
            return Answer.ENOUGH
        return {
            Likeness.LATER: Answer.ENOUGH,
            Likeness.SAME: Answer.SHORT,
            Likeness.CHANGED: Answer.SHORT,
            Likeness.OTHER: Answer.UNCLEAR,
        }[likeness(self.guide, obstacle, outcome)]

    def companions(self, index: int) -> Iterable[int]:
        return self.guide.dependants(index)

    def patrons(self, index: int) -> Iterable[int]:
        return self.guide.prerequisites(index)

    def conflicts(self, index: int) -> Iterable[tuple[Sequence[int], Sequence[int]]]:
        return ((c.reverted, c.applied) for c in self.guide.conflicts(index))

    def sides(self, mismatch: Mismatch) -> tuple[Subset, Subset]:
        return self.chosen(mismatch.reverted), self.chosen(mismatch.applied)


@dataclass(frozen=True)
class RevertingLines(Reverting):
    """Chooses among pieces. All the pieces of a region are the same candidate as the region."""

    splits: tuple[tuple[Subset, Subset], ...]  # a whole region and its pieces

    @classmethod
    def inside(cls, guide: Guide, regions: Subset) -> "RevertingLines":
        pieces: Mapping[int, Subset] = {index: guide.pieces(index) for index in regions}
        splits = tuple((Subset.of([i]), lines) for i, lines in pieces.items() if lines)
        choices = Subset.union(lines or Subset.of([i]) for i, lines in pieces.items())
        return cls(guide, choices, splits)

    def probe(self, chosen: Subset, chance: float = 0.5) -> Probe:
        for whole, pieces in self.splits:
            if pieces <= chosen:
                chosen = (chosen - pieces) | whole
        return super().probe(chosen, chance)

    def chosen(self, off: Subset) -> Subset:
        for whole, pieces in self.splits:
            if whole <= off:
                off = (off - whole) | pieces
        return off


@dataclass(frozen=True)
class Witnessing(Goal):
    failure: Outcome
    # One cause among several can show differently once the others are gone.
    accepted: frozenset[Likeness]

    def probe(self, chosen: Subset, chance: float = 0.5) -> Probe:
        off = self.choices - chosen
        return Probe(off, clean=True, purpose=Purpose.WITNESS, pass_chance=1 - chance)

    def chosen(self, off: Subset) -> Subset:
        return self.choices - off

    def is_reached(self, outcome: Outcome) -> bool:
        return likeness(self.guide, self.failure, outcome) in self.accepted

    def answer(self, outcome: Outcome, obstacle: Outcome) -> Answer:
        if self.is_reached(outcome):
            return Answer.ENOUGH
        return Answer.SHORT if outcome.verdict is Verdict.PASS else Answer.UNCLEAR

    def companions(self, index: int) -> Iterable[int]:
        return self.guide.prerequisites(index)

    def patrons(self, index: int) -> Iterable[int]:
        return self.guide.dependants(index)

    def conflicts(self, index: int) -> Iterable[tuple[Sequence[int], Sequence[int]]]:
        return ((c.applied, c.reverted) for c in self.guide.conflicts(index))

    def sides(self, mismatch: Mismatch) -> tuple[Subset, Subset]:
        return mismatch.applied, mismatch.reverted
