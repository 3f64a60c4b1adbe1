"""Cut a tool's output into sections, at the lines that match a pattern."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise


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
