"""Search among the pieces of large suspects. Whole hunks stay as the fallback."""

from bisect import bisect_left
from dataclasses import replace
from itertools import accumulate

from git_diffbisect.search.guide import Guide
from git_diffbisect.search.model import Steps
from git_diffbisect.search.parameters import Parameters
from git_diffbisect.search.settings import Effort
from git_diffbisect.search.shrinking import Shrinking
from git_diffbisect.subset import Subset


def shrink_or_open(search: Shrinking, most_probes: int | None) -> Steps[Shrinking]:
    """Shrink among pieces, where most of the hunks is layout, or else among the hunks.

    Returns the search that did.
    """
    if most_probes != 0 and (finer := among_pieces(search)):
        patience = search.settings.parameters.unclear_among_pieces
        if (yield from finer.shrink(finer.few, patience)):
            yield from finer.shrink()
            if not finer.has_given_up:
                return finer
    yield from search.shrink(most_probes)
    return search


def refined(search: Shrinking, revert: Subset) -> Steps[tuple[Shrinking, Subset]]:
    """A shorter revert among the pieces of one that passes, and the search that found it.

    If there is none, these are `search` and `revert` themselves.
    """
    settings, guide, parameters = search.settings, search.goal.guide, search.settings.parameters
    is_asked = settings.lines is True
    if settings.lines is False or (settings.effort is Effort.FAST and not is_asked):
        return search, revert
    wanted = revert if is_asked else large_regions(guide, revert, parameters)
    choices = guide.opened(wanted, revert, by_line=True)
    finer = Shrinking(search.ledger, replace(search.goal, choices=choices), settings)
    limits = (None, None) if is_asked else (finer.few, parameters.unclear_among_pieces)
    if choices == revert or not (yield from finer.shrink(*limits)):
        return search, revert
    found = (yield from finer.shrink(*limits)) or choices
    is_affordable = is_asked or len(found) <= finer.few  # each piece takes a probe to prove
    is_better = is_affordable and guide.size(found) < guide.size(revert)
    return (finer, found) if is_better else (search, revert)


def large_regions(guide: Guide, regions: Subset, parameters: Parameters) -> Subset:
    return Subset.of(i for i in regions if guide.size(Subset.of([i])) > parameters.large)


def among_pieces(search: Shrinking) -> Shrinking | None:
    """The same search among pieces, if its main suspects are large and mostly layout."""
    goal, parameters = search.goal, search.settings.parameters
    # Code that does not even load was broken by the refactoring itself, and by no slip in it.
    faults = goal.failure.failure.faults if goal.failure.failure else ()
    if search.settings.lines is False or goal.is_side_effect or any(f.unbuilt for f in faults):
        return None
    size, hunks, main = goal.guide.size, goal.choices - goal.fixed, _main_suspects(search)
    found = None
    for wanted in (main, hunks) if size(main) > parameters.large else ():
        pieces = goal.guide.opened(wanted, hunks, by_line=False)
        if pieces <= hunks or size(pieces - hunks) > parameters.pure * size(hunks - pieces):
            break
        found = Shrinking(
            search.ledger, replace(goal, choices=pieces | goal.fixed), search.settings
        )
    return found


def _main_suspects(search: Shrinking) -> Subset:
    parameters, belief = search.settings.parameters, search.choices().belief
    suspects = belief.suspicion.order(belief.suspects - search.goal.fixed)
    sums = list(accumulate(map(belief.suspicion.of.__getitem__, suspects), initial=0.0))
    count = bisect_left(sums, parameters.opened_share * sums[-1])
    return Subset.of(suspects[: min(count, parameters.most_opened)])
