"""Follow the failing tests of a whole suite: run them alone, and learn how each does on base."""

from collections.abc import Iterator
from enum import IntEnum

from git_diffbisect.failure import Failure
from git_diffbisect.failure.results import Focus, Results, Test
from git_diffbisect.search.criteria import has_all_results, judged
from git_diffbisect.search.ledger import Ledger, Runs
from git_diffbisect.search.model import (
    Criterion,
    Outcome,
    Probe,
    Purpose,
    Steps,
    TestGroups,
)
from git_diffbisect.search.preconditions import (
    AlreadyFailingError,
    Ends,
    base_does_not_pass,
    base_probe,
    full_probe,
    tracer_took_part,
)
from git_diffbisect.search.rates import runs_to_rule_out
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.subset import Subset
from git_diffbisect.text import counted, listed

_MOST_FOLLOWED = 200  # the whole command checks the others in the end


class Width(IntEnum):
    """What a probe runs. A test may fail only after others have run."""

    TESTS = 0
    SUITES = 1
    EVERYTHING = 2


class Suite:
    """Tests join in rounds: first those that fail on full, then any that fail on the revert."""

    def __init__(self, runs: Runs, problem: Problem, settings: Settings) -> None:
        self.followed: list[Test] = []
        self.bases: dict[Test, Subset] = {}  # the revert with which a test passes, or is gone
        self.new: set[Test] = set()  # base does not have them, or cannot run them
        self.ignored: set[Test] = set()  # they fail on base too
        self.width = Width.TESTS if settings.focus else Width.EVERYTHING
        self.full = Results((), lambda result: Failure(""))  # none until the runner gives some
        self.regions, self.test_code = problem.regions, problem.tests
        self._runs, self._problem, self._settings = runs, problem, settings
        self._can_focus = True

    def ledger(self, *tests: Test) -> Ledger:
        """Its probes run all the followed tests. It goes by the given ones, or else by all.

        Where no test is followed, it runs the whole command and goes by that.
        """
        if not self.followed:
            return self.whole_ledger()
        return Ledger(self._runs, self._criterion(self.followed), tests)

    def whole_ledger(self) -> Ledger:
        """Its probes run the command as it was typed."""
        return Ledger(self._runs, Criterion(ignored=frozenset(self.ignored)) if self.full else None)

    def needs_its_hunks(self, test: Test) -> bool:
        """Base fails this version of the test, and no revert of code is known to cure it."""
        is_changed = self.bases[test] & self.test_code
        return test in self.new or bool(is_changed and self.full.has_passed(test))

    def was_focused(self, probe: Probe) -> bool:
        return self._can_focus and bool(probe.focus)

    def follow(self, off: Subset, seen: Outcome) -> Steps[Ends | None]:
        """Take on the tests that fail in `seen`, a whole run of `off`.

        Returns None if they pass when they are run again, or if that teaches nothing new.
        """
        assert seen.tests
        width, known = self.width, {*self.followed, *self.ignored}
        failing = [test for test in seen.tests.failed if test not in self.ignored]
        while failing:
            again, tests = yield from self._reproduce(off, failing)
            if not tests or (self.width is width and known.issuperset(tests)):
                return None
            # A tracer that kept full from showing its failure would mislead on base too.
            traced = self._traces() and bool(off or again.trace)
            base = yield from self._classify(tests, traced)
            failing = [test for test in failing if test not in tests]
            tests = [test for test in tests if test not in self.ignored]
            # What cures the others often cures a new test too, and they have a passing base.
            tests = [test for test in tests if test not in self.new] or tests
            if tests or off:
                return (yield from self._take_on(tests, off, (again, seen), base))
        raise AlreadyFailingError(self._runs.log[0], sorted(self.ignored))

    def groups(self, revert: Subset, never_passed: set[Test]) -> TestGroups:
        whole = self.whole_ledger().settled.get(revert)
        after = whole.tests if whole and revert else None
        cured = {test for test in self.full.failed if after and after.has_passed(test)}
        broken = cured | {t for t in self.bases if t not in self.new and self.full.has_failed(t)}
        lost: set[Test] = set()
        if after and revert & self._problem.tests:
            lost = {test for test in self.full.passed if not after.has_run(test)}
            never_passed |= {t for t in self.full.failed if t not in broken | self.ignored}
        groups = broken - never_passed, self.ignored, never_passed, lost
        return TestGroups(*(tuple(sorted(group)) for group in groups))

    def _criterion(self, tests: list[Test]) -> Criterion:
        removable = frozenset(self.new.intersection(tests))
        return Criterion(
            self._focus(tests), tuple(tests), frozenset(), removable, self._problem.tests
        )

    def _focus(self, tests: list[Test]) -> Focus:
        if self.width is Width.EVERYTHING:
            return None
        return tuple(sorted({t.whole_suite if self.width is Width.SUITES else t for t in tests}))

    def _reproduce(self, off: Subset, failing: list[Test]) -> Steps[tuple[Outcome, list[Test]]]:
        """Run ever more of the suite, until some of these tests fail again. Returns those."""
        while True:
            criterion = self._criterion(list(dict.fromkeys(self.followed + failing)))
            ledger = Ledger(self._runs, criterion)
            outcome = None
            for probe in self._reruns(off):
                if outcome and self._settings.confidence is None and not tracer_took_part(outcome):
                    break
                outcome = yield from ledger.run(probe)
                if results := outcome.tests:
                    asked = criterion.focus or ()
                    strays = (t for t in results.passed if not any(map(t.is_in, asked)))
                    self._can_focus &= len(results) < len(self.full) or not any(strays) or not asked
                    if tests := list(filter(results.has_failed, failing)):
                        return outcome, tests
            assert outcome
            if self.width is Width.EVERYTHING:
                return outcome, []
            self.width = Width(self.width + 1) if self._can_focus else Width.EVERYTHING
            more = "with the rest of their suites" if self.width is Width.SUITES else "with all"
            self._runs.remarks.append(f"Those tests did not fail alone, so they now run {more}.")

    def _reruns(self, off: Subset) -> Iterator[Probe]:
        if not off and self._traces():
            yield full_probe(traced=True)
        again = Probe(off, clean=True, purpose=Purpose.CONFIRM, pass_chance=0.05)
        confidence = self._settings.confidence
        for _ in range(runs_to_rule_out(confidence) if confidence else 1):
            yield again if off else full_probe()

    def _traces(self) -> bool:
        """Tracing a whole suite takes several times as long as running it."""
        return self._settings.trace and self.width is not Width.EVERYTHING

    def _classify(self, tests: list[Test], traced: bool) -> Steps[dict[Subset, Outcome]]:
        """Run tests on base, with ever fewer changes kept. Returns each base's outcome."""
        problem, ledger = self._problem, Ledger(self._runs, self._criterion(tests))
        bases = [problem.regions - kept for kept in problem.keepable]
        outcomes: dict[Subset, Outcome] = {}
        pending, start = tests, len(self._runs.log)
        for off in bases:
            outcome = yield from ledger.run(base_probe(problem, off, traced))
            outcomes[off], results = outcome, outcome.tests
            if results:
                self.bases |= dict.fromkeys(filter(results.has_passed, pending), off)
                pending = [test for test in pending if not results.has_passed(test)]
            if not pending:
                return outcomes
            # The tracer may be why a test fails, so its last chance is a plain run.
            has_failed = bool(results and any(map(results.has_failed, pending)))
            if traced and len(outcomes) == len(set(bases)) and (has_failed or not results):
                bases += [off] * tracer_took_part(outcome)
                traced = False
            traced &= not has_failed
        self._sort_unpassed(pending, outcomes, start, has_passed=pending != tests)
        return outcomes

    def _sort_unpassed(
        self, tests: list[Test], outcomes: dict[Subset, Outcome], start: int, has_passed: bool
    ) -> None:
        """A test that passes on no base was already failing, unless the diff brought it."""
        widest = self._problem.regions - self._problem.keepable[-1]
        last = outcomes[widest]
        if not (has_passed or self.followed or has_all_results(last)):
            raise base_does_not_pass(self._runs.log[start:], self._problem)
        old = [seen.tests for off, seen in outcomes.items() if widest & self._problem.tests <= off]
        for test in tests:
            if any(results and results.has_failed(test) for results in old):
                self.ignored.add(test)
            else:
                self.new.add(test)
                self.bases[test] = widest

    def _take_on(
        self,
        tests: list[Test],
        off: Subset,
        failures: tuple[Outcome, Outcome],
        bases: dict[Subset, Outcome],
    ) -> Steps[Ends]:
        step = -(-len(tests) // _MOST_FOLLOWED) or 1
        self.followed = list(dict.fromkeys(self.followed + tests[::step]))
        if tests:
            names = listed([str(test) for test in tests], most=3)
            what = "Following" if not off else "The revert breaks others, so also following"
            self._runs.remarks.append(f"{what} {counted(len(tests), 'test')}: {names}")
        trace = failures[0].trace
        if off and tests and self._traces():
            trace = (yield from self.ledger().run(full_probe(traced=True))).trace
        for _ in range(0 if off else self._settings.confirm - 1):
            yield from self.ledger().run(full_probe())
        suspects = Subset.union(
            [off & self._problem.regions, *(self.bases[t] for t in self.followed)]
        )
        base = next((seen for b, seen in reversed(bases.items()) if b <= suspects), failures[0])
        criterion = self._criterion(tests or self.followed)
        return Ends(suspects, base, tuple(judged(criterion, off, f) for f in failures), trace)
