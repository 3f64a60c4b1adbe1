"""The binary search at the heart of it all: find one region that makes the difference."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from git_diffbisect.search.goals import Answer
from git_diffbisect.search.guide import Ranking
from git_diffbisect.search.model import Outcome, Steps, Verdict
from git_diffbisect.search.splits import Links, half, slices
from git_diffbisect.search.trials import ILL_FORMED, Judgement, Trials
from git_diffbisect.subset import EMPTY, Subset

_MAX_LONE_MISSES = 3  # after these, a second cause is the likelier explanation
_MAX_UNLEARNED = 2  # build errors that taught nothing, before they are taken as "not enough"
_MAX_ILL_FORMED = 200  # they cost no run, but each costs a parse


@dataclass
class Isolation:
    """Invariant: needed <= floor < ceiling. Choosing `floor` is short, `ceiling` is enough.

    The window between them therefore holds a region that matters, and each clear probe narrows
    it. All of `floor` is chosen in each probe, so a second cause there cannot mislead.
    """

    trials: Trials
    judge: Judgement
    ranking: Ranking
    links: Links
    needed: Subset
    floor: Subset
    ceiling: Subset
    patience: int  # unclear probes in a row
    _doubted: Subset = EMPTY
    _lone_misses: int = 0
    _unclear: dict[Subset, Outcome] = field(default_factory=dict)  # since the window last moved
    _unlearned: int = 0

    @property
    def window(self) -> Subset:
        return self.ceiling - self.floor

    def narrow(self) -> Steps[Subset]:
        """One region; or several, if probes of their parts say nothing at all."""
        while len(self.window) > 1:
            proposal = next(self._proposals(), None)
            if proposal is None or self._is_out_of_patience():
                return self._stuck()
            chosen, chance = proposal
            outcome = yield from self.trials.ask(chosen, chance)
            answer = self.judge(outcome)
            if answer is Answer.ENOUGH:
                self._move(self.floor & chosen, chosen)
            elif answer is Answer.SHORT or self._gives_up_on(chosen, outcome):
                self._fell_short(chosen)
        return self.window

    def _proposals(self) -> Iterator[tuple[Subset, float]]:
        split = half(self.window, self.ranking, self.links, self._doubted & self.window)
        if split is None:
            return
        if split.lone and self._lone_misses < _MAX_LONE_MISSES:
            # Should it be enough without the floor, that is the answer and its proof in one run.
            alone = self.needed | self.links.closure(split.regions, self.ceiling - self.needed)
            if not self.trials.is_known(alone) and alone not in self._unclear:
                yield alone, split.share
        if self.floor | split.regions not in self._unclear:
            yield self.floor | split.regions, split.share
        for other in slices(self.window, self.links):
            chosen = self.floor | other.regions
            if chosen != self.ceiling and chosen not in self._unclear:
                yield chosen, other.share

    def _move(self, floor: Subset, ceiling: Subset) -> None:
        self.floor, self.ceiling = floor, ceiling
        self._unclear.clear()

    def _fell_short(self, chosen: Subset) -> None:
        if self.floor <= chosen:
            self._move(chosen, self.ceiling)
        else:
            self._doubted |= chosen
            self._lone_misses += 1

    def _gives_up_on(self, chosen: Subset, outcome: Outcome) -> bool:
        """Learn what an unclear choice lacked. Failing that too often, count it as short: the
        search then finds what it lacked, which is slower but always ends."""
        self._unclear[chosen] = outcome
        tried = chosen & self.window
        for at_fault, lacking, _ in self.trials.missing(chosen, outcome):
            if lacking & self.ceiling:
                self.links = self.links.learning(at_fault & tried or tried, lacking & self.ceiling)
                return False
        if not _explains_itself(outcome) or outcome is ILL_FORMED:
            return False
        self._unlearned += 1
        return self._unlearned > _MAX_UNLEARNED

    def _is_out_of_patience(self) -> bool:
        free = sum(outcome is ILL_FORMED for outcome in self._unclear.values())
        return len(self._unclear) - free >= self.patience or free >= _MAX_ILL_FORMED

    def _stuck(self) -> Subset:
        """Where links or build errors tie the window together, go on from its likeliest member:
        what that needs is then added one probe at a time, which exposes any false link."""
        ran = [outcome for outcome in self._unclear.values() if outcome is not ILL_FORMED]
        if ran and not any(map(_explains_itself, ran)):
            return self.window
        return Subset.of(self.ranking.order(self.window - self._doubted or self.window)[:1])


def _explains_itself(outcome: Outcome) -> bool:
    """Unlike a bare exit 125 or a timeout, which show nothing about any region."""
    broken = outcome.failure is not None and outcome.failure.broken
    return outcome.verdict is Verdict.FAIL or broken or outcome is ILL_FORMED
