"""What a runner said of each test. A test that has no result did not run."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property

from git_diffbisect.failure.model import Failure

# The runner of a linter's findings. It names no test that passes, but only suites that it finished.
CHECKER = "checker"


@dataclass(frozen=True, order=True)
class Test:
    """One test, named alike in every candidate, whether it passes or fails.

    With no `name` it stands for its whole suite: in a focus, all of the suite's tests; in a
    result, a suite that could not be built or loaded.
    """

    __test__ = False  # so that runners do not collect this class

    runner: str
    suite: str  # what the runner loads as one: a file's path from the root, a class or a package
    name: str = ""  # as the runner prints it
    selector: str = field(default="", compare=False)  # if the runner selects by something else
    ordinal: int = 0  # how many tests of this name stand before it in its suite
    # If its name may come from data, as a parametrised case's does: the name of the test or
    # group that holds it.
    enclosing: str = field(default="", compare=False)

    def __str__(self) -> str:
        return f"{self.name} #{self.ordinal + 1}" if self.ordinal else self.name or self.suite

    @property
    def whole_suite(self) -> "Test":
        return Test(self.runner, self.suite)

    def is_in(self, other: "Test") -> bool:
        """Whether the other is this test, or a suite, folder or package that holds it."""
        if other.name or self.runner != other.runner:
            return self == other
        return self.suite == other.suite or self.suite.startswith(
            (f"{other.suite}/", f"{other.suite}.")
        )


# All that the command does beside its tests. A forgiving run's exit code tells how that went.
OTHER_STEPS = Test("command", "", "the command's other steps")


@dataclass(frozen=True)
class Result:
    test: Test
    passed: bool
    details: str = ""  # of a failure: its message and stack, in the runner's own format
    forgiven: bool = False  # a failure that did not stop the runner, nor change its exit code


# The tests that a probe should run. None asks for all of them.
Focus = tuple[Test, ...] | None


class Results:
    """All the results of one run. A test that ran several times has failed if any of them did."""

    def __init__(self, results: Iterable[Result], read: Callable[[Result], Failure]) -> None:
        ordered = sorted(results, key=lambda result: (result.test, result.details))
        self._failed = {result.test: result for result in ordered if not result.passed}
        self._passed = {result.test for result in ordered if result.passed} - self._failed.keys()
        self._read = cache(read)
        self._suites = {test.whole_suite for test in (*self._failed, *self._passed)}
        self._cases = defaultdict[tuple[Test, str], list[Test]](list)
        for test in (result.test for result in ordered if result.test.enclosing):
            self._cases[test.whole_suite, test.enclosing].append(test)

    def __len__(self) -> int:
        return len(self._failed) + len(self._passed) - self.has_run(OTHER_STEPS)

    @property
    def failed(self) -> list[Test]:
        return list(self._failed)

    @cached_property
    def passed(self) -> frozenset[Test]:
        return frozenset(self._passed - {OTHER_STEPS})

    def has_failed(self, test: Test) -> bool:
        return test in self._failed

    def has_passed(self, test: Test) -> bool:
        """A whole suite has passed once it loads. Its tests then answer for themselves."""
        if test.runner == CHECKER and test not in self._failed:
            return test.whole_suite in self._passed
        if test.name or test in self._failed:
            return test in self._passed
        return any(suite.is_in(test) for suite in self._suites)

    def has_run(self, test: Test) -> bool:
        return self.has_failed(test) or self.has_passed(test)

    def failure_of(self, test: Test) -> Failure | None:
        """Its own, or that of a suite which holds it and did not load."""
        if test in self._failed:
            return self._read(self._failed[test])
        suites = () if self.has_passed(test) else filter(test.is_in, self._failed)
        return next((self._read(self._failed[suite]) for suite in suites), None)

    def cases_beside(self, test: Test) -> list[Test]:
        """Those that ran, of the test or group that encloses this one."""
        return self._cases.get((test.whole_suite, test.enclosing), [])

    def stand_ins(self, test: Test, full: "Results") -> list[Test]:
        """The cases that may be this one under another name, since full has none so named."""
        return [case for case in self.cases_beside(test) if not full.has_run(case)]
