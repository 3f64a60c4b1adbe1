"""The parts of a hunk: pieces that were aligned on syntax, or failing that, single lines."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, TypeVar

from rapidfuzz.distance import Indel

if TYPE_CHECKING:
    from git_diffbisect.diff.regions import FileChange

T = TypeVar("T")

_MAX_COMPARED = 40_000  # pairs; beyond that none is looked for
_ALIKE = 0.5


@dataclass(frozen=True, order=True)
class Splice:
    """Bytes of the failing side's file, and what replaces them."""

    start: int
    stop: int
    rank: int  # among the insertions at one place
    text: bytes
    source: range = field(default=range(0), compare=False)  # the lines that `text` was taken from


@dataclass(frozen=True)
class Piece:
    """What gives one statement, clause, entry or definition the logic of the passing side."""

    splices: tuple[Splice, ...]  # in order
    origin: "FileChange"  # where the passing side has that code
    source: range  # its lines there
    is_move: bool = False  # it undoes a move, and no change of logic


class Alignment(Protocol):
    onto_base: bool  # base is the failing side, so splices bring full's logic into base's files

    def pieces(self, file: "FileChange") -> list[Piece] | None:
        """None if the file has no grammar, or holds nothing that the other side has."""

    def prepare(self) -> Iterator[object]:
        """Do in small steps the work that the first call of `pieces` would do."""

    def related(self, file: "FileChange") -> set["FileChange"]:
        """The other files that code has moved to from this one, or come from."""


def line_edits(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[tuple[range, range]]:
    """In order, each a line replaced, removed or added. Together they cover both sides."""
    old_words, new_words = ([line.split() for line in lines] for lines in (old, new))
    pairs = counterparts(old_words, new_words, Indel.normalized_similarity)
    old_at = new_at = 0
    for old_line, new_line in [*pairs, (len(old), len(new))]:
        # Lines between two pairs of look-alikes replace one another by position.
        while old_at < old_line or new_at < new_line:
            old_end, new_end = min(old_at + 1, old_line), min(new_at + 1, new_line)
            yield range(old_at, old_end), range(new_at, new_end)
            old_at, new_at = old_end, new_end


def counterparts(
    old: Sequence[T], new: Sequence[T], likeness: Callable[[T, T], float]
) -> list[tuple[int, int]]:
    """The ascending pairs of places whose likeness adds up to the most."""
    if len(old) * len(new) > _MAX_COMPARED:
        return []
    best = [[0.0] * (len(old) + 1) for _ in range(len(new) + 1)]
    for j in reversed(range(len(new))):
        for i in reversed(range(len(old))):
            score = likeness(old[i], new[j])
            paired = best[j + 1][i + 1] + score if score >= _ALIKE else 0.0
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
