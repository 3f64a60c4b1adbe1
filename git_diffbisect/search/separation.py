"""Cure the followed tests one by one, after a search for all their causes in the same probes.

Each test has suspects of its own. A probe that reverts half of every test's suspects halves them
all at once, so five causes take little more than one.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

from git_diffbisect.failure import Likeness
from git_diffbisect.failure.results import Test
from git_diffbisect.search.conflicts import completed
from git_diffbisect.search.goals import Answer, Reverting, likeness
from git_diffbisect.search.guide import Guide, Ranking
from git_diffbisect.search.model import Outcome, Steps, Verdict
from git_diffbisect.search.narrowing import Narrowing, Part, Role
from git_diffbisect.search.splits import Links
from git_diffbisect.search.suite import Suite
from git_diffbisect.search.trials import ILL_FORMED, Trials
from git_diffbisect.subset import EMPTY, Subset

_MOST_TESTS = 12  # that have suspects of their own; the others are cured afterwards
_MOST_UNCLEAR = 3  # probes that tell nothing of a test, before a narrowing takes it over
_NEGLIGIBLE = 0.05  # beside a test's likeliest suspect: too little to risk in the same probe
_HOPELESS = 0.003  # beside its likeliest at the start: no single region is the cure


@dataclass
class Cure:
    """The parts of a revert with which the followed tests pass."""

    suite: Suite
    guide: Guide
    test_code: Subset
    patience: int
    parts: list[Part]

    @property
    def needed(self) -> Subset:
        return Subset.union(part.regions for part in self.parts)

    def gather(self, *, is_fast: bool, is_flaky: bool) -> Steps[bool]:
        """False if some test is left failing."""
        suite = self.suite
        if len(old := [t for t in suite.followed if t not in suite.new]) > 1 and not self.parts:
            choices = Subset.union(suite.bases[test] for test in old)
            yield from self._guess([] if is_flaky else old, choices)
        while failing := (yield from self._failing()):
            before = self.needed
            test = min(failing, key=self._needs_its_hunks)
            if self._needs_its_hunks(test):
                yield from self._cure_changed([t for t in failing if self._needs_its_hunks(t)])
            if self.needed == before and not (yield from self._narrow(test, is_fast)):
                return False
        return True

    def _needs_its_hunks(self, test: Test) -> bool:
        """Base fails this version of the test, and no revert of code is known to cure it."""
        is_changed = self.suite.bases[test] & self.test_code
        return test in self.suite.new or bool(is_changed and self.suite.full.has_passed(test))

    def _cure_changed(self, tests: list[Test]) -> Steps[None]:
        """Taking a test out always cures it, so any cure in the code must be sought first."""
        before, suite = self.needed, self.suite
        everything = Subset.union(suite.bases[test] for test in tests)
        yield from self._guess(
            list(filter(suite.full.has_failed, tests)), everything - self.test_code
        )
        if self.needed == before:
            yield from self._guess(tests, everything & self.test_code)

    def _failing(self) -> Steps[list[Test]]:
        needed, tests = self.needed, self.suite.followed
        ledger = self.suite.ledger()
        if (
            needed
            and (yield from ledger.ask(Reverting(self.guide, needed).probe(needed, 0.85))).verdict
            is Verdict.PASS
        ):
            return []
        seen = ledger.settled.get(needed)
        return [t for t in tests if not (seen and seen.tests and seen.tests.has_passed(t))] or tests

    def _narrow(self, test: Test, is_fast: bool) -> Steps[bool]:
        suite, before = self.suite, self.needed
        ledger = suite.ledger(test)
        trials = Trials(ledger, Reverting(self.guide, suite.bases[test] | before))
        outcome = yield from trials.ask(before, 0.15)
        obstacle = ledger.settled[EMPTY] if suite.full.has_failed(test) else outcome
        narrowing = Narrowing(trials, obstacle, self.patience)
        narrowing.parts = list(self.parts)
        most = len(narrowing.families()) + 1 if is_fast else None
        is_cured = yield from narrowing.gather(max_principals=most)
        self.parts = [part for part in narrowing.parts if part.regions <= before]
        self._add(test, [part for part in narrowing.parts if not part.regions <= before])
        return is_cured and self.needed != before

    def _add(self, test: Test, parts: list[Part]) -> None:
        """A test that passes on full has no cause of its own: the nearest revert broke it."""
        if not (self.parts and self.suite.full.has_passed(test)):
            self.parts += [replace(part, test=test) for part in parts]
            return
        for part in parts:
            distances = [abs(min(other.regions) - min(part.regions)) for other in self.parts]
            nearest = distances.index(min(distances))
            self.parts.insert(nearest + 1, replace(part, role=Role.SUPPORT, test=test))

    def _guess(self, tests: list[Test], choices: Subset) -> Steps[None]:
        """Add a part for each of these tests that one region cures."""
        needed = self.needed
        goal = Reverting(self.guide, choices | needed)
        obstacles = {test: self.suite.ledger(test).settled.get(needed) for test in _spread(tests)}
        failing = {test: seen for test, seen in obstacles.items() if seen and seen.failure}
        tried: list[Subset] = []  # each of these would not parse, and so was never run

        def suspects() -> dict[Test, _Suspects]:
            return {t: self._suspects(t, seen, goal, tried) for t, seen in failing.items()}

        while more := _halving(tuple(suspects().values()), Links(goal)):
            trials, off = (
                Trials(self.suite.ledger(), goal),
                completed(goal, needed | more, goal.choices),
            )
            if trials.is_known(off) or off in tried:
                break
            if (yield from trials.ask(off, 0.5)) is ILL_FORMED:
                tried.append(off)
        guesses = {
            test: found.likeliest
            for test, found in suspects().items()
            if found.is_narrow(Links(goal))
        }
        if not guesses:
            return
        off = completed(goal, needed | Subset.union(guesses.values()), goal.choices)
        yield from Trials(self.suite.ledger(), goal).ask(off, 0.85)
        for test, guess in guesses.items():
            after = self.suite.ledger(test).settled.get(off)
            if after and after.verdict is Verdict.PASS and not guess <= self.needed:
                self._add(test, [Part(guess, Role.PRINCIPAL, failing[test])])
        if self.needed != needed and (lacking := completed(goal, self.needed, off) - self.needed):
            self.parts.append(Part(lacking, Role.SUPPORT, self.parts[-1].obstacle))

    def _suspects(
        self, test: Test, obstacle: Outcome, goal: Reverting, unclear: list[Subset]
    ) -> "_Suspects":
        needed = self.needed
        regions, unclear = goal.choices - needed, list(unclear)
        everything = regions
        for off, outcome in self.suite.ledger(test).settled.items():
            if not needed < off or not off < goal.choices:
                continue
            if goal.answer(outcome, obstacle) is Answer.ENOUGH:
                regions &= off
            elif likeness(self.guide, obstacle, outcome) is Likeness.SAME:
                regions -= off
            else:
                unclear.append(off)
        ranking = self.guide.ranking(obstacle.failure, needed)
        if regions and _top_weight(ranking, regions) < _HOPELESS * _top_weight(ranking, everything):
            regions = EMPTY
        return _Suspects(ranking, regions, tuple(off for off in unclear if off & regions))


@dataclass(frozen=True)
class _Suspects:
    """The regions that may each, by itself, be the cure of one test."""

    ranking: Ranking
    regions: Subset
    unclear: tuple[Subset, ...]  # reverts after which the test did not build, or failed otherwise

    @property
    def likeliest(self) -> Subset:
        return Subset.of(self.ranking.order(self.regions)[:1])

    def is_narrow(self, links: Links) -> bool:
        """No probe could tell the likeliest region from the rest."""
        return bool(self.regions) and links.closure(self.likeliest, self.regions) == self.regions

    def chances(self) -> dict[int, float]:
        """A region that was part of an unclear revert is less worth a probe."""
        if len(self.regions) < 2 or len(self.unclear) >= _MOST_UNCLEAR:
            return {}
        weights = {index: self.ranking.weight(index) for index in self.ranking.order(self.regions)}
        for off in self.unclear:
            weights |= {
                i: weights[i] * (1 - 1 / len(off & self.regions)) ** 2 for i in off & self.regions
            }
        total = sum(weights.values())
        return {index: weight / total for index, weight in weights.items() if weight}


@lru_cache(maxsize=4096)
def _halving(suspects: tuple[_Suspects, ...], links: Links) -> Subset:
    """A revert that holds half of each test's suspicion, or less after unclear probes."""
    tests = [(found.chances(), 0.5 / 2 ** len(found.unclear)) for found in suspects]
    roots: dict[int, float] = {}
    for chances, _ in tests:
        least = _NEGLIGIBLE * max(chances.values(), default=0)
        roots |= {i: max(c, roots.get(i, 0)) for i, c in chances.items() if c >= least}
    free, shares = set(links.goal.choices), [0.0] * len(tests)

    def error(shares: list[float]) -> float:
        """A share of all or nothing tells nothing."""
        return sum(
            abs(share - aim) if 1e-9 < share < 1 - 1e-9 else 1.0
            for share, (_, aim) in zip(shares, tests, strict=True)
        )

    for root in sorted(roots, key=lambda index: -roots[index]):
        group = list(links.reach([root], free)) if root in free else []
        after = [
            share + sum(chances.get(index, 0) for index in group)
            for share, (chances, _) in zip(shares, tests, strict=True)
        ]
        if error(after) < error(shares) - 1e-12:
            shares = after
            free.difference_update(group)
    return links.goal.choices - Subset.of(free)


@lru_cache(maxsize=4096)
def _top_weight(ranking: Ranking, regions: Subset) -> float:
    return max(map(ranking.weight, regions))


def _spread(tests: list[Test]) -> list[Test]:
    """Neighbours often share a cause, so take one from each suite before a second from any."""
    ranks: dict[Test, int] = {}
    counts: dict[str, int] = {}
    for test in tests:
        ranks[test] = counts[test.suite] = counts.get(test.suite, 0) + 1
    chosen = set(sorted(tests, key=ranks.__getitem__)[:_MOST_TESTS])
    return [test for test in tests if test in chosen]
