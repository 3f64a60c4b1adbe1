"""Find a revert that passes, one failure at a time, and the causes that it is made of."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse

from git_diffbisect.failure.results import Test
from git_diffbisect.search.choice import Relations, add_related, shared_choice
from git_diffbisect.search.commits import narrowed_by_commits
from git_diffbisect.search.goals import Answer, Goal
from git_diffbisect.search.guide import Guide, RangeCommit
from git_diffbisect.search.model import Outcome, Steps, Verdict
from git_diffbisect.search.opening import cure_among_pieces, large_ones, without_layout
from git_diffbisect.search.parameters import LIKELY
from git_diffbisect.search.preconditions import Ends
from git_diffbisect.search.settings import Effort, Settings
from git_diffbisect.search.shrinking import Shrinking, probes_to_halve
from git_diffbisect.search.suite import Suite
from git_diffbisect.subset import EMPTY, Subset


@dataclass(frozen=True)
class Part:
    """The share of the revert that cures one failure."""

    regions: Subset
    search: Shrinking
    test: Test | None  # where tests are told apart
    seed: Subset = EMPTY  # its culprits, less those that only let them build
    # Where hunks are mostly layout, or commits were probed, they are unlikely to build on base.
    wants_witness: bool = True

    @property
    def failure(self) -> Outcome:
        return self.search.goal.failure


class Cure:
    def __init__(self, suite: Suite, guide: Guide, ends: Ends, settings: Settings) -> None:
        self.parts: list[Part] = []
        self.suite, self.guide, self.ends, self.settings = suite, guide, ends, settings
        self.is_a_rewrite = False  # so that it is not worth making smaller
        self._fruitless = 0
        self._pieces = EMPTY  # of the parts, if some of those are enough

    @property
    def revert(self) -> Subset:
        return self._pieces or Subset.union(part.regions for part in self.parts)

    @property
    def is_entangled(self) -> bool:
        """The revert has many hunks, and not because it has many causes."""
        parameters, hunks = self.settings.parameters, Subset.union(p.regions for p in self.parts)
        return len(hunks) > max(parameters.many_hunks, parameters.small_cure * len(self.parts))

    def whole(self, choices: Subset, fixed: Subset = EMPTY) -> Shrinking:
        """The search whose goal is that all the followed tests pass."""
        goal = Goal(self.guide, choices, self.ends.failures[-1], fixed, must_pass=True)
        return Shrinking(self.suite.ledger(), goal, self.settings)

    def gather(self) -> Steps[bool]:
        """Cure the followed tests with hunks, and then with pieces. False if the search gave up."""
        self._pieces = EMPTY  # a further hunk may not fit beside them
        is_cured = yield from self._add_parts()
        self.is_a_rewrite = self._has_taken_long(since=0)
        if is_cured and not self.is_a_rewrite:
            self._pieces = yield from self.narrowed(self.revert)
        return is_cured

    def narrowed(self, hunks: Subset, beside: Subset = EMPTY) -> Steps[Subset]:
        """Pieces of these hunks that pass as well, in fewer lines. Empty if there are none."""
        large = large_ones(self.guide, hunks, self.settings)
        pieces = self.guide.pieces(hunks, large) if large else hunks
        if pieces == hunks:
            return EMPTY
        # Many hunks do not come apart, so there only the large ones are in doubt.
        wholes = self.guide.wholes
        are_many = len(hunks) > self.settings.parameters.many_hunks
        small = hunks - large if are_many else EMPTY
        sure = Subset.of(index for index in pieces if wholes(Subset.of([index])) <= small)
        search = self.whole(pieces | beside, fixed=sure | beside)
        found = yield from cure_among_pieces(search, are_many)
        is_smaller = found and self.guide.size(found - beside) < self.guide.size(hunks)
        return found - beside if found and is_smaller else EMPTY

    def _add_parts(self) -> Steps[bool]:
        """Until the followed tests pass, or are excused."""
        suite, start = self.suite, len(self.suite.ledger().log)
        has_commits = len(self._history()) >= self.settings.parameters.fewest_commits
        if not (self.parts or self.settings.confidence or has_commits):
            yield from self._search_together()
        while (suite.followed or not suite.full) and (yield from self._is_failing()):
            if self.is_a_rewrite or self._has_taken_long(since=start):
                return False
            test = self._next_test()
            part = None
            for search, most_probes in self._searches_for(test):
                if part := (yield from self._find_part(test, search, most_probes)):
                    self.parts.append(part)
                    break
            if test in suite.last_resort and not part:
                suite.excuse([test], suite.last_resort[test])
                self._fruitless += 1
            elif not part or part.search.has_given_up:
                return False
        return True

    def _find_part(
        self, test: Test | None, search: Shrinking, most_probes: int | None
    ) -> Steps[Part | None]:
        """Narrow the suspects down: to a commit, to hunks, and to the pieces of those."""
        if most_probes != 0:
            search = yield from narrowed_by_commits(search, self._history())
            finer = without_layout(search)
            if finer and (yield from cure_among_pieces(finer)):
                found = yield from finer.shrink()
                if found and not finer.has_given_up:
                    return Part(found - self.revert, finer, test, wants_witness=False)
        found = yield from search.shrink(most_probes)
        if found and most_probes is not None and self.settings.effort is not Effort.FAST:
            found = yield from search.shrink()  # there is a cure, so it is worth finishing
        if not found or found <= self.revert:
            return None
        return Part(found - self.revert, search, test, wants_witness=not search.goal.guilty)

    def keep(self, revert: Subset) -> None:
        """Narrow the parts to a smaller revert that passes."""
        if self._pieces:  # the parts keep all their hunks, which are known to pass together
            self._pieces = revert
            return
        parts = [replace(part, regions=part.regions & revert) for part in self.parts]
        kept = [part for part in parts if part.regions]
        if all(self.suite.is_side_effect(part.test) for part in kept):
            kept = [replace(parts[0], regions=revert)]  # what cured those cures the broken test too
        self.parts = kept

    def causes(self) -> list[Part]:
        """The parts, by cause. One that cures a side effect joins the cause nearest to it."""
        causes: list[Part] = []
        for part in sorted(self.parts, key=lambda part: self.suite.is_side_effect(part.test)):
            if causes and self.suite.is_side_effect(part.test):
                nearest = min(causes, key=lambda cause: abs(min(cause.regions) - min(part.regions)))
                causes[causes.index(nearest)] = replace(
                    nearest, regions=nearest.regions | part.regions
                )
            else:
                causes += self._independent(part)
        return self._as_pieces(causes) if self._pieces else causes

    def _as_pieces(self, causes: list[Part]) -> list[Part]:
        """Each piece goes to the cause that has its hunk, or else to the first."""
        own = defaultdict[Part, Subset](Subset)
        for piece in (Subset.of([index]) for index in self._pieces):
            either = piece | self.guide.wholes(piece)
            own[next((cause for cause in causes if cause.regions & either), causes[0])] |= piece
        return [
            replace(cause, regions=pieces, seed=cause.seed & self.guide.wholes(pieces) or pieces)
            for cause, pieces in own.items()
        ]

    def _independent(self, part: Part) -> list[Part]:
        """Culprits of one failure are causes of their own, unless the hints relate them."""
        choices = part.search.choices()
        order = choices.belief.suspicion.order
        culprits = Subset.of(i for w in choices.belief.groups for i in order(w & part.regions)[:1])
        taken: set[int] = set()
        found = []
        for culprit in order(culprits) or order(part.regions)[:1]:
            related = add_related(
                part.search.goal, [culprit], Relations.ASSOCIATES, taken, set(part.regions)
            )
            if regions := Subset.of(related):
                found.append(
                    replace(part, regions=regions, seed=regions & culprits or Subset.of([culprit]))
                )
        found[0] = replace(found[0], regions=found[0].regions | part.regions - Subset.of(taken))
        return found

    def _is_failing(self) -> Steps[bool]:
        ledger, probe = self.suite.ledger(), self.whole(self.revert).goal.probe(self.revert, LIKELY)
        seen = ledger.settled.get(self.revert) or (self.revert and (yield from ledger.ask(probe)))
        return not (seen and seen.verdict is Verdict.PASS)

    def _is_cured(self, test: Test) -> bool:
        seen = self.suite.ledger(test).settled.get(self.revert)
        return bool(seen and seen.verdict is Verdict.PASS)

    def _search(self, test: Test | None, choices: Subset, barred: Subset = EMPTY) -> Shrinking:
        revert, ledger = self.revert, self.suite.ledger(*filter(None, [test]))
        failure = ledger.settled.get(revert) if test or revert else None
        goal = Goal(
            self.guide,
            (choices - barred) | revert,
            failure or self.ends.failures[-1],
            revert,
            is_side_effect=self.suite.is_side_effect(test),
            larger_cures=self._larger_cures() if self.suite.is_side_effect(test) else (),
            barred=(choices & barred) - revert,
        )
        return Shrinking(ledger, goal, self.settings)

    def _history(self) -> Sequence[RangeCommit]:
        """The commits to probe: only for the first cause, and only if the failure is steady."""
        is_plain = not (self.parts or self.settings.confidence or self._has_probed_commits())
        return self.guide.history() if is_plain else ()

    def _has_probed_commits(self) -> bool:
        return any(entry.probe.commit for entry in self.suite.ledger().log)

    def _has_taken_long(self, since: int) -> bool:
        """Many probes have gone into an entangled revert. `since` is a position in the log."""
        is_long = len(self.suite.ledger().log) - since > self.settings.parameters.rewrite_probes
        return is_long and self.settings.stall is not None and self.is_entangled

    def _larger_cures(self) -> tuple[Subset, ...]:
        """The supersets of the revert with which the broken tests were seen to pass."""
        passes = self.suite.ledger(*self.suite.broken()).passes()
        return tuple(sorted((off for off in passes if self.revert < off), key=lambda off: off.bits))

    def _next_test(self) -> Test | None:
        """A test that still fails. One that passes on base goes first: it surely has a cure."""
        tests = sorted(self.suite.followed, key=self.suite.last_resort.__contains__)
        return next(filterfalse(self._is_cured, tests), tests[0] if tests else None)

    def _searches_for(self, test: Test | None) -> Iterator[tuple[Shrinking, int | None]]:
        """Ways to cure one more failure, each with its limit of probes.

        To revert a test always cures it, so test code is tried only where it may be to blame.
        """
        suite = self.suite
        choices = suite.choices(test) if test else self.ends.suspects
        few = probes_to_halve(choices)
        if test and test in suite.last_resort:
            search = self._search(test, choices | suite.test_code, barred=suite.test_code)
            yield (
                search,
                few if self._fruitless < self.settings.parameters.fruitless_searches else 0,
            )
            return
        if test and suite.is_side_effect(test) and (near := choices & self._near_revert(test)):
            yield self._search(test, choices, barred=choices - near), few
        if test and (test_code := choices & suite.test_code):
            if test in suite.broken_by_tests or suite.is_side_effect(test):
                yield self._search(test, test_code), None
            else:
                yield self._search(test, choices, barred=test_code), few
        yield self._search(test, choices), few if self.settings.effort is Effort.FAST else None

    def _near_revert(self, test: Test) -> Subset:
        """The rest of the classes that the revert lies in, and what a test's error points to."""
        seen = self.suite.ledger(test).settled.get(self.revert)
        failure = seen and seen.failure
        guesses = self.guide.mismatches(self.revert, failure) if failure and failure.broken else ()
        classes = Subset.of(i for index in self.revert for i in self.guide.whole_definition(index))
        return classes - self.revert | next((g.applied for g in guesses if g.applied), EMPTY)

    def _search_together(self) -> Steps[None]:
        """Each test has suspects of its own, so one probe can halve them for all the tests."""
        suite, parameters = self.suite, self.settings.parameters
        old = [test for test in suite.followed if test in suite.bases]
        tests = _spread([test for test in old if test not in suite.broken_by_tests])
        searches = {
            test: self._search(test, suite.bases[test], barred=suite.test_code)
            for test in tests[: parameters.shared_tests]
        }
        if len(searches) < 2:
            return
        first = next(iter(searches.values()))
        finer = without_layout(first)
        if finer and len(finer.goal.choices) < parameters.few_pieces * len(first.goal.choices):
            return  # most hunks are layout, and few pieces are left to share probes for
        # These probes cannot afford to look for second culprits, and so they assume few.
        shared = replace(parameters, another_culprit=parameters.another_shared_culprit)
        for search in searches.values():
            search.settings = replace(self.settings, parameters=shared)

        def is_sure(search: Shrinking) -> bool:
            choices = search.choices()
            return (
                len(choices.belief.groups) == 1
                and choices.belief.chance_enough(choices.likeliest) > parameters.sure
            )

        while unsure := tuple(s.choices() for s in searches.values() if not is_sure(s)):
            choice = shared_choice(unsure)
            if choice.gain < parameters.least_shared_gain or choice.regions in first.ledger.settled:
                break
            yield from first.sample(choice)
            if len(first.choices().belief.unclear) > parameters.shared_errors:
                break
        guesses = {
            t: s.choices().completed(s.choices().likeliest, Relations.CONFLICTS)
            for t, s in searches.items()
            if is_sure(s)
        }
        together = Subset.union(guesses.values())
        if len(set(guesses.values())) > 1:
            for test, guess in guesses.items():
                is_cured = (yield from searches[test].prove(together, LIKELY)) is Answer.ENOUGH
                if is_cured and guess - self.revert:
                    self.parts.append(Part(guess - self.revert, searches[test], test))


def _spread(tests: list[Test]) -> list[Test]:
    """Neighbours often share a cause, so take one from each suite before a second from any."""
    ranks: dict[Test, int] = {}
    counts: dict[str, int] = {}
    for test in tests:
        ranks[test] = counts[test.suite] = counts.get(test.suite, 0) + 1
    return sorted(tests, key=ranks.__getitem__)
