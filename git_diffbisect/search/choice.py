"""Choose the next probe: make a few sensible choices, and take the one that teaches most."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import count, product
from math import isclose, log2, sqrt

from git_diffbisect.search.belief import Belief
from git_diffbisect.search.goals import Goal
from git_diffbisect.search.guide import Conflict, Guide
from git_diffbisect.search.parameters import EVEN, NARROW_ADDITIONS
from git_diffbisect.subset import EMPTY, Subset


class Relations(IntEnum):
    """Which relations are followed from a chosen region. Each level includes those before it."""

    CONFLICTS = 0
    LINKS = 1
    ASSOCIATES = 2


@dataclass(frozen=True)
class Choice:
    regions: Subset
    gain: float  # in bits
    chance: float  # that it is enough
    is_guess: bool  # it may well be the answer


def add_related(
    goal: Goal,
    roots: Iterable[int],
    relations: Relations,
    members: set[int],
    within: Container[int],
) -> Iterator[int]:
    """Add the roots and the regions that they need to `members`, and yield each that is new."""
    guide, pending = goal.guide, list(roots)
    while pending:
        index = pending.pop()
        if index in members or index not in within:
            continue
        members.add(index)
        yield index
        for conflict in _conflicts_in(guide, members, index):
            pending += [other for other in conflict.applied if other in within][:1]
        pending += guide.dependants(index) if relations >= Relations.LINKS else ()
        pending += guide.associates(index) if relations >= Relations.ASSOCIATES else ()


def drop_related(goal: Goal, chosen: Subset, roots: Iterable[int], relations: Relations) -> Subset:
    """Take the roots out of a choice, and with them the regions that need them."""
    guide, members, pending = goal.guide, set(chosen), list(roots)
    while pending:
        if (index := pending.pop()) in members:
            members.remove(index)
            pending += (conflict.reverted[0] for conflict in _conflicts_in(guide, members, index))
            pending += guide.prerequisites(index) if relations >= Relations.LINKS else ()
            pending += guide.associates(index) if relations >= Relations.ASSOCIATES else ()
    return Subset.of(members)


def _conflicts_in(guide: Guide, chosen: set[int], index: int) -> Iterator[Conflict]:
    """The conflicts of one region that this choice runs into."""
    for conflict in guide.conflicts(index):
        if chosen.issuperset(conflict.reverted) and chosen.isdisjoint(conflict.applied):
            yield conflict


@dataclass(frozen=True)
class Choices:
    belief: Belief

    @cached_property
    def likeliest(self) -> Subset:
        """The likeliest culprit of each group."""
        return Subset.of(self.belief.suspicion.order(group)[0] for group in self.belief.groups)

    @cached_property
    def untried(self) -> list[Subset]:
        made = [*self._guesses, *self._parts(), *self._smaller_answers(), self.belief.suspects]
        return [chosen for chosen in dict.fromkeys(made) if chosen not in self.belief.tried]

    @cached_property
    def best(self) -> Choice | None:
        """The untried choice that promises most.

        Weighing is slow and parsing slower. So each choice starts with an upper bound on its gain,
        and only the one in the lead is weighed, and then parsed.
        """
        weighed: dict[Subset, Choice] = {}
        additions = count()
        bounds = {c: sum(self._gains(c, c in self._guesses)) for c in self.untried}
        while bounds:
            chosen = max(bounds, key=bounds.__getitem__)
            is_guess = chosen in self._guesses
            if choice := weighed.get(chosen):
                del bounds[chosen]
                chosen, is_guess = self._with_required(chosen, additions), choice.is_guess
                if chosen == choice.regions:
                    return choice
            if chosen not in weighed and chosen not in self.belief.tried:
                weighed[chosen] = self.weigh(chosen, is_guess)
                bounds[chosen] = weighed[chosen].gain
        return None

    @cached_property
    def single(self) -> Choice | None:
        """The likeliest suspect that has not been tried alone, whatever it may need."""
        belief, goal = self.belief, self.belief.goal
        suspects = belief.suspicion.order(Subset.union(belief.groups))
        alone = (goal.fixed | Subset.of([index]) for index in suspects)
        untried = (c for c in alone if c not in belief.tried and goal.guide.is_well_formed(c))
        return next((self.weigh(chosen, is_guess=True) for chosen in untried), None)

    def _with_required(self, chosen: Subset, additions: Iterator[int]) -> Subset:
        """Add the regions without which the choice cannot parse. This takes no run."""
        guide, suspects = self.belief.goal.guide, self.belief.suspects
        while not guide.is_well_formed(chosen):
            missing = (each.applied for each in guide.mismatches(chosen, None))
            ways = [way for regions in missing if (way := regions & suspects - chosen)]
            if not ways:
                return suspects
            chosen |= ways[0 if next(additions) < NARROW_ADDITIONS else -1]
        return chosen

    def weigh(self, chosen: Subset, is_guess: bool = False) -> Choice:
        enough, builds = self.belief.chance_enough(chosen), self.belief.chance_builds(chosen)
        if_built, if_in_doubt = self._gains(chosen, is_guess)
        gain = builds * if_built + _entropy(builds) * if_in_doubt
        return Choice(chosen, gain, enough * builds, is_guess)

    def _gains(self, chosen: Subset, is_guess: bool) -> tuple[float, float]:
        """What a probe teaches if it builds, and what it is worth to learn whether it does."""
        belief, parameters, fixed = self.belief, self.belief.parameters, self.belief.goal.fixed
        enough = belief.chance_enough(chosen)
        closeness = is_guess * max(len(self.likeliest), 1) / max(len(chosen - fixed), 1)
        passing = parameters.answer_worth * closeness
        if belief.needs:  # the culprits alone will not do, so any smaller answer is progress
            open_ = Subset.union(belief.groups)
            before, after = (len(s - fixed - open_) + len(open_) for s in (belief.suspects, chosen))
            passing += parameters.shrinking_worth * log2((before + 1) / (after + 1))
        support = parameters.support_worth * sqrt(closeness)
        return _entropy(enough) + passing * enough, support * enough

    def completed(self, chosen: Subset, relations: Relations, *, halve: bool = False) -> Subset:
        """Add the regions that hints and earlier errors say a choice needs.

        With `halve`, add only the likelier half of those that an error points to.
        """
        belief = self.belief
        members: set[int] = set()
        roots = chosen | belief.goal.fixed
        needs = belief.likely_needs
        while roots:
            chosen = chosen | Subset.of(
                add_related(belief.goal, roots, relations, members, self._within)
            )
            unmet = [n for n in needs if belief.need_weights.chance_unmet(n, chosen) > EVEN]
            needs = [need for need in needs if need not in unmet]
            wanted = (
                belief.need_weights.order(n.targets & belief.suspects - chosen) for n in unmet
            )
            roots = Subset.union(Subset.of(w[: (len(w) + 1) // 2] if halve else w) for w in wanted)
        return chosen

    @cached_property
    def _within(self) -> frozenset[int]:
        return frozenset(self.belief.suspects)

    @cached_property
    def _guesses(self) -> list[Subset]:
        """The likeliest culprits, completed with ever more relations."""
        ways = product(Relations, (True, False))
        return [self.completed(self.likeliest, relations, halve=halve) for relations, halve in ways]

    @cached_property
    def _least_certain(self) -> Subset:
        """The group whose culprit is least certain."""
        weights = self.belief.suspicion

        def spread(group: Subset) -> float:
            return weights.total(group) / weights.total(group & self.likeliest)

        return max(self.belief.groups, key=spread, default=EMPTY)

    def on_top_of(self, start: Subset) -> list[Subset]:
        """Choices that add to `start` a part of the least certain group."""
        order = self.belief.suspicion.order(self._least_certain)
        parts = self._prefixes(start, order, self._least_certain, Relations.LINKS)
        return [
            self._with_required(self.completed(part, Relations.LINKS), count()) for part in parts
        ]

    def _parts(self) -> Iterator[Subset]:
        """Yield parts of the least certain group, alone and beside the choices that were short."""
        belief = self.belief
        groups = belief.groups
        yield belief.goal.fixed | Subset.union(groups)
        yield from (self.completed(Subset.union(groups), relations) for relations in Relations)
        group = self._least_certain
        others = Subset.union(groups) - group
        # Where nothing is known to be enough, reverting more is not known to help.
        too_little = [short for short in belief.short if not short & group and belief.enough]
        starts = dict.fromkeys([others | Subset.union(too_little) & belief.suspects, others])
        pools = dict.fromkeys(
            map(tuple, [belief.suspicion.order(group), belief.by_fewest_errors(group)])
        )
        for start, pool, relations in product(starts, pools, Relations):
            for part in self._prefixes(start, pool, group, relations):
                yield self.completed(part, relations) if belief.needs else part

    def _prefixes(
        self, start: Subset, pool: Iterable[int], group: Subset, relations: Relations
    ) -> Iterator[Subset]:
        """Yield the first 1, 2, 4... regions of `pool`, up to half of the group's suspicion.

        Each comes with the regions that it needs, and is left out if those are too many.
        """
        belief = self.belief
        weights = {index: belief.suspicion.of[index] for index in group}
        half, members, too_wide = sum(weights.values()) / 2, set(start | belief.goal.fixed), set()
        mass, added = sum(weights.get(index, 0) for index in members), 0
        for root in pool if mass < half else ():
            linked = []
            for index in add_related(belief.goal, [root], relations, members, self._within):
                linked.append(index)
                if index in too_wide:
                    break
            more = sum(weights.get(index, 0) for index in linked)
            if linked and (
                linked[-1] in too_wide
                or mass + more - weights[root] > belief.parameters.widest_part * half
            ):
                members.difference_update(linked)
                too_wide.add(root)
            elif linked:
                if added and mass + more > half * (1 + 1e-9):
                    yield Subset.of(members.difference(linked))
                    if isclose(mass + more / 2, half):  # of two even splits, take the smaller
                        return
                mass, added = mass + more, added + 1
                if mass >= half * (1 - 1e-9):
                    break
                if added.bit_count() == 1 and (
                    belief.needs or mass > belief.parameters.least_part * half
                ):
                    yield Subset.of(members)
        yield Subset.of(members)

    def _smaller_answers(self) -> Iterator[Subset]:
        """Yield smaller answers: drop all unlikely regions of the best, then half, and so on."""
        belief = self.belief
        if not (belief.needs and belief.enough):
            return
        spare = belief.suspects - belief.goal.fixed - self.likeliest
        wanted = Subset.union(need.targets for need in belief.likely_needs)
        for pool in dict.fromkeys([spare - wanted, spare - Subset.union(belief.groups), spare]):
            dropped = belief.suspicion.order(pool)
            while dropped:
                for relations in Relations:
                    yield (
                        drop_related(belief.goal, belief.suspects, dropped, relations)
                        | belief.goal.fixed
                    )
                dropped = dropped[(len(dropped) + 1) // 2 :]


@lru_cache(maxsize=512)
def choices_for(belief: Belief) -> Choices:
    """Looking ahead replays a search many times over. This makes each replay nearly free."""
    return Choices(belief)


@lru_cache(maxsize=512)
def shared_choice(searches: Sequence[Choices]) -> Choice:
    """One probe for several goals: a part of each one's suspects halves them all at once."""

    def gain(chosen: Subset) -> float:
        return sum(search.weigh(chosen).gain for search in searches)

    best, best_gain = EMPTY, 0.0
    for search in searches:
        for chosen in search.on_top_of(best):
            if (more := gain(chosen)) > best_gain:
                best, best_gain = chosen, more
    return Choice(best, best_gain, EVEN, is_guess=False)


def _entropy(chance: float) -> float:
    return -sum(part * log2(part) for part in (chance, 1 - chance) if 0 < part < 1)
