"""Find a small set of regions that reaches a goal, one needed part at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from git_diffbisect.failure import Likeness
from git_diffbisect.failure.results import Test
from git_diffbisect.search.conflicts import completed, fallout
from git_diffbisect.search.goals import Answer, likeness
from git_diffbisect.search.grounding import ungrounded
from git_diffbisect.search.guide import Ranking
from git_diffbisect.search.isolation import Isolation
from git_diffbisect.search.model import Outcome, Steps
from git_diffbisect.search.splits import Links
from git_diffbisect.search.thinning import Thinning
from git_diffbisect.search.trials import ILL_FORMED, Trials
from git_diffbisect.subset import EMPTY, Subset

_MAX_LEADS = 6  # followed one by one, before the rest is thinned out
# The chance that a region is needed beside those that are, and how many such there may be.
_IF_LINKED = 0.6, 6
_IF_ASSOCIATED = 0.35, 4
_OTHERS_EXPECTED = 0.5


class Role(Enum):
    PRINCIPAL = auto()  # gets past an obstacle: cures a failure, or brings it on
    SUPPORT = auto()  # lets the principal before it build


@dataclass(frozen=True)
class Part:
    regions: Subset
    role: Role
    obstacle: Outcome  # what the parts before it gave
    floor: Subset = EMPTY  # all this together was short without it
    tangled: bool = False  # no probe could tell its regions apart
    test: Test | None = None  # the one that it was found for, where tests are told apart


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
        self._is_guess = False  # the last principal is only the likeliest of a window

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
            self._complete()
            outcome = yield from self._trials.ask(self.needed, 0.85, clean=True)
            if self._goal.is_reached(outcome) or self.needed == self._goal.choices:
                return self._goal.is_reached(outcome)
            if self.parts:
                yield from self._trials.spot_check()
            if self.parts and self._lacks_support(outcome):
                yield from self._support(outcome)
            elif len(self.families()) == max_principals:
                return False
            else:
                self._obstacle = outcome
                yield from self._isolate()

    def trim(self) -> Steps[None]:
        """Drop whatever the goal is reached without. A later part can make an earlier one idle."""
        for group in self._challenges():
            outcome = yield from self._trials.prove(self.needed - group, 0.15)
            if self._goal.is_reached(outcome):
                self.drop(group)
                yield from self.trim()
                return

    def drop(self, regions: Subset) -> None:
        self.parts = [
            replace(part, regions=part.regions - regions)
            for part in self.parts
            if part.regions - regions
        ]

    def _challenges(self) -> Iterator[Subset]:
        """Yield groups to drop. The caller resumes only if dropping the last group failed."""
        families, needed = self.families(), self.needed
        staying = {
            index
            for part in self.parts
            for index in part.regions
            if part.tangled
            or (
                (len(families) == 1 or part.test)
                and needed - Subset.of([index]) <= part.floor
                and self._trials.is_proven(part.floor)
            )
        }
        for family in families if len(families) > 1 else ():
            if family[0].test is None or not staying.issuperset(family[0].regions):
                yield Subset.union(part.regions for part in family)
        members, cure, breakages = set(needed), Subset.of(staying), {}
        for index in (index for part in self.parts for index in part.regions):
            gone = index not in staying and fallout(self._goal, members, [index], staying)
            if gone and gone != members:
                yield (group := Subset.of(gone))
                outcome = self._trials.known(needed - group)
                if self._gets_past(outcome) is Answer.UNCLEAR:
                    breakages[group] = outcome
                else:
                    cure |= Subset.of([index])
            staying.add(index)
        yield from ungrounded(self._trials, needed, cure or self.parts[0].regions, breakages)

    def _gets_past(self, outcome: Outcome) -> Answer:
        return self._goal.answer(outcome, self._obstacle)

    def _ranking(self) -> Ranking:
        return self._goal.guide.ranking(self._obstacle.failure, self._trials.off(self._cleared()))

    def _cleared(self) -> Subset:
        """What was chosen when the present obstacle was met."""
        families = self.families()
        earlier = (family for family in families if family[0].obstacle is not self._obstacle)
        return Subset.union(part.regions for family in earlier for part in family)

    def _ceiling(self) -> Subset:
        needed = self.needed
        enough = (s for s in self._trials.seen(self._gets_past, Answer.ENOUGH) if needed <= s)
        return min(enough, key=lambda s: (len(s & self._avoid), len(s)), default=self._goal.choices)

    def _isolate(self) -> Steps[None]:
        needed, ceiling, ranking = self.needed, self._ceiling(), self._ranking()
        short = self._trials.seen(self._gets_past, Answer.SHORT)
        floor = max((s for s in short if needed <= s < ceiling), key=len, default=needed)
        isolation = Isolation(
            self._trials,
            self._gets_past,
            self._obstacle,
            ranking,
            self._links,
            needed,
            floor,
            ceiling,
            self._patience,
        )
        yield from isolation.narrow()
        self._links, window = isolation.links, isolation.window
        is_shown = isolation.floor in self._trials.seen(self._gets_past, Answer.SHORT)
        part = Part(window, Role.PRINCIPAL, self._obstacle, isolation.floor if is_shown else EMPTY)
        self._is_guess = len(window) > 1 and not isolation.is_opaque
        if self._is_guess:
            part = replace(part, regions=isolation.likeliest, floor=EMPTY)
        self.parts.append(replace(part, tangled=len(part.regions) > 1))

    def _complete(self) -> None:
        if lacking := completed(self._goal, self.needed, self._ceiling()) - self.needed:
            self.parts.append(Part(lacking, Role.SUPPORT, self._obstacle))

    def _lacks_support(self, outcome: Outcome) -> bool:
        """As against having cured one thing and met another."""
        answer = self._gets_past(outcome)
        if answer is not Answer.SHORT:
            return answer is Answer.UNCLEAR
        needed = self.needed
        return self._is_guess or self._links.closure(needed, self._ceiling()) != needed

    def _support(self, outcome: Outcome) -> Steps[None]:
        """Add what the parts need in order to get past the obstacle."""
        ceiling = self._ceiling()
        for _ in range(_MAX_LEADS):
            lead = self._trials.named(self.needed, outcome, ceiling)
            if not lead:
                break
            chosen = completed(self._goal, self.needed | lead, ceiling)
            after = yield from self._trials.ask(chosen, 0.6)
            if after is ILL_FORMED or likeness(self._goal.guide, outcome, after) is Likeness.SAME:
                break
            self.parts.append(Part(lead, Role.SUPPORT, outcome))
            self._complete()
            outcome = after
            if self._gets_past(outcome) is Answer.ENOUGH:
                return
        for circle in self._circles(outcome, ceiling):
            chosen = completed(self._goal, circle, ceiling)
            is_new = not self._trials.is_known(chosen)
            after = yield from self._trials.ask(chosen, 0.6)
            if self._gets_past(after) is Answer.ENOUGH:
                break
            if is_new and self._is_guess and self._is_back(after):  # isolating can go on from here
                self._drop_guess()
                self._is_guess = False
                return
        yield from self._thin(self._ceiling(), outcome)

    def _circles(self, outcome: Outcome, ceiling: Subset) -> Iterator[Subset]:
        """Ever wider guesses at the support. One that is enough leaves little to thin out."""
        guesses = (
            lacking & ceiling for _, lacking, _ in self._trials.missing(self.needed, outcome)
        )
        lead = next(filter(None, guesses), EMPTY)
        links = Links(self._goal)
        last = self.needed
        for circle in (
            links.closure(self.needed | lead, ceiling),
            links.wary().closure(self.needed | lead, ceiling),
        ):
            if circle != last and 2 * len(circle - self.needed) <= len(ceiling - self.needed):
                yield (last := circle)

    def _thin(self, ceiling: Subset, outcome: Outcome) -> Steps[None]:
        tried, priors = self.needed, self._priors(ceiling)
        if self._is_guess:
            self._drop_guess()
            priors |= dict.fromkeys(tried - self.needed, _IF_LINKED[0])
        thinning = Thinning(self._trials, self._gets_past, ceiling, set(self.needed), priors)
        thinning.missed(tried, outcome)
        if (yield from thinning.thin(lambda seen: self._is_guess and self._is_back(seen))):
            self._adopt(thinning)
        self._is_guess = False

    def _drop_guess(self) -> None:
        del self.parts[-len(self.families()[-1]) :]

    def _is_back(self, outcome: Outcome) -> bool:
        """The choice builds, and meets the very same obstacle."""
        return likeness(self._goal.guide, self._obstacle, outcome) is Likeness.SAME

    def _priors(self, ceiling: Subset) -> dict[int, float]:
        needed, ranking = self.needed, self._ranking()
        weights = {index: ranking.weight(index) for index in ceiling - needed}
        scale = (_OTHERS_EXPECTED + self._is_guess) / sum(weights.values())
        priors = {
            index: min(weight * scale, _IF_ASSOCIATED[0]) for index, weight in weights.items()
        }
        guessed = Links(self._goal)
        for links, (chance, most) in ((guessed.wary(), _IF_ASSOCIATED), (guessed, _IF_LINKED)):
            near = links.closure(needed, ceiling) - needed
            priors |= {index: max(priors[index], min(chance, most / len(near))) for index in near}
        return priors

    def _adopt(self, thinning: Thinning) -> None:
        """One without which the obstacle is back, and which no link explains, is another cause."""
        found = self._ranking().order(thinning.enough - self.needed)
        causes = []
        for index in found:
            chosen, outcome = thinning.proofs.get(index) or (EMPTY, ILL_FORMED)
            is_short = self._gets_past(outcome) is Answer.SHORT
            floor = chosen if is_short else EMPTY
            part = Part(Subset.of([index]), Role.SUPPORT, self._obstacle, floor)
            causes.append((not self._is_back(outcome), part))
        for is_support, part in sorted(causes, key=lambda pair: pair[0]):
            related = self._links.wary().closure(self.needed, thinning.enough)
            is_principal = self._is_guess or not (is_support or part.regions <= related)
            self.parts.append(replace(part, role=Role.PRINCIPAL) if is_principal else part)
            self._is_guess = False
