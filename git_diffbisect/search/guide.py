"""What a search may ask about the regions. The answers choose what to try; only probes decide."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from git_diffbisect.failure import Failure, Likeness
from git_diffbisect.subset import Subset


@dataclass(frozen=True)
class Mismatch:
    """A guess at why a candidate does not build: these two sides belong together."""

    reverted: Subset
    applied: Subset


@dataclass(frozen=True)
class Conflict:
    """No candidate works that has all of one side reverted and all of the other applied."""

    reverted: tuple[int, ...]
    applied: tuple[int, ...]


@dataclass(frozen=True)
class RangeCommit:
    id: str
    wrote: Subset


class Ranking:
    """How suspect each region is. This one suspects all alike."""

    def weight(self, index: int) -> float:
        return 1.0

    def order(self, regions: Iterable[int]) -> list[int]:
        """Likeliest first. Equals stay beside their neighbours."""
        return sorted(regions)


class Guide:
    """This one knows nothing, which is always sound."""

    _even = Ranking()

    def compare(self, reference: Failure | None, seen: Failure | None) -> Likeness:
        return Likeness.SAME

    def ranking(self, failure: Failure | None, off: Subset) -> Ranking:
        """Suspicion, given that the candidate `off` fails in this way."""
        return self._even

    def dependants(self, index: int) -> Iterable[int]:
        """The regions that probably cannot stay applied once this one is reverted."""
        return ()

    def prerequisites(self, index: int) -> Iterable[int]:
        """The regions without which this one probably cannot be applied."""
        return ()

    def associates(self, index: int) -> Iterable[int]:
        """The regions that were probably written with this one, as one change."""
        return ()

    def whole_definition(self, index: int) -> Iterable[int]:
        """All the regions of the outermost class or function that this one lies in."""
        return ()

    def conflicts(self, index: int) -> Iterable[Conflict]:
        """Those that this region takes part in."""
        return ()

    def is_well_formed(self, off: Subset) -> bool:
        """False where a candidate has a conflict or cannot parse, so that it need not be run."""
        return True

    def mismatches(self, off: Subset, failure: Failure | None) -> Iterable[Mismatch]:
        """Why this candidate may have failed to build, the narrowest guess first."""
        return ()

    def history(self) -> Sequence[RangeCommit]:
        """The commits from base to full, oldest first, if each can be probed."""
        return ()

    def only_reaches(self, caller: Subset, callee: Subset) -> bool:
        """Whether `caller` seems to do no more than make the test run the code in `callee`."""
        return False

    def changes_of_logic(self, wanted: Subset, among: Subset) -> Subset:
        """`among`, with the `wanted` as those of their pieces that do more than undo a move."""
        return among

    def pieces(self, hunks: Subset, large: Subset) -> Subset:
        """All their pieces. A `large` one that has none is split into lines."""
        return hunks

    def within(self, regions: Subset) -> "Guide":
        """The same guide, which also knows how the pieces among these regions are related."""
        return self

    def wholes(self, regions: Subset) -> Subset:
        """The hunks that these are, or are pieces of."""
        return regions

    def size(self, regions: Subset) -> int:
        """The lines that it takes to revert them."""
        return len(regions)
