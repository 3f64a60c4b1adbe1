"""Find a small set of regions that reaches a goal, one needed part at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial

from git_diffbisect.failure import Likeness
from git_diffbisect.search.goals import Answer, likeness
from git_diffbisect.search.isolation import Isolation
from git_diffbisect.search.model import Outcome, Steps
from git_diffbisect.search.splits import Links
from git_diffbisect.search.trials import ILL_FORMED, Judgement, Trials
from git_diffbisect.subset import EMPTY, Subset

_MAX_LEADS = 3


class Role(Enum):
    PRINCIPAL = auto()  # gets past an obstacle: cures a failure, or brings it on
    SUPPORT = auto()  # lets the principal before it build


@dataclass(frozen=True)
class Part:
    regions: Subset
    role: Role
    obstacle: Outcome  # what the parts before it gave
    proven: bool = False  # a build error named it, and went away when it was added
    floor: Subset = EMPTY  # all this together was short without it
    tangled: bool = False  # no probe could tell its regions apart


class Narrowing:
    """Start from what is known to be needed; while that is not enough, isolate one more part."""

    def __init__(
        self, trials: Trials, obstacle: Outcome, patience: int, avoid: Subset = EMPTY
    ) -> None:
        self.parts: list[Part] = []
        self._trials = trials
        self._goal = trials.goal
        self._obstacle = obstacle  # the latest clear outcome that is not yet the goal
        self._patience = patience
        self._avoid = avoid  # to be left out of the search, where what has been seen allows
        self._links = Links(trials.goal)

    @property
    def needed(self) -> Subset:
        return Subset.union(part.regions for part in self.parts)

    def families(self) -> list[list[Part]]:
        """Each principal, followed by its supports."""
        families: list[list[Part]] = []
        for part in self.parts:
            if part.role is Role.PRINCIPAL or not families:
                families.append([])
            families[-1].append(part)
        return families

    def gather(self, max_principals: int | None = None) -> Steps[bool]:
        """Add parts until they reach the goal. False if that would take too many principals."""
        while True:
            outcome = yield from self._trials.ask(self.needed, 0.85)
            if self._goal.is_reached(outcome) or self.needed == self._goal.choices:
                return self._goal.is_reached(outcome)
            answer = self._goal.answer(outcome, self._obstacle)
            part = None
            if self.parts and answer is not Answer.ENOUGH:
                part = yield from self._follow_leads(outcome, answer)
            if part is None and len(self.families()) == max_principals:
                return False
            if part is None and answer is Answer.UNCLEAR:
                part = yield from self._isolate(Role.SUPPORT, outcome, self._is_clear)
            if part is None:
                self._obstacle = outcome
                part = yield from self._isolate(Role.PRINCIPAL, outcome, self._gets_past)
            self.parts.append(part)

    def trim(self) -> Steps[None]:
        """Drop whatever the goal is reached without. A later part can make an earlier one idle."""
        for group in self._challenges():
            outcome = yield from self._trials.ask(self.needed - group, 0.15)
            if self._goal.is_reached(outcome):
                self.drop(group)
                yield from self.trim()
                return

    def drop(self, regions: Subset) -> None:
        self.parts = [
            replace(part, regions=part.regions - regions, proven=False, floor=EMPTY)
            for part in self.parts
            if part.regions - regions
        ]

    def _challenges(self) -> Iterator[Subset]:
        families = self.families()
        if len(families) > 1:
            yield from (Subset.union(part.regions for part in family) for family in families)
        for part in self.parts:
            if part.proven or (len(families) == 1 and self.needed - part.regions <= part.floor):
                continue
            if not part.tangled:
                yield from (Subset.of([index]) for index in part.regions)

    def _gets_past(self, outcome: Outcome) -> Answer:
        return self._goal.answer(outcome, self._obstacle)

    def _is_clear(self, outcome: Outcome) -> Answer:
        if outcome is ILL_FORMED:
            return Answer.UNCLEAR
        return Answer.SHORT if self._gets_past(outcome) is Answer.UNCLEAR else Answer.ENOUGH

    def _differs(self, error: Outcome, outcome: Outcome) -> Answer:
        if outcome is ILL_FORMED:
            return Answer.SHORT if error is ILL_FORMED else Answer.UNCLEAR
        same = likeness(self._goal.guide, error, outcome) is Likeness.SAME
        return Answer.SHORT if same and error is not ILL_FORMED else Answer.ENOUGH

    def _follow_leads(self, outcome: Outcome, answer: Answer) -> Steps[Part | None]:
        """Before a blind search, try what the error points at, then what the links suggest."""
        is_error = answer is Answer.UNCLEAR
        judge = partial(self._differs, outcome) if is_error else self._gets_past
        for lead, pinpointed in self._leads(outcome, is_error):
            if judge((yield from self._trials.ask(self.needed | lead, 0.6))) is not Answer.ENOUGH:
                continue
            if pinpointed:
                return Part(lead, Role.SUPPORT, outcome, proven=True)
            part = yield from self._isolate(Role.SUPPORT, outcome, judge, self.needed | lead)
            return replace(part, proven=is_error and outcome is not ILL_FORMED)
        return None

    def _leads(self, outcome: Outcome, is_error: bool) -> Iterator[tuple[Subset, bool]]:
        # What is sure to reach the goal bounds the leads: nothing outside it can be needed.
        bound = self._ceiling(self._reaches_goal) - self.needed
        linked = self._links.closure(self.needed, bound) - self.needed
        guesses = list(self._trials.missing(self.needed, outcome)) if is_error else []
        leads: dict[Subset, bool] = {}
        for _, lacking, pinpointed in guesses:
            if pinpointed:
                leads.setdefault(lacking & bound, True)
            leads.setdefault(lacking & linked, False)
            leads.setdefault(lacking & bound, False)
        leads.pop(EMPTY, None)
        yield from list(leads.items())[:_MAX_LEADS]
        if linked:
            yield linked, False

    def _reaches_goal(self, outcome: Outcome) -> Answer:
        return Answer.ENOUGH if self._goal.is_reached(outcome) else Answer.SHORT

    def _ceiling(self, judge: Judgement) -> Subset:
        needed = self.needed
        enough = (seen for seen in self._trials.seen(judge, Answer.ENOUGH) if needed < seen)
        return min(enough, key=lambda s: (len(s & self._avoid), len(s)), default=self._goal.choices)

    def _isolate(
        self, role: Role, outcome: Outcome, judge: Judgement, ceiling: Subset | None = None
    ) -> Steps[Part]:
        needed = self.needed
        ceiling = ceiling or self._ceiling(judge)
        short = (s for s in self._trials.seen(judge, Answer.SHORT) if needed <= s < ceiling)
        isolation = Isolation(
            self._trials,
            judge,
            self._goal.guide.ranking(outcome.failure, self._trials.off(needed)),
            self._links,
            needed,
            floor=max(short, key=len, default=needed),
            ceiling=ceiling,
            patience=self._patience,
        )
        found = yield from isolation.narrow()
        self._links = isolation.links
        floor = isolation.floor if found == isolation.window else EMPTY
        return Part(found, role, outcome, floor=floor, tangled=len(found) > 1)
