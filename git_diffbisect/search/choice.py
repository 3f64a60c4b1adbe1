"""Choose the next probe: make a few sensible choices, and take the one that teaches most."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import count, product
from math import isclose, log2, sqrt

from git_diffbisect.search.belief import Belief
from git_diffbisect.search.goals import Goal
from git_diffbisect.subset import EMPTY, Subset

_NARROW_MENDS = 100  # for one probe; each takes several parses, so whole files come after these


class Care(IntEnum):
    """What is chosen along with a region. Each level includes those before it."""

    CONFLICTS = 0
    LINKS = 1
    ASSOCIATES = 2


@dataclass(frozen=True)
class Choice:
    regions: Subset
    gain: float  # in bits
    chance: float  # that it is enough
    is_guess: bool  # it may well be the answer


def along(
    goal: Goal, roots: Iterable[int], care: Care, members: set[int], within: Container[int]
) -> Iterator[int]:
    """Add the roots and what they bring along to `members`, and yield each that is new."""
    pending = list(roots)
    while pending:
        index = pending.pop()
        if index in members or index not in within:
            continue
        members.add(index)
        yield index
        for regions, cures in goal.conflicts(index):
            if members.issuperset(regions) and members.isdisjoint(cures):
                pending += [cure for cure in cures if cure in within][:1]
        pending += goal.companions(index) if care >= Care.LINKS else ()
        pending += goal.guide.associates(index) if care >= Care.ASSOCIATES else ()


def without(goal: Goal, chosen: Subset, roots: Iterable[int], care: Care) -> Subset:
    """The choice less the roots, and less whatever cannot stay without them."""
    members, pending = set(chosen), list(roots)
    while pending:
        if (index := pending.pop()) in members:
            members.remove(index)
            for regions, cures in goal.conflicts(index):
                if members.issuperset(regions) and members.isdisjoint(cures):
                    pending.append(regions[0])
            pending += goal.patrons(index) if care >= Care.LINKS else ()
            pending += goal.guide.associates(index) if care >= Care.ASSOCIATES else ()
    return Subset.of(members)


@dataclass(frozen=True)
class Choices:
    belief: Belief

    @cached_property
    def likeliest(self) -> Subset:
        """The likeliest culprits."""
        return Subset.of(self.belief.suspicion.order(window)[0] for window in self.belief.windows)

    @cached_property
    def untried(self) -> list[Subset]:
        made = [*self._guesses, *self._parts(), *self._thinner(), self.belief.suspects]
        return [chosen for chosen in dict.fromkeys(made) if chosen not in self.belief.tried]

    @cached_property
    def best(self) -> Choice | None:
        """Weighing is slow and mending slower, so each is done only for a choice in the lead."""
        weighed: dict[Subset, Choice] = {}
        mends = count()
        hopes = {c: sum(self._gains(c, c in self._guesses)) for c in self.untried}
        while hopes:
            chosen = max(hopes, key=hopes.__getitem__)
            is_guess = chosen in self._guesses
            if choice := weighed.get(chosen):
                del hopes[chosen]
                chosen, is_guess = self._mended(chosen, mends), choice.is_guess
                if chosen == choice.regions:
                    return choice
            if chosen not in weighed and chosen not in self.belief.tried:
                weighed[chosen] = self.weigh(chosen, is_guess)
                hopes[chosen] = weighed[chosen].gain
        return None

    @cached_property
    def single(self) -> Choice | None:
        """The likeliest suspect that has not been tried alone, whatever it may need."""
        belief, goal = self.belief, self.belief.goal
        suspects = belief.suspicion.order(Subset.union(belief.windows))
        alone = (goal.fixed | Subset.of([index]) for index in suspects)
        untried = (c for c in alone if c not in belief.tried and goal.guide.is_well_formed(c))
        return next((self.weigh(chosen, is_guess=True) for chosen in untried), None)

    def _mended(self, chosen: Subset, mends: Iterator[int]) -> Subset:
        """With what it takes to be well formed, which costs parses but no run to find out."""
        goal, suspects = self.belief.goal, self.belief.suspects
        while not goal.guide.is_well_formed(off := goal.probe(chosen).off):
            sides = map(goal.sides, goal.guide.mismatches(off, None))
            ways = [way for _, missing in sides if (way := missing & suspects - chosen)]
            if not ways:
                return suspects
            chosen |= ways[0 if next(mends) < _NARROW_MENDS else -1]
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
            open_ = Subset.union(belief.windows)
            before, after = (len(s - fixed - open_) + len(open_) for s in (belief.suspects, chosen))
            passing += parameters.shrinking_worth * log2((before + 1) / (after + 1))
        support = parameters.support_worth * sqrt(closeness)
        return _entropy(enough) + passing * enough, support * enough

    def completed(self, chosen: Subset, care: Care, *, halve: bool = False) -> Subset:
        """With what hints and errors say that it needs. With `halve`, half of an error's guess."""
        belief = self.belief
        members: set[int] = set()
        roots = chosen | belief.goal.fixed
        needs = belief.likely_needs
        while roots:
            chosen = chosen | Subset.of(along(belief.goal, roots, care, members, self._within))
            unmet = [n for n in needs if belief.activity.chance_unmet(n, chosen) > 0.5]
            needs = [need for need in needs if need not in unmet]
            wanted = (belief.activity.order(n.targets & belief.suspects - chosen) for n in unmet)
            roots = Subset.union(Subset.of(w[: (len(w) + 1) // 2] if halve else w) for w in wanted)
        return chosen

    @cached_property
    def _within(self) -> frozenset[int]:
        return frozenset(self.belief.suspects)

    @cached_property
    def _guesses(self) -> list[Subset]:
        """The likeliest culprits, with ever more of what they may need."""
        ways = product(Care, (True, False))
        return [self.completed(self.likeliest, care, halve=halve) for care, halve in ways]

    @cached_property
    def _widest(self) -> Subset:
        """The window whose culprit is least known."""
        weights = self.belief.suspicion

        def spread(window: Subset) -> float:
            return weights.total(window) / weights.total(window & self.likeliest)

        return max(self.belief.windows, key=spread, default=EMPTY)

    def on_top_of(self, start: Subset) -> list[Subset]:
        """Choices that add a part of the window that is least known."""
        order = self.belief.suspicion.order(self._widest)
        parts = self._prefixes(start, order, self._widest, Care.LINKS)
        return [self._mended(self.completed(part, Care.LINKS), count()) for part in parts]

    def _parts(self) -> Iterator[Subset]:
        """Parts of the window that is least known, alone and on top of all that was short."""
        belief = self.belief
        windows = belief.windows
        yield belief.goal.fixed | Subset.union(windows)
        yield from (self.completed(Subset.union(windows), care) for care in Care)
        window = self._widest
        others = Subset.union(windows) - window
        # Where nothing is known to be enough, reverting more is not known to help.
        floors = [short for short in belief.short if not short & window and belief.enough]
        starts = dict.fromkeys([others | Subset.union(floors) & belief.suspects, others])
        pools = dict.fromkeys(map(tuple, [belief.suspicion.order(window), belief.safest(window)]))
        for start, pool, care in product(starts, pools, Care):
            for part in self._prefixes(start, pool, window, care):
                yield self.completed(part, care) if belief.needs else part

    def _prefixes(
        self, start: Subset, pool: Iterable[int], window: Subset, care: Care
    ) -> Iterator[Subset]:
        """Ever more of the likeliest regions, up to half of the window's suspicion."""
        belief = self.belief
        weights = {index: belief.suspicion.of[index] for index in window}
        half, members, too_wide = sum(weights.values()) / 2, set(start | belief.goal.fixed), set()
        mass, groups = sum(weights.get(index, 0) for index in members), 0
        for root in pool if mass < half else ():
            group = []
            for index in along(belief.goal, [root], care, members, self._within):
                group.append(index)
                if index in too_wide:
                    break
            more = sum(weights.get(index, 0) for index in group)
            if group and (group[-1] in too_wide or mass + more - weights[root] > 1.5 * half):
                members.difference_update(group)
                too_wide.add(root)
            elif group:
                if groups and mass + more > half * (1 + 1e-9):
                    yield Subset.of(members.difference(group))
                    if isclose(mass + more / 2, half):  # of two even splits, take the smaller
                        return
                mass, groups = mass + more, groups + 1
                if mass >= half * (1 - 1e-9):
                    break
                if groups.bit_count() == 1 and (belief.needs or mass > half / 4):
                    yield Subset.of(members)
        yield Subset.of(members)

    def _thinner(self) -> Iterator[Subset]:
        """The best answer, less ever fewer of its least likely regions."""
        belief = self.belief
        if not (belief.needs and belief.enough):
            return
        spare = belief.suspects - belief.goal.fixed - self.likeliest
        wanted = Subset.union(need.targets for need in belief.likely_needs)
        for pool in dict.fromkeys([spare - wanted, spare - Subset.union(belief.windows), spare]):
            dropped = belief.suspicion.order(pool)
            while dropped:
                for care in Care:
                    yield without(belief.goal, belief.suspects, dropped, care) | belief.goal.fixed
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
    return Choice(best, best_gain, 0.5, is_guess=False)


def _entropy(chance: float) -> float:
    return -sum(part * log2(part) for part in (chance, 1 - chance) if 0 < part < 1)
