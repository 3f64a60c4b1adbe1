"""Sort the tests that fail in a whole run: which to search for, and which to excuse.

Each claim rests on a probe, and a test is searched for only once its failure has repeated.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from git_diffbisect.failure import Likeness
from git_diffbisect.failure.results import OTHER_STEPS, Test
from git_diffbisect.search.criteria import has_result, judged
from git_diffbisect.search.ledger import Runs
from git_diffbisect.search.model import Outcome, Probe, Purpose, Steps, Verdict
from git_diffbisect.search.on_base import Bases, OnBase
from git_diffbisect.search.parameters import MOST_FOLLOWED, NEARLY_NEVER
from git_diffbisect.search.preconditions import Ends, full_probe, tracer_took_part
from git_diffbisect.search.rates import runs_to_rule_out
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.search.shortcuts import Reason, Shortcut
from git_diffbisect.search.suite import Excuse, Suite, Width
from git_diffbisect.subset import EMPTY, Subset
from git_diffbisect.text import counted, listed, printable


class Sorting:
    def __init__(self, suite: Suite, runs: Runs, problem: Problem, settings: Settings) -> None:
        self._suite, self._runs, self._settings = suite, runs, settings
        self._shortcuts, self._on_base = runs.shortcuts, OnBase(suite, runs, problem)
        self._failed_on: dict[Test, Subset] = {}  # for each followed test
        self._followed_at: dict[Test, int] = {}  # a position in the log

    def sort(self, off: Subset, whole: Outcome) -> Steps[Ends | None]:
        """Sort the tests that do not pass in `whole`, a run of `off`. None if none is followed."""
        suite, results = self._suite, whole.tests
        assert results is not None
        if not off:
            suite.is_from_record &= suite.full is None
            suite.full = results
            suite.on_full |= dict.fromkeys(results.passed, True)
            suite.on_full |= dict.fromkeys(results.failed, False)
        tests = [*results.failed, *self._missing(whole)]
        suite.excuse(
            (t for t in tests if self._shortcuts.gave_up(Shortcut.ONE_RUN, t)), Excuse.FLAKY
        )
        tests = [t for t in tests if t not in suite.excused and not suite.passes(t, whole)]
        bases: Bases = {}
        if off and tests:  # most of these are lost, which takes no repeat to show
            yield from self._run_on_full(tests)
            bases = yield from self._on_base.run(tests, traced=False)
            tests = self._without_lost(tests, whole, bases)
        again, tests = yield from self._repeat(off, whole, tests)
        if tests and not off:
            # A tracer that kept full from showing its failure would mislead on base too.
            bases = yield from self._on_base.run(
                tests, self._can_trace(tests) and bool(again.trace)
            )
        for test in tests:
            yield from self._on_base.sort(test, off, whole, bases)
        if not (tests := [test for test in tests if test not in suite.excused]):
            return None
        criterion = suite.criterion((yield from self._follow(tests, off)))
        trace = again.trace
        if off and self._can_trace(suite.followed):
            trace = (yield from suite.ledger().run(full_probe(traced=True))).trace
        suspects = Subset.union([off & suite.regions, *map(suite.choices, suite.followed)])
        base = next((seen for b, seen in reversed(bases.items()) if b <= suspects), again)
        return Ends(suspects, base, (judged(criterion, again), judged(criterion, whole)), trace)

    def uncured(self, whole: Outcome) -> list[Test]:
        """The followed tests that do not pass, but for any that the runner did not get to."""
        unpassed = (test for test in self._suite.followed if not self._suite.passes(test, whole))
        return [test for test in unpassed if not whole.stopped_early or has_result(test, whole)]

    def check_cures(self, wanted: int) -> Steps[None]:
        """Any revert seems to cure a flaky test, so each must have failed this often since."""

        def relapses(test: Test) -> int:
            later = (entry.outcome.tests for entry in self._runs.log[self._followed_at[test] :])
            return sum(results.has_failed(test) for results in later if results is not None)

        doubted = (test for test in self._suite.followed if relapses(test) < wanted)
        for off in dict.fromkeys(self._failed_on[test] for test in doubted):
            yield from self._fail_again(off)

    def _fail_again(self, off: Subset) -> Steps[None]:
        suite = self._suite
        outcome = yield from suite.ledger().run(_rerun(off, clean=True))
        tests = (test for test in suite.followed if self._failed_on[test] == off)
        if passed := [test for test in tests if suite.passes(test, outcome)]:
            self._shortcuts.contradict(Reason.RUNS_DISAGREE, passed)

    def _can_trace(self, tests: Sequence[Test]) -> bool:
        """Tracing a whole suite takes several times as long as running it."""
        return self._settings.trace and self._suite.criterion(tests).focus is not None

    def _missing(self, whole: Outcome) -> list[Test]:
        """The tests that pass on full, and have neither a result here nor a failed suite."""
        suite, results = self._suite, whole.tests
        assert suite.full and results is not None
        absent = [t for t in sorted(suite.full.passed - results.passed) if not results.has_run(t)]
        absent = [t for t in absent if not results.failure_of(t) and t not in suite.excused]
        is_cut_short = whole.stopped_early or not results
        suite.not_run = absent if is_cut_short else []
        return [] if is_cut_short else [t for t in absent if not results.stand_ins(t, suite.full)]

    def _run_on_full(self, tests: list[Test]) -> Steps[None]:
        """If they do there as in the whole run, then their results on base can be trusted."""
        suite = self._suite
        outcome = yield from suite.run(tests, replace(full_probe(), clean=True))
        suite.doubt_names(tests, outcome)
        passes = {t: suite.judged(t, outcome).verdict is not Verdict.FAIL for t in tests}
        suite.doubt([t for t in tests if suite.on_full.get(t, passes[t]) != passes[t]])
        suite.on_full = passes | suite.on_full

    def _without_lost(self, tests: list[Test], whole: Outcome, bases: Bases) -> list[Test]:
        """Returns the others that failed. One that is missing, though base has it, is noted."""
        suite, last = self._suite, list(bases.values())[-1]
        missing = [test for test in tests if not has_result(test, whole)]
        suite.not_run += [test for test in missing if test in suite.bases]
        unpassed = (test for test in tests if test not in suite.bases)
        lost = (test for test in unpassed if test in missing or self._on_base.is_lost(test, last))
        suite.excuse(lost, Excuse.LOST)
        return [test for test in tests if test not in suite.excused and test not in missing]

    def _repeat(
        self, off: Subset, whole: Outcome, tests: list[Test]
    ) -> Steps[tuple[Outcome, list[Test]]]:
        """Run the failing tests again, with few others. Returns those that fail again."""
        suite, is_flaky = self._suite, self._settings.confidence is not None
        if whole.trace and suite.is_from_record and tests == sorted(suite.on_full):
            return whole, tests  # the record was their first failure, and this run the second
        outcome, steady = whole, []
        for probe in self._reruns(off, tests) if tests else ():
            outcome = yield from suite.run(tests, probe)
            suite.learn_focus(tests, outcome)
            steady = [test for test in tests if self._fails_alike(test, whole, outcome)]
            is_enough = (
                bool(steady) if is_flaky else steady == tests or not tracer_took_part(outcome)
            )
            if is_enough:
                break
        if not (steady and is_flaky):
            others = [test for test in tests if test not in steady]
            suite.doubt_names(others, outcome)
            if any(map(suite.runs_with_all, suite.absent(others, outcome))):
                self._shortcuts.contradict(Reason.NO_VERDICT)
            suite.doubt(others)
            suite.excuse(others, Excuse.FLAKY)
        yield from self._check_overlays(off, steady, outcome)
        return outcome, steady

    def _reruns(self, off: Subset, tests: list[Test]) -> Iterator[Probe]:
        if not off and self._can_trace(tests):
            yield full_probe(traced=True)
        # What the first run left may be why a test did not fail alone.
        clean = bool(off) or any(self._suite.width(test) > Width.ALONE for test in tests)
        confidence = self._settings.confidence
        yield from [_rerun(off, clean)] * (runs_to_rule_out(confidence) if confidence else 1)

    def _fails_alike(self, test: Test, whole: Outcome, again: Outcome) -> bool:
        suite = self._suite
        if suite.judged(test, again).verdict is not Verdict.FAIL:
            return False
        if not has_result(test, again) or suite.runs_with_all(test):
            return bool(again.tests) or test == OTHER_STEPS
        return suite.likeness(test, whole, again) is not Likeness.OTHER

    def _check_overlays(self, off: Subset, tests: list[Test], outcome: Outcome) -> Steps[None]:
        """A failure that overlays are known to cause must show in a copy too."""
        suite = self._suite
        failures = {test: suite.judged(test, outcome).failure for test in tests}
        doubted = [test for test, failure in failures.items() if failure and failure.is_of_system]
        if doubted and self._shortcuts.takes(Shortcut.OVERLAYS):
            copied = yield from suite.run(tests, replace(_rerun(off, clean=True), in_copy=True))
            if any(suite.passes(test, copied) for test in doubted):
                self._shortcuts.contradict(Reason.PASSES_IN_A_COPY)

    def _follow(self, tests: list[Test], off: Subset) -> Steps[list[Test]]:
        """Follow those that are cheapest to search for. What cures them often cures the others."""
        suite, settings = self._suite, self._settings

        def expense(test: Test) -> tuple[bool, bool]:
            return test not in suite.bases, suite.width(test) is Width.EVERYTHING

        least = min(map(expense, tests))
        tests = [test for test in tests if expense(test) == least]
        step = -(-len(tests) // MOST_FOLLOWED)
        suite.followed = list(dict.fromkeys(suite.followed + tests[::step]))
        names = printable(listed([str(test) for test in tests], most=3))
        what = "Also following" if off else "Following"
        self._runs.remarks.append(f"{what} {counted(len(tests), 'test')}: {names}")
        self._failed_on |= dict.fromkeys(tests, off)
        self._followed_at |= dict.fromkeys(tests, len(self._runs.log))
        for _ in range(0 if off or settings.confidence else settings.confirm - 1):
            yield from self._fail_again(EMPTY)
        return tests


def _rerun(off: Subset, clean: bool) -> Probe:
    purpose = Purpose.CONFIRM if off else Purpose.FULL
    return Probe(off, clean=clean, purpose=purpose, pass_chance=NEARLY_NEVER)
