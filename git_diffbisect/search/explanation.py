"""From a revert that passes to its causes: what each broke, its witness, and its single lines."""

from collections.abc import Callable
from dataclasses import replace

from git_diffbisect.failure import Likeness
from git_diffbisect.failure.results import Test
from git_diffbisect.search.goals import Reverting, RevertingLines, Witnessing
from git_diffbisect.search.guide import Guide
from git_diffbisect.search.ledger import Ledger
from git_diffbisect.search.model import Cause, Finding, Outcome, Steps, Verdict
from git_diffbisect.search.narrowing import Narrowing, Part
from git_diffbisect.search.preconditions import Ends
from git_diffbisect.search.settings import Effort, Settings
from git_diffbisect.search.suite import Suite
from git_diffbisect.search.trials import Trials
from git_diffbisect.search.witness import Witness, find_witness, first_guess, smallest_seen
from git_diffbisect.subset import EMPTY, Subset


class Explanation:
    """`ledger` gives the runs so far, judged by all that must pass."""

    def __init__(
        self,
        ledger: Callable[[], Ledger],
        suite: Suite | None,
        guide: Guide,
        ends: Ends,
        test_code: Subset,
        settings: Settings,
    ) -> None:
        self.obstacles: list[Outcome] = []  # the failure that each cause was found to cure
        self._ledger, self._suite, self._guide, self._ends = ledger, suite, guide, ends
        self._test_code, self._settings = test_code, settings
        self._principals: list[Part] = []  # each cause's culprits, less what lets them build
        self._causes: list[Cause] = []
        self._alternatives: tuple[Subset, ...] = ()

    @property
    def _culprits(self) -> Subset:
        return Subset.union(cause.culprits for cause in self._causes)

    def finding(self) -> Finding:
        """Where tests are told apart, test code that a cause merely takes along is set apart."""
        causes = [
            replace(cause, tests=self._tests_of(number))
            for number, cause in enumerate(self._causes)
        ]
        of_tests = [cause for cause in causes if cause.culprits <= self._test_code]
        is_told_apart = self._suite is not None or len(of_tests) == len(causes)
        never_passed = Subset.union(cause.culprits for cause in of_tests if is_told_apart)
        lost = (self._culprits & self._test_code) - never_passed if self._suite else EMPTY
        return Finding(
            self._culprits,
            causes=tuple(replace(cause, culprits=cause.culprits - lost) for cause in causes),
            alternatives=self._alternatives,
            never_passed=never_passed,
            lost=lost,
        )

    def trimmed(self, parts: list[Part]) -> Steps[list[Part]]:
        """Without the bystanders."""
        narrowing = self._narrowing(Reverting(self._guide, self._ends.suspects), parts)
        families = narrowing.families()
        if self._suite and len(families) > 1 and self._settings.effort is not Effort.FAST:
            parts = list(parts)
            for principal, *_ in families:
                parts[parts.index(principal)] = yield from self._with_floor(
                    principal, narrowing.needed
                )
            narrowing = self._narrowing(Reverting(self._guide, self._ends.suspects), parts)
        yield from narrowing.trim()
        return narrowing.parts

    def explain(self, parts: list[Part]) -> Steps[None]:
        narrowing = self._narrowing(Reverting(self._guide, self._ends.suspects), parts)
        families = narrowing.families()
        self._principals = [family[0] for family in families]
        self.obstacles = list(map(self._obstacle, self._principals))
        for principal, family, obstacle in zip(
            self._principals, families, self.obstacles, strict=True
        ):
            share = Subset.union(part.regions for part in family)
            ledger, goal = self._witnessing(principal, obstacle)
            witness = smallest_seen(ledger, goal, share, narrowing.needed - share)
            self._causes.append(Cause(share, witness.regions, witness.minimal, obstacle.failure))
        if self._settings.effort is not Effort.FAST:
            for number, principal in enumerate(self._principals):
                if not (self._suite and principal.test in self._suite.new):  # base cannot run it
                    yield from self._find_witness(number)
        if self._settings.lines:
            yield from self._refine()

    def _narrowing(self, goal: Reverting, parts: list[Part]) -> Narrowing:
        ledger = self._ledger()
        obstacle = ledger.settled.get(EMPTY, self._ends.failures[-1])
        narrowing = Narrowing(Trials(ledger, goal), obstacle, self._settings.patience)
        narrowing.parts = list(parts)
        return narrowing

    def _with_floor(self, principal: Part, needed: Subset) -> Steps[Part]:
        """Its witness is run early: if that fails its test, the part need not be put back too."""
        if self._suite is None or principal.test is None or principal.test in self._suite.new:
            return principal
        ledger, goal = self._witnessing(principal, principal.obstacle)
        guess = first_guess(goal, principal.regions, needed - principal.regions)
        is_witness = goal.is_reached((yield from Trials(ledger, goal).ask(guess, 0.85)))
        return replace(principal, floor=goal.choices - guess) if is_witness else principal

    def _obstacle(self, principal: Part) -> Outcome:
        """The first cause of a failure is the cause of what full shows."""
        rivals = [part for part in self._principals if part.test == principal.test]
        if len(rivals) > 1:
            return principal.obstacle
        if self._suite and principal.test:
            return self._suite.ledger(principal.test).settled.get(EMPTY, principal.obstacle)
        return self._ends.failures[-1]

    def _witnessing(self, principal: Part, obstacle: Outcome) -> tuple[Ledger, Witnessing]:
        accepted = {Likeness.SAME}
        if sum(part.test == principal.test for part in self._principals) > 1:
            accepted |= {Likeness.LATER, Likeness.CHANGED}
        if self._suite and principal.test:
            ledger = self._suite.ledger(principal.test)
            choices = self._suite.bases[principal.test] | principal.regions
        else:
            ledger, choices = self._ledger(), self._ends.suspects
        return ledger, Witnessing(self._guide, choices, obstacle, frozenset(accepted))

    def _find_witness(self, number: int) -> Steps[None]:
        principal, cause = self._principals[number], self._causes[number]
        others = self._culprits - cause.culprits
        ledger, goal = self._witnessing(principal, self.obstacles[number])
        base = ledger.settled.get(goal.choices, self._ends.base)
        effort = self._settings.effort
        witness = yield from find_witness(ledger, goal, base, principal.regions, others, effort)
        self._causes[number] = replace(
            cause, witness=witness.regions, witness_minimal=witness.minimal
        )
        yield from self._weigh_partners(number, witness, others)

    def _weigh_partners(self, number: int, witness: Witness, others: Subset) -> Steps[None]:
        """Regions that fail only together are all culprits, bar one that just reaches the rest."""
        cures = [self._causes[number].culprits]
        for partner in witness.partners:
            if partner & others or self._guide.only_reaches(partner, cures[0]):
                continue
            if (yield from self._passes(others | partner)):
                kept = [cure for cure in cures if not self._guide.only_reaches(cure, partner)]
                cures = [*kept, partner]
        if self._suite:  # a cure that loses no test is better than one that does
            cures = [cure for cure in cures if not cure & self._test_code] or cures
        if len(cures) > 1 and not (yield from self._passes(others | Subset.union(cures))):
            cures = cures[:1]
        self._causes[number] = replace(self._causes[number], culprits=Subset.union(cures))
        if len(cures) > 1:
            self._alternatives += tuple(sorted((others | cure for cure in cures), key=list))

    def _passes(self, off: Subset) -> Steps[bool]:
        trials = Trials(self._ledger(), Reverting(self._guide, off))
        return (yield from trials.prove(off, 0.85)).verdict is Verdict.PASS

    def _refine(self) -> Steps[None]:
        """Go on inside the culprits. Alternatives go apart, or one would oust the other."""
        refined = []
        for regions in self._alternatives or (self._culprits,):
            narrowing = self._narrowing(RevertingLines.inside(self._guide, regions), [])
            yield from narrowing.gather()
            yield from narrowing.trim()
            refined.append(narrowing.needed)
        goal = RevertingLines.inside(self._guide, self._culprits)
        lines = Subset.union(refined)
        if len(refined) > 1 and not (yield from self._passes(goal.probe(lines).off)):
            return
        self._causes = [
            replace(cause, culprits=goal.probe(lines & goal.chosen(cause.culprits)).off)
            for cause in self._causes
        ]
        self._alternatives = tuple(goal.probe(r).off for r in refined) if len(refined) > 1 else ()

    def _tests_of(self, number: int) -> tuple[Test, ...]:
        """The tests that failed with this cause alone applied, and never passed with it."""
        suite, principal = self._suite, self._principals[number]
        if suite is None:
            return ()
        tests = [test for test in suite.full.failed if test not in suite.ignored]
        if len(self._principals) == 1:
            return tuple(tests)
        others = Subset.union(part.regions for part in self._principals) - principal.regions
        runs = [
            (entry.probe.off, entry.outcome.tests)
            for entry in self._ledger().log
            if entry.outcome.tests and not entry.probe.off & principal.regions
        ]
        return tuple(
            test
            for test in tests
            if test == principal.test
            or (
                any(others <= off and results.has_failed(test) for off, results in runs)
                and not any(results.has_passed(test) for _, results in runs)
            )
        )
