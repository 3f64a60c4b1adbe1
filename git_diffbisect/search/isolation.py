"""The binary search at the heart of it all: find one region that makes the difference."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from git_diffbisect.failure import Likeness
from git_diffbisect.search.conflicts import completed
from git_diffbisect.search.goals import Answer, likeness
from git_diffbisect.search.guide import Ranking
from git_diffbisect.search.model import Outcome, Steps, Verdict
from git_diffbisect.search.splits import Links, Split, favourite, half, slices
from git_diffbisect.search.trials import ILL_FORMED, Judgement, Trials
from git_diffbisect.subset import EMPTY, Subset

_STANDS_OUT = 0.2  # the share of the suspicion at which a region is tried by itself
_MAX_LONE_MISSES = 3  # after these, a second cause is the likelier explanation
_MAX_LEADS = 2  # followed for one suspect
_SMALL_LEAD = 3
_GUESSES_LEARNED = 3
_MAX_ERRORS_IN_A_ROW = 3
_MAX_ILL_FORMED = 200  # they cost no run, but each costs a parse
_FEW = 16  # so few entangled regions are better thinned out than split
_OFF_CENTRE = 0.25


@dataclass
class Isolation:
    """Invariant: needed <= floor < ceiling. Choosing `floor` is short, `ceiling` is enough.

    The window between them therefore holds a region that matters, and each clear probe narrows
    it. All of `floor` is chosen in each split, so a second cause there cannot mislead.
    """

    trials: Trials
    judge: Judgement
    obstacle: Outcome  # of `needed`
    ranking: Ranking
    links: Links
    needed: Subset
    floor: Subset
    ceiling: Subset
    patience: int  # unclear probes in a row
    _doubted: Subset = EMPTY
    _tried_alone: Subset = EMPTY
    _lone_misses: int = 0
    _breakages: int = 0
    _is_one_change: bool = False  # the window, whose parts do not work apart
    _unclear: dict[Subset, Outcome] = field(default_factory=dict)  # since the window last moved

    @property
    def window(self) -> Subset:
        return self.ceiling - self.floor

    @property
    def likeliest(self) -> Subset:
        return Subset.of(favourite(self.window, self.ranking, self._doubted & self.window)[:1])

    @property
    def is_opaque(self) -> bool:
        """Probes of the window's parts said nothing at all, as with exit 125 or a timeout."""
        return not self._errors() and any(o is not ILL_FORMED for o in self._unclear.values())

    def narrow(self) -> Steps[None]:
        """Until the window is one region with what that must have, or cannot be split."""
        while (
            not self._is_one_change and self._complete(self.floor | self.likeliest) != self.ceiling
        ):
            if lone := self._lone_suspect():
                yield from self._try_alone(*lone)
            elif not self._is_out_of_patience() and (proposal := next(self._proposals(), None)):
                yield from self._try_split(*proposal)
            else:
                return

    def _lone_suspect(self) -> tuple[Subset, float] | None:
        if self._lone_misses >= _MAX_LONE_MISSES + self._breakages:
            return None
        spent = (self._doubted | self._tried_alone) & self.window
        first, share = favourite(self.window, self.ranking, spent)
        # The more often splits break something, the better a long shot compares with them.
        if share >= _STANDS_OUT / 2**self._breakages and first not in spent:
            return Subset.of([first]), share
        split = self._half(self.links)
        if split and split.lone and self.floor != self.needed and not split.regions & spent:
            return self.links.closure(split.regions, self.ceiling), split.share
        return None

    def _try_alone(self, suspects: Subset, chance: float) -> Steps[None]:
        """Should it be enough without the floor, that is the answer and its proof in one run."""
        self._tried_alone |= suspects
        chosen = self._complete(self.needed | suspects)
        outcome = yield from self.trials.ask(chosen, chance)
        for _ in range(_MAX_LEADS):
            if self.judge(outcome) is not Answer.UNCLEAR:
                break
            lead = next((lacking for _, lacking in self._guesses(chosen, outcome)), EMPTY)
            linked = self.links.closure(chosen, self.ceiling)
            if lead and lead <= linked and linked != self.ceiling:  # the error bears the links out
                lead = linked
            elif not 0 < len(lead) <= _SMALL_LEAD:
                break
            chosen = self._complete(chosen | lead)
            outcome = yield from self.trials.ask(chosen, 0.5)
        if not (yield from self._try_whole_change(suspects, outcome)):
            self._lone_misses += not self._heed(chosen, outcome)

    def _try_whole_change(self, suspects: Subset, outcome: Outcome) -> Steps[bool]:
        """Suspects that stir the outcome without curing it may be part of a rewritten function."""
        is_same = likeness(self.trials.goal.guide, self.obstacle, outcome) is Likeness.SAME
        if is_same or self.judge(outcome) is Answer.ENOUGH:
            return False
        change = Links(self.trials.goal).wary().closure(suspects, self.ceiling)
        chosen = self._complete(self.needed | change)
        if len(change) > 2 * _FEW or (self.trials.is_known(chosen) and chosen != self.ceiling):
            return False
        if chosen != self.ceiling and not self._heed(
            chosen, (yield from self.trials.ask(chosen, 0.5))
        ):
            return False
        self._is_one_change = chosen == self.ceiling
        if self._is_one_change:
            self._move(self.needed, chosen)
        return True

    def _try_split(self, chosen: Subset, chance: float) -> Steps[None]:
        outcome = yield from self.trials.ask(chosen, chance)
        if self._heed(chosen, outcome):
            return
        self._unclear[chosen] = outcome
        self._breakages += outcome is not ILL_FORMED
        # Tie the choice to all that it may have lacked: the aim here is only to build.
        tried, guesses = chosen & self.window, list(self._guesses(chosen, outcome))
        for at_fault, lacking in guesses[: 1 if outcome is ILL_FORMED else _GUESSES_LEARNED]:
            self.links = self.links.learning(at_fault & tried or tried, lacking)
        if self._errors() >= _MAX_ERRORS_IN_A_ROW and len(self.window) > _FEW:
            self._move(chosen, self.ceiling)  # the search then finds what it lacked

    def _heed(self, chosen: Subset, outcome: Outcome) -> bool:
        """Narrow the window by a clear outcome. False if it was not clear."""
        answer = self.judge(outcome)
        if answer is Answer.ENOUGH:
            self._move(self.floor & chosen, chosen)
        elif answer is Answer.SHORT and self.floor <= chosen:
            self._move(chosen, self.ceiling)
        elif answer is Answer.SHORT:
            self._doubted |= chosen
            self._lone_misses += 1
        return answer is not Answer.UNCLEAR

    def _proposals(self) -> Iterator[tuple[Subset, float]]:
        for split in self._splits():
            chosen = self._complete(self.floor | split.regions)
            if chosen != self.ceiling and chosen not in self._unclear:
                yield chosen, split.share

    def _splits(self) -> Iterator[Split]:
        """Best first. Each is wanted only if those before it were unclear."""
        split, links = self._half(self.links), self.links
        if split is None:
            return
        wary = self._half(links.wary()) if self._breakages or not split.lone else None
        if wary and self._is_worth_its_size(wary, split):
            split, links = wary, links.wary()
        yield split
        if other := half(self.window - split.regions, self.ranking, links):
            yield Split(other.regions, (1 - split.share) / 2)
        yield from slices(self.window, self.links)

    def _is_worth_its_size(self, wary: Split, plain: Split) -> bool:
        """Whole functions break less than parts of them, but a lopsided split tells little."""
        halves_count = bool(self._unclear) and 2 * len(wary.regions) < len(self.window)
        is_telling = abs(wary.share - 0.5) < _OFF_CENTRE or (halves_count and wary.share > 0.5)
        return is_telling and len(wary.regions) <= 3 * len(plain.regions) + _FEW

    def _half(self, links: Links) -> Split | None:
        return half(self.window, self.ranking, links, self._doubted & self.window)

    def _complete(self, chosen: Subset) -> Subset:
        return completed(self.trials.goal, chosen, self.ceiling)

    def _guesses(self, chosen: Subset, outcome: Outcome) -> Iterator[tuple[Subset, Subset]]:
        for at_fault, lacking, _ in self.trials.missing(chosen, outcome):
            if lacking & self.ceiling:
                yield at_fault, lacking & self.ceiling

    def _move(self, floor: Subset, ceiling: Subset) -> None:
        self.floor, self.ceiling = floor, ceiling
        self._unclear.clear()

    def _errors(self) -> int:
        """Unlike a bare exit 125 or a timeout, these show that the regions are in play."""
        return sum(
            outcome.verdict is Verdict.FAIL or bool(outcome.failure and outcome.failure.broken)
            for outcome in self._unclear.values()
        )

    def _is_out_of_patience(self) -> bool:
        free = sum(outcome is ILL_FORMED for outcome in self._unclear.values())
        is_entangled = self._errors() and len(self.window) <= _FEW
        patience = min(self.patience, _MAX_ERRORS_IN_A_ROW) if is_entangled else self.patience
        return len(self._unclear) - free >= patience or free >= _MAX_ILL_FORMED
