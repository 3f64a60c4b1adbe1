"""The ties between regions, in their three strengths: associates, links and conflicts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from git_diffbisect.search.guide import Conflict
from git_diffbisect.subset import Subset

Link = tuple[int, int]  # once the first region is reverted, the second cannot stay applied
Text = tuple[int, bool]  # a region, and whether it is its new text that is meant


class Strength(IntEnum):
    POSSIBLE = 0  # it depends on types
    LIKELY = 1  # the name may be another's, or the code may not be built or run
    CERTAIN = 2  # so the search never runs a candidate that breaks it


@dataclass(frozen=True)
class Tie:
    name: bytes  # an error may give it
    conflict: Conflict  # the candidates that lack what is needed
    strength: Strength


def tie(
    name: bytes, present: list[Text | None], one_of: list[Text | None], strength: Strength
) -> Iterator[Tie]:
    """A candidate with all of some texts needs one of some others. All candidates have None."""
    if None in one_of:
        return
    shown = [*(opposite(text) for text in one_of if text), *filter(None, present)]
    reverted = tuple(dict.fromkeys(index for index, is_new in shown if not is_new))
    applied = tuple(dict.fromkeys(index for index, is_new in shown if is_new))
    if reverted and applied and set(reverted).isdisjoint(applied):
        yield Tie(name, Conflict(reverted, applied), strength)


def opposite(text: Text) -> Text:
    return text[0], not text[1]


def certain_if(is_certain: bool) -> Strength:
    return Strength.CERTAIN if is_certain else Strength.LIKELY


class Ties:
    def __init__(self, suspects: Subset) -> None:
        self._suspects = set(suspects)
        self.dependants: dict[int, set[int]] = defaultdict(set)
        self.prerequisites: dict[int, set[int]] = defaultdict(set)
        self.associates: dict[int, set[int]] = defaultdict(set)
        self.conflicts: dict[int, dict[Conflict, None]] = defaultdict(dict)
        self.definitions: dict[int, list[int]] = {}  # the regions in the same one as each region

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

    def add(self, conflict: Conflict, strength: Strength) -> None:
        reverted = conflict.reverted
        applied = tuple(index for index in conflict.applied if index in self._suspects)
        if strength is Strength.POSSIBLE:
            self.associate([reverted + conflict.applied])
        # Base and full both work, so what would rule out either is mistaken.
        elif applied and self._suspects.issuperset(reverted):
            # Where reverting one region is enough to cause it, link the likeliest way out.
            self.link([(reverted[0], applied[0])] * (len(reverted) == 1))
            for index in (*reverted, *applied) if strength is Strength.CERTAIN else ():
                self.conflicts[index][Conflict(reverted, applied)] = None
