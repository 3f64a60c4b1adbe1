"""The search of `run`, from the preconditions to the confirmed revert."""

from collections.abc import Callable
from dataclasses import replace

from git_diffbisect.failure import Likeness
from git_diffbisect.search import flaky
from git_diffbisect.search.explanation import Explanation
from git_diffbisect.search.goals import Reverting, likeness
from git_diffbisect.search.guide import Guide
from git_diffbisect.search.ledger import Ledger, MisledError, Runs
from git_diffbisect.search.model import (
    Criterion,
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
from git_diffbisect.search.preconditions import (
    Ends,
    confirm_failure,
    first_failure,
    passing_base,
    trust_base,
)
from git_diffbisect.search.separation import Cure
from git_diffbisect.search.settings import Effort, Problem, Settings
from git_diffbisect.search.suite import Suite
from git_diffbisect.search.trials import Trials
from git_diffbisect.subset import EMPTY, Subset

_MISLED = "A probe left files that changed a later verdict, so each now starts from clean state."


class Investigation:
    """Can be stopped between any two probes: `finding` is always true of the probes so far."""

    def __init__(
        self, problem: Problem, settings: Settings, guide_for: Callable[[Ends], Guide]
    ) -> None:
        self._problem = problem
        self._settings = settings
        self._guide_for = guide_for
        self._guide = Guide()
        # Whether a flaky failure shows can hang on any leftover, and no rerun would tell.
        self._runs = Runs(settings.confidence, only_clean=settings.confidence is not None)
        self._suite: Suite | None = None  # once the runner has told its tests apart
        self._ends: Ends | None = None
        self._parts: list[Part] = []
        self._explanation: Explanation | None = None
        self._stop: Stop | None = None

    def steps(self) -> Steps[None]:
        yield from self._establish()
        while True:
            try:
                if (yield from self._conclude()):
                    return
            except MisledError:
                self._runs.only_clean, self._parts = True, []
                self._runs.remarks.append(_MISLED)
            self._explanation = None

    def finding(self, stop: Stop | None = None) -> Finding:
        if self._ends is None:
            return Finding(cluster=self._smallest_pass(), stop=stop)
        finding = self._explanation.finding() if self._explanation else Finding()
        if not finding.culprits:
            finding = replace(finding, cluster=self._smallest_pass())
        revert, is_flaky = finding.revert, self._settings.confidence is not None
        never_passed = {
            test
            for cause in finding.causes
            for test in cause.tests
            if cause.culprits <= finding.never_passed
        }
        return replace(
            finding,
            kept=self._problem.regions - self._ends.suspects - revert,
            passes=self._whole_ledger().count(revert, Verdict.PASS) if revert else 0,
            confidence=self._ledger().confidence_in(revert) if is_flaky and revert else None,
            tests=self._suite.groups(revert, never_passed) if self._suite else None,
            was_misled=self._runs.only_clean and not is_flaky,
            stop=self._stop or stop,
        )

    def log(self) -> list[LogEntry]:
        sought = [*self._ends.failures] if self._ends else []
        sought += self._explanation.obstacles if self._explanation else []

        def is_other(outcome: Outcome) -> bool:
            if outcome.verdict is not Verdict.FAIL or (self._suite and outcome.tests):
                return False
            return {likeness(self._guide, failure, outcome) for failure in sought} == {
                Likeness.OTHER
            }

        return [
            replace(
                entry,
                other_failure=is_other(entry.outcome),
                focused=bool(self._suite and self._suite.was_focused(entry.probe)),
            )
            for entry in self._runs.log
        ]

    def _ledger(self) -> Ledger:
        """It judges by the followed tests, or by the whole command where there are none."""
        if self._suite and self._suite.followed:
            return self._suite.ledger()
        return self._whole_ledger()

    def _whole_ledger(self) -> Ledger:
        return self._suite.whole_ledger() if self._suite else Ledger(self._runs)

    def _smallest_pass(self) -> Subset:
        return (self._ends and self._ledger().smallest_pass()) or EMPTY

    def _establish(self) -> Steps[None]:
        problem, settings, runs = self._problem, self._settings, self._runs
        base = None
        if settings.base_first:
            base = yield from passing_base(Ledger(runs), problem, settings)
        runs.hang_is_failure = settings.hang_can_fail
        asking = Ledger(runs, Criterion() if settings.reads_tests else None)
        first = yield from first_failure(asking, problem, settings)
        runs.hang_is_failure = first.timed_out
        ends = None
        if first.tests and first.tests.failed:
            self._suite = Suite(runs, problem, settings, first.tests)
            ends = yield from self._suite.follow(EMPTY, first)
            if not (ends or self._suite.ignored):
                self._suite = None
        if ends is None:
            failures, trace = yield from confirm_failure(self._ledger(), first, settings)
            suspects, passed = base or (yield from passing_base(self._ledger(), problem, settings))
            ends = Ends(suspects, passed, failures, trace)
        self._take(ends)
        ledger = self._ledger()
        for off, outcome in problem.answers.items():
            if off <= ends.suspects:
                ledger.adopt(off, outcome)
        if settings.confidence is not None:
            yield from flaky.locate(
                ledger, Reverting(self._guide, ends.suspects), ends.failures[-1]
            )
            yield from trust_base(ledger, ends)

    def _take(self, ends: Ends) -> None:
        self._ends, self._guide = ends, self._guide_for(ends)

    def _conclude(self) -> Steps[bool]:
        """False if the whole command fails on the answer, and there is more to learn from that."""
        assert self._ends
        is_fast = self._settings.effort is Effort.FAST
        if not (yield from self._gather(self._ends)):
            self._stop = Stop.FAST if is_fast else Stop.UNRESOLVED
            return True
        suite = self._suite if self._suite and self._suite.followed else None
        explanation = Explanation(
            self._ledger, suite, self._guide, self._ends, self._problem.tests, self._settings
        )
        self._parts = yield from explanation.trimmed(self._parts)
        if any(part.tangled for part in self._parts):
            self._stop = Stop.FAST if is_fast else Stop.UNRESOLVED
            return True
        self._explanation = explanation
        yield from explanation.explain(self._parts)
        return (yield from self._confirm(explanation.finding().culprits))

    def _gather(self, ends: Ends) -> Steps[bool]:
        settings, suite = self._settings, self._suite
        is_fast, is_flaky = settings.effort is Effort.FAST, settings.confidence is not None
        if suite and suite.followed:
            cure = Cure(suite, self._guide, self._problem.tests, settings.patience, self._parts)
            is_cured = yield from cure.gather(is_fast=is_fast, is_flaky=is_flaky)
            self._parts = cure.parts
            return is_cured
        trials = Trials(self._ledger(), Reverting(self._guide, ends.suspects))
        narrowing = Narrowing(trials, ends.failures[-1], settings.patience)
        narrowing.parts = self._parts
        is_cured = yield from narrowing.gather(max_principals=1 if is_fast else None)
        self._parts = narrowing.parts
        return is_cured

    def _confirm(self, culprits: Subset) -> Steps[bool]:
        """Run the command as it was typed, from clean state."""
        was_focused = bool(self._suite and self._suite.followed)
        is_proven = self._ledger().is_proven(culprits)
        wanted, reruns = max(self._settings.confirm, was_focused), 0
        probe = Probe(culprits, purpose=Purpose.CONFIRM, pass_chance=0.95)
        # What has since been learned of a flaky failure's rate may call for more passes.
        while (is_short := not self._ledger().trusts_passes(culprits)) or reruns < wanted:
            if is_short and (was_focused or reruns >= wanted):
                outcome = yield from self._ledger().run(probe)
            else:
                whole = replace(probe, clean=True, is_unlike_earlier=was_focused)
                outcome = yield from self._whole_ledger().run(whole)
                reruns += 1
            if outcome.verdict is not Verdict.PASS:
                return (yield from self._reconsider(culprits, outcome, is_proven))
        return True

    def _reconsider(self, culprits: Subset, outcome: Outcome, is_proven: bool) -> Steps[bool]:
        """The revert passed in the search, but not in its confirmation. Returns whether to stop."""
        assert self._ends
        suite, position = self._suite, len(self._runs.log) - 1
        if (
            suite
            and suite.followed
            and outcome.verdict is Verdict.FAIL
            and outcome.tests is not None
        ):
            width = suite.width
            if not set(outcome.tests.failed) - suite.ignored:
                return (yield from self._search_whole_command(suite, outcome))
            if ends := (yield from suite.follow(culprits, outcome)):
                self._take(ends)
                self._parts = self._parts if suite.width is width else []
                return False
        if self._settings.confidence is not None and culprits != self._ends.suspects:
            self._parts = []
            return not self._ledger().count(culprits, Verdict.FAIL) and self._disagree(position)
        if not is_proven and not self._runs.only_clean:
            raise MisledError
        return self._disagree(position)

    def _search_whole_command(self, suite: Suite, outcome: Outcome) -> Steps[bool]:
        """The tests pass, but some other step of the command, such as a type check, does not."""
        assert self._ends
        suite.followed = []
        self._runs.remarks.append("The tests pass but the command does not, so it now runs whole.")
        plain = replace(self._settings, trace=False)
        suspects, base = yield from passing_base(self._ledger(), self._problem, plain)
        self._take(Ends(suspects | self._ends.suspects, base, self._ends.failures, None))
        return False

    def _disagree(self, position: int) -> bool:
        self._ledger().unsettle(position, "passed, but not when it was run again")
        self._explanation, self._stop = None, Stop.DISAGREEMENT
        return True
