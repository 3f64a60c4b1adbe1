"""Lay out the map of a search: a row for each probe, a column for each hunk.

Thousands of equal columns would hide the end of the search in one pixel. So in a large diff a hunk
is drawn wider the longer it stayed a suspect, and each halving gets about the same room.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

from git_diffbisect.report import wording
from git_diffbisect.report.model import Hunk, LoggedProbe, Report
from git_diffbisect.search.model import Verdict
from git_diffbisect.subset import Subset

WIDTH = 1200  # positions are whole numbers up to this, which bounds the size of the page
MAX_EQUAL_COLUMNS = 60
_LABEL_WIDTH = 14  # of one character
_FALLOFF = 0.9


@dataclass(frozen=True)
class Band:
    """A stretch of the map that has a name."""

    start: int
    stop: int
    name: str
    is_marked: bool = False


@dataclass(frozen=True)
class Row:
    probe: LoggedProbe
    reverted: str  # an SVG path
    suspects: str  # likewise: the smallest revert that has passed so far
    suspect_count: int


@dataclass(frozen=True)
class ProbeMap:
    rows: Sequence[Row]
    files: Sequence[Band]
    labels: Sequence[Band]  # the hunks that have room for their ids
    places: Sequence[Band]  # what the pointer is over
    marked: str  # an SVG path: the culprits or the cluster
    grid: str  # likewise: lines between columns that are wide enough
    is_stretched: bool


def lay_out(report: Report) -> ProbeMap:
    columns = _Columns(report)
    reverted = [columns.of(probe.off) for probe in report.log]
    suspects = list(_closing_in(report, columns, reverted))
    marked = columns.of(report.suspects)
    is_stretched = len(columns.hunks) > MAX_EQUAL_COLUMNS
    weights = [1.0] * len(columns.hunks)
    if is_stretched:
        witnesses = [columns.of(cause.witness) for cause in report.causes]
        weights = _weights(len(columns.hunks), [*suspects, *witnesses, marked])
    totals = list(accumulate(weights, initial=0.0))
    edges = [round(total / totals[-1] * WIDTH) for total in totals]
    rows = [
        Row(probe, _path(off, edges), _path(left, edges), columns.hunk_count(left))
        for probe, off, left in zip(report.log, reverted, suspects, strict=True)
    ]
    visible = [(n, hunk) for n, hunk in enumerate(columns.hunks) if edges[n] < edges[n + 1]]
    ids = [Band(edges[n], edges[n + 1], hunk.id, n in marked) for n, hunk in visible]
    return ProbeMap(
        rows=rows,
        files=list(_files(columns.hunks, edges)),
        labels=[band for band in ids if band.stop - band.start >= _LABEL_WIDTH * len(band.name)],
        places=[Band(edges[n], edges[n + 1], f"{h.id}  {wording.place(h)}") for n, h in visible],
        marked=_path(marked, edges),
        grid="".join(f"M{b.start} 0v1M{b.stop} 0v1" for b in ids if b.stop - b.start >= 12),
        is_stretched=is_stretched,
    )


class _Columns:
    """A hunk that was split into lines gives way to its pieces."""

    def __init__(self, report: Report) -> None:
        split = {hunk.whole_id for hunk in report.hunks if hunk.id != hunk.whole_id}
        self.hunks = [hunk for hunk in report.hunks if hunk.id not in split]
        self._numbers = {hunk.index: number for number, hunk in enumerate(self.hunks)}
        sizes = (len(list(group)) for _, group in groupby(self.hunks, lambda h: h.whole_id))
        self._starts = list(accumulate(sizes, initial=0))
        self._regions = Subset.span(range(len(report.regions)))
        self._pieces = Subset.of(n for n, hunk in enumerate(self.hunks) if hunk.whole_id in split)

    def of(self, subset: Subset) -> Subset:
        spans = (subset & self._regions).spans()
        whole = (Subset.span(range(self._starts[s.start], self._starts[s.stop])) for s in spans)
        return Subset.union(whole) | Subset.of(self._numbers[n] for n in subset - self._regions)

    def hunk_count(self, columns: Subset) -> int:
        split = {self.hunks[number].whole_id for number in columns & self._pieces}
        return len(columns - self._pieces) + len(split)


def _closing_in(report: Report, columns: _Columns, reverted: Sequence[Subset]) -> Iterator[Subset]:
    """After each probe, the smallest revert that passed and that holds the final answer."""
    answer = columns.of(report.suspects)
    smallest = Subset.span(range(len(columns.hunks)))
    for probe, off in zip(report.log, reverted, strict=True):
        if probe.verdict is Verdict.PASS and answer <= off and len(off) < len(smallest):
            smallest = off
        yield smallest


def _weights(count: int, groups: Sequence[Subset]) -> list[float]:
    """A column's share comes from the smallest group that it is in."""
    weights = [count**-_FALLOFF] * count
    for group in sorted(filter(None, set(groups)), key=len, reverse=True):
        weight = len(group) ** -_FALLOFF
        for span in group.spans():
            weights[span.start : span.stop] = [weight] * len(span)
    return weights


def _path(columns: Subset, edges: Sequence[int]) -> str:
    """No column is too thin to be seen."""
    stretches = ((min(edges[s.start], WIDTH - 1), edges[s.stop]) for s in columns.spans())
    painted = Subset.union(Subset.span(range(a, max(b, a + 1))) for a, b in stretches)
    return "".join(f"M{span.start} 0v1H{span.stop}V0z" for span in painted.spans())


def _files(hunks: Sequence[Hunk], edges: Sequence[int]) -> Iterator[Band]:
    start = 0
    for path, group in groupby(hunks, lambda hunk: hunk.path):
        stop = start + len(list(group))
        if edges[stop] - edges[start] >= 4 * _LABEL_WIDTH:
            yield Band(edges[start], edges[stop], path)
        start = stop
