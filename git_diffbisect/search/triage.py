"""Sort the tests that fail in a whole run: which to search for, and which to excuse.

Each claim rests on a probe. A test is searched for once its failure has repeated. It is already
failing only if it fails on base under the whole command, with no short cut taken.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from git_diffbisect.failure import Failure, Likeness
from git_diffbisect.failure.results import OTHER_STEPS, Results, Test
from git_diffbisect.search.criteria import has_all_results, judged
from git_diffbisect.search.ledger import Ledger, Runs
from git_diffbisect.search.model import Criterion, Outcome, Probe, Purpose, Steps, Verdict
from git_diffbisect.search.preconditions import Ends, base_probe, full_probe, tracer_took_part
from git_diffbisect.search.rates import runs_to_rule_out
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.search.shortcuts import Reason, Shortcut
from git_diffbisect.search.suite import Excuse, Suite, Width
from git_diffbisect.subset import Subset
from git_diffbisect.text import counted, listed

_MOST_FOLLOWED = 200  # the whole command checks the others in the end


class Triage:
    def __init__(self, suite: Suite, runs: Runs, problem: Problem, settings: Settings) -> None:
        self._suite, self._runs, self._problem, self._settings = suite, runs, problem, settings
        self._shortcuts = runs.shortcuts
        self._bare_base = problem.regions - problem.keepable[-1]
        self._exact_runs: dict[bool, Outcome] = {}
        self._failed_on: dict[Test, Subset] = {}  # for each followed test
        self._followed_at: dict[Test, int] = {}  # a position in the log

    def sort(self, off: Subset, whole: Outcome) -> Steps[Ends | None]:
        """Sort the tests that do not pass in `whole`, a run of `off`. None if none is followed."""
        suite, results = self._suite, whole.tests
        assert results is not None
        if not off:
            suite.full = results
            suite.on_full |= dict.fromkeys(results.passed, True)
            suite.on_full |= dict.fromkeys(results.failed, False)
        unsorted = [*results.failed, *self._missing(whole)]
        suite.excuse((t for t in unsorted if self._is_flaky(t)), Excuse.FLAKY)
        unsorted = self._unpassed((test for test in unsorted if test not in suite.excused), whole)
        if not unsorted:
            return None
        again, failing = yield from self._repeat(off, whole, unsorted)
        missing = [test for test in unsorted if not results.has_run(test)]
        if not failing + missing:
            return None
        if off:
            yield from self._run_on_full(failing + missing)
        # A tracer that kept full from showing its failure would mislead on base too.
        traced = self._can_trace(failing) and not off and bool(again.trace)
        bases = yield from self._run_on_bases(failing + missing, traced)
        suite.not_run += [test for test in missing if test in suite.bases]
        suite.excuse((test for test in missing if test not in suite.bases), Excuse.LOST)
        for test in failing:
            yield from self._sort_one(test, off, whole, bases)
        tests = [test for test in failing if test not in suite.excused]
        if not tests:
            return None
        return (yield from self._follow(tests, off, (again, whole), bases))

    def uncured(self, whole: Outcome) -> list[Test]:
        """The followed tests that do not pass, but for any that the runner did not get to."""
        reached = (
            t for t in self._suite.followed if not whole.stopped_early or _has_result(t, whole)
        )
        return self._unpassed(reached, whole)

    def check_cures(self, doubted: Sequence[Test]) -> Steps[None]:
        """Rerun these where they failed, and any that has not failed since it was followed."""

        def has_relapsed(test: Test) -> bool:
            later = (entry.outcome.tests for entry in self._runs.log[self._followed_at[test] :])
            return any(results and results.has_failed(test) for results in later)

        tests = [t for t in self._suite.followed if t in doubted or not has_relapsed(t)]
        for off in dict.fromkeys(self._failed_on[test] for test in tests):
            yield from self._fail_again(off)

    def _fail_again(self, off: Subset) -> Steps[None]:
        outcome = yield from self._suite.ledger().run(_rerun(off, clean=True))
        tests = (test for test in self._suite.followed if self._failed_on[test] == off)
        if passed := [test for test in tests if self._verdict(test, outcome) is Verdict.PASS]:
            self._shortcuts.contradict(Reason.RUNS_DISAGREE, passed)

    def doubt(self, tests: Sequence[Test]) -> None:
        """They did otherwise in a focused run than in a whole one, or than in another whole one."""
        narrow = [test for test in tests if self._suite.width(test) < Width.EVERYTHING]
        if narrow and self._suite.can_focus:
            self._shortcuts.contradict(Reason.DIFFERS_WHEN_FOCUSED, narrow)
        if tests and self._settings.confidence is None:
            self._shortcuts.contradict(Reason.RUNS_DISAGREE, tests)

    def _unpassed(self, tests: Iterable[Test], outcome: Outcome) -> list[Test]:
        return [test for test in tests if self._verdict(test, outcome) is not Verdict.PASS]

    def _is_flaky(self, test: Test) -> bool:
        return self._shortcuts.gave_up(Shortcut.ONE_RUN, test)

    def _verdict(self, test: Test, outcome: Outcome) -> Verdict:
        return self._judged(test, outcome).verdict

    def _judged(self, test: Test, outcome: Outcome) -> Outcome:
        return judged(self._suite.criterion([test]), outcome)

    def _can_trace(self, tests: Sequence[Test]) -> bool:
        """Tracing a whole suite takes several times as long as running it."""
        return self._settings.trace and self._suite.criterion(tests).focus is not None

    def _missing(self, whole: Outcome) -> list[Test]:
        """The tests that pass on full, and have neither a result here nor a failed suite."""
        suite, results = self._suite, whole.tests
        assert suite.full and results is not None
        absent = [t for t in sorted(suite.full.passed - results.passed) if not results.has_run(t)]
        absent = [test for test in absent if not results.failure_of(test)]
        is_cut_short = whole.stopped_early or not results
        suite.not_run = absent if is_cut_short else []
        return [] if is_cut_short else [t for t in absent if not results.stand_ins(t, suite.full)]

    def _repeat(
        self, off: Subset, whole: Outcome, tests: list[Test]
    ) -> Steps[tuple[Outcome, list[Test]]]:
        """Run the failing tests again, with few others. Returns those that fail again."""
        assert whole.tests is not None
        suite, is_flaky = self._suite, self._settings.confidence is not None
        if not (tests := list(filter(whole.tests.has_failed, tests))):
            return whole, []
        outcome, steady = None, []
        for probe in self._reruns(off, tests):
            if outcome and not is_flaky and not tracer_took_part(outcome):
                break
            outcome = yield from suite.run(tests, probe)
            self._learn_focus(suite.criterion(tests), outcome.tests)
            steady = [test for test in tests if self._fails_alike(test, whole, outcome)]
            if steady == tests or (steady and is_flaky):
                break
        assert outcome
        if not (steady and is_flaky):
            others = [test for test in tests if test not in steady]
            absent = [t for t in others if self._verdict(t, outcome) is Verdict.UNRESOLVED]
            self._doubt_names(absent, outcome)
            if any(suite.width(test) is Width.EVERYTHING or not suite.can_focus for test in absent):
                self._shortcuts.contradict(Reason.NO_VERDICT)
            self.doubt(others)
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

    def _learn_focus(self, criterion: Criterion, results: Results | None) -> None:
        assert self._suite.full
        if results and criterion.focus and len(results) >= len(self._suite.full):
            asked = criterion.focus
            self._suite.can_focus &= all(any(map(t.is_in, asked)) for t in results.passed)

    def _fails_alike(self, test: Test, whole: Outcome, again: Outcome) -> bool:
        first, second = self._judged(test, whole), self._judged(test, again)
        if second.verdict is not Verdict.FAIL or not (again.tests or test == OTHER_STEPS):
            return False
        is_whole = self._suite.width(test) is Width.EVERYTHING or not self._suite.can_focus
        is_told = again.tests and again.tests.has_failed(test) and not is_whole
        return not is_told or self._likeness(first.failure, second.failure) is not Likeness.OTHER

    def _likeness(self, reference: Failure | None, seen: Failure | None) -> Likeness:
        return self._problem.compare(reference, seen) if reference and seen else Likeness.OTHER

    def _doubt_names(self, absent: list[Test], outcome: Outcome) -> None:
        cases = [test for test in absent if test.enclosing and not self._suite.is_unstable(test)]
        if cases and has_all_results(outcome):
            self._shortcuts.contradict(Reason.NAME_IS_MISSING, cases)

    def _check_overlays(self, off: Subset, tests: list[Test], outcome: Outcome) -> Steps[None]:
        """A failure that overlays are known to cause must show in a copy too."""
        failures = {test: self._judged(test, outcome).failure for test in tests}
        doubted = [test for test, failure in failures.items() if failure and failure.is_of_system]
        if doubted and self._shortcuts.takes(Shortcut.OVERLAYS):
            probe = replace(_rerun(off, clean=True), in_copy=True)
            copied = yield from self._suite.run(tests, probe)
            if any(self._verdict(test, copied) is Verdict.PASS for test in doubted):
                self._shortcuts.contradict(Reason.PASSES_IN_A_COPY)

    def _run_on_full(self, tests: list[Test]) -> Steps[None]:
        """If they pass on full with as few others, their results on base can be trusted."""
        suite = self._suite
        outcome = yield from suite.run(tests, replace(full_probe(), clean=True))
        verdicts = {test: self._verdict(test, outcome) for test in tests}
        absent = [test for test in tests if verdicts[test] is Verdict.UNRESOLVED]
        self._doubt_names(absent, outcome)
        passes = {test: verdict is not Verdict.FAIL for test, verdict in verdicts.items()}
        self.doubt(
            [test for test in tests if suite.on_full.get(test, passes[test]) != passes[test]]
        )
        suite.on_full = passes | suite.on_full

    def _run_on_bases(self, tests: list[Test], traced: bool) -> Steps[dict[Subset, Outcome]]:
        """Run tests on base, with ever fewer changes kept. Returns each base's outcome."""
        suite, problem = self._suite, self._problem
        bases = [problem.regions - kept for kept in problem.keepable]
        outcomes: dict[Subset, Outcome] = {}
        pending = tests
        for off in bases:
            outcome = outcomes[off] = yield from suite.run(tests, base_probe(problem, off, traced))
            verdicts = {test: self._verdict(test, outcome) for test in pending}
            absent = [test for test in pending if verdicts[test] is Verdict.UNRESOLVED]
            if not off & problem.tests:  # so no test is missing because it is new
                self._doubt_names([t for t in absent if not suite.is_side_effect(t)], outcome)
            for test in pending:
                is_cured = verdicts[test] is Verdict.PASS
                if is_cured and (not off & problem.tests or _has_result(test, outcome)):
                    suite.bases[test] = off
            pending = [t for t in pending if t not in suite.bases and not self._is_lost(t, outcome)]
            if not pending:
                break
            # The tracer may be why a test fails, so its last chance is a plain run.
            has_failed = any(_has_result(test, outcome) for test in pending)
            if traced and len(outcomes) == len(set(bases)) and (has_failed or not outcome.tests):
                bases += [off] * tracer_took_part(outcome)
                traced = False
            traced &= not has_failed
        return outcomes

    def _is_lost(self, test: Test, on_base: Outcome) -> bool:
        """It passes on full, and its file loads on base, where it does not pass."""
        if not (self._suite.is_side_effect(test) and _is_single(test) and has_all_results(on_base)):
            return False
        assert on_base.tests is not None
        return on_base.tests.has_failed(test) or not on_base.tests.failure_of(test)

    def _sort_one(
        self, test: Test, off: Subset, whole: Outcome, bases: dict[Subset, Outcome]
    ) -> Steps[None]:
        suite, failure = self._suite, self._judged(test, whole).failure
        first, last = next(iter(bases.values())), list(bases.values())[-1]
        if test in suite.bases:
            with_tests = self._judged(test, first).failure if _has_result(test, first) else None
            if self._likeness(failure, with_tests) is Likeness.SAME:
                suite.broken_by_tests.add(test)
            needs_old_tests = suite.bases[test] != next(iter(bases))
            if suite.is_side_effect(test) and _is_single(test) and needs_old_tests:
                suite.last_resort[test] = Excuse.LOST  # only its old version passed on base
        elif suite.is_side_effect(test) and test != OTHER_STEPS:
            yield from self._sort_lost(test, off)
        elif last.tests is None or not (has_all_results(last) or _has_result(test, last)):
            self._shortcuts.contradict(Reason.NO_VERDICT)
            suite.last_resort[test] = Excuse.NEVER_PASSED
        elif self._verdict(test, last) is Verdict.FAIL and _has_result(test, last):
            yield from self._sort_failing_on_base(test, failure, last)
        elif self._problem.tests or not _is_missing(test, last):
            suite.last_resort[test] = Excuse.NEVER_PASSED
        else:  # no test is new, so it is the runner's results that cannot be relied on
            self._shortcuts.contradict(Reason.NO_VERDICT)
            suite.last_resort[test] = Excuse.NEVER_PASSED

    def _sort_lost(self, test: Test, off: Subset) -> Steps[None]:
        """A new file of tests that does not load is lost, unless it keeps others from running."""
        suite = self._suite
        assert suite.full
        suite.excuse((each for each in suite.full.passed if each.is_in(test)), Excuse.LOST)
        if not test.name:
            ledger = Ledger(self._runs, Criterion())
            typed = yield from ledger.run(replace(_rerun(off, clean=True), is_unlike_earlier=True))
            others = suite.full.passed - suite.excused.keys()
            if others and not (typed.tests and others <= typed.tests.passed):
                suite.bases[test] = self._bare_base
                suite.blocking.add(test)
                return
        suite.excuse([test], Excuse.LOST)

    def _sort_failing_on_base(
        self, test: Test, failure: Failure | None, focused: Outcome
    ) -> Steps[None]:
        suite, on_base = self._suite, self._judged(test, focused).failure
        exact = yield from self._run_exact_base(in_copy=True)
        if self._verdict(test, exact) is not Verdict.PASS:
            in_copy = self._judged(test, exact).failure if _has_result(test, exact) else None
            if self._likeness(on_base, in_copy) is Likeness.OTHER:  # a copy has limits of its own
                exact = yield from self._run_exact_base(in_copy=False)
        if self._verdict(test, exact) is Verdict.PASS and _has_result(test, exact):
            assert focused.tests is not None and exact.tests is not None
            passing = [t for t in focused.tests.failed if exact.tests.has_passed(t)] or [test]
            self._shortcuts.contradict(Reason.PASSES_ON_EXACT_BASE, passing)
            self._shortcuts.contradict(Reason.RUNS_DISAGREE, passing)
        if failure and on_base and self._likeness(failure, on_base) is Likeness.LATER:
            suite.partly_failing[test], suite.bases[test] = (failure, on_base), self._bare_base
        else:
            suite.excuse([test], Excuse.ALREADY_FAILING)

    def _run_exact_base(self, *, in_copy: bool) -> Steps[Outcome]:
        """The whole command on base, with base's own tests and packages."""
        in_copy &= self._shortcuts.takes(Shortcut.OVERLAYS)
        if in_copy not in self._exact_runs:
            probe = replace(
                base_probe(self._problem, self._bare_base, traced=False),
                in_copy=in_copy,
                wants_own_packages=True,
                remark="Running the whole command on base, to see which tests already failed.",
            )
            self._exact_runs[in_copy] = yield from self._suite.whole_ledger().run(probe)
        return self._exact_runs[in_copy]

    def _follow(
        self,
        tests: list[Test],
        off: Subset,
        failures: tuple[Outcome, Outcome],
        bases: dict[Subset, Outcome],
    ) -> Steps[Ends]:
        """What cures the tests that are cheapest to search for often cures the others too."""
        suite = self._suite

        def expense(test: Test) -> tuple[bool, bool]:
            return test not in suite.bases, suite.width(test) is Width.EVERYTHING

        least = min(map(expense, tests))
        tests = [test for test in tests if expense(test) == least]
        step = -(-len(tests) // _MOST_FOLLOWED)
        suite.followed = list(dict.fromkeys(suite.followed + tests[::step]))
        names = listed([str(test) for test in tests], most=3)
        what = "Also following" if off else "Following"
        self._runs.remarks.append(f"{what} {counted(len(tests), 'test')}: {names}")
        trace = failures[0].trace
        if off and self._can_trace(suite.followed):
            trace = (yield from suite.ledger().run(full_probe(traced=True))).trace
        self._failed_on |= dict.fromkeys(tests, off)
        self._followed_at |= dict.fromkeys(tests, len(self._runs.log))
        for _ in range(0 if off or self._settings.confidence else self._settings.confirm - 1):
            yield from self._fail_again(off)
        suspects = Subset.union([off & suite.regions, *map(suite.choices, suite.followed)])
        base = next((seen for b, seen in reversed(bases.items()) if b <= suspects), failures[0])
        criterion = suite.criterion(tests)
        return Ends(suspects, base, tuple(judged(criterion, seen) for seen in failures), trace)


def _rerun(off: Subset, clean: bool) -> Probe:
    purpose = Purpose.CONFIRM if off else Purpose.FULL
    return Probe(off, clean=clean, purpose=purpose, pass_chance=0.05)


def _is_single(test: Test) -> bool:
    """It is neither a whole suite nor the rest of the command."""
    return bool(test.name) and test != OTHER_STEPS


def _has_result(test: Test, outcome: Outcome) -> bool:
    """Of its own, or from the cases that stand in for it. A suite that did not load gives none."""
    results = outcome.tests
    return results is not None and (results.has_run(test) or bool(results.cases_beside(test)))


def _is_missing(test: Test, outcome: Outcome) -> bool:
    return outcome.tests is not None and not outcome.tests.failure_of(test)
