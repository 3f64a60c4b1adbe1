"""Show that a cause fails on base by itself, and find any regions that it fails only with."""

from contextlib import suppress
from dataclasses import dataclass

from git_diffbisect.search.conflicts import completed
from git_diffbisect.search.goals import Answer, Witnessing
from git_diffbisect.search.ledger import Ledger
from git_diffbisect.search.model import Outcome, Steps
from git_diffbisect.search.narrowing import Narrowing, Part, Role
from git_diffbisect.search.settings import Effort
from git_diffbisect.search.splits import Links
from git_diffbisect.search.trials import TooUnclearError, Trials
from git_diffbisect.subset import EMPTY, Subset

_SPARE_UNCLEAR = 2  # the answer stands without a small witness, so it gets few wasted runs
_PATIENCE = 16


@dataclass(frozen=True)
class Witness:
    regions: Subset
    minimal: bool
    partners: tuple[Subset, ...] = ()  # base passed without each: not there just to build


def smallest_seen(ledger: Ledger, goal: Witnessing, seed: Subset, others: Subset) -> Witness:
    """The best witness at no cost: if it can be, one free of the other causes' culprits."""
    failing = Trials(ledger, goal).seen(lambda seen: goal.answer(seen, seen), Answer.ENOUGH)
    regions = min(
        (chosen for chosen in failing if chosen & seed and ledger.is_proven(goal.choices - chosen)),
        key=lambda chosen: (len(chosen & others), len(chosen)),
        default=goal.choices,
    )
    return Witness(regions, _is_shown_minimal(ledger, goal, regions))


def first_guess(goal: Witnessing, seed: Subset, others: Subset) -> Subset:
    """The culprit, and what it seems to need in order to build."""
    return completed(goal, Links(goal).closure(seed, goal.choices - others), goal.choices)


def find_witness(
    ledger: Ledger, goal: Witnessing, base: Outcome, seed: Subset, others: Subset, effort: Effort
) -> Steps[Witness]:
    trials = Trials(ledger, goal, None if effort is Effort.MINIMAL else _SPARE_UNCLEAR)
    narrowing = Narrowing(trials, base, _PATIENCE, avoid=others)
    narrowing.parts.append(Part(seed, Role.PRINCIPAL, base))
    if linked := Links(goal).closure(seed, goal.choices - others) - seed:
        narrowing.parts.append(Part(linked, Role.SUPPORT, base))
    with suppress(TooUnclearError):
        first = first_guess(goal, seed, others)
        outcome = yield from trials.prove(first, 0.85)
        is_hopeless = goal.answer(outcome, base) is Answer.UNCLEAR and effort is not Effort.MINIMAL
        if is_hopeless and not trials.named(first, outcome, goal.choices):
            raise TooUnclearError
        if (yield from narrowing.gather()):
            has_partners = len(narrowing.families()) > 1
            if effort is Effort.MINIMAL or (has_partners and not linked):
                yield from _make_minimal(narrowing, trials)
            if not trials.is_proven(narrowing.needed):
                yield from trials.prove(narrowing.needed, 0.95)
            partners = (family[0] for family in narrowing.families())
            return Witness(
                narrowing.needed,
                _is_shown_minimal(ledger, goal, narrowing.needed),
                tuple(part.regions for part in partners if not part.regions & seed),
            )
    return smallest_seen(ledger, goal, seed, others)


def _make_minimal(narrowing: Narrowing, trials: Trials) -> Steps[None]:
    """Probe the witness without each of its members, until none can go."""
    before = EMPTY
    while narrowing.needed != before:
        before = narrowing.needed
        for member in (Subset.of([index]) for index in before):
            if trials.goal.is_reached((yield from trials.prove(narrowing.needed - member, 0.15))):
                narrowing.drop(member)


def _is_shown_minimal(ledger: Ledger, goal: Witnessing, witness: Subset) -> bool:
    def is_needed(index: int) -> bool:
        off = goal.probe(witness - Subset.of([index])).off
        if off in ledger.settled:
            return ledger.is_proven(off) and not goal.is_reached(ledger.settled[off])
        return len(witness) <= len(ledger.settled) and not goal.guide.is_well_formed(off)

    return all(map(is_needed, witness))
