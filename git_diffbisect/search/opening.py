"""Search among the pieces of large suspects. Whole hunks stay as the fallback."""

from dataclasses import replace
from itertools import accumulate

from git_diffbisect.search.model import Steps
from git_diffbisect.search.settings import Effort
from git_diffbisect.search.shrinking import Shrinking
from git_diffbisect.subset import Subset


def shrink_or_open(search: Shrinking, most_probes: int | None) -> Steps[Shrinking]:
    """Shrink among pieces, where most of the hunks is layout, or else among the hunks.

    Returns the search that did.
    """
    may_open = search.settings.lines is not False and not search.goal.is_side_effect
    if may_open and most_probes != 0 and (finer := _among_pieces(search)):
        patience = search.settings.parameters.unclear_among_pieces
        if (yield from finer.shrink(finer.few, patience)):
            yield from finer.shrink()
            if not finer.has_given_up:
                return finer
    yield from search.shrink(most_probes)
    return search


def refined(search: Shrinking, revert: Subset) -> Steps[tuple[Subset, Subset]]:
    """Open a revert that passes for as long as that shortens it. Also returns what is unproven."""
    settings, guide, unproven = search.settings, search.goal.guide, search.unproven(revert)
    is_asked = settings.lines is True
    while settings.lines is not False and (is_asked or settings.effort is not Effort.FAST):
        large = (i for i in revert if guide.size(Subset.of([i])) > settings.parameters.large)
        choices = guide.opened(revert if is_asked else Subset.of(large), revert, finest=True)
        finer = Shrinking(search.ledger, replace(search.goal, choices=choices), settings)
        limits = (None, None) if is_asked else (finer.few, settings.parameters.unclear_among_pieces)
        if choices == revert or not (yield from finer.shrink(*limits)):
            break
        found = (yield from finer.shrink(*limits)) or choices
        if guide.size(found) >= guide.size(revert) or not (is_asked or len(found) <= finer.few):
            break
        revert = yield from finer.trim(found)
        unproven = finer.unproven(revert)
    return revert, unproven


def _among_pieces(search: Shrinking) -> Shrinking | None:
    """The same search with its main suspects opened, if they are large and their pieces small."""
    goal, parameters, belief = search.goal, search.settings.parameters, search.choices().belief
    suspects = belief.suspicion.order(belief.suspects - goal.fixed)
    sums = list(accumulate(map(belief.suspicion.of.__getitem__, suspects), initial=0.0))
    main = (
        i
        for i, before in zip(suspects, sums, strict=False)
        if before < parameters.opened_share * sums[-1]
    )
    wanted = Subset.of(list(main)[: parameters.most_opened])
    size, hunks = goal.guide.size, goal.choices
    # Code that does not even load was broken by the refactoring itself, and by no slip in it.
    faults = goal.failure.failure.faults if goal.failure.failure else ()
    if size(wanted) <= parameters.large or any(fault.unbuilt for fault in faults):
        return None
    pieces = goal.guide.opened(wanted, hunks - goal.fixed, finest=False) | goal.fixed
    if pieces <= hunks or size(pieces - hunks) > parameters.pure * size(hunks - pieces):
        return None
    return Shrinking(search.ledger, replace(goal, choices=pieces), search.settings)
