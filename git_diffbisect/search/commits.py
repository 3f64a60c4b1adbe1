"""Narrow the suspects by probing whole commits, which build where sets of hunks may not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from git_diffbisect.search.choice import Relations
from git_diffbisect.search.goals import Answer
from git_diffbisect.search.guide import RangeCommit
from git_diffbisect.search.model import Probe, Steps
from git_diffbisect.search.shrinking import Shrinking
from git_diffbisect.subset import Subset


def narrowed_by_commits(search: Shrinking, history: Sequence[RangeCommit]) -> Steps[Shrinking]:
    """The same search, with its suspicion on the commit at which the failure begins.

    A commit's verdict only moves suspicion. The answer is still a revert that passes on full.
    """
    goal, parameters = search.goal, search.settings.parameters
    commits = [RangeCommit(c.id, c.wrote & goal.choices) for c in history if c.wrote & goal.choices]
    if len(commits) < parameters.fewest_commits or (yield from _guess(search)):
        return search
    kept = Subset.union(commit.wrote for commit in history) - goal.choices
    guilty = yield from _bisect(search, commits, kept)
    search = Shrinking(search.ledger, replace(goal, guilty=guilty), search.settings)
    yield from _try_each_alone(search, guilty)
    return search


def _guess(search: Shrinking) -> Steps[bool]:
    """Try the hunks that are likely enough by themselves. Returns whether one was the answer."""
    least = search.settings.parameters.worth_a_try
    while (best := search.choices().best) and best.is_guess and best.chance > least:
        if (answer := search.goal.answer((yield from search.sample(best)))) is not Answer.SHORT:
            return answer is Answer.ENOUGH
    return False


def _bisect(search: Shrinking, commits: Sequence[RangeCommit], kept: Subset) -> Steps[Subset]:
    """Halve the suspicion until one commit holds most of it. Returns what is still suspected."""
    parameters, weights = search.settings.parameters, _weights(search, commits)
    # The failure begins with one of `commits[low:high]`.
    low, high, skipped = 0, len(commits), set[int]()
    while len(skipped) < parameters.unclear_commits:
        before = list(accumulate(weights[low:high], initial=0.0))
        cuts = [cut for cut in range(low + 1, high) if cut not in skipped]
        if not cuts or max(weights[low:high]) > parameters.guilty_share * before[-1]:
            break
        _, cut = min((abs(2 * before[cut - low] - before[-1]), cut) for cut in cuts)
        later = Subset.union(commit.wrote for commit in commits[cut:])
        probe = Probe(later, commit=commits[cut - 1].id, kept=kept)
        match search.goal.answer((yield from search.ledger.run(probe))):
            case Answer.ENOUGH:
                low = cut
            case Answer.SHORT:
                high = cut
            case Answer.UNCLEAR:
                skipped.add(cut)
    return Subset.union(commit.wrote for commit in commits[low:high])


def _weights(search: Shrinking, commits: Sequence[RangeCommit]) -> list[float]:
    """Each region's suspicion is shared among the commits that wrote it."""
    belief = search.choices().belief
    suspects = Subset.union(belief.groups) or belief.suspects
    writers = Counter(index for commit in commits for index in commit.wrote)
    return [
        sum(belief.suspicion.of[index] / writers[index] for index in commit.wrote & suspects)
        for commit in commits
    ]


def _try_each_alone(search: Shrinking, guilty: Subset) -> Steps[None]:
    """If a commit's few hunks do not build apart, the model would turn to far larger reverts."""
    if len(guilty) > search.settings.parameters.few_hunks:
        return
    for index in search.choices().belief.suspicion.order(guilty):
        choices = search.choices()
        alone = choices.completed(Subset.of([index]), Relations.CONFLICTS)
        if alone not in choices.belief.tried and search.goal.guide.is_well_formed(alone):
            outcome = yield from search.sample(choices.weigh(alone, is_guess=True))
            if search.goal.answer(outcome) is Answer.ENOUGH:
                return
