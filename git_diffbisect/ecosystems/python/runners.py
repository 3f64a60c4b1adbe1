"""pytest and unittest. Code in injected/ runs their focus and records their results."""

from collections.abc import Iterator, Sequence

from git_diffbisect.ecosystems.command_line import UsersCommand
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.python import console, doctests, errors
from git_diffbisect.ecosystems.runners import Runner
from git_diffbisect.failure.model import Fault
from git_diffbisect.failure.results import Test


def _pytest_failure(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    yield from doctests.failed_examples(lines, paths) or [console.traceback(lines, paths)]


def _unittest_failure(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    examples = doctests.failed_examples(lines, paths)
    yield from examples or filter(None, [errors.last_traceback(lines, paths)])


def _pytest_command(test: Test, user: UsersCommand) -> list[str]:
    _, colons, inside = test.name.partition("::")
    start = user.without_tests(test.suite, r"py\.?test") or ["pytest"]
    return [*start, user.path_to(test.suite) + colons + inside]


def _unittest_command(test: Test, user: UsersCommand) -> list[str] | None:
    """A module's name depends on where discovery starts, so the test is chosen by a filter."""
    start = user.starting("unittest")
    return [*start, "-k", test.name.split()[0]] if start and test.name else None


RUNNERS = (
    Runner(
        "pytest",
        _pytest_failure,
        shortest_command=_pytest_command,
        summary=r"\b\d+ failed(?:, \d+ \w+)* in [\d.]+s",
        start="pytest {}",
    ),
    Runner(
        "unittest",
        _unittest_failure,
        shortest_command=_unittest_command,
        summary=r"\bFAILED \((?:failures|errors)=\d",
        start="python -m unittest",
    ),
)
