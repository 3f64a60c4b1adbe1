"""Probes as one goal sees them: choices of regions, and what is already known of each."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from git_diffbisect.search.goals import Answer, Goal
from git_diffbisect.search.ledger import Ledger
from git_diffbisect.search.model import Outcome, Steps, Verdict
from git_diffbisect.subset import EMPTY, Subset

Judgement = Callable[[Outcome], Answer]

ILL_FORMED = Outcome(Verdict.UNRESOLVED, reason="does not parse")


class TooUnclearError(Exception):
    """More probes were unclear than the answer is worth."""


class Trials:
    def __init__(self, ledger: Ledger, goal: Goal, spare_unclear: int | None = None) -> None:
        self.goal = goal
        self._ledger = ledger
        self._spare_unclear = spare_unclear

    def off(self, chosen: Subset) -> Subset:
        return self.goal.probe(chosen).off

    def is_known(self, chosen: Subset) -> bool:
        return self.off(chosen) in self._ledger.settled

    def known(self, chosen: Subset) -> Outcome:
        """Of a choice that has been asked for."""
        return self._ledger.settled.get(self.off(chosen), ILL_FORMED)

    def is_proven(self, chosen: Subset) -> bool:
        return self._ledger.is_proven(self.off(chosen))

    def prove(self, chosen: Subset, chance: float) -> Steps[Outcome]:
        """As `ask`, but a remembered outcome counts only if it came from clean state."""
        if self.is_known(chosen):
            return (yield from self._ledger.prove(self.goal.probe(chosen, chance)))
        return (yield from self.ask(chosen, chance, clean=True))

    def spot_check(self) -> Steps[None]:
        yield from self._ledger.spot_check()

    def ask(self, chosen: Subset, chance: float, *, clean: bool = False) -> Steps[Outcome]:
        probe = self.goal.probe(chosen, chance)
        probe = replace(probe, clean=clean or probe.clean)
        if probe.off in self._ledger.settled:
            return (yield from self._ledger.ask(probe))
        if not self.goal.guide.is_well_formed(probe.off):
            return ILL_FORMED
        if self._spare_unclear == 0:
            raise TooUnclearError
        outcome = yield from self._ledger.ask(probe)
        if self._spare_unclear and self.goal.answer(outcome, outcome) is Answer.UNCLEAR:
            self._spare_unclear -= 1
        return outcome

    def seen(self, judge: Judgement, answer: Answer) -> Iterator[Subset]:
        """The choices that have given this answer."""
        for off, outcome in self._ledger.settled.items():
            chosen = self.goal.chosen(off)
            if chosen <= self.goal.choices and judge(outcome) is answer:
                yield chosen

    def missing(self, chosen: Subset, outcome: Outcome) -> Iterator[tuple[Subset, Subset, bool]]:
        """Guesses from a build error: what is at fault, what it lacks, and if the error says so."""
        for mismatch in self.goal.guide.mismatches(self.off(chosen), outcome.failure):
            at_fault, lacking = self.goal.sides(mismatch)
            lacking = (lacking & self.goal.choices) - chosen
            yield at_fault, lacking, lacking <= mismatch.pinpointed

    def named(self, chosen: Subset, outcome: Outcome, among: Subset) -> Subset:
        """The one region that a build error says is lacking, if it says so much."""
        leads = (
            lacking & among for _, lacking, is_named in self.missing(chosen, outcome) if is_named
        )
        return next((lead for lead in leads if len(lead) == 1), EMPTY)
