"""The one minimiser: probe what the model chooses, then prove that each region is needed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from git_diffbisect.failure import Likeness
from git_diffbisect.search.belief import Belief, Breakdown
from git_diffbisect.search.choice import Care, Choice, Choices, along, choices_for, without
from git_diffbisect.search.goals import Answer, Goal, WitnessGoal, is_recognised, likeness
from git_diffbisect.search.ledger import Ledger
from git_diffbisect.search.model import Outcome, Steps, Verdict
from git_diffbisect.search.needs import Need
from git_diffbisect.search.settings import Effort, Settings
from git_diffbisect.subset import EMPTY, Subset

_PROGRESS = 0.9  # the share of the suspects that may be left, for a step to count
_LONG_SHOT = 0.1  # the chance below which a probe that proves nothing is not made


@dataclass
class _Progress:
    """A probe makes progress if it leaves clearly fewer suspects, or pins one more culprit down."""

    suspects: int
    pinned: int = 0
    idle: int = 0  # probes in a row that made none

    def is_stalled(self, belief: Belief, limit: int | None) -> bool:
        """Few suspects are never given up, since there are few ways left to try."""
        suspects, pinned = len(belief.suspects), sum(len(w) == 1 for w in belief.windows)
        self.idle += 1
        if suspects <= _PROGRESS * self.suspects or pinned > self.pinned:
            self.suspects, self.pinned, self.idle = suspects, max(pinned, self.pinned), 0
        return limit is not None and min(self.idle, suspects) > limit


class Shrinking:
    """Invariant: the smallest choice that was enough is a valid answer, whenever this stops."""

    def __init__(self, ledger: Ledger, goal: Goal, settings: Settings) -> None:
        self.ledger, self.goal = ledger, goal
        self.has_given_up = False
        self.settings = settings
        self._resisted: set[int] = set()  # `trim` could not drop these from a larger answer

    @property
    def few(self) -> int:
        return probes_to_halve(self.goal.choices)

    def shrink(
        self, most_probes: int | None = None, patience: int | None = None
    ) -> Steps[Subset | None]:
        """Returns the smallest choice that was enough, if any was.

        It gives up after `most_probes`, after `patience` unclear probes in a row, or when many
        probes have hardly made the answer smaller.
        """
        probes = unclear = 0
        self.has_given_up, progress = False, _Progress(len(self.goal.choices))
        while choice := self._next():
            belief = self.choices().belief
            is_stalled = progress.is_stalled(belief, self.settings.stall)
            is_stuck = is_stalled or unclear == (patience or self.settings.patience)
            if probes == most_probes or is_stuck:
                self.has_given_up = True
                break
            answer = self.goal.answer((yield from self.sample(choice)))
            probes, unclear = probes + 1, unclear + 1 if answer is Answer.UNCLEAR else 0
            if answer is Answer.SHORT and choice.is_guess and choice.chance > 0.5:
                yield from self.ledger.spot_check()
        return self.choices().belief.ceiling

    def sample(self, choice: Choice) -> Steps[Outcome]:
        """Where the failure is flaky, the model rather than a rerun makes up for a lucky pass."""
        probe = self.goal.probe(choice.regions, choice.chance)
        is_single = len(self.choices().belief.windows) == 1  # that works for one culprit only
        is_hopeful = is_single and not isinstance(self.goal, WitnessGoal)
        run = self.ledger.sample if is_hopeful else self.ledger.ask
        return (yield from run(replace(probe, clean=probe.clean or choice.is_guess)))

    def prove(self, chosen: Subset, chance: float) -> Steps[Answer]:
        """From a probe that the report can rest on."""
        if self.settings.effort is not Effort.MINIMAL and self._is_foreseen(chosen):
            return Answer.UNCLEAR
        return self.goal.answer((yield from self.ledger.prove(self.goal.probe(chosen, chance))))

    def trim(self, chosen: Subset, proven: Subset = EMPTY, stride: int = 1) -> Steps[Subset]:
        """Probe a choice that is enough without each of its regions, until none can go.

        While regions go at the first try, ever more of them are tried at once: `stride` of them.
        """
        unclear = 0
        for tries, smaller in enumerate(self._without_each(chosen, proven, stride)):
            if (yield from self.prove(smaller, 0.15)) is Answer.ENOUGH:
                stride = (stride + 1) // 2 if tries else 2 * stride
                return (yield from self.trim(smaller, proven, stride))
            unclear = unclear + 1 if self.is_opaque(smaller) else 0
            if unclear == self.settings.patience:
                self.has_given_up = True
                return chosen
        # Regions that only build together may all be bystanders, and the model now knows more.
        if any(b.chosen < chosen for b in self.choices().belief.breakdowns):
            best = yield from self.shrink()
            if best and best < chosen:
                return (yield from self.trim(best, proven))
        return chosen

    def unproven(self, chosen: Subset) -> Subset:
        """The regions that no probe showed the choice to need."""
        return Subset.of(i for i in chosen if not self._is_shown_short(chosen - Subset.of([i])))

    def is_opaque(self, chosen: Subset) -> bool:
        """Its probe said nothing at all, as with exit 125 or a timeout."""
        seen = self.ledger.settled.get(self.goal.probe(chosen).off)
        is_error = seen and seen.failure and seen.failure.broken
        return bool(seen and seen.verdict is Verdict.UNRESOLVED and not is_error)

    def choices(self) -> Choices:
        goal = self.goal
        enough, short, breakdowns, built, telling = [], [], [], [], []
        for off, outcome in self.ledger.settled.items():
            chosen = goal.chosen(off)
            answer, is_about_goal = goal.answer(outcome), goal.fixed <= chosen
            if answer is Answer.SHORT and not goal.choices <= chosen:
                chosen &= goal.choices  # reverting less would not have been enough either
            if not chosen <= goal.choices:
                continue
            if is_about_goal and goal.is_stirred(outcome):
                telling.append((self._related(chosen), self.settings.parameters.untouched))
            if answer is Answer.ENOUGH and is_about_goal:
                enough.append(chosen)
            elif answer is Answer.SHORT and (is_about_goal or not isinstance(goal, WitnessGoal)):
                short.append(chosen)
            elif answer is Answer.UNCLEAR and (is_about_goal or not _is_a_failed_check(outcome)):
                breakdowns.append(self._breakdown(chosen, outcome))
            else:
                built.append(chosen)
        if goal.guilty:
            telling.append((goal.guilty, self.settings.parameters.other_commit))
        if goal.is_side_effect:
            telling.append((self._related(goal.fixed), self.settings.parameters.unrelated))
            telling += ((cure, self.settings.parameters.untouched) for cure in goal.larger_cures)
        if not isinstance(goal, WitnessGoal):
            telling += ((goal.chosen(off), chance) for off, chance in self.ledger.lucky_passes())
        cleared = EMPTY if isinstance(goal, WitnessGoal) else goal.probe(goal.fixed).off
        ranking = goal.guide.ranking(goal.failure.failure, cleared)
        evidence = tuple(enough), tuple(short), tuple(breakdowns), tuple(built), tuple(telling)
        return choices_for(Belief(goal, ranking, self.settings.parameters, *evidence))

    def _related(self, chosen: Subset) -> Subset:
        return Subset.of(along(self.goal, chosen, Care.ASSOCIATES, set(), set(self.goal.choices)))

    def _next(self) -> Choice | None:
        """None once the model expects less of its best probe than `trim` will learn anyway."""
        choices = self.choices()
        best = choices.best
        if best and best.chance > 0.5 and not choices.belief.enough:
            return best  # there is no answer to trim yet
        open_ = len(choices.belief.suspects - self.goal.fixed)
        if best and best.gain * open_ > self.settings.parameters.least_gain:
            return best
        # With test code barred, base itself may fail, and so seem to rule out every large revert.
        return choices.single if self.goal.barred and not choices.belief.enough else None

    def _is_foreseen(self, chosen: Subset) -> bool:
        off = self.goal.probe(chosen).off
        return off not in self.ledger.settled and not self.goal.guide.is_well_formed(off)

    def _without_each(self, chosen: Subset, proven: Subset, stride: int) -> Iterator[Subset]:
        """The likeliest bystanders first. Regions that only build together may go together."""
        order = self.choices().belief.suspicion.order(chosen - proven)[::-1]
        untried = [index for index in order if index not in self._resisted]
        if 1 < stride < len(untried):
            rest = self._well_formed(without(self.goal, chosen, untried[:stride], Care.CONFLICTS))
            yield from [rest] if proven <= rest else []
        for index in sorted(order, key=self._resisted.__contains__):
            smaller = chosen - Subset.of([index])
            if not (self._is_shown_short(smaller) or self._would_repeat(smaller)):
                yield smaller
                self._resisted.add(index)
            rest = self._well_formed(without(self.goal, chosen, [index], Care.CONFLICTS))
            if (
                rest != smaller
                and proven <= rest
                and self.choices().weigh(rest).chance > _LONG_SHOT
            ):
                yield rest

    def _well_formed(self, chosen: Subset) -> Subset:
        """Less the regions that cannot even parse without some that are not chosen."""
        goal = self.goal
        while self._is_foreseen(chosen):
            sides = map(goal.sides, goal.guide.mismatches(goal.probe(chosen).off, None))
            if not (stranded := next(sides, (EMPTY,))[0] & chosen - goal.fixed):
                break
            chosen = without(goal, chosen, stranded, Care.CONFLICTS)
        return chosen

    def _would_repeat(self, chosen: Subset) -> bool:
        is_thorough = (
            self.settings.effort is Effort.MINIMAL
            or len(chosen) < self.settings.parameters.few_hunks
        )
        return not is_thorough and self.choices().belief.repeats_an_error(chosen)

    def _is_shown_short(self, chosen: Subset) -> bool:
        """By its own probe, or by a larger revert that left the very same, recognised failure."""
        goal, ledger = self.goal, self.ledger
        off = goal.probe(chosen).off
        if (
            off in ledger.settled
            or isinstance(goal, WitnessGoal)
            or self.settings.effort is Effort.MINIMAL
        ):
            return ledger.is_proven(off) and goal.answer(ledger.settled[off]) is not Answer.ENOUGH
        return any(
            chosen <= goal.chosen(larger)
            and not goal.choices <= goal.chosen(larger)
            and is_recognised(seen)
            and likeness(goal.guide, goal.failure, seen) is Likeness.SAME
            and ledger.is_proven(larger)
            for larger, seen in ledger.settled.items()
        )

    def _breakdown(self, chosen: Subset, outcome: Outcome) -> Breakdown:
        goal, failure = self.goal, outcome.failure
        mismatches = goal.guide.mismatches(goal.probe(chosen).off, failure)
        sides = [
            (a & chosen or chosen, b & goal.needable - chosen)
            for a, b in map(goal.sides, mismatches)
        ]
        guesses = tuple(Need(sources, targets) for sources, targets in sides if targets)
        faults = failure.faults if failure else ()
        error = "".join(f"{fault.kind} {fault.message}" for fault in faults[:1])
        if guesses and len(guesses[0].targets) == 1 and not _is_a_failed_check(outcome):
            error += repr(guesses[0])
        can_hide = bool(failure) and not any(fault.unbuilt for fault in faults)
        return Breakdown(chosen, guesses, error, can_hide)


def _is_a_failed_check(outcome: Outcome) -> bool:
    return outcome.verdict is Verdict.FAIL and not (outcome.failure and outcome.failure.broken)


def probes_to_halve(choices: Subset) -> int:
    """About as many as it takes to halve the choices down to one."""
    return len(choices).bit_length() + 3
