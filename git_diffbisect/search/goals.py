"""What a search is after: a set of regions, its choice, that is enough to reach a goal.

One goal is to revert regions of full until a failure is gone. The other, the witness, is to apply
regions to base until the failure shows. It is the same search, under a mirrored guide.
"""

from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import ClassVar

from git_diffbisect.failure import Likeness
from git_diffbisect.search.guide import Guide
from git_diffbisect.search.mirror import MirroredGuide
from git_diffbisect.search.model import Outcome, Probe, Purpose, Verdict
from git_diffbisect.search.parameters import EVEN
from git_diffbisect.subset import EMPTY, Subset


class Answer(Enum):
    ENOUGH = auto()  # the choice reaches the goal
    SHORT = auto()  # it builds, but lacks a region that the goal needs
    UNCLEAR = auto()  # it did not build, or failed in some other way


@lru_cache(maxsize=2**14)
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

    # Where the failure is flaky, one pass is then a sign of the goal, though not a proof.
    wants_a_pass: ClassVar[bool] = True

    @property
    def failing_choice(self) -> Subset:
        """The choice whose probe showed `failure`."""
        return self.fixed

    @property
    def needable(self) -> Subset:
        """The regions that a choice may need in order to build."""
        return self.choices | self.barred

    def probe(self, chosen: Subset, chance: float = EVEN) -> Probe:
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

    def has_changed_failure(self, outcome: Outcome) -> bool:
        """The code fits together, but the check now fails in another way."""
        is_check = bool(outcome.failure and not outcome.failure.broken)
        seen = likeness(self.guide, self.failure, outcome)
        return is_check and seen in (Likeness.CHANGED, Likeness.OTHER)

    def is_unchanged(self, outcome: Outcome) -> bool:
        """The very same, recognised failure is still there, so no smaller choice can be enough."""
        seen = likeness(self.guide, self.failure, outcome)
        return is_recognised(outcome) and seen is Likeness.SAME

    def is_ruled_out_by(self, short: Subset) -> bool:
        """Whether a choice that was short tells against those that hold no more than it does."""
        return True


@dataclass(frozen=True)
class _Complement:
    regions: Subset

    def off(self, applied: Subset) -> Subset:
        return self.regions - applied


def witness_guide(guide: Guide, choices: Subset) -> Guide:
    return MirroredGuide(guide, _Complement(choices))


@dataclass(frozen=True)
class WitnessGoal(Goal):
    """Apply some of `choices` to base, beside all of `fixed`, so that `failure` shows.

    Its guide comes from `witness_guide`.
    """

    # One cause among several can show differently once the others are gone.
    accepted: frozenset[Likeness] = frozenset([Likeness.SAME])
    kept: Subset = EMPTY

    wants_a_pass: ClassVar[bool] = False

    @property
    def failing_choice(self) -> Subset:
        return self.choices

    def probe(self, chosen: Subset, chance: float = EVEN) -> Probe:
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

    def is_unchanged(self, outcome: Outcome) -> bool:
        """A pass has no signature, and may come from one region undoing another."""
        return False

    def is_ruled_out_by(self, short: Subset) -> bool:
        """Base passes without the culprit, whatever else is applied."""
        return self.fixed <= short
