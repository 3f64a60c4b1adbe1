"""What the readers of all tools share: cutting a report into sections, and making faults."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from git_diffbisect.ecosystems.errors import Sign, any_pattern
from git_diffbisect.ecosystems.output.broken_code import is_broken_code, names_in
from git_diffbisect.failure.model import Fault, Frame
from git_diffbisect.failure.noise import scrubbed

_MESSAGE_LINES = 30
# Well under the reader's limit, so that noise of changing length cannot move the cut.
_MESSAGE_WIDTH = 300
_TEXT_LINES = 60
# Suggestions depend on what else the candidate defines.
_SUGGESTION = re.compile(
    r"[.;,]? ?\(?\b(?:did you mean|did you forget|do you need to)\b.*", re.IGNORECASE
)


def sections(
    lines: Sequence[str], heading: re.Pattern[str], end: re.Pattern[str] | None = None
) -> Iterator[tuple[re.Match[str], Sequence[str]]]:
    """Each heading with the lines under it, up to the next heading or a line that matches `end`."""
    starts = [(at, found) for at, line in enumerate(lines) if (found := heading.match(line))]
    stops = pairwise([*(at for at, _ in starts), len(lines)])
    for (_, found), (start, stop) in zip(starts, stops, strict=True):
        body = lines[start + 1 : stop]
        yield found, until(body, end) if end else body


def outermost(
    lines: Sequence[str], start: re.Pattern[str], end: re.Pattern[str]
) -> Iterator[Sequence[str]]:
    """The lines of each run of a runner, whose tests may print whole runs of the same runner."""
    depth = first = 0
    for at, line in enumerate(lines):
        if start.match(line):
            depth, first = depth + 1, first if depth else at
        elif depth and end.match(line):
            depth -= 1
            if not depth:
                yield lines[first : at + 1]
    if depth:  # it crashed
        yield lines[first:]


def own_sections(
    run: Sequence[str], heading: re.Pattern[str], start: re.Pattern[str], end: re.Pattern[str]
) -> Iterator[tuple[re.Match[str], Sequence[str]]]:
    """The sections of one outermost run. A run inside it stays whole, in the body of a section."""
    headings = []
    depth = 0
    for at, line in enumerate(run):
        if depth == 1 and (found := heading.match(line)):
            headings.append((at, found))
        depth += bool(start.match(line)) - bool(end.match(line))
    stops = [*(at for at, _ in headings), len(run)][1:]
    for (at, found), stop in zip(headings, stops, strict=True):
        yield found, run[at + 1 : stop]


def until(lines: Sequence[str], end: re.Pattern[str]) -> Sequence[str]:
    return lines[: next((at for at, line in enumerate(lines) if end.match(line)), len(lines))]


def matches(pattern: re.Pattern[str], lines: Iterable[str]) -> list[re.Match[str]]:
    return [found for line in lines if (found := pattern.match(line))]


def fault(
    kind: str, message: Iterable[str], frames: Iterable[Frame], text: Sequence[str], test: str = ""
) -> Fault:
    """Something that went wrong while the code ran. `frames` are outermost first."""
    said = [_SUGGESTION.sub("", line).strip() for line in message if line.strip()][:_MESSAGE_LINES]
    wording = "\n".join(scrubbed(line)[:_MESSAGE_WIDTH] for line in said if line)
    own = tuple(frame for frame in frames if not is_library(frame))
    if len(text) > _TEXT_LINES:
        text = [*text[: _TEXT_LINES // 2], *text[-_TEXT_LINES // 2 :]]
    made = Fault(kind, wording, own, scrubbed(test), text="\n".join([test, *text]).strip())
    if made.is_assertion:  # it may quote any error, and its strings are values
        return made
    return replace(made, broken=is_broken_code(kind, wording), names=names_in(wording))


def is_library(frame: Frame) -> bool:
    return not frame.in_project and bool(any_pattern(Sign.LIBRARY).search(frame.path))


def named(cause: Fault, test: str) -> Fault:
    return replace(cause, test=scrubbed(test), text=f"{test}\n{cause.text}")


def unbuilt(cause: Fault) -> Fault:
    """The same fault as one that kept code from being compiled or loaded."""
    return replace(cause, broken=True, unbuilt=True)


def unparsable(cause: Fault, path: str) -> Fault:
    """The same fault as a syntax error. Their wordings are few, so the file tells them apart."""
    return replace(cause, message=f"{cause.message}\n{path}", broken=True, names=(path,))
