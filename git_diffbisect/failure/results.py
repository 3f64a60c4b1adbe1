"""What a runner said of each test. A test that has no result did not run."""

from dataclasses import dataclass, field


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

    def __str__(self) -> str:
        return self.name or self.suite

    @property
    def whole_suite(self) -> "Test":
        return Test(self.runner, self.suite)


@dataclass(frozen=True)
class Result:
    test: Test
    passed: bool
    details: str = ""  # of a failure: its message and stack, in the runner's own format


# The tests that a probe should run. None asks for all of them.
Focus = tuple[Test, ...] | None
