"""Go on among the pieces of large suspects. Whole hunks stay as the fallback.

Suspects are opened at once if they are mostly layout, and otherwise when hunks teach no more.
"""

from bisect import bisect_left
from dataclasses import replace
from itertools import accumulate

from git_diffbisect.search.model import Steps
from git_diffbisect.search.settings import Effort
from git_diffbisect.search.shrinking import Shrinking
from git_diffbisect.subset import Subset


def without_layout(search: Shrinking) -> Shrinking | None:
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
        found = _among(search, pieces)
    return found


def inside(search: Shrinking, cure: Subset) -> Shrinking | None:
    """The same search among the pieces of a cure, if it has large hunks."""
    settings, guide, hunks = search.settings, search.goal.guide, cure - search.goal.fixed
    large = (i for i in hunks if guide.size(Subset.of([i])) > settings.parameters.large)
    is_wanted = settings.lines is None and settings.effort is not Effort.FAST
    wanted = hunks if settings.lines else Subset.of(large if is_wanted else ())
    pieces = guide.opened(hunks if wanted else wanted, hunks, by_line=False)
    pieces = guide.opened(wanted & pieces, pieces, by_line=True)
    return None if pieces == hunks else _among(search, pieces)


def cure_among_pieces(search: Shrinking | None) -> Steps[Subset | None]:
    """Pieces may hold no cure, so they get few probes until they have shown one."""
    if search is None:
        return None
    patience = search.settings.parameters.unclear_among_pieces
    limits = (None, None) if search.settings.lines else (search.few, patience)
    return (yield from search.shrink(*limits)) and (yield from search.shrink())


def _among(search: Shrinking, pieces: Subset) -> Shrinking:
    goal = replace(search.goal, choices=pieces | search.goal.fixed)
    return Shrinking(search.ledger, goal, search.settings)


def _main_suspects(search: Shrinking) -> Subset:
    parameters, belief = search.settings.parameters, search.choices().belief
    suspects = belief.suspicion.order(belief.suspects - search.goal.fixed)
    sums = list(accumulate(map(belief.suspicion.of.__getitem__, suspects), initial=0.0))
    count = bisect_left(sums, parameters.opened_share * sums[-1])
    return Subset.of(suspects[: min(count, parameters.most_opened)])
