"""A Bayesian search for a failure that shows only some of the time.

A FAIL clears whatever was reverted. A PASS only makes the applied regions less likely, by an
amount that depends on the failure's rate, which is itself learned along the way. So no probe
needs repeating: each is chosen afresh from all that is known.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from git_diffbisect.search.goals import Answer, Reverting
from git_diffbisect.search.guide import Ranking
from git_diffbisect.search.ledger import Ledger
from git_diffbisect.search.model import Outcome, Steps, Verdict
from git_diffbisect.search.rates import Rate
from git_diffbisect.search.splits import Links, half
from git_diffbisect.subset import EMPTY, Subset

_LIKELY = 0.9
_MAX_UNCLEAR = 3


@dataclass(frozen=True, eq=False)
class _Posterior(Ranking):
    chances: dict[int, float]

    def weight(self, index: int) -> float:
        return self.chances[index]

    def share(self, regions: Subset) -> float:
        return sum(self.chances.get(index, 0) for index in regions) / sum(self.chances.values())

    def order(self, regions: Iterable[int]) -> list[int]:
        return sorted(regions, key=lambda index: -self.chances[index])


def locate(ledger: Ledger, goal: Reverting, failure: Outcome) -> Steps[None]:
    """Leave a small, trusted pass in the ledger, if there is a single culprit to be found."""
    prior = goal.guide.ranking(failure.failure, EMPTY)
    links = Links(goal)
    alive = goal.choices
    passes_while_applied: Counter[int] = Counter()
    fails, unclear = ledger.count(EMPTY, Verdict.FAIL), 0
    while alive and unclear < _MAX_UNCLEAR:
        rate = Rate(fails, ledger.count(EMPTY, Verdict.PASS))
        chances = {n: rate.chance_of(n) for n in {0, *passes_while_applied.values()}}
        posterior = _Posterior(
            {i: prior.weight(i) * chances[passes_while_applied[i]] for i in prior.order(alive)}
        )
        best = max(posterior.chances, key=posterior.weight)
        split = half.__wrapped__(alive, posterior, links)
        off = links.closure(Subset.of([best]), goal.choices)
        if split and not (posterior.share(off) >= _LIKELY and len(off) <= len(split.regions)):
            off = links.closure(split.regions, goal.choices)
        if not goal.guide.is_well_formed(off):
            return
        # Linked regions stay together here, so no more passes would tell them apart.
        is_last = not split or posterior.share(off) >= _LIKELY or ledger.trusts_passes(off)
        outcome = yield from (ledger.ask if is_last else ledger.run)(goal.probe(off, 0.75))
        if outcome.verdict is Verdict.PASS:
            if off in ledger.settled:
                return
            passes_while_applied.update(alive - off)
            continue
        ledger.settled[off] = outcome
        answer = goal.answer(outcome, failure)
        if answer is Answer.SHORT:
            alive, fails = alive - off, fails + 1
        else:
            unclear += 1
