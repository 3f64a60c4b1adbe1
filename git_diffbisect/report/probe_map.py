"""Lay out the map of a search: a row for each probe, a column for each hunk.

Thousands of equal columns would hide the end of the search in one pixel. So in a large diff each
block of neighbours that no probe separated is as wide as the logarithm of its size.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise

from git_diffbisect.report import wording
from git_diffbisect.report.model import Hunk, LoggedProbe, Report
from git_diffbisect.search.model import Verdict
from git_diffbisect.subset import EMPTY, Subset

WIDTH = 1200  # positions are whole numbers up to this, which bounds the size of the page
MAX_EQUAL_COLUMNS = 60
_LABEL_WIDTH = 13  # of one character
_MAX_ENLARGED = 10  # culprits
_CULPRIT_SHARE = 0.08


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
    ids: Sequence[str]  # of the hunks that it reverted, or in the search for a fix applied
    reverted: str  # the same, as an SVG path
    suspects: str  # likewise: the smallest revert that has passed so far
    suspect_count: int


@dataclass(frozen=True)
class ProbeMap:
    rows: Sequence[Row]
    files: Sequence[Band]
    labels: Sequence[Band]  # the hunks or blocks that have room for their ids
    places: Sequence[Band]  # what the pointer is over
    marked: str  # an SVG path: the culprits or the cluster
    grid: str  # likewise: lines between columns that are wide enough
    is_stretched: bool


def lay_out(report: Report) -> ProbeMap:
    columns = _Columns(report)
    hunks = columns.hunks
    probes = list(_without_repeats(report.log))
    reverted = [columns.of(probe.off) for probe in probes]
    everything = Subset.span(range(len(hunks)))
    if report.is_fix:
        reverted = [everything - columns.of(report.kept) - off for off in reverted]
    marked = columns.of(report.suspects)
    is_stretched = len(hunks) > MAX_EQUAL_COLUMNS
    blocks = [range(number, number + 1) for number in range(len(hunks))]
    if is_stretched:
        blocks = _blocks(len(hunks), [*reverted, marked])
    edges = _edges(blocks, marked if is_stretched else EMPTY)
    suspects = _closing_in(probes, reverted, marked, everything)
    rows = [
        Row(
            probe,
            [hunks[n].id for n in off] if report.is_fix else report.ids(probe.off),
            _path(off, edges),
            _path(left, edges),
            columns.hunk_count(left),
        )
        for probe, off, left in zip(probes, reverted, suspects, strict=True)
    ]
    ids = [
        Band(edges[b.start], edges[b.stop], _name(hunks[b.start : b.stop]), b.start in marked)
        for b in blocks
    ]
    return ProbeMap(
        rows=rows,
        files=list(_files(hunks, edges)),
        labels=[band for band in ids if band.stop - band.start >= _LABEL_WIDTH * len(band.name)],
        places=[
            Band(start, stop, f"{hunk.id}  {wording.place(hunk)}")
            for hunk, (start, stop) in zip(hunks, pairwise(edges), strict=True)
            if start < stop
        ],
        marked=_path(marked, edges),
        grid="".join(f"M{b.start} 0v1M{b.stop} 0v1" for b in ids if b.stop - b.start >= 10),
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


def _without_repeats(log: Sequence[LoggedProbe]) -> Iterator[LoggedProbe]:
    """A verdict that was only looked up again adds nothing to the picture."""
    seen = set()
    for probe in log:
        if not (probe.memoized and probe.off in seen):
            yield probe
        seen.add(probe.off)


def _closing_in(
    probes: Sequence[LoggedProbe], reverted: Sequence[Subset], answer: Subset, smallest: Subset
) -> Iterator[Subset]:
    """After each probe, the smallest revert that has passed and that holds the final answer."""
    for probe, off in zip(probes, reverted, strict=True):
        if probe.verdict is Verdict.PASS and answer <= off and len(off) < len(smallest):
            smallest = off
        yield smallest


def _blocks(count: int, subsets: Sequence[Subset]) -> list[range]:
    cuts = {end for subset in subsets for span in subset.spans() for end in (span.start, span.stop)}
    return [range(*ends) for ends in pairwise(sorted(cuts | {0, count}))]


def _edges(blocks: Sequence[range], enlarged: Subset) -> list[int]:
    """Where each column starts, and where the last one stops."""
    weights = [(1 + math.log2(len(block))) / len(block) for block in blocks for _ in block]
    if len(enlarged) <= _MAX_ENLARGED:
        weight = sum(weights) * _CULPRIT_SHARE
        for number in enlarged:
            weights[number] = max(weights[number], weight)
    totals = list(accumulate(weights, initial=0.0))
    return [round(total / totals[-1] * WIDTH) for total in totals]


def _name(hunks: Sequence[Hunk]) -> str:
    return hunks[0].id if len(hunks) == 1 else f"{hunks[0].id}-{hunks[-1].id[1:]}"


def _path(columns: Subset, edges: Sequence[int]) -> str:
    """No column is too thin to be seen."""
    stretches = ((min(edges[s.start], WIDTH - 1), edges[s.stop]) for s in columns.spans())
    painted = Subset.union(Subset.span(range(a, max(b, a + 1))) for a, b in stretches)
    return "".join(f"M{span.start} 0v1H{span.stop}V0z" for span in painted.spans())


def _files(hunks: Sequence[Hunk], edges: Sequence[int]) -> Iterator[Band]:
    start = 0
    for path, group in groupby(hunks, lambda hunk: hunk.path):
        stop = start + len(list(group))
        if edges[stop] - edges[start] >= 6 * _LABEL_WIDTH:
            yield Band(edges[start], edges[stop], path)
        start = stop
