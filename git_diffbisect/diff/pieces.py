"""Split a hunk into single-line edits, for --lines."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

_MAX_COMPARED = 40_000  # pairs of lines; beyond that they are paired by position
_ALIKE = 0.5


def line_edits(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[tuple[range, range]]:
    """In order, each a line replaced, removed or added. Together they cover both sides."""
    old_at = new_at = 0
    for old_line, new_line in [*_counterparts(old, new), (len(old), len(new))]:
        # Lines between two pairs of look-alikes replace one another by position.
        while old_at < old_line or new_at < new_line:
            old_end, new_end = min(old_at + 1, old_line), min(new_at + 1, new_line)
            yield range(old_at, old_end), range(new_at, new_end)
            old_at, new_at = old_end, new_end


def _counterparts(old: Sequence[bytes], new: Sequence[bytes]) -> list[tuple[int, int]]:
    """The ascending pairs of lines whose likeness adds up to the most."""
    if len(old) * len(new) > _MAX_COMPARED:
        return []
    old_words = [line.split() for line in old]
    best = [[0.0] * (len(old) + 1) for _ in range(len(new) + 1)]
    for j in reversed(range(len(new))):
        matcher = SequenceMatcher(None, [], new[j].split(), autojunk=False)
        for i in reversed(range(len(old))):
            matcher.set_seq1(old_words[i])
            likeness = matcher.ratio()
            paired = best[j + 1][i + 1] + likeness if likeness >= _ALIKE else 0.0
            best[j][i] = max(paired, best[j + 1][i], best[j][i + 1])
    pairs = []
    i = j = 0
    while best[j][i]:
        if best[j][i] == best[j][i + 1]:
            i += 1
        elif best[j][i] == best[j + 1][i]:
            j += 1
        else:
            pairs.append((i, j))
            i, j = i + 1, j + 1
    return pairs
