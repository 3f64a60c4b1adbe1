"""The model: from the probes so far, how likely any other choice is to build and to be enough.

A choice is enough if it holds every culprit, and builds if it holds all that its regions need.
So each probe teaches one of three things:

    enough    The answer lies inside this choice.
    short     Some region outside it is a culprit.
    unclear   Some region inside it needs some region outside.

The last two are both a `Need`. One need can explain many probes, and each of them narrows it. The
model weighs the ways of explaining all the probes by as few needs as it takes. Hints give the
prior weights, and nothing else.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import exp, log2, prod, sqrt
from typing import TypeVar

from git_diffbisect.search.goals import Goal
from git_diffbisect.search.guide import Ranking
from git_diffbisect.search.parameters import Parameters
from git_diffbisect.subset import Subset

T = TypeVar("T")

_MOST_EXPLANATIONS = 12  # the others are too unlikely to change a choice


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
            levels[round(2 * log2(weight))].append(index)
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
        return _likeliest(grown) or explanations


@dataclass(frozen=True)
class Breakdown:
    """A choice that did not build."""

    chosen: Subset
    guesses: tuple[Need, ...]  # from its error, the narrowest first
    error: str  # the same for the same error
    can_hide: bool  # behind the failure, since it shows only when the code gets that far
    was_run: bool  # as against foreseen by a hint


@dataclass(frozen=True)
class Belief:
    goal: Goal
    ranking: Ranking
    parameters: Parameters
    enough: tuple[Subset, ...]
    short: tuple[Subset, ...]
    breakdowns: tuple[Breakdown, ...]
    built: tuple[Subset, ...]  # others that built, but say nothing of the goal
    # Sets that are likelier to hold a culprit, each with a factor on the weights outside it.
    telling: tuple[tuple[Subset, float], ...]

    @cached_property
    def ceiling(self) -> Subset | None:
        """The best answer so far."""
        return min(self.enough, key=len, default=None)

    @cached_property
    def suspects(self) -> Subset:
        """What the choices that were enough have in common, unless probes speak against that."""
        common = self.goal.choices if self.ceiling is None else self.ceiling
        broken = {breakdown.chosen for breakdown in self.breakdowns}
        for chosen in self.enough:
            fewer = common & chosen
            if fewer not in broken and not any(fewer <= short for short in self.short):
                common = fewer
        return common

    @cached_property
    def suspicion(self) -> Weights:
        """How likely each region is to be a culprit."""
        return _weights(self.ranking, self.goal.choices, self.parameters.trust, self.telling)

    @cached_property
    def activity(self) -> Weights:
        """How likely each region is to need another, or to be needed. Hints say less of that."""
        return _weights(self.ranking, self.goal.choices, self.parameters.trust / 4, ())

    @cached_property
    def culprits(self) -> Explanations:
        open_ = self.suspects - self.goal.fixed
        explanations: Explanations = {(): 1.0}
        for rest in sorted(dict.fromkeys(open_ - short for short in self.short), key=len):
            if rest:
                odds = self.parameters.another_culprit * self._share(rest)
                explanations = self.suspicion.explain(
                    explanations, open_ - rest, {Need(None, rest): odds}
                )
        return explanations

    @property
    def windows(self) -> list[Subset]:
        """By the likeliest explanation, each of these holds one culprit."""
        return [need.targets for need in next(iter(self.culprits))]

    @cached_property
    def needs(self) -> list[Explanations]:
        """For each kind of error."""
        kinds = defaultdict(list)
        for breakdown in self.breakdowns:
            kinds[breakdown.error].append(breakdown)
        open_ = (errors for errors in kinds.values() if not all(map(self._is_over, errors)))
        return list(map(self._explain_errors, open_))

    def _is_over(self, breakdown: Breakdown) -> bool:
        """It cannot come back, since the suspects lie wholly inside it or wholly outside."""
        return self.suspects <= breakdown.chosen or not self.suspects & breakdown.chosen

    def chance_enough(self, chosen: Subset) -> float:
        """Given that it builds."""
        unknown = self.parameters.another_culprit * self._share(self.suspects - chosen)
        return self.suspicion.chance_met(self.culprits, chosen) / (1 + unknown)

    def chance_builds(self, chosen: Subset) -> float:
        known = prod(self.activity.chance_met(needs, chosen) for needs in self.needs)
        return known and known * exp(-self._fragility * self._hazard(chosen))

    def safest(self, regions: Subset) -> list[int]:
        """By suspicion, but each error that a region took part in counts against it."""
        weights = {index: self.suspicion.of[index] for index in self.suspicion.order(regions)}
        for breakdown in self.breakdowns:
            blamed = breakdown.chosen & regions
            factor = (1 - 1 / max(len(blamed), 1)) ** 3
            weights |= {index: weights[index] * factor for index in blamed}
        return sorted(weights, key=weights.__getitem__, reverse=True)

    def _share(self, regions: Subset) -> float:
        total = self.suspicion.total
        return total(regions) / total(self.suspects - self.goal.fixed) if regions else 0.0

    @cached_property
    def _all_built(self) -> tuple[Subset, ...]:
        return (*self.enough, *self.short, *self.built)

    @cached_property
    def _fragility(self) -> float:
        """The hazards grow with the share of probes that did not build."""
        return (sum(b.was_run for b in self.breakdowns) + 2) / (len(self._all_built) + 2)

    def _hazard(self, chosen: Subset) -> float:
        """Of an error that has not been seen. Unions and intersections of choices build too."""
        added = chosen - Subset.union(built for built in self._all_built if built <= chosen)
        missing = self.suspects - chosen
        for built in self._all_built:
            if chosen <= built:
                missing &= built
        parameters, outside = self.parameters, set(missing)

        def parted(others: Callable[[int], Iterable[int]]) -> float:
            return sqrt(sum(not outside.isdisjoint(others(index)) for index in added))

        return (
            parameters.link_hazard * parted(self.goal.companions)
            + parameters.associate_hazard * parted(self.goal.guide.associates)
            + parameters.distance_hazard * log2(1 + min(len(added), len(missing)))
        )

    def _explain_errors(self, breakdowns: list[Breakdown]) -> Explanations:
        explanations: Explanations = {(): 1.0}
        for breakdown in breakdowns:
            odds = self.parameters.another_need
            new_needs = {need: odds * c for need, c in self._reasons(breakdown).items()}
            explanations = self.activity.explain(explanations, breakdown.chosen, new_needs)
        return explanations

    def _reasons(self, breakdown: Breakdown) -> Mapping[Need, float]:
        """What may have been unmet, less what the choices that built rule out."""
        chosen, size, goal = breakdown.chosen, self.activity.size, self.goal
        outside = set(goal.choices - chosen)
        guesses = list(breakdown.guesses)
        for others in (goal.companions, goal.guide.associates):
            pairs = [(a, b) for a in chosen for b in others(a) if b in outside]
            guesses += [Need(*map(Subset.of, zip(*pairs, strict=True)))] if pairs else []
        reasons: dict[Need, float] = defaultdict(float)
        left = 1.0
        for guess in filter(size, dict.fromkeys(guesses)):
            reasons[guess] = left * self.parameters.first_guess
            left -= reasons[guess]
        reasons[Need(chosen, goal.choices - chosen)] += left
        found: Mapping[Need, float] = {need: c for need, c in reasons.items() if size(need)}
        for built in self._all_built:
            hides = breakdown.can_hide and built not in self.enough
            doubt = self.parameters.hidden_error if hides else 0.0
            split: dict[Need, float] = defaultdict(float)
            for need, chance in found.items():
                for part, weight in (
                    *((p, 1.0) for p in need.met(built)),
                    (need.unmet(built), doubt),
                ):
                    split[part] += chance * weight * size(part) / size(need)
            found = _likeliest(split) or found
        return found


def _likeliest(odds: Mapping[T, float]) -> dict[T, float]:
    best = sorted((key for key in odds if odds[key] > 0), key=odds.__getitem__, reverse=True)
    total = sum(odds[key] for key in best[:_MOST_EXPLANATIONS])
    return {key: odds[key] / total for key in best[:_MOST_EXPLANATIONS]}


@lru_cache(maxsize=64)
def _weights(
    ranking: Ranking, regions: Subset, power: float, telling: tuple[tuple[Subset, float], ...]
) -> Weights:
    weights = {index: ranking.weight(index) ** power for index in ranking.order(regions)}
    for chosen, chance in telling:
        weights |= {index: weights[index] * chance for index in regions - chosen}
    return Weights(dict(sorted(weights.items(), key=lambda item: -item[1])))
