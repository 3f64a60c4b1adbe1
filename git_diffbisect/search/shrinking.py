"""The one minimiser: probe what the model chooses, then prove that each region is needed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from git_diffbisect.search.belief import Belief, Unclear
from git_diffbisect.search.choice import (
    Choice,
    Choices,
    Relations,
    add_related,
    choices_for,
    drop_related,
)
from git_diffbisect.search.goals import Answer, Goal
from git_diffbisect.search.ledger import Ledger
from git_diffbisect.search.model import Outcome, Steps, Verdict
from git_diffbisect.search.needs import Need
from git_diffbisect.search.parameters import EVEN, SPARE_PROBES, UNLIKELY
from git_diffbisect.search.settings import Effort, Settings
from git_diffbisect.subset import EMPTY, Subset


@dataclass
class _Progress:
    """Progress is clearly fewer suspects. A culprit that is pinned down earns one more halving."""

    suspects: int
    share: float  # of the suspects that may be left
    pinned: int = 0
    idle: int = 0  # probes that made none

    def is_stalled(self, belief: Belief, limit: int | None) -> bool:
        """Few suspects are never given up, since there are few ways left to try."""
        suspects, pinned = len(belief.suspects), sum(len(w) == 1 for w in belief.groups)
        self.idle += 1 - max(pinned - self.pinned, 0) * suspects.bit_length()
        self.idle, self.pinned = max(self.idle, 0), max(pinned, self.pinned)
        if suspects <= self.share * self.suspects:
            self.suspects, self.idle = suspects, 0
        return limit is not None and min(self.idle, suspects) > limit


class Shrinking:
    """Invariant: the smallest choice that was enough is a valid answer, whenever this stops."""

    def __init__(self, ledger: Ledger, goal: Goal, settings: Settings) -> None:
        self.ledger, self.goal = ledger, replace(goal, guide=goal.guide.within(goal.choices))
        self.has_given_up = False
        self.settings = settings
        self._undropped: set[int] = set()  # `trim` could not drop these from a larger answer

    @property
    def few(self) -> int:
        """The probes that a search gets where it may have no answer."""
        return probes_to_halve(self.goal.choices)

    def shrink(
        self, most_probes: int | None = None, patience: int | None = None
    ) -> Steps[Subset | None]:
        """Returns the smallest choice that was enough, if any was.

        It gives up after `most_probes`, after `patience` unclear probes in a row, or when many
        probes have hardly made the answer smaller.
        """
        probes = unclear = 0
        self.has_given_up = False
        progress = _Progress(len(self.goal.choices), self.settings.parameters.progress)
        while choice := self._next():
            belief = self.choices().belief
            is_stalled = progress.is_stalled(belief, self.settings.stall)
            is_stuck = is_stalled or unclear == (patience or self.settings.patience)
            if probes == most_probes or is_stuck:
                self.has_given_up = True
                break
            answer = self.goal.answer((yield from self.sample(choice)))
            probes, unclear = probes + 1, unclear + 1 if answer is Answer.UNCLEAR else 0
            if answer is Answer.SHORT and choice.is_guess and choice.chance > EVEN:
                yield from self.ledger.spot_check()
        return self.choices().belief.best_answer

    def sample(self, choice: Choice) -> Steps[Outcome]:
        """Probe a choice. One pass of a flaky test is not repeated: it only moves suspicion."""
        probe = self.goal.probe(choice.regions, choice.chance)
        is_single = len(self.choices().belief.groups) == 1  # that works for one culprit only
        run = self.ledger.sample if is_single and self.goal.wants_a_pass else self.ledger.ask
        return (yield from run(replace(probe, clean=probe.clean or choice.is_guess)))

    def prove(self, chosen: Subset, chance: float) -> Steps[Answer]:
        """Probe a choice from clean state, so that the report can rest on the answer."""
        if self.settings.effort is not Effort.MINIMAL and self._cannot_parse(chosen):
            return Answer.UNCLEAR
        return self.goal.answer((yield from self.ledger.prove(self.goal.probe(chosen, chance))))

    def trim(self, chosen: Subset, proven: Subset = EMPTY) -> Steps[Subset]:
        """Probe a choice that is enough without each of its regions, until none can go."""
        unclear = 0
        for smaller in self._without_each(chosen, proven):
            if (yield from self.prove(smaller, UNLIKELY)) is Answer.ENOUGH:
                return (yield from self.trim(smaller, proven))
            unclear = unclear + 1 if self.told_nothing(smaller) else 0
            if unclear == self.settings.patience:
                self.has_given_up = True
                return chosen
        # Regions that only build together may all be bystanders, and the model now knows more.
        if any(b.chosen < chosen for b in self.choices().belief.unclear):
            best = yield from self.shrink()
            if best and best < chosen:
                return (yield from self.trim(best, proven))
        return chosen

    def unproven(self, chosen: Subset) -> Subset:
        """The regions that no probe showed the choice to need."""
        return Subset.of(i for i in chosen if not self._is_shown_short(chosen - Subset.of([i])))

    def told_nothing(self, chosen: Subset) -> bool:
        """Its probe gave neither a verdict nor an error, as with exit 125 or a timeout."""
        seen = self.ledger.settled.get(self.goal.probe(chosen).off)
        is_error = seen and seen.failure and seen.failure.broken
        return bool(seen and seen.verdict is Verdict.UNRESOLVED and not is_error)

    def choices(self) -> Choices:
        """Sort the probes so far by their answers, and build the belief that they support."""
        goal = self.goal
        enough, short, unclear, built, favoured = [], [], [], [], []
        for off, outcome in self.ledger.settled.items():
            chosen = goal.chosen(off)
            answer, is_about_goal = goal.answer(outcome), goal.fixed <= chosen
            if answer is Answer.SHORT and not goal.choices <= chosen:
                chosen &= goal.choices  # reverting less would not have been enough either
            if not chosen <= goal.choices:
                continue
            if is_about_goal and goal.has_changed_failure(outcome):
                favoured.append((_related(goal, chosen), self.settings.parameters.untouched))
            if answer is Answer.ENOUGH and is_about_goal:
                enough.append(chosen)
            elif answer is Answer.SHORT and goal.is_ruled_out_by(chosen):
                short.append(chosen)
            elif answer is Answer.UNCLEAR and (is_about_goal or not _is_a_failed_check(outcome)):
                unclear.append(self._unclear(chosen, outcome))
            else:
                built.append(chosen)
        if goal.guilty:
            favoured.append((goal.guilty, self.settings.parameters.other_commit))
        if goal.is_side_effect:
            favoured.append((_related(goal, goal.fixed), self.settings.parameters.unrelated))
            favoured += ((cure, self.settings.parameters.untouched) for cure in goal.larger_cures)
        if goal.wants_a_pass:
            favoured += (
                (goal.chosen(off), chance) for off, chance in self.ledger.untrusted_passes()
            )
        ranking = goal.guide.ranking(goal.failure.failure, goal.failing_choice)
        evidence = tuple(enough), tuple(short), tuple(unclear), tuple(built), tuple(favoured)
        return choices_for(Belief(goal, ranking, self.settings.parameters, *evidence))

    def _next(self) -> Choice | None:
        """The choice to probe next. None once the best would teach less than `trim` will."""
        choices = self.choices()
        best = choices.best
        if best and best.chance > EVEN and not choices.belief.enough:
            return best  # there is no answer to trim yet
        open_ = len(choices.belief.suspects - self.goal.fixed)
        if best and best.gain * open_ > self.settings.parameters.least_gain:
            return best
        # With test code barred, base itself may fail, and so seem to rule out every large revert.
        return choices.single if self.goal.barred and not choices.belief.enough else None

    def _cannot_parse(self, chosen: Subset) -> bool:
        """It has not been run, and the guide says that it cannot parse."""
        off = self.goal.probe(chosen).off
        return off not in self.ledger.settled and not self.goal.guide.is_well_formed(chosen)

    def _without_each(self, chosen: Subset, proven: Subset) -> Iterator[Subset]:
        """Yield the choice less one region, the least suspect first, or less a linked group."""
        order = self.choices().belief.suspicion.order(chosen - proven)[::-1]
        untried = [index for index in order if index not in self._undropped]
        # Of a large choice, a region that was needed once is not tried again.
        is_large = len(chosen) > self.settings.parameters.many_hunks
        is_thorough = not is_large or self.settings.effort is Effort.MINIMAL
        for index in sorted(order, key=self._undropped.__contains__) if is_thorough else untried:
            smaller = chosen - Subset.of([index])
            if not self._is_shown_short(smaller):
                yield smaller
                self._undropped.add(index)
            rest = self._well_formed(drop_related(self.goal, chosen, [index], Relations.CONFLICTS))
            is_new = rest != smaller and proven <= rest
            if is_new and self.choices().weigh(rest).chance > self.settings.parameters.least_chance:
                yield rest

    def _well_formed(self, chosen: Subset) -> Subset:
        """Drop the regions that cannot parse without some that are not chosen."""
        goal = self.goal
        while self._cannot_parse(chosen):
            sides = (each.reverted for each in goal.guide.mismatches(chosen, None))
            if not (unparsable := next(sides, EMPTY) & chosen - goal.fixed):
                break
            chosen = drop_related(goal, chosen, unparsable, Relations.CONFLICTS)
        return chosen

    def _is_shown_short(self, chosen: Subset) -> bool:
        """Its own probe was short, or a larger choice left the failure unchanged."""
        goal, ledger = self.goal, self.ledger
        off = goal.probe(chosen).off
        if off in ledger.settled or self.settings.effort is Effort.MINIMAL:
            return ledger.is_proven(off) and goal.answer(ledger.settled[off]) is not Answer.ENOUGH
        return any(
            chosen <= goal.chosen(larger)
            and not goal.choices <= goal.chosen(larger)
            and goal.is_unchanged(seen)
            and ledger.is_proven(larger)
            for larger, seen in ledger.settled.items()
        )

    def _unclear(self, chosen: Subset, outcome: Outcome) -> Unclear:
        goal, failure = self.goal, outcome.failure
        sides = [
            (each.reverted & chosen or chosen, each.applied & goal.needable - chosen)
            for each in goal.guide.mismatches(chosen, failure)
        ]
        guesses = tuple(Need(sources, targets) for sources, targets in sides if targets)
        faults = failure.faults if failure else ()
        error = "".join(f"{fault.kind} {fault.message}" for fault in faults[:1])
        if guesses and len(guesses[0].targets) == 1 and not _is_a_failed_check(outcome):
            error += repr(guesses[0])
        can_hide = bool(failure) and not any(fault.unbuilt for fault in faults)
        return Unclear(chosen, guesses, error, can_hide)


@lru_cache(maxsize=1024)
def _related(goal: Goal, chosen: Subset) -> Subset:
    return Subset.of(add_related(goal, chosen, Relations.ASSOCIATES, set(), set(goal.choices)))


def _is_a_failed_check(outcome: Outcome) -> bool:
    return outcome.verdict is Verdict.FAIL and not (outcome.failure and outcome.failure.broken)


def probes_to_halve(choices: Subset) -> int:
    """About as many as it takes to halve the choices down to one."""
    return len(choices).bit_length() + SPARE_PROBES
