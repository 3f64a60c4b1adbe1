"""Go on among the pieces of large suspects. Whole hunks stay as the fallback.

Suspects are opened at once if they are mostly layout, and otherwise once a revert passes.
"""

from bisect import bisect_left
from dataclasses import replace
from itertools import accumulate

from git_diffbisect.search.guide import Guide
from git_diffbisect.search.model import Steps
from git_diffbisect.search.settings import Effort, Settings
from git_diffbisect.search.shrinking import Shrinking
from git_diffbisect.subset import EMPTY, Subset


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
        pieces = goal.guide.changes_of_logic(wanted, hunks)
        if pieces <= hunks or size(pieces - hunks) > parameters.pure * size(hunks - pieces):
            break
        among = replace(goal, choices=pieces | goal.fixed)
        found = Shrinking(search.ledger, among, search.settings)
    return found


def large_ones(guide: Guide, cure: Subset, settings: Settings) -> Subset:
    """The regions of a cure that are worth opening."""
    if settings.lines is not None or settings.effort is Effort.FAST:
        return cure if settings.lines else EMPTY
    return Subset.of(i for i in cure if guide.size(Subset.of([i])) > settings.parameters.large)


def cure_among_pieces(search: Shrinking, is_entangled: bool = False) -> Steps[Subset | None]:
    """Pieces may hold no cure, so they get few probes until they have shown one."""
    parameters = search.settings.parameters
    patience = parameters.unclear_if_entangled if is_entangled else parameters.unclear_among_pieces
    limits = (None, None) if search.settings.lines else (search.few, patience)
    return (yield from search.shrink(*limits)) and (yield from search.shrink(*limits))


def _main_suspects(search: Shrinking) -> Subset:
    parameters, belief = search.settings.parameters, search.choices().belief
    suspects = belief.suspicion.order(belief.suspects - search.goal.fixed)
    sums = list(accumulate(map(belief.suspicion.of.__getitem__, suspects), initial=0.0))
    count = bisect_left(sums, parameters.opened_share * sums[-1])
    return Subset.of(suspects[: min(count, parameters.most_opened)])
