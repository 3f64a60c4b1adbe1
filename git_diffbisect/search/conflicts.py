"""Make a choice free of conflicts, by choosing more or by choosing less. It costs no run."""

from collections.abc import Container, Iterable

from git_diffbisect.search.goals import Goal
from git_diffbisect.subset import Subset


def completed(goal: Goal, chosen: Subset, within: Subset) -> Subset:
    """`chosen`, and what it cannot do without."""
    pending = list(chosen)
    members = set(pending)
    while pending:
        for at_fault, cures in goal.conflicts(pending.pop()):
            if members.issuperset(at_fault) and members.isdisjoint(cures):
                for cure in [cure for cure in cures if cure in within][:1]:
                    members.add(cure)
                    pending.append(cure)
    return Subset.of(members)


def fallout(
    goal: Goal, members: Container[int], roots: Iterable[int], staying: Container[int]
) -> set[int] | None:
    """The roots, and the members that cannot do without them. None if one of those must stay."""
    gone = set(roots)
    pending = sorted(gone)

    def is_chosen(index: int) -> bool:
        return index in members and index not in gone

    while pending:
        for at_fault, cures in goal.conflicts(pending.pop()):
            if all(map(is_chosen, at_fault)) and not any(map(is_chosen, cures)):
                leaver = next((index for index in at_fault if index not in staying), None)
                if leaver is None:
                    return None
                gone.add(leaver)
                pending.append(leaver)
    return gone
