"""The chance that a choice meets no error of a kind that has not been seen yet.

A choice risks one for the links that it parts, for the associates that it parts, and for its
distance from the choices that built. Links hold in one diff and not in another, so the rates of
these three hazards are learned from the search's own probes.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import product
from math import exp, log, log2, sqrt

from git_diffbisect.search.goals import Goal
from git_diffbisect.search.parameters import Parameters
from git_diffbisect.subset import EMPTY, Subset

Pairs = frozenset[tuple[int, int]]


class Hazards:
    def __init__(
        self, goal: Goal, parameters: Parameters, built: Sequence[Subset], broken: Iterable[Subset]
    ) -> None:
        self._goal, self._built = goal, (EMPTY, goal.choices, *built)
        by_kind = zip(*(parted(goal, chosen) for chosen in (EMPTY, *built)), strict=True)
        self._harmless: list[Pairs] = [frozenset().union(*pairs) for pairs in by_kind]
        distances = (log2(1 + min(len(chosen), len(goal.choices - chosen))) for chosen in built)
        survived = [*map(_extent, self._harmless), sum(distances)]
        failed = list(map(self._exposure, broken))

        def log_odds(rates: Sequence[float]) -> float:
            errors = (1 + parameters.unexplained - exp(-_risk(rates, each)) for each in failed)
            return sum(map(log, errors)) - _risk(rates, survived)

        usual = parameters.link_hazard, parameters.associate_hazard, parameters.distance_hazard
        grid = product(*((r / parameters.spread, r, r * parameters.spread) for r in usual))
        logs = {rates: log_odds(rates) for rates in grid}
        best = max(logs.values())
        self._odds = {rates: exp(value - best) for rates, value in logs.items()}

    def chance_spared(self, chosen: Subset) -> float:
        exposure = self._exposure(chosen)
        spared = sum(odds * exp(-_risk(rates, exposure)) for rates, odds in self._odds.items())
        return spared / sum(self._odds.values())

    def _exposure(self, chosen: Subset) -> list[float]:
        """How far a choice goes beyond those that built, for each hazard."""
        kinds = zip(parted(self._goal, chosen), self._harmless, strict=True)
        distance = min((chosen.bits ^ built.bits).bit_count() for built in self._built)
        return [*(_extent(pairs - harmless) for pairs, harmless in kinds), log2(1 + distance)]


@lru_cache(maxsize=1024)
def parted(goal: Goal, chosen: Subset) -> tuple[Pairs, ...]:
    """The linked pairs that a choice parts, and the associated ones."""
    outside = set(goal.needable - chosen)
    return tuple(
        frozenset((a, b) for a in chosen for b in others(a) if b in outside)
        for others in (goal.guide.dependants, goal.guide.associates)
    )


def _extent(pairs: Pairs) -> float:
    """Pairs that share a region tend to hold or fail together, so they count as fewer."""
    return sqrt(min(map(len, map(set, zip(*pairs, strict=True))), default=0))


def _risk(rates: Iterable[float], exposure: Iterable[float]) -> float:
    return sum(rate * extent for rate, extent in zip(rates, exposure, strict=True))
