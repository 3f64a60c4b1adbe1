"""Find the members of a revert that are needed only by one another.

No hunk of a rename can be put back alone, so trimming them one at a time keeps them all, though
the cure may have no use for any.
"""

from collections.abc import Iterator, Mapping

from git_diffbisect.search.conflicts import completed
from git_diffbisect.search.goals import Goal
from git_diffbisect.search.model import Outcome
from git_diffbisect.search.trials import Trials
from git_diffbisect.subset import EMPTY, Subset


def ungrounded(
    trials: Trials, chosen: Subset, cure: Subset, breakages: Mapping[Subset, Outcome]
) -> Iterator[Subset]:
    """Guesses at what `cure` can do without: all else, then all that no build error ties to it.

    `breakages` has the error that came of leaving out each of some parts of `chosen`.
    """
    goal = trials.goal
    # With a silent command, a parted pair looks just like the bug.
    paired = Subset.of(i for i in cure if _is_paired(goal, i, chosen))
    cure = cure - paired or cure
    if not (breakages or paired):
        return iter(())
    users = {part: _users(trials, chosen, part, error) for part, error in breakages.items()}
    unexplained = Subset.union(part for part in users if not users[part])
    bare = completed(goal, cure, chosen)
    grounded, before = bare | unexplained, EMPTY
    while grounded != before:
        before = grounded
        used = Subset.union(part for part in users if users[part] & grounded)
        grounded = completed(goal, grounded | used, chosen)
    return (chosen - staying for staying in (bare, grounded) if staying != chosen)


def _users(trials: Trials, chosen: Subset, part: Subset, error: Outcome) -> Subset:
    guesses = trials.missing(chosen - part, error)
    return next((users for users, lacking, _ in guesses if users and lacking & part), EMPTY)


def _is_paired(goal: Goal, index: int, chosen: Subset) -> bool:
    """It and another member each seem to need the other."""
    return any(other in chosen for other in {*goal.companions(index)} & {*goal.patrons(index)})
