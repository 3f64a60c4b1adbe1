"""What a report says of the failure itself: the values that differ, and how to see it again."""

import re
from collections.abc import Sequence

from git_diffbisect.diff import Changes
from git_diffbisect.ecosystems.command_line import UsersCommand
from git_diffbisect.ecosystems.runners import all_runners
from git_diffbisect.failure import Failure
from git_diffbisect.failure.results import Test
from git_diffbisect.git import GitError
from git_diffbisect.report.model import ShortestCommand
from git_diffbisect.search.model import Cause, LogEntry

MAX_VALUE_LINES = 8

# A line of a diff, or a labelled value. A line such as "+  where" only explains a value.
_VALUE = re.compile(
    r"(?![-+]{3}(?: |$)|\+ +(?:where|and) )[-+]."
    r"|(?:expected|received|actual|snapshot|left|right|got|want|but was|which is)(?: \w+)? *:"
    r"|At index \d+ diff:",
    re.IGNORECASE,
)


def compared_values(failure: Failure) -> tuple[str, ...]:
    """The expected and the actual value as the runner printed them, unless the summary has them."""
    if not failure.faults:
        return ()
    first = min(failure.faults, key=lambda fault: not fault.broken)
    lines = [line for line in first.message.split("\n")[1:] if _VALUE.match(line)]
    if all(" ".join(line.split()) in failure.summary for line in lines):
        return ()
    if len(lines) > MAX_VALUE_LINES:
        # A diff gives all of one side first, so both ends are needed to show both values.
        half = MAX_VALUE_LINES // 2
        lines = [*lines[:half], "...", *lines[-half:]]
    return tuple(lines)


def shortest_command(
    changes: Changes, causes: Sequence[Cause], log: Sequence[LogEntry], command: Sequence[str]
) -> ShortestCommand | None:
    """It runs a test, or its suite, that was seen to fail on full without the rest."""
    repository = changes.repository

    def read(name: str) -> bytes:
        path = f"{changes.sides.full_tree}:{repository.prefix}{name}"
        try:
            return repository.run("cat-file", "blob", path)
        except GitError:
            return b""

    runners = {runner.name: runner for runner in all_runners()}
    user = UsersCommand(command, repository.prefix, read)
    for test in (test for cause in causes for test in cause.tests[:1]):
        alone = _fails_with(test, log)
        if alone and (words := runners[alone.runner].shortest_command(alone, user)):
            return ShortestCommand(tuple(words), repository.prefix)
    return None


def _fails_with(test: Test, log: Sequence[LogEntry]) -> Test | None:
    """The test or else its suite, if full was run with that focus and the test failed."""
    for entry in log:
        results, focus = entry.outcome.tests, entry.probe.focus or ()
        if not entry.probe.off and results and results.has_failed(test) and focus:
            return next((each for each in (test, test.whole_suite) if each in focus), None)
    return None
