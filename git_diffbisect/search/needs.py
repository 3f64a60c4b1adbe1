"""Needs, and the sets of them that would explain why some choices were not enough."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import log2, prod
from typing import TypeVar

from git_diffbisect.search.parameters import MOST_EXPLANATIONS, WEIGHT_LEVELS
from git_diffbisect.subset import Subset

T = TypeVar("T")


@dataclass(frozen=True)
class Need:
    """One of the `sources` cannot be chosen without one of the `targets`.

    With no sources, it is the goal that needs one of the targets: that region is a culprit.
    """

    sources: Subset | None
    targets: Subset

    def unmet(self, chosen: Subset) -> "Need":
        """What is left of this need if the choice did not meet it."""
        return Need(self.sources and self.sources & chosen, self.targets - chosen)

    def met(self, chosen: Subset) -> Iterator["Need"]:
        """The ways in which the choice can have met it."""
        yield Need(self.sources and self.sources & chosen, self.targets & chosen)
        if self.sources:
            yield Need(self.sources - chosen, self.targets)


# Sets of needs that would each explain the probes, with their chances, the likeliest first.
Explanations = Mapping[tuple[Need, ...], float]


class Weights:
    """Sums weights over a set in a few steps, by rounding them to a few levels."""

    def __init__(self, weights: Mapping[int, float]) -> None:
        self.of = weights
        self._places = {index: place for place, index in enumerate(weights)}
        levels = defaultdict(list)
        for index, weight in weights.items():
            levels[round(WEIGHT_LEVELS * log2(weight))].append(index)
        self._levels = [
            (sum(map(weights.__getitem__, members)) / len(members), Subset.of(members).bits)
            for members in levels.values()
        ]
        self._total = lru_cache(maxsize=2**14)(self._sum)

    def _sum(self, regions: int) -> float:
        return sum([weight * (regions & bits).bit_count() for weight, bits in self._levels])

    def total(self, regions: Subset) -> float:
        return self._total(regions.bits)

    def order(self, regions: Iterable[int]) -> list[int]:
        """Heaviest first."""
        return sorted(regions, key=self._places.__getitem__)

    def size(self, need: Need) -> float:
        return (1 if need.sources is None else self.total(need.sources)) * self.total(need.targets)

    def chance_unmet(self, need: Need, chosen: Subset) -> float:
        total, targets = self._total, need.targets.bits
        missing = targets & ~chosen.bits
        if not missing or need.sources is None:
            return missing and total(missing) / total(targets)
        present = need.sources.bits & chosen.bits
        return present and total(present) / total(need.sources.bits) * total(missing) / total(
            targets
        )

    def chance_met(self, explanations: Explanations, chosen: Subset) -> float:
        return sum(
            chance * prod([1 - self.chance_unmet(need, chosen) for need in needs])
            for needs, chance in explanations.items()
        )

    def explain(
        self, explanations: Explanations, chosen: Subset, new_needs: Mapping[Need, float]
    ) -> Explanations:
        """The choice left some need unmet: one that is already assumed, or else a new one."""
        grown: dict[tuple[Need, ...], float] = defaultdict(float)
        for needs, chance in explanations.items():
            rest = list(needs)
            for place, need in enumerate(needs):
                if share := self.chance_unmet(need, chosen):
                    grown[*rest[:place], need.unmet(chosen), *rest[place + 1 :]] += chance * share
                    chance *= 1 - share
                    rest[place] = max(need.met(chosen), key=self.size)
                if not self.size(rest[place]):
                    break
            else:
                for need, odds in new_needs.items():
                    grown[*rest, need] += chance * odds
        return likeliest(grown) or explanations


def likeliest(odds: Mapping[T, float]) -> dict[T, float]:
    best = sorted((key for key in odds if odds[key] > 0), key=odds.__getitem__, reverse=True)
    total = sum(odds[key] for key in best[:MOST_EXPLANATIONS])
    return {key: odds[key] / total for key in best[:MOST_EXPLANATIONS]}
