"""Take out of a choice that is enough all that it can do without.

A binary search finds one region among many, and is lost where most splits do not build. This
works down from a choice that is known to build, and any outcome but "enough" just means that
something needed was dropped. Each probe drops as much as has an even chance of going.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from math import prod

from git_diffbisect.search.conflicts import fallout
from git_diffbisect.search.goals import Answer
from git_diffbisect.search.model import Outcome, Steps
from git_diffbisect.search.trials import Judgement, Trials
from git_diffbisect.subset import Subset

_EVEN = 0.45
_SURE = 0.99
_POINTED_AT = 0.8  # the chance that what an error points at holds a needed region


@dataclass(frozen=True)
class _Drop:
    roots: tuple[int, ...] = ()  # the rest cannot stay without these
    regions: frozenset[int] = frozenset()
    chance: float = 1.0  # that none of them is needed

    def plus(self, roots: list[int], regions: set[int], chances: dict[int, float]) -> "_Drop":
        chance = self.chance * prod(1 - chances[index] for index in regions)
        return _Drop((*self.roots, *roots), self.regions | regions, chance)


@dataclass
class Thinning:
    """Invariant: `enough` is enough, and holds `staying`."""

    trials: Trials
    judge: Judgement
    enough: Subset
    staying: set[int]
    priors: dict[int, float]  # that each of the others is needed
    # For each region found to be needed: the choice that was short without it, if one was run.
    proofs: dict[int, tuple[Subset, Outcome] | None] = field(default_factory=dict)
    _expected: float = 0.0  # how many of the decided regions the priors took to be needed
    _misses: list[set[int]] = field(default_factory=list)  # each holds a needed region

    def thin(self, is_lead: Callable[[Outcome], bool]) -> Steps[bool]:
        """False if it broke off, because a new probe gave a lead that is better followed."""
        while drop := self._next_drop():
            chosen = self.enough - Subset.of(drop.regions)
            is_new = not self.trials.is_known(chosen)
            outcome = yield from self.trials.ask(chosen, drop.chance, clean=len(drop.roots) == 1)
            if self.judge(outcome) is Answer.ENOUGH:
                self.enough = chosen
                self._expected += sum(self.priors[index] for index in drop.regions)
                continue
            if is_new and is_lead(outcome):
                return False
            self.missed(chosen, outcome)
            if len(drop.roots) == 1:
                self._keep(drop.roots[0], (chosen, outcome))
        return True

    def missed(self, chosen: Subset, outcome: Outcome) -> None:
        """Note a choice that was not enough. Its error may say what it lacked."""
        self._misses.append(set(self.enough - chosen))
        leads = (lacking & self.enough for _, lacking, _ in self.trials.missing(chosen, outcome))
        lead = next(filter(None, leads), ())
        for index in lead:
            self.priors[index] = max(self.priors.get(index, 0), _POINTED_AT / len(lead))

    def _keep(self, index: int, proof: tuple[Subset, Outcome] | None) -> None:
        self.staying.add(index)
        self._expected += self.priors[index] if proof and index not in self.proofs else 0.0
        self.proofs[index] = proof

    def _next_drop(self) -> _Drop | None:
        """As much as has an even chance of going, or else the one thing that has the best."""
        members = set(self.enough)
        misses = [miss & members for miss in self._misses if self.staying.isdisjoint(miss)]
        chances = self._chances(members - self.staying, misses)
        drop, long_shots = _Drop(), []
        for root in sorted(chances, key=lambda index: (chances[index], -index)):
            if root in drop.regions:
                continue
            if drop.roots and drop.chance * (1 - chances[root]) < _EVEN:
                break
            ways = [drop.plus(*way, chances) for way in self._ways_to_drop(root, members)]
            if not ways and not drop.roots:  # it conflicts with what stays
                self._keep(root, None)
            fresh = [w for w in ways if not any(miss and miss <= w.regions for miss in misses)]
            if fresh and fresh[0].chance >= _EVEN:
                drop = fresh[0]
                members -= drop.regions
            elif not drop.roots:
                long_shots += fresh[:1] or ways[-1:]
        return drop if drop.roots else max(long_shots, key=lambda way: way.chance, default=None)

    def _chances(self, undecided: set[int], misses: list[set[int]]) -> dict[int, float]:
        # What has been found so far tells whether the priors are too high or too low.
        scale = (sum(map(bool, self.proofs.values())) + 1) / (self._expected + 1)
        chances = {index: min(self.priors[index] * scale, _SURE) for index in undecided}
        for miss in sorted(filter(None, misses), key=len):
            expected = 1 - prod(1 - chances[index] for index in miss)
            for index in miss:
                chances[index] = min(chances[index] / max(expected, 1e-12), _SURE)
        return chances

    def _ways_to_drop(self, root: int, members: set[int]) -> Iterator[tuple[list[int], set[int]]]:
        """With the regions that seem to bring it along, and then, to test that, without them."""
        goal = self.trials.goal
        tied = [root]
        for index in tied:
            free = (i for i in goal.patrons(index) if i in members and i not in self.staying)
            tied += sorted(set(free).difference(tied))
        for roots in (tied, [root]):
            if gone := fallout(goal, members, roots, self.staying):
                yield roots, gone
