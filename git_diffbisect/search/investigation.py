"""The search of `run`, from the preconditions to the confirmed revert."""

from collections.abc import Callable
from dataclasses import replace

from git_diffbisect.failure import Likeness
from git_diffbisect.search.criteria import judged
from git_diffbisect.search.cure import Cure
from git_diffbisect.search.explanation import Explanation
from git_diffbisect.search.goals import Goal, likeness
from git_diffbisect.search.guide import Guide
from git_diffbisect.search.ledger import Ledger, Runs
from git_diffbisect.search.model import (
    Cause,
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
from git_diffbisect.search.parameters import FRUITLESS_RUNS, NEARLY_SURE, RELAPSES
from git_diffbisect.search.preconditions import (
    AlreadyFailingError,
    Ends,
    FullIsFlakyError,
    confirm_failure,
    first_failure,
    full_probe,
    passing_base,
    trust_base,
)
from git_diffbisect.search.settings import Effort, Problem, Settings
from git_diffbisect.search.shortcuts import Reason, Shortcut
from git_diffbisect.search.shrinking import Shrinking
from git_diffbisect.search.sorting import Sorting
from git_diffbisect.search.suite import Excuse, Suite
from git_diffbisect.subset import EMPTY, Subset
from git_diffbisect.trace import Trace


class Investigation:
    """Can be stopped between any two probes: `finding` is always true of the probes so far."""

    def __init__(
        self, problem: Problem, settings: Settings, guide_for: Callable[[Ends], Guide]
    ) -> None:
        self._problem, self._settings, self._guide_for = problem, settings, guide_for
        self._shortcuts, self._is_flaky = settings.shortcuts, settings.confidence is not None
        # Whether a flaky failure shows can hang on any leftover, and no rerun would tell.
        only_clean = self._is_flaky or self._shortcuts.gave_up(Shortcut.WARM_PROBES)
        self._runs = Runs(settings.confidence, self._shortcuts, only_clean=only_clean)
        self._suite = Suite(self._runs, problem, settings)
        self._sorting = Sorting(self._suite, self._runs, problem, settings)
        self._cure: Cure | None = None  # once the preconditions hold
        self._explanation: Explanation | None = None
        self._stop: Stop | None = None
        self._previewed = EMPTY
        self._trace: Trace | None = None

    def steps(self) -> Steps[None]:
        problem, settings, runs = self._problem, self._settings, self._runs
        base = None
        if settings.base_first:
            base = yield from passing_base(Ledger(runs), problem, settings)
        if recorded := (yield from self._run_recorded()):
            return (yield from self._go_by_tests(recorded))
        runs.hang_is_failure = settings.hang_can_fail
        ledger = self._suite.ledger()
        first = yield from first_failure(ledger, problem, settings)
        runs.hang_is_failure = first.timed_out
        runs.remarks.append(first.advice)
        if (
            first.tests
            and first.tests.failed
            and not self._shortcuts.gave_up(Shortcut.TEST_RESULTS)
        ):
            return (yield from self._go_by_tests(first))
        failures, trace = yield from confirm_failure(ledger, first, settings)
        suspects, passed = base or (yield from passing_base(ledger, problem, settings))
        return (yield from self._go_by_exit_code(Ends(suspects, passed, failures, trace)))

    def finding(self, stop: Stop | None = None) -> Finding:
        if self._cure is None:
            return Finding(stop=stop)
        suite = self._suite
        finding = self._explanation.finding() if self._explanation else Finding()
        if not finding.culprits:
            finding = self._best_so_far(self._cure)
        revert, whole, groups = finding.revert, suite.whole_ledger(), None
        if suite.full:
            cured = (t for t in suite.followed if revert in suite.ledger(t).passes())
            groups = suite.groups(cured, whole.settled.get(revert) if revert else None)
            shown = set(groups.broken).__contains__
            causes = (replace(c, tests=tuple(filter(shown, c.tests))) for c in finding.causes)
            finding = replace(finding, causes=tuple(causes))
        return replace(
            finding,
            kept=self._problem.regions - self._cure.ends.suspects - revert,
            passes=whole.count(revert, Verdict.PASS) if revert else 0,
            confidence=suite.ledger().confidence_in(revert) if self._is_flaky and revert else None,
            tests=groups,
            trace=self._trace,
            was_misled=self._shortcuts.gave_up(Shortcut.WARM_PROBES),
            stop=self._stop or stop,
        )

    def log(self) -> list[LogEntry]:
        """A run of the whole command is judged by what is known of each test in the end."""
        suite, cure = self._suite, self._cure
        guide, sought = (cure.guide, cure.ends.failures) if cure else (Guide(), ())
        sought += tuple(self._explanation.failures if self._explanation else ())

        def is_other(outcome: Outcome) -> bool:
            if outcome.verdict is not Verdict.FAIL or (suite.full and outcome.tests):
                return False
            return {likeness(guide, failure, outcome) for failure in sought} == {Likeness.OTHER}

        def finished(entry: LogEntry) -> LogEntry:
            probe, outcome = entry.probe, entry.outcome
            if probe.criterion and probe.criterion.forgiving and not probe.criterion.tests:
                outcome = judged(suite.whole_criterion(), outcome)
            return LogEntry(
                probe, outcome, entry.memoized, is_other(outcome), suite.was_focused(probe)
            )

        return list(map(finished, self._runs.log))

    def _best_so_far(self, cure: Cure) -> Finding:
        """The smallest revert that cured the broken tests, whatever it did to others."""
        suite = self._suite
        ledger = suite.ledger(*([t for t in suite.broken() if t in suite.bases] or suite.broken()))
        passes = ledger.passes() - {EMPTY} if suite.followed or not suite.full else set()
        best = min(passes, key=lambda off: (len(off), off.bits), default=EMPTY)
        goal = Goal(cure.guide, cure.ends.suspects | best, cure.ends.failures[-1], must_pass=True)
        unproven = Shrinking(ledger, goal, self._settings).unproven(best)
        leads = (
            Cause(part.regions, EMPTY, False, part.failure.failure)
            for part in cure.parts
            if not suite.is_side_effect(part.test) and cure.revert != best
        )
        return Finding(cluster=best, unproven=unproven, leads=tuple(leads))

    def _run_recorded(self) -> Steps[Outcome | None]:
        """Run on full the tests that are said to have failed there. None if none of them does."""
        tests, settings = self._problem.recorded, self._settings
        # After a contradiction, focused runs need a whole one to be compared with.
        if not (tests and settings.can_start_from_record) or self._shortcuts.steps:
            return None
        # Tracing whole files of tests would hide which lines the failing ones run.
        probe = full_probe(traced=settings.trace and all(test.name for test in tests))
        outcome = yield from Ledger(self._runs, Criterion(tests)).run(probe)
        self._suite.is_from_record = bool(outcome.tests and outcome.tests.failed)
        return outcome if self._suite.is_from_record else None

    def _go_by_exit_code(self, ends: Ends) -> Steps[None]:
        for off, outcome in self._problem.answers.items():
            if off <= ends.suspects:
                self._suite.ledger().adopt(off, outcome)
        while culprits := (yield from self._explain(ends)):
            last = yield from self._confirm(culprits, self._settings.confirm)
            if last is None or last.verdict is Verdict.PASS or not self._passed_by_chance(culprits):
                return

    def _go_by_tests(self, whole: Outcome) -> Steps[None]:
        """Cure the tests that fail in a whole run, and run it again, until all are sorted."""
        is_typed = True  # so its first failure may hide others
        while not self._stop:
            if ends := (yield from self._sorting.sort(self._culprits, whole)):
                yield from self._explain(ends)
            elif not (is_typed or (yield from self._change_to_least_losing())):
                return None if self._culprits else self._end_with_no_cure(whole)
            if not self._stop:
                whole, is_typed = (yield from self._run_whole()), False
        return None

    @property
    def _culprits(self) -> Subset:
        return self._explanation.culprits if self._explanation else EMPTY

    def _explain(self, ends: Ends) -> Steps[Subset]:
        """The culprits of all the followed tests. Empty if none has a cure, or it has to stop."""
        cure = self._cure = self._cure or Cure(self._suite, Guide(), ends, self._settings)
        self._trace = self._trace or ends.full_trace  # later ones are also of tests that pass there
        cure.ends, cure.guide = ends, self._guide_for(ends)
        explanation = self._explanation = Explanation(cure)
        is_cured = yield from cure.gather()
        if self._is_flaky and (self._suite.bases or not self._suite.full):
            yield from trust_base(self._suite.ledger(), cure.ends)
        if is_cured and not cure.revert:
            return EMPTY
        if is_cured and cure.revert != self._previewed and not self._is_flaky:
            self._previewed = cure.revert
            self._runs.remarks.append(self._problem.preview(cure.revert))
        if is_cured and (yield from explanation.explain()):
            if self._settings.confirm and not self._is_flaky:
                yield from self._sorting.check_cures(
                    min(len({p.test for p in cure.parts}), RELAPSES)
                )
            return explanation.culprits
        if self._settings.effort is not Effort.FAST:
            self._doubt_shortcuts()
        self._stop = Stop.FAST if self._settings.effort is Effort.FAST else Stop.UNRESOLVED
        return EMPTY

    def _doubt_shortcuts(self) -> None:
        """The last probes taught nothing. They might have, had they been judged less strictly."""
        outcomes = [entry.outcome for entry in self._runs.log[-FRUITLESS_RUNS:]]
        if self._suite.full and all(o.verdict is Verdict.UNRESOLVED and o.tests for o in outcomes):
            self._shortcuts.contradict(Reason.NO_VERDICT)
        # A candidate that does not build would teach no more by its exit code alone.
        are_checks = (
            o.verdict is Verdict.FAIL and o.failure and not o.failure.broken for o in outcomes
        )
        if all(are_checks) and len(self._runs.log) <= self._settings.parameters.rewrite_probes:
            self._shortcuts.contradict(Reason.ONLY_OTHER_FAILURES)

    def _run_whole(self) -> Steps[Outcome]:
        """Returns a run of the whole command that has results, unless the search has to stop."""
        while True:
            culprits = self._culprits
            whole = yield from self._confirm(culprits, max(self._settings.confirm, 1))
            assert whole
            if whole.tests is None or whole.verdict is Verdict.UNRESOLVED:
                self._shortcuts.contradict(Reason.NO_VERDICT)
            elif uncured := self._sorting.uncured(whole):
                self._suite.doubt(uncured)
            else:
                return whole
            if not self._passed_by_chance(culprits):
                return whole
            assert self._cure
            if not (yield from self._explain(self._cure.ends)):
                return whole

    def _confirm(self, culprits: Subset, wanted: int) -> Steps[Outcome | None]:
        """Run the whole command from clean state. Returns the last run, if it made any."""
        suite, was_focused, reruns, outcome = self._suite, bool(self._suite.full), 0, None
        purpose = Purpose.CONFIRM if culprits else Purpose.FULL
        probe = Probe(culprits, purpose=purpose, pass_chance=NEARLY_SURE)
        # What has since been learned of a flaky failure's rate may call for more passes.
        while (is_short := culprits and not suite.ledger().trusts_passes(culprits)) or (
            reruns < wanted
        ):
            if is_short and (was_focused or reruns >= wanted):
                outcome = yield from suite.ledger().run(probe)
            else:
                whole = replace(probe, clean=True, is_unlike_earlier=was_focused)
                outcome = yield from suite.whole_ledger().run(whole)
                reruns += 1
            if outcome.verdict is not Verdict.PASS:
                break
        return outcome

    def _passed_by_chance(self, culprits: Subset) -> bool:
        """The revert passed in the search, but not now. Unless it is known to be flaky, stop."""
        cure, ledger = self._cure, self._suite.ledger()
        self._explanation = None
        is_narrowed = cure and culprits != cure.ends.suspects
        if cure and self._is_flaky and is_narrowed and ledger.count(culprits, Verdict.FAIL):
            cure.parts = []
            return True
        ledger.unsettle(len(self._runs.log) - 1, "passed, but not when it was run again")
        self._stop = Stop.DISAGREEMENT
        return False

    def _change_to_least_losing(self) -> Steps[bool]:
        lost = self._suite.excused_as(Excuse.LOST)
        return bool(self._explanation and (yield from self._explanation.keep_least_losing(lost)))

    def _end_with_no_cure(self, whole: Outcome) -> None:
        suite, first = self._suite, self._runs.log[0]
        if suite.excused_as(Excuse.NEVER_PASSED):
            self._stop = Stop.NEVER_PASSED
        elif old := suite.excused_as(Excuse.ALREADY_FAILING):
            typed = replace(first.outcome, stopped_early=whole.stopped_early)
            raise AlreadyFailingError(replace(first, outcome=typed), old)
        else:
            raise FullIsFlakyError(first)
