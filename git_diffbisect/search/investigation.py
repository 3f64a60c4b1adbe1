"""The search of `run`, from the preconditions to the confirmed revert."""

from collections.abc import Callable
from dataclasses import replace

from git_diffbisect.failure import Likeness
from git_diffbisect.search.cure import Cure
from git_diffbisect.search.explanation import Explanation
from git_diffbisect.search.goals import likeness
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
from git_diffbisect.search.preconditions import (
    Ends,
    confirm_failure,
    first_failure,
    passing_base,
    trust_base,
)
from git_diffbisect.search.settings import Effort, Problem, Settings
from git_diffbisect.search.suite import Suite
from git_diffbisect.subset import EMPTY, Subset

_MISLED = "A probe left files that changed a later verdict, so each now starts from clean state."


class Investigation:
    """Can be stopped between any two probes: `finding` is always true of the probes so far."""

    def __init__(
        self, problem: Problem, settings: Settings, guide_for: Callable[[Ends], Guide]
    ) -> None:
        self._problem, self._settings, self._guide_for = problem, settings, guide_for
        # Whether a flaky failure shows can hang on any leftover, and no rerun would tell.
        self._runs = Runs(settings.confidence, only_clean=settings.confidence is not None)
        self._suite = Suite(self._runs, problem, settings)
        self._cure: Cure | None = None  # once the preconditions hold
        self._explanation: Explanation | None = None
        self._stop: Stop | None = None

    def steps(self) -> Steps[None]:
        cure = self._cure = yield from self._establish()
        while True:
            try:
                if (yield from self._conclude(cure)):
                    return
            except MisledError:
                self._runs.only_clean, cure.parts = True, []
                self._runs.remarks.append(_MISLED)
            self._explanation = None

    def finding(self, stop: Stop | None = None) -> Finding:
        if self._cure is None:
            return Finding(stop=stop)
        suite, is_flaky = self._suite, self._settings.confidence is not None
        finding = self._explanation.finding() if self._explanation else Finding()
        if not finding.culprits:
            passes = sorted(suite.ledger().passes(), key=lambda off: (len(off), off.bits))
            finding = Finding(cluster=passes[0] if passes else EMPTY)
        revert = finding.revert
        never_passed = (c.tests for c in finding.causes if c.culprits <= finding.never_passed)
        return replace(
            finding,
            kept=self._problem.regions - self._cure.ends.suspects - revert,
            passes=suite.whole_ledger().count(revert, Verdict.PASS) if revert else 0,
            confidence=suite.ledger().confidence_in(revert) if is_flaky and revert else None,
            tests=suite.groups(revert, set().union(*never_passed)) if suite.full else None,
            was_misled=self._runs.only_clean and not is_flaky,
            stop=self._stop or stop,
        )

    def log(self) -> list[LogEntry]:
        guide, sought = (
            (self._cure.guide, self._cure.ends.failures) if self._cure else (Guide(), ())
        )
        sought += tuple(self._explanation.failures if self._explanation else ())

        def is_other(outcome: Outcome) -> bool:
            if outcome.verdict is not Verdict.FAIL or (self._suite.full and outcome.tests):
                return False
            return {likeness(guide, failure, outcome) for failure in sought} == {Likeness.OTHER}

        return [
            replace(e, other_failure=is_other(e.outcome), focused=self._suite.was_focused(e.probe))
            for e in self._runs.log
        ]

    def _establish(self) -> Steps[Cure]:
        problem, settings, runs = self._problem, self._settings, self._runs
        base = ends = None
        if settings.base_first:
            base = yield from passing_base(Ledger(runs), problem, settings)
        runs.hang_is_failure = settings.hang_can_fail
        asking = Ledger(runs, Criterion() if settings.reads_tests else None)
        first = yield from first_failure(asking, problem, settings)
        runs.hang_is_failure = first.timed_out
        if first.tests and first.tests.failed:
            self._suite.full = first.tests
            ends = yield from self._suite.follow(EMPTY, first)
            if not (ends or self._suite.ignored):
                self._suite = Suite(runs, problem, settings)
        ledger = self._suite.ledger()
        if ends is None:
            failures, trace = yield from confirm_failure(ledger, first, settings)
            suspects, passed = base or (yield from passing_base(ledger, problem, settings))
            ends = Ends(suspects, passed, failures, trace)
        for off, outcome in problem.answers.items():
            if off <= ends.suspects:
                ledger.adopt(off, outcome)
        return Cure(self._suite, self._guide_for(ends), ends, settings)

    def _conclude(self, cure: Cure) -> Steps[bool]:
        """False if the whole command fails on the answer, and there is more to learn from that."""
        explanation = self._explanation = Explanation(cure)
        is_cured = yield from cure.gather()
        if self._settings.confidence is not None:
            yield from trust_base(self._suite.ledger(), cure.ends)
        if is_cured and (yield from explanation.explain()):
            return (yield from self._confirm(cure, explanation.culprits))
        self._stop = Stop.FAST if self._settings.effort is Effort.FAST else Stop.UNRESOLVED
        return True

    def _confirm(self, cure: Cure, culprits: Subset) -> Steps[bool]:
        """Run the command as it was typed, from clean state."""
        suite, was_focused = self._suite, bool(self._suite.followed)
        wanted, reruns = max(self._settings.confirm, was_focused), 0
        probe = Probe(culprits, purpose=Purpose.CONFIRM, pass_chance=0.95)
        # What has since been learned of a flaky failure's rate may call for more passes.
        while (is_short := not suite.ledger().trusts_passes(culprits)) or reruns < wanted:
            if is_short and (was_focused or reruns >= wanted):
                outcome = yield from suite.ledger().run(probe)
            else:
                whole = replace(probe, clean=True, is_unlike_earlier=was_focused)
                outcome = yield from suite.whole_ledger().run(whole)
                reruns += 1
            if outcome.verdict is not Verdict.PASS:
                return (yield from self._reconsider(cure, culprits, outcome))
        return True

    def _reconsider(self, cure: Cure, culprits: Subset, outcome: Outcome) -> Steps[bool]:
        """The revert passed in the search, but not in its confirmation. Returns whether to stop."""
        suite, position, width = self._suite, len(self._runs.log) - 1, self._suite.width
        ends = None
        if suite.followed and outcome.verdict is Verdict.FAIL and outcome.tests is not None:
            if set(outcome.tests.failed) - suite.ignored:
                ends = yield from suite.follow(culprits, outcome)
            else:
                ends = yield from self._follow_whole_command(cure.ends)
        if ends:
            cure.ends, cure.guide = ends, self._guide_for(ends)
            cure.parts = cure.parts if suite.width is width else []
            return False
        is_flaky = self._settings.confidence is not None and culprits != cure.ends.suspects
        if is_flaky and suite.ledger().count(culprits, Verdict.FAIL):
            cure.parts = []
            return False
        suite.ledger().unsettle(position, "passed, but not when it was run again")
        self._explanation, self._stop = None, Stop.DISAGREEMENT
        return True

    def _follow_whole_command(self, ends: Ends) -> Steps[Ends]:
        """The tests pass, but some other step of the command, such as a type check, does not."""
        self._suite.followed = []
        self._runs.remarks.append("The tests pass but the command does not, so it now runs whole.")
        plain = replace(self._settings, trace=False)
        suspects, base = yield from passing_base(self._suite.ledger(), self._problem, plain)
        return Ends(suspects | ends.suspects, base, ends.failures, None)
