"""Drop every unit that a failure can do without.

The search of `run` isolates the few regions that matter, at a binary search for each. In a
reduction most of what is left may matter, so each probe drops as much as has an even chance
of going.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from git_diffbisect.search.model import Steps
from git_diffbisect.subset import EMPTY, Subset

# Whether the failure is still there with these units dropped, and the chance that it will be.
Holds = Callable[[Subset, float], Steps[bool]]

_PRIOR_NEEDED = 0.7  # the weight of the first guess, as so many needed units already seen
_RECENT = 6  # needed units come in clumps, so only the last few say how thick they lie


@dataclass
class Shedding:
    """Invariant: the failure holds with `dropped` dropped, so it can be stopped at any probe."""

    count: int
    holds: Holds
    need: float  # a first guess at the share of units that are needed
    is_enough: Callable[[Subset], bool] = lambda dropped: False
    dropped: Subset = EMPTY
    needed: list[int] = field(default_factory=list)

    def steps(self) -> Steps[None]:
        pending = range(self.count)
        while pending and not self.is_enough(self.dropped):
            batch = pending[: self._batch_size(len(pending))]
            if (yield from self._drops(batch, (1 - self._rate()) ** len(batch))):
                pending = pending[len(batch) :]
            else:
                self.needed.append((yield from self._first_needed(batch)))
                pending = range(self.needed[-1] + 1, self.count)

    def _rate(self) -> float:
        decided = len(self.needed) + len(self.dropped)
        if len(recent := self.needed[-_RECENT:]) > 2:
            # After a long clear stretch, the clump is over.
            return min((len(recent) - 1) / (decided - recent[0]), 1.5 / (decided - recent[-1]))
        return (len(self.needed) + _PRIOR_NEEDED) / (decided + _PRIOR_NEEDED / self.need)

    def _batch_size(self, available: int) -> int:
        return max(1, min(available, round(0.7 / self._rate())))  # ln 2, for even odds

    def _first_needed(self, batch: range) -> Steps[int]:
        """All before it are dropped on the way."""
        while len(batch) > 1:
            half = batch[: len(batch) // 2]
            batch = batch[len(half) :] if (yield from self._drops(half, 0.5)) else half
        return batch[0]

    def _drops(self, units: Sequence[int], chance: float) -> Steps[bool]:
        more = self.dropped | Subset.of(units)
        if holds := (yield from self.holds(more, chance)):
            self.dropped = more
        return holds
