"""Apply splices and hunks to a file's lines."""

import io
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate, takewhile
from operator import eq

from git_diffbisect.diff.pieces import Piece, Splice


class Lines:
    def __init__(self, lines: Sequence[bytes]) -> None:
        self._lines = lines
        self._starts = list(accumulate(map(len, lines[:-1]), initial=0))
        self.changed = cache(self._changed)

    def touched(self, splice: Splice) -> range:
        first, last = (bisect_right(self._starts, at) - 1 for at in (splice.start, splice.stop))
        return range(first, last + 1)

    def spliced(self, splices: Iterable[Splice]) -> list[bytes]:
        """Each line keeps its place in the list, though it may now hold several lines, or none."""
        lines = list(self._lines)
        for splice in reversed(_outermost(splices)):
            span = self.touched(splice)
            head = lines[span[0]][: splice.start - self._starts[span[0]]]
            tail = lines[span[-1]][splice.stop - self._starts[span[-1]] :]
            lines[span.start : span.stop] = [head + splice.text + tail] + [b""] * (len(span) - 1)
        return lines

    def spliced_around(self, pieces: Iterable[Piece], spans: Iterable[range]) -> list[bytes]:
        """With the splices of those pieces that touch none of these lines."""
        taken = {line for span in spans for line in span or [span.start]}
        free = (p for p in pieces if all(taken.isdisjoint(self.touched(s)) for s in p.splices))
        return self.spliced(splice for piece in free for splice in piece.splices)

    def size(self, piece: Piece) -> int:
        """The lines that it takes out and puts in. Those between its splices do not count."""
        span, written = self.changed(piece)
        before, after = Counter(self._lines[span.start : span.stop]), Counter(written)
        return max((before - after).total() + (after - before).total(), 1)

    def _changed(self, piece: Piece) -> tuple[range, list[bytes]]:
        """The lines that a piece alters, and those that it leaves in their place."""
        span = range(self.touched(piece.splices[0]).start, self.touched(piece.splices[-1]).stop)
        before = list(self._lines[span.start : span.stop])
        text = b"".join(self.spliced(piece.splices)[span.start : span.stop])
        after = io.BytesIO(text).readlines()
        head = _common(before, after)
        tail = _common(before[head:][::-1], after[head:][::-1])
        return range(span.start + head, span.stop - tail), after[head : len(after) - tail]


def swapped(
    lines: Sequence[bytes], others: Sequence[bytes], spans: Iterable[tuple[range, range]]
) -> bytes:
    """Each pair of spans, in order, puts some of the `others` in the place of some `lines`."""
    mixed: list[bytes] = []
    position = 0
    for own, other in spans:
        mixed += [*lines[position : own.start], *others[other.start : other.stop]]
        position = max(position, own.stop)
    mixed = list(filter(None, [*mixed, *lines[position:]]))
    # Among single lines, a last line that had no newline can come to stand before another.
    ended = [line if line.endswith(b"\n") else line + b"\n" for line in mixed[:-1]]
    return b"".join(ended + mixed[-1:])


def _outermost(splices: Iterable[Splice]) -> list[Splice]:
    """In order. One that takes out a definition prevails over those inside it."""
    kept: list[Splice] = []
    for splice in sorted(splices, key=lambda s: (s.start, s.start < s.stop, -s.stop, s)):
        if not kept or splice.start >= kept[-1].stop:
            kept.append(splice)
    return kept


def _common(one: Sequence[bytes], other: Sequence[bytes]) -> int:
    """How many lines the two begin with."""
    return sum(1 for _ in takewhile(bool, map(eq, one, other)))
