"""The ties between regions, in their three strengths: associates, links and conflicts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from git_diffbisect.search.guide import Conflict
from git_diffbisect.subset import Subset

Link = tuple[int, int]  # once the first region is reverted, the second cannot stay applied


class Ties:
    def __init__(self, suspects: Subset) -> None:
        self._suspects = set(suspects)
        self.dependants: dict[int, set[int]] = defaultdict(set)
        self.prerequisites: dict[int, set[int]] = defaultdict(set)
        self.associates: dict[int, set[int]] = defaultdict(set)
        self.conflicts: dict[int, dict[Conflict, None]] = defaultdict(dict)

    def associate(self, groups: Iterable[Sequence[int]]) -> None:
        """Each group's first region with each of the others."""
        for first, *others in groups:
            self.associates[first].update(others)
            for other in others:
                self.associates[other].add(first)

    def link(self, links: Iterable[Link]) -> None:
        for reverted, dependant in links:
            self.dependants[reverted].add(dependant)
            self.prerequisites[dependant].add(reverted)

    def avoid(self, conflicts: Iterable[Conflict]) -> None:
        """Where reverting one region is enough to cause a conflict, link the likeliest way out."""
        possible = self._possible(conflicts)
        self.link((c.reverted[0], c.applied[0]) for c in possible if len(c.reverted) == 1)

    def forbid(self, conflicts: Iterable[Conflict]) -> None:
        possible = list(self._possible(conflicts))
        self.avoid(possible)
        for conflict in possible:
            for index in (*conflict.reverted, *conflict.applied):
                self.conflicts[index][conflict] = None

    def _possible(self, conflicts: Iterable[Conflict]) -> Iterator[Conflict]:
        """Base and full both work, so what would rule out either is mistaken."""
        for conflict in conflicts:
            applied = tuple(index for index in conflict.applied if index in self._suspects)
            if applied and self._suspects.issuperset(conflict.reverted):
                yield Conflict(conflict.reverted, applied)
