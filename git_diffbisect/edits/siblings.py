"""Line up the children of a node of base with those of its counterpart in full."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Indel
from tree_sitter import Node

from git_diffbisect.diff.pieces import counterparts


@dataclass(frozen=True)
class Gap:
    """Children that have no counterpart at their place."""

    old: Sequence[Node]
    new: Sequence[Node]
    after: Node | None  # in full


def lined_up(
    old: Sequence[Node],
    new: Sequence[Node],
    keys: tuple[list[Hashable], list[Hashable]],
    likeness: Callable[[Node, Node], float],
) -> tuple[list[tuple[Node, Node]], list[Gap]]:
    """Children with equal keys are paired first, and then the look-alikes between those."""
    runs = Indel.opcodes(*keys).as_matching_blocks()
    equal = [(run.a + n, run.b + n) for run in runs for n in range(run.size)]
    places = list(equal)
    for olds, news in _between(equal, len(old), len(new)):
        scores = counterparts([old[i] for i in olds], [new[j] for j in news], likeness)
        places += ((olds[i], news[j]) for i, j in scores)
    places.sort()
    gaps = [
        Gap(
            old[olds.start : olds.stop],
            new[news.start : news.stop],
            new[news.start - 1] if news.start else None,
        )
        for olds, news in _between(places, len(old), len(new))
    ]
    return [(old[i], new[j]) for i, j in places], gaps


def _between(places: list[tuple[int, int]], *sizes: int) -> Iterator[tuple[range, range]]:
    for (i, j), (next_i, next_j) in zip([(-1, -1), *places], [*places, sizes], strict=True):
        if next_i > i + 1 or next_j > j + 1:
            yield range(i + 1, next_i), range(j + 1, next_j)
