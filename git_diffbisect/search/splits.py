"""Ways to divide the suspects, each leaving together what seems to belong together."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from git_diffbisect.search.goals import Goal
from git_diffbisect.search.guide import Ranking
from git_diffbisect.subset import EMPTY, Subset

_DOUBT = 0.02  # what is left of a region's weight once choosing it alone was not enough
_NEAR_HALF = 0.4
_NEGLIGIBLE = 0.25  # beside the average of those already chosen
_LOPSIDED = 0.8


@dataclass(frozen=True)
class Links:
    """What is chosen along with a region: the guide's guesses, and lessons from build errors."""

    goal: Goal
    learned: tuple[tuple[Subset, Subset], ...] = ()
    is_wary: bool = False  # associates come along too

    def wary(self) -> "Links":
        return replace(self, is_wary=True)

    def learning(self, chosen: Subset, missing: Subset) -> "Links":
        return replace(self, learned=(*self.learned, (chosen, missing)))

    def reach(self, roots: Iterable[int], within: Container[int]) -> Iterator[int]:
        """The roots, and all that they bring along."""
        pending = list(roots)
        seen = set(pending)
        lessons = list(self.learned)
        while pending:
            index = pending.pop()
            yield index
            companions = list(self.goal.companions(index))
            companions += self.goal.guide.associates(index) if self.is_wary else ()
            for lesson in [lesson for lesson in lessons if index in lesson[0]]:
                lessons.remove(lesson)
                companions += lesson[1]
            for companion in companions:
                if companion in within and companion not in seen:
                    seen.add(companion)
                    pending.append(companion)

    def closure(self, roots: Subset, within: Subset) -> Subset:
        return _closure(self, roots, within)


# Looking ahead replays the search many times over. The caches make each replay nearly free.
@lru_cache(maxsize=4096)
def _closure(links: Links, roots: Subset, within: Subset) -> Subset:
    return Subset.of(links.reach(roots, set(within)))


@dataclass(frozen=True)
class Split:
    regions: Subset
    share: float = 0.5  # of the suspicion
    lone: bool = False  # one suspect, and what it brings along


@lru_cache(maxsize=4096)
def half(window: Subset, ranking: Ranking, links: Links, doubted: Subset = EMPTY) -> Split | None:
    """The fewest regions that hold about half of the suspicion. None if all hang together."""
    weights = _weights(window, ranking, doubted)
    total = sum(weights.values())
    free = set(weights)
    too_wide: set[int] = set()
    fallback = None
    roots, mass = 0, 0.0
    for root in weights:
        overshoots = 2 * mass + weights[root] >= total
        is_padding = mass >= _NEAR_HALF * total and weights[root] * roots < _NEGLIGIBLE * mass
        if roots and (overshoots or is_padding):
            break
        if root not in free:
            continue
        group = _group(root, links, free, too_wide)
        gain = sum(weights[index] for index in group)
        if not group or len(group) == len(free):
            too_wide.add(root)
        elif mass + gain > _LOPSIDED * total and gain > 2 * weights[root]:
            too_wide.add(root)
            fallback = fallback or Split(Subset.of(group), gain / total, lone=True)
        else:
            free.difference_update(group)
            roots, mass = roots + 1, mass + gain
    if fallback and mass / total < 1 - fallback.share:
        return replace(fallback, regions=links.closure(fallback.regions, window))
    return Split(window - Subset.of(free), mass / total, lone=roots == 1) if roots else None


@lru_cache(maxsize=4096)
def favourite(window: Subset, ranking: Ranking, doubted: Subset) -> tuple[int, float]:
    """The likeliest region and its share of the suspicion. One among equals has no share."""
    weights = _weights(window, ranking, doubted)
    first, *others = weights
    stands_out = others and weights[first] > weights[others[0]]
    return first, weights[first] / sum(weights.values()) if stands_out else 0.0


def _weights(window: Subset, ranking: Ranking, doubted: Subset) -> dict[int, float]:
    """Heaviest first."""
    weights = {index: ranking.weight(index) for index in ranking.order(window - doubted)}
    weights |= {index: ranking.weight(index) * _DOUBT for index in ranking.order(window & doubted)}
    return dict(sorted(weights.items(), key=lambda item: -item[1])) if doubted else weights


def _group(root: int, links: Links, free: set[int], too_wide: set[int]) -> list[int]:
    """What choosing `root` adds. Nothing if that holds a region already found to bring too much."""
    group = []
    for index in links.reach([root], free):
        if index in too_wide:
            return []
        group.append(index)
    return group


def slices(window: Subset, links: Links) -> Iterator[Split]:
    """Ever finer runs of neighbours, each alone and then left out, for when a half is unclear."""
    members = list(window)
    size = len(members)
    while size > 1:
        size = (size + 1) // 2
        for start in range(0, len(members), size):
            run = Subset.of(members[start : start + size])
            for roots in (window - run, run):
                yield Split(links.closure(roots, window), len(roots) / len(members))
