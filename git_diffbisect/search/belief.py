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
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import prod

from git_diffbisect.search.goals import Goal
from git_diffbisect.search.guide import Ranking
from git_diffbisect.search.hazards import Hazards, parted
from git_diffbisect.search.needs import Explanations, Need, Weights, likeliest
from git_diffbisect.search.parameters import Parameters
from git_diffbisect.subset import Subset


@dataclass(frozen=True)
class Unclear:
    """A choice that did not build."""

    chosen: Subset
    guesses: tuple[Need, ...]  # from its error, the narrowest first
    error: str  # the same for the same error
    can_hide: bool  # behind the failure, since it shows only when the code gets that far


@dataclass(frozen=True)
class Belief:
    goal: Goal
    ranking: Ranking
    parameters: Parameters
    enough: tuple[Subset, ...]
    short: tuple[Subset, ...]
    unclear: tuple[Unclear, ...]
    built: tuple[Subset, ...]  # others that built, but say nothing of the goal
    # Sets that are likelier to hold a culprit, each with a factor for the weights outside it.
    favoured: tuple[tuple[Subset, float], ...]

    @cached_property
    def best_answer(self) -> Subset | None:
        """The smallest choice that was enough."""
        return min(self.enough, key=len, default=None)

    @cached_property
    def tried(self) -> set[Subset]:
        return {*self.enough, *self.short, *(unbuilt.chosen for unbuilt in self.unclear)}

    @cached_property
    def suspects(self) -> Subset:
        """What the choices that were enough have in common, unless probes speak against that."""
        common = self.goal.choices if self.best_answer is None else self.best_answer
        broken = {unbuilt.chosen for unbuilt in self.unclear}
        for chosen in self.enough:
            fewer = common & chosen
            if fewer not in broken and not any(fewer <= short for short in self.short):
                common = fewer
        return common

    @cached_property
    def suspicion(self) -> Weights:
        """How likely each region is to be a culprit."""
        return _weights(self.ranking, self.goal.choices, self.parameters.trust, self.favoured)

    @cached_property
    def need_weights(self) -> Weights:
        """How likely each region is to need another, or to be needed. Hints say less of that."""
        power = self.parameters.trust * self.parameters.trust_for_needs
        return _weights(self.ranking, self.goal.needable, power, ())

    @cached_property
    def culprits(self) -> Explanations:
        """Where the culprits may be, given that each short choice lacked one."""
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
    def groups(self) -> list[Subset]:
        """Sets of regions that, by the likeliest explanation, hold one culprit each."""
        return [need.targets for need in next(iter(self.culprits))]

    @cached_property
    def needs(self) -> dict[str, Explanations]:
        """For each error that can still come back, the needs that would explain it."""
        kinds = defaultdict(list)
        for each in self.unclear:
            kinds[each.error].append(each)
        return {
            kind: self._explain_errors(errors)
            for kind, errors in kinds.items()
            if not all(map(self._is_over, errors))
        }

    @property
    def likely_needs(self) -> list[Need]:
        return [need for explanations in self.needs.values() for need in next(iter(explanations))]

    def _is_over(self, unbuilt: Unclear) -> bool:
        """Its error cannot come back, since the suspects lie wholly inside it or wholly outside."""
        chosen = unbuilt.chosen
        return (self.suspects <= chosen and bool(self.enough)) or not self.suspects & chosen

    def chance_enough(self, chosen: Subset) -> float:
        """The chance that a choice holds every culprit."""
        unknown = self.parameters.another_culprit * self._share(self.suspects - chosen)
        return self.suspicion.chance_met(self.culprits, chosen) / (1 + unknown)

    def chance_builds(self, chosen: Subset) -> float:
        known = prod(self.need_weights.chance_met(needs, chosen) for needs in self.needs.values())
        return known and known * self._hazards.chance_spared(chosen)

    def by_fewest_errors(self, regions: Subset) -> list[int]:
        """Order regions by suspicion, but lower for each choice with them that did not build."""
        weights = {index: self.suspicion.of[index] for index in self.suspicion.order(regions)}
        for unbuilt in self.unclear:
            blamed = unbuilt.chosen & regions
            factor = (1 - 1 / max(len(blamed), 1)) ** self.parameters.error_penalty
            weights |= {index: weights[index] * factor for index in blamed}
        return sorted(weights, key=weights.__getitem__, reverse=True)

    def _share(self, regions: Subset) -> float:
        total = self.suspicion.total
        return total(regions) / total(self.suspects - self.goal.fixed) if regions else 0.0

    @cached_property
    def _all_built(self) -> tuple[Subset, ...]:
        return (*self.enough, *self.short, *self.built)

    @cached_property
    def _hazards(self) -> Hazards:
        broken = (unbuilt.chosen for unbuilt in self.unclear)
        return Hazards(self.goal, self.parameters, self._all_built, broken)

    def _explain_errors(self, unclear: list[Unclear]) -> Explanations:
        explanations: Explanations = {(): 1.0}
        for unbuilt in unclear:
            odds = self.parameters.another_need
            new_needs = {need: odds * c for need, c in self._reasons(unbuilt).items()}
            explanations = self.need_weights.explain(explanations, unbuilt.chosen, new_needs)
        return explanations

    def _reasons(self, unbuilt: Unclear) -> Mapping[Need, float]:
        """The needs that may have caused an error, each with its chance.

        A need loses its chance if a choice that built also left it unmet.
        """
        chosen, size, goal = unbuilt.chosen, self.need_weights.size, self.goal
        guesses = list(unbuilt.guesses)
        for pairs in filter(None, parted(goal, chosen)):
            guesses.append(Need(*map(Subset.of, zip(*pairs, strict=True))))
        reasons: dict[Need, float] = defaultdict(float)
        left = 1.0
        for guess in filter(size, dict.fromkeys(guesses)):
            reasons[guess] = left * self.parameters.first_guess
            left -= reasons[guess]
        reasons[Need(chosen, goal.needable - chosen)] += left
        found: Mapping[Need, float] = {need: c for need, c in reasons.items() if size(need)}
        for built in self._all_built:
            hides = unbuilt.can_hide and built not in self.enough
            doubt = self.parameters.hidden_error if hides else 0.0
            split: dict[Need, float] = defaultdict(float)
            for need, chance in found.items():
                for part, weight in (
                    *((p, 1.0) for p in need.met(built)),
                    (need.unmet(built), doubt),
                ):
                    split[part] += chance * weight * size(part) / size(need)
            found = likeliest(split) or found
        return found


@lru_cache(maxsize=64)
def _weights(
    ranking: Ranking, regions: Subset, power: float, favoured: tuple[tuple[Subset, float], ...]
) -> Weights:
    weights = {index: ranking.weight(index) ** power for index in ranking.order(regions)}
    for chosen, chance in favoured:
        weights |= {index: weights[index] * chance for index in regions - chosen}
    return Weights(dict(sorted(weights.items(), key=lambda item: -item[1])))
