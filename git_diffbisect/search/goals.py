"""What a search is after. Reverting and witnessing are one search, mirrored.

Each chooses a set of regions: to revert from full until a failure is gone, or to apply to base
until it shows.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from git_diffbisect.failure import Likeness
from git_diffbisect.search.guide import Guide, Mismatch
from git_diffbisect.search.model import Outcome, Probe, Purpose, Verdict
from git_diffbisect.subset import EMPTY, Subset


class Answer(Enum):
    ENOUGH = auto()
    SHORT = auto()
    UNCLEAR = auto()  # it did not build, or failed in some other way


def likeness(guide: Guide, reference: Outcome, seen: Outcome) -> Likeness:
    if (reference.verdict, reference.timed_out) != (seen.verdict, seen.timed_out):
        return Likeness.OTHER
    return Likeness.SAME if seen.timed_out else guide.compare(reference.failure, seen.failure)


def is_recognised(outcome: Outcome) -> bool:
    """Its failure can be told from any other, as a bare exit code cannot."""
    return bool(outcome.failure and outcome.failure.faults)


@dataclass(frozen=True)
class Goal:
    """Revert some of `choices`, beside all of `fixed`, so that `failure` is gone."""

    guide: Guide
    choices: Subset
    failure: Outcome
    fixed: Subset = EMPTY
    is_side_effect: bool = False  # reverting `fixed` is what brought the failure on
    larger_cures: tuple[Subset, ...] = ()  # supersets of `fixed` that may not have this failure
    must_pass: bool = False  # as against getting on to a later failure
    barred: Subset = EMPTY  # they may not be chosen, though a choice may need them to build
    guilty: Subset = EMPTY  # what the commit wrote at which the failure begins, if that is known

    @property
    def needable(self) -> Subset:
        return self.choices | self.barred

    def probe(self, chosen: Subset, chance: float = 0.5) -> Probe:
        """`chance` is how likely the choice is to be enough."""
        return Probe(chosen, pass_chance=chance)

    def chosen(self, off: Subset) -> Subset:
        return off

    def answer(self, outcome: Outcome) -> Answer:
        if outcome.verdict is Verdict.PASS:
            return Answer.ENOUGH
        match likeness(self.guide, self.failure, outcome):
            case Likeness.LATER if not self.must_pass:
                return Answer.ENOUGH
            case Likeness.OTHER:
                return Answer.UNCLEAR
        return Answer.SHORT

    def is_stirred(self, outcome: Outcome) -> bool:
        """The code fits together, but the check now fails in another way."""
        is_check = bool(outcome.failure and not outcome.failure.broken)
        seen = likeness(self.guide, self.failure, outcome)
        return is_check and seen in (Likeness.CHANGED, Likeness.OTHER)

    def companions(self, index: int) -> Iterable[int]:
        """What probably has to be chosen along with a region."""
        return self.guide.dependants(index)

    def patrons(self, index: int) -> Iterable[int]:
        """The regions that have this one among their companions."""
        return self.guide.prerequisites(index)

    def conflicts(self, index: int) -> Iterable[tuple[Sequence[int], Sequence[int]]]:
        """Each as the regions that cannot all be chosen, unless one of some others is too."""
        return ((c.reverted, c.applied) for c in self.guide.conflicts(index))

    def sides(self, mismatch: Mismatch) -> tuple[Subset, Subset]:
        """The chosen side of a mismatch, and the side that is missing."""
        return mismatch.reverted, mismatch.applied


@dataclass(frozen=True)
class WitnessGoal(Goal):
    """Apply some of `choices` to base, beside all of `fixed`, so that `failure` shows."""

    # One cause among several can show differently once the others are gone.
    accepted: frozenset[Likeness] = frozenset([Likeness.SAME])
    kept: Subset = EMPTY

    def probe(self, chosen: Subset, chance: float = 0.5) -> Probe:
        off = self.choices - chosen
        return Probe(
            off, clean=True, purpose=Purpose.WITNESS, pass_chance=1 - chance, kept=self.kept
        )

    def chosen(self, off: Subset) -> Subset:
        return self.choices - off

    def answer(self, outcome: Outcome) -> Answer:
        if likeness(self.guide, self.failure, outcome) in self.accepted:
            return Answer.ENOUGH
        return Answer.SHORT if outcome.verdict is Verdict.PASS else Answer.UNCLEAR

    def companions(self, index: int) -> Iterable[int]:
        return super().patrons(index)

    def patrons(self, index: int) -> Iterable[int]:
        return super().companions(index)

    def conflicts(self, index: int) -> Iterable[tuple[Sequence[int], Sequence[int]]]:
        return ((others, regions) for regions, others in super().conflicts(index))

    def sides(self, mismatch: Mismatch) -> tuple[Subset, Subset]:
        return mismatch.applied, mismatch.reverted
