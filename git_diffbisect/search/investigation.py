"""The search of `run`, from the preconditions to the confirmed revert."""

from collections.abc import Callable
from dataclasses import replace

from git_diffbisect.failure import Likeness
from git_diffbisect.search import flaky
from git_diffbisect.search.goals import Reverting, RevertingLines, Witnessing, likeness
from git_diffbisect.search.guide import Guide
from git_diffbisect.search.ledger import Ledger
from git_diffbisect.search.model import (
    Cause,
    Finding,
    LogEntry,
    Outcome,
    Probe,
    Purpose,
    Steps,
    Stop,
    Verdict,
)
from git_diffbisect.search.narrowing import Narrowing, Part
from git_diffbisect.search.preconditions import Ends, establish, trust_base
from git_diffbisect.search.settings import Effort, Problem, Settings
from git_diffbisect.search.trials import Trials
from git_diffbisect.search.witness import Witness, find_witness, smallest_seen
from git_diffbisect.subset import EMPTY, Subset

_PATIENCE = {Effort.FAST: 4, Effort.DEFAULT: 64, Effort.MINIMAL: 1 << 30}


class Investigation:
    """Can be stopped between any two probes: `finding` is always true of the probes so far."""

    def __init__(
        self, problem: Problem, settings: Settings, guide_for: Callable[[Ends], Guide]
    ) -> None:
        self._problem = problem
        self._settings = settings
        self._guide_for = guide_for
        self._guide = Guide()
        self._ledger = Ledger(settings.confidence)
        self._ends: Ends | None = None
        self._finding = Finding()
        self._obstacles: list[Outcome] = []  # the failure that each cause was found to cure
        self._principals: list[Subset] = []  # each cause's culprits, less what lets them build

    def steps(self) -> Steps[None]:
        ends = self._ends = yield from establish(self._ledger, self._problem, self._settings)
        self._guide = self._guide_for(ends)
        self._update(kept=self._problem.regions - ends.suspects)
        for off, outcome in self._problem.answers.items():
            if off <= ends.suspects:
                self._ledger.adopt(off, outcome)
        if self._settings.confidence is not None:
            yield from flaky.locate(self._ledger, self._reverting(ends), ends.failures[-1])
            yield from trust_base(self._ledger, ends)
        while not (yield from self._conclude(ends)):
            self._finding = Finding(kept=self._finding.kept)

    def finding(self, stop: Stop | None = None) -> Finding:
        finding = replace(self._finding, stop=self._finding.stop or stop)
        if not finding.culprits:
            finding = replace(finding, cluster=self._ledger.smallest_pass() or EMPTY)
        if not finding.revert:
            return finding
        is_flaky = self._settings.confidence is not None
        return replace(
            finding,
            passes=self._ledger.count(finding.revert, Verdict.PASS),
            confidence=self._ledger.confidence_in(finding.revert) if is_flaky else None,
            never_passed=finding.culprits if finding.culprits <= self._problem.tests else EMPTY,
        )

    def log(self) -> list[LogEntry]:
        sought = [*self._ends.failures, *self._obstacles] if self._ends else []

        def is_other(outcome: Outcome) -> bool:
            likenesses = {likeness(self._guide, failure, outcome) for failure in sought}
            return outcome.verdict is Verdict.FAIL and likenesses == {Likeness.OTHER}

        return [replace(e, other_failure=is_other(e.outcome)) for e in self._ledger.log]

    def _update(self, **changes: object) -> None:
        self._finding = replace(self._finding, **changes)  # type: ignore[arg-type]

    def _narrowing(self, goal: Reverting, ends: Ends) -> Narrowing:
        patience = _PATIENCE[self._settings.effort]
        return Narrowing(Trials(self._ledger, goal), ends.failures[-1], patience)

    def _reverting(self, ends: Ends) -> Reverting:
        return Reverting(self._guide, ends.suspects)

    def _conclude(self, ends: Ends) -> Steps[bool]:
        """False if the answer turned out to rest on a flaky failure's lucky passes."""
        yield from self._find_culprits(ends)
        if not self._finding.culprits:
            return True
        if self._settings.effort is not Effort.FAST:
            for number in range(len(self._finding.causes)):
                yield from self._explain(ends, number)
        if self._settings.lines:
            yield from self._refine(ends)
        return (yield from self._confirm(ends))

    def _find_culprits(self, ends: Ends) -> Steps[None]:
        narrowing = self._narrowing(self._reverting(ends), ends)
        is_fast = self._settings.effort is Effort.FAST
        if not (yield from narrowing.gather(max_principals=1 if is_fast else None)):
            self._update(stop=Stop.FAST)
            return
        yield from narrowing.trim()
        if any(part.tangled for part in narrowing.parts):
            self._update(stop=Stop.FAST if is_fast else Stop.UNRESOLVED)
            return
        families = narrowing.families()
        self._obstacles = [_obstacle(family, families, ends) for family in families]
        self._principals = [family[0].regions for family in families]
        shares = [Subset.union(part.regions for part in family) for family in families]
        causes = []
        for number, share in enumerate(shares):
            witness = smallest_seen(
                self._ledger, self._witnessing(ends, number), share, narrowing.needed - share
            )
            failure = self._obstacles[number].failure
            causes.append(Cause(share, witness.regions, witness.minimal, failure))
        self._update(culprits=narrowing.needed, causes=tuple(causes))

    def _witnessing(self, ends: Ends, number: int) -> Witnessing:
        accepted = {Likeness.SAME}
        if len(self._obstacles) > 1:
            accepted |= {Likeness.LATER, Likeness.CHANGED}
        return Witnessing(self._guide, ends.suspects, self._obstacles[number], frozenset(accepted))

    def _explain(self, ends: Ends, number: int) -> Steps[None]:
        others = self._finding.culprits - self._finding.causes[number].culprits
        goal = self._witnessing(ends, number)
        witness = yield from find_witness(
            self._ledger, goal, ends.base, self._principals[number], others, self._settings.effort
        )
        self._revise(number, witness=witness.regions, witness_minimal=witness.minimal)
        yield from self._weigh_partners(number, witness, others)

    def _revise(self, number: int, **changes: object) -> None:
        causes = list(self._finding.causes)
        causes[number] = replace(causes[number], **changes)  # type: ignore[arg-type]
        culprits = Subset.union(cause.culprits for cause in causes)
        self._update(causes=tuple(causes), culprits=culprits)

    def _weigh_partners(self, number: int, witness: Witness, others: Subset) -> Steps[None]:
        """Regions that fail only together are all culprits, bar one that just reaches the rest."""
        cures = [self._finding.causes[number].culprits]
        for partner in witness.partners:
            if partner & others or self._guide.only_reaches(partner, cures[0]):
                continue
            if (yield from self._passes(others | partner)):
                kept = [cure for cure in cures if not self._guide.only_reaches(cure, partner)]
                cures = [*kept, partner]
        if len(cures) > 1 and not (yield from self._passes(others | Subset.union(cures))):
            cures = cures[:1]
        self._revise(number, culprits=Subset.union(cures))
        if len(cures) > 1:
            alternatives = sorted((others | cure for cure in cures), key=list)
            self._update(alternatives=(*self._finding.alternatives, *alternatives))

    def _passes(self, off: Subset) -> Steps[bool]:
        trials = Trials(self._ledger, Reverting(self._guide, off))
        return (yield from trials.ask(off, 0.85)).verdict is Verdict.PASS

    def _refine(self, ends: Ends) -> Steps[None]:
        """Go on inside the culprits. Alternatives go apart, or one would oust the other."""
        refined = []
        for regions in self._finding.alternatives or (self._finding.culprits,):
            goal = RevertingLines.inside(self._guide, regions)
            narrowing = self._narrowing(goal, ends)
            yield from narrowing.gather()
            yield from narrowing.trim()
            refined.append(narrowing.needed)
        goal = RevertingLines.inside(self._guide, self._finding.culprits)
        lines = Subset.union(refined)
        if len(refined) > 1 and not (yield from self._passes(goal.probe(lines).off)):
            return
        causes = (
            replace(cause, culprits=goal.probe(lines & goal.chosen(cause.culprits)).off)
            for cause in self._finding.causes
        )
        self._update(
            culprits=goal.probe(lines).off,
            causes=tuple(causes),
            alternatives=tuple(goal.probe(r).off for r in refined) if len(refined) > 1 else (),
        )

    def _confirm(self, ends: Ends) -> Steps[bool]:
        culprits = self._finding.culprits
        probe = Probe(culprits, clean=True, purpose=Purpose.CONFIRM, pass_chance=0.95)
        reruns = 0
        # What has since been learned of a flaky failure's rate may call for more passes.
        while reruns < self._settings.confirm or not self._ledger.trusts_passes(culprits):
            outcome = yield from self._ledger.run(
                replace(probe, clean=reruns < self._settings.confirm)
            )
            reruns += 1
            if outcome.verdict is Verdict.PASS:
                continue
            if self._settings.confidence is not None and culprits != ends.suspects:
                self._ledger.settled[culprits] = outcome
                return False
            self._ledger.unsettle(culprits, "passed, but not when it was run again")
            self._finding = Finding(kept=self._finding.kept, stop=Stop.DISAGREEMENT)
            break
        return True


def _obstacle(family: list[Part], families: list[list[Part]], ends: Ends) -> Outcome:
    """A lone cause is the cause of full's failure, whatever stood in the way when it was found."""
    return family[0].obstacle if len(families) > 1 else ends.failures[-1]
