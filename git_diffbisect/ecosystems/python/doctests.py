"""The failed examples of a doctest, as pytest and as the doctest module word them."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from git_diffbisect.ecosystems.output.faults import fault
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.output.sections import matches, sections
from git_diffbisect.ecosystems.python import errors
from git_diffbisect.failure.model import TOP_LEVEL, Fault, Frame

_PYTEST_END = re.compile(r"(.+):(?:(\d{1,9})|None): (?:DocTestFailure|UnexpectedException)$")
_PYTEST_QUOTE = re.compile(r"(?:\d{3,}|\?\?\?|EXAMPLE LOCATION)(?: +(?:>>> (.*))?|$)|$")
_START = re.compile(r'File "(.+)", line (?:(\d{1,9})|\?), in ')
# Since Python 3.15 an example is a subtest, reported as a traceback. These restore the old form.
_EXAMPLE = r"(?m)^(Traceback .*\n)  (File .*\n)    >>> (.*\n)(?:    \.\.\. .*\n)*"
_SUBTESTS = {
    re.compile(rf"{_EXAMPLE}AssertionError: (?=Failed example:$)"): r"\2",
    re.compile(_EXAMPLE): r"\2Failed example:\n    \3Exception raised:\n\1",
}
_END = re.compile(r"-{70}$")
_RAISED = ("UNEXPECTED EXCEPTION: ", "Exception raised:")


def failed_examples(lines: Sequence[str], paths: ProjectPaths) -> list[Fault]:
    faults = [*_under_pytest(lines, paths), *_under_unittest(lines, paths)]
    # An example that raised has not defined the names that later ones use.
    return faults[:1] + [later for later in faults[1:] if later.kind != "NameError"]


def _under_pytest(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    start = 0
    for at, line in enumerate(lines):
        if position := _PYTEST_END.match(line):
            quoted = list(takewhile(_PYTEST_QUOTE.match, lines[start:at]))
            sources = [found[1] for found in matches(_PYTEST_QUOTE, quoted) if found[1]]
            frame = _frame(position, "".join(sources[-1:]), paths)
            yield _example(frame, lines[start + len(quoted) : at], paths)
            start = at + 1


def _under_unittest(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for pattern, old_form in _SUBTESTS.items():
        lines = pattern.sub(old_form, "\n".join(lines)).split("\n")
    for position, body in sections(lines, _START, _END):
        if "Failed example:" in body[:1]:
            source = list(takewhile(lambda line: line.startswith(" "), body[1:]))
            frame = _frame(position, "".join(source[:1]).strip(), paths)
            yield _example(frame, body[1 + len(source) :], paths)


def _frame(position: re.Match[str], source: str, paths: ProjectPaths) -> Frame:
    frame = paths.frame(position[1], position[2] or 0, TOP_LEVEL, rooted=True)
    return replace(frame, source=source)


def _example(frame: Frame, outcome: Sequence[str], paths: ProjectPaths) -> Fault:
    text = [f">>> {frame.source}", *outcome]
    if outcome and outcome[0].startswith(_RAISED):
        stack = textwrap.dedent("\n".join(outcome[1:])).split("\n")
        if raised := errors.last_traceback(stack, paths):
            inner = [other for other in raised.frames if not other.path.startswith("<doctest")]
            return replace(raised, frames=(frame, *inner), text="\n".join(text))
    return fault("AssertionError", text, [frame], text)
