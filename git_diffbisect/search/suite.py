"""What a search knows of each test of a suite, and so which tests its probes run and go by."""

from collections.abc import Iterable, Sequence
from enum import Enum, IntEnum, auto

from git_diffbisect.failure import Failure
from git_diffbisect.failure.results import OTHER_STEPS, Results, Test
from git_diffbisect.search.ledger import Ledger, Runs
from git_diffbisect.search.model import Allowances, Criterion, Outcome, Probe, Steps, TestGroups
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.search.shortcuts import Shortcut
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
        self.blocking: set[Test] = set()  # new suites that do not load, and so stop the others
        self.partly_failing: dict[Test, tuple[Failure, Failure]] = {}  # before, and on base
        self.not_run: list[Test] = []  # in the last run of the whole command
        self.full: Results | None = None  # of the first run, if it tells failing tests apart
        self.can_focus = True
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
        return self.can_focus and bool(probe.focus)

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
        )

    def _allowances(self, tests: Iterable[Test]) -> Allowances:
        partly = tuple((test, *failures) for test, failures in self.partly_failing.items())
        unstable = frozenset(filter(self.is_unstable, tests))
        return Allowances(unstable, self.full, partly, self._problem.compare)
