"""Run failing tests on base, and conclude what each is: broken, new, lost or already failing."""

from dataclasses import replace

from git_diffbisect.failure import Likeness
from git_diffbisect.failure.results import OTHER_STEPS, Test
from git_diffbisect.search.criteria import did_not_build, has_all_results, has_result
from git_diffbisect.search.ledger import Ledger, Runs
from git_diffbisect.search.model import Criterion, Outcome, Probe, Purpose, Steps, Verdict
from git_diffbisect.search.preconditions import base_probe, require_rebuild, tracer_took_part
from git_diffbisect.search.settings import Problem
from git_diffbisect.search.shortcuts import Reason, Shortcut
from git_diffbisect.search.suite import Excuse, Suite
from git_diffbisect.subset import Subset

Bases = dict[Subset, Outcome]  # with ever fewer changes kept


class OnBase:
    def __init__(self, suite: Suite, runs: Runs, problem: Problem) -> None:
        self._suite, self._runs, self._problem = suite, runs, problem
        self._shortcuts = runs.shortcuts
        self._bare = problem.regions - problem.keepable[-1]
        self._unbuilt: dict[tuple[Subset, Test], Outcome] = {}  # by base and suite
        self._exact_runs: dict[bool, Outcome] = {}

    def run(self, tests: list[Test], traced: bool) -> Steps[Bases]:
        """Try one base after another, until each test has passed on one or is plainly lost."""
        suite, problem = self._suite, self._problem
        bases: Bases = {}
        pending = tests
        for off in dict.fromkeys(problem.regions - kept for kept in problem.keepable):
            outcome = bases[off] = yield from self._run(tests, off, traced)
            if traced and off == self._bare and not has_all_results(outcome):
                outcome = bases[off] = yield from self._without_tracer(tests, outcome)
            on_full = next(entry for entry in reversed(self._runs.log) if not entry.probe.off)
            require_rebuild(problem, on_full.outcome, self._runs.log[-1])
            has_all_tests = not off & problem.tests  # so none is missing because it is new
            if has_all_tests:
                suite.doubt_names([t for t in pending if not suite.is_side_effect(t)], outcome)
            for test in pending:
                if suite.passes(test, outcome) and (has_all_tests or has_result(test, outcome)):
                    suite.bases[test] = off
            pending = [t for t in pending if t not in suite.bases and not self.is_lost(t, outcome)]
            if not pending:
                break
            traced &= not any(has_result(test, outcome) for test in pending)
        return bases

    def is_lost(self, test: Test, on_base: Outcome) -> bool:
        """It passes on full, and its file loads on base, where it does not pass."""
        if not (self._suite.is_side_effect(test) and _is_single(test) and has_all_results(on_base)):
            return False
        assert on_base.tests is not None
        return on_base.tests.has_failed(test) or not on_base.tests.failure_of(test)

    def sort(self, test: Test, off: Subset, whole: Outcome, bases: Bases) -> Steps[None]:
        """The test failed in `whole`, a run of `off`."""
        suite, (first, *_), (*_, last) = self._suite, bases, bases.values()
        if test in suite.bases:
            if suite.likeness(test, whole, bases[first]) is Likeness.SAME:
                suite.broken_by_tests.add(test)
            if suite.is_side_effect(test) and _is_single(test) and suite.bases[test] != first:
                suite.last_resort[test] = Excuse.LOST  # only its old version passed on base
        elif suite.is_side_effect(test) and test != OTHER_STEPS:
            yield from self._sort_lost(test, off)
        elif has_result(test, last) and suite.judged(test, last).verdict is Verdict.FAIL:
            yield from self._sort_failing(test, whole, last)
        else:
            is_absent = last.tests is not None and not last.tests.failure_of(test)
            if not has_all_results(last) or (is_absent and not self._problem.tests):
                self._shortcuts.contradict(Reason.NO_VERDICT)  # so it cannot be shown to be new
            suite.last_resort[test] = Excuse.NEVER_PASSED

    def _run(self, tests: list[Test], off: Subset, traced: bool) -> Steps[Outcome]:
        """A suite that did not load with the changed tests is not tried with them again."""
        known = [self._unbuilt.get((off, test.whole_suite)) for test in tests]
        if known[0] and all(known) and off != self._bare:
            return known[0]
        outcome = yield from self._suite.run(tests, base_probe(self._problem, off, traced))
        unbuilt = (t for t in tests if did_not_build(outcome, t) and not has_result(t, outcome))
        self._unbuilt |= {(off, test.whole_suite): outcome for test in unbuilt}
        return outcome

    def _without_tracer(self, tests: list[Test], on_bare: Outcome) -> Steps[Outcome]:
        if not tracer_took_part(on_bare):
            return on_bare
        return (yield from self._run(tests, self._bare, traced=False))

    def _sort_lost(self, test: Test, off: Subset) -> Steps[None]:
        """A new file of tests that does not load is lost, unless it keeps others from running."""
        suite = self._suite
        assert suite.full
        suite.excuse((each for each in suite.full.passed if each.is_in(test)), Excuse.LOST)
        if not test.name:
            probe = Probe(off, clean=True, purpose=Purpose.CONFIRM, is_unlike_earlier=True)
            as_typed = yield from Ledger(self._runs, Criterion()).run(probe)
            others = suite.full.passed - suite.excused.keys()
            if others and not (as_typed.tests and others <= as_typed.tests.passed):
                suite.bases[test] = self._bare
                return
        suite.excuse([test], Excuse.LOST)

    def _sort_failing(self, test: Test, whole: Outcome, focused: Outcome) -> Steps[None]:
        """It was already failing only if it fails under the whole command, with no short cut."""
        suite = self._suite
        exact = yield from self._run_exact(in_copy=True)
        if suite.is_from_record and suite.likeness(test, focused, exact) is not Likeness.SAME:
            self._shortcuts.contradict(Reason.RECORDED_TEST_DIFFERS)
        if not suite.passes(test, exact) and suite.likeness(test, focused, exact) is Likeness.OTHER:
            exact = yield from self._run_exact(in_copy=False)  # a copy has limits of its own
        if suite.passes(test, exact) and has_result(test, exact):
            if suite.passes(test, (yield from self._without_tracer([test], focused))):
                suite.bases[test] = self._bare
                return
            assert focused.tests is not None and exact.tests is not None
            passing = list(filter(exact.tests.has_passed, focused.tests.failed)) or [test]
            self._shortcuts.contradict(Reason.PASSES_ON_EXACT_BASE, passing)
            self._shortcuts.contradict(Reason.RUNS_DISAGREE, passing)
        worse, on_base = (suite.judged(test, seen).failure for seen in (whole, focused))
        if worse and on_base and suite.likeness(test, whole, focused) is Likeness.LATER:
            suite.partly_failing[test], suite.bases[test] = (worse, on_base), self._bare
        else:
            suite.excuse([test], Excuse.ALREADY_FAILING)

    def _run_exact(self, *, in_copy: bool) -> Steps[Outcome]:
        """The whole command on base, with base's own tests and packages."""
        in_copy &= self._shortcuts.takes(Shortcut.OVERLAYS)
        if in_copy not in self._exact_runs:
            self._runs.remarks.append("Running the whole command on base, to see what fails there.")
            probe = base_probe(self._problem, self._bare, traced=False)
            probe = replace(probe, in_copy=in_copy, wants_own_packages=True)
            self._exact_runs[in_copy] = yield from self._suite.whole_ledger().run(probe)
        return self._exact_runs[in_copy]


def _is_single(test: Test) -> bool:
    """It is neither a whole suite nor the rest of the command."""
    return bool(test.name) and test != OTHER_STEPS
