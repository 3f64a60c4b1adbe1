"""What a search knows of each test of a suite, and so which tests its probes run and go by."""

from collections.abc import Iterable, Sequence
from enum import Enum, IntEnum, auto

from git_diffbisect.failure import Failure, Likeness
from git_diffbisect.failure.results import OTHER_STEPS, Results, Test
from git_diffbisect.search.criteria import has_all_results, has_result, judged
from git_diffbisect.search.ledger import Ledger, Runs
from git_diffbisect.search.model import (
    Allowances,
    Criterion,
    Outcome,
    Probe,
    Steps,
    TestGroups,
    Verdict,
)
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.search.shortcuts import Reason, Shortcut
from git_diffbisect.subset import Subset


class Width(IntEnum):
    """What runs with a test. It may fail, or pass, only after others have run."""

    ALONE = 0
    SUITE = 1
    EVERYTHING = 2


class Excuse(Enum):
    """Why a revert passes although this test does not."""

    ALREADY_FAILING = auto()
    NEVER_PASSED = auto()
    LOST = auto()
    FLAKY = auto()


class Suite:
    def __init__(self, runs: Runs, problem: Problem, settings: Settings) -> None:
        self.followed: list[Test] = []
        self.excused: dict[Test, Excuse] = {}
        self.on_full: dict[Test, bool] = {}  # whether it passes there, if it ran
        self.bases: dict[Test, Subset] = {}  # the revert under which it was seen to pass
        # If no revert of source code cures it, and test code is not to blame.
        self.last_resort: dict[Test, Excuse] = {}
        self.broken_by_tests: set[Test] = set()  # changed test code alone makes it fail
        self.partly_failing: dict[Test, tuple[Failure, Failure]] = {}  # before, and on base
        self.not_run: list[Test] = []  # in the last run of the whole command
        self.full: Results | None = None  # full's whole run, if it tells failing tests apart
        self.is_from_record = False  # so `full` has only the tests that the record named
        self._can_focus = True
        self.regions, self.test_code = problem.regions, problem.tests
        self._runs, self._problem, self._settings = runs, problem, settings

    def ledger(self, *tests: Test) -> Ledger:
        """Its probes run all the followed tests. It goes by the given ones, or else by all.

        Where no test is followed, it runs the whole command and goes by that.
        """
        if not self.followed:
            return self.whole_ledger()
        return Ledger(self._runs, self.criterion(self.followed), tests)

    def run(self, tests: Sequence[Test], probe: Probe) -> Steps[Outcome]:
        """Run these tests once, whether they are followed or not."""
        return Ledger(self._runs, self.criterion(tests)).run(probe)

    def whole_ledger(self) -> Ledger:
        return Ledger(self._runs, self.whole_criterion())

    def whole_criterion(self) -> Criterion | None:
        if not self.full:
            return Criterion() if self._settings.reads_tests else None
        ignored = frozenset(self.excused)
        return Criterion(forgiving=True, ignored=ignored, allowances=self._allowances(()))

    def criterion(self, tests: Sequence[Test]) -> Criterion:
        widths = {test: self.width(test) for test in tests}
        allowances = self._allowances(tests)
        if Width.EVERYTHING in widths.values():
            return Criterion(None, True, tuple(tests), allowances=allowances)
        suites = {test.whole_suite for test, width in widths.items() if width is Width.SUITE}
        focus = suites.union(test for test in tests if test.whole_suite not in suites)
        return Criterion(tuple(sorted(focus)), False, tuple(tests), allowances=allowances)

    def width(self, test: Test) -> Width:
        shortcuts = self._runs.shortcuts
        if not self._settings.focus or test == OTHER_STEPS:
            return Width.EVERYTHING
        if shortcuts.gave_up(Shortcut.FOCUS, test):
            return Width.EVERYTHING
        needs_suite = shortcuts.gave_up(Shortcut.SINGLE_TESTS, test) or self.is_unstable(test)
        return Width.SUITE if needs_suite else Width.ALONE

    def choices(self, test: Test) -> Subset:
        """The regions among which its cure is sought. For a new test, that is the source."""
        return self.bases.get(test, self.regions - self.test_code - self._problem.keepable[0])

    def broken(self) -> list[Test]:
        """The followed tests that fail on full."""
        return [test for test in self.followed if not self.is_side_effect(test)]

    def is_unstable(self, test: Test) -> bool:
        return self._runs.shortcuts.gave_up(Shortcut.FULL_NAMES, test)

    def is_side_effect(self, test: Test | None) -> bool:
        """It passes on full, so only a partial revert makes it fail."""
        return bool(test and self.on_full.get(test))

    def was_focused(self, probe: Probe) -> bool:
        return self._can_focus and bool(probe.focus)

    def runs_with_all(self, test: Test) -> bool:
        return self.width(test) is Width.EVERYTHING or not self._can_focus

    def learn_focus(self, tests: Sequence[Test], outcome: Outcome) -> None:
        """A runner that was asked for these tests may have run them all."""
        results, asked = outcome.tests, self.criterion(tests).focus
        if (
            self.full
            and not self.is_from_record
            and results
            and asked
            and len(results) >= len(self.full)
        ):
            self._can_focus &= all(any(map(test.is_in, asked)) for test in results.passed)

    def judged(self, test: Test, outcome: Outcome) -> Outcome:
        return judged(self.criterion([test]), outcome)

    def passes(self, test: Test, outcome: Outcome) -> bool:
        return self.judged(test, outcome).verdict is Verdict.PASS

    def absent(self, tests: Iterable[Test], outcome: Outcome) -> list[Test]:
        return [test for test in tests if self.judged(test, outcome).verdict is Verdict.UNRESOLVED]

    def likeness(self, test: Test, reference: Outcome, seen: Outcome) -> Likeness:
        """Of the test's own failures in two runs."""
        before, now = (self.judged(test, outcome).failure for outcome in (reference, seen))
        if before and now and has_result(test, seen):
            return self._problem.compare(before, now)
        return Likeness.OTHER

    def doubt(self, tests: Sequence[Test]) -> None:
        """They did otherwise in a focused run than in a whole one, or than in another whole one."""
        if narrow := [test for test in tests if not self.runs_with_all(test)]:
            self._runs.shortcuts.contradict(Reason.DIFFERS_WHEN_FOCUSED, narrow)
        if tests and self._settings.confidence is None:
            self._runs.shortcuts.contradict(Reason.RUNS_DISAGREE, tests)

    def doubt_names(self, tests: Iterable[Test], outcome: Outcome) -> None:
        """These should have run. One that did not may have had another name."""
        cases = [t for t in self.absent(tests, outcome) if t.enclosing and not self.is_unstable(t)]
        if cases and has_all_results(outcome):
            self._runs.shortcuts.contradict(Reason.NAME_IS_MISSING, cases)

    def excuse(self, tests: Iterable[Test], excuse: Excuse) -> None:
        self.excused |= dict.fromkeys(tests, excuse)
        self.followed = [test for test in self.followed if test not in self.excused]

    def excused_as(self, excuse: Excuse) -> list[Test]:
        return sorted(test for test, why in self.excused.items() if why is excuse)

    def groups(self, cured: Iterable[Test], whole: Outcome | None) -> TestGroups:
        """`cured` passed under the revert, and `whole` is the whole command's run with it."""
        after = whole.tests if whole else None
        failing = {test for test, passes in self.on_full.items() if not passes}
        cured = {*cured, *(filter(after.has_passed, failing) if after is not None else ())}
        broken = failing & {*cured, *self.bases} - self.excused.keys()

        passed = after.passed if after else frozenset()
        never_passed, lost = map(self.excused_as, (Excuse.NEVER_PASSED, Excuse.LOST))
        return TestGroups(
            tuple(sorted(broken | (failing & passed.intersection(never_passed)))),
            tuple(self.excused_as(Excuse.ALREADY_FAILING)),
            tuple(test for test in never_passed if test not in passed),
            tuple(test for test in lost if test not in passed),
            tuple(self.excused_as(Excuse.FLAKY)),
            still_failing=None if after is None else tuple(after.failed),
            not_run=tuple(self.not_run if after else ()),
            stopped_early=bool(whole and whole.stopped_early),
            from_record=self.is_from_record,
        )

    def _allowances(self, tests: Iterable[Test]) -> Allowances:
        partly = tuple((test, *failures) for test, failures in self.partly_failing.items())
        unstable = frozenset(filter(self.is_unstable, tests))
        return Allowances(unstable, self.full, partly, self._problem.compare)
