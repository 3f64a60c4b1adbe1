"""From a revert that passes to its causes: what each broke, and its witness."""

from dataclasses import replace

from git_diffbisect.failure import Likeness
from git_diffbisect.failure.results import Test
from git_diffbisect.search.choice import Relations
from git_diffbisect.search.criteria import has_result
from git_diffbisect.search.cure import Cure, Part
from git_diffbisect.search.goals import Answer, WitnessGoal, is_recognised, witness_guide
from git_diffbisect.search.model import Cause, Finding, Outcome, Probe, Steps
from git_diffbisect.search.parameters import LIKELY, NEARLY_SURE
from git_diffbisect.search.settings import Effort
from git_diffbisect.search.shrinking import Shrinking
from git_diffbisect.subset import EMPTY, Subset


class Explanation:
    def __init__(self, cure: Cure) -> None:
        self._cure, self._suite, self._guide = cure, cure.suite, cure.guide
        self._effort = cure.settings.effort
        self._parts: list[Part] = []
        self._causes: list[Cause] = []
        self._alternatives: tuple[Subset, ...] = ()
        self._unproven = EMPTY

    @property
    def failures(self) -> list[Outcome]:
        return [part.failure for part in self._parts]

    @property
    def culprits(self) -> Subset:
        return Subset.union(cause.culprits for cause in self._causes)

    def finding(self) -> Finding:
        """Where tests are told apart, test code that a cause merely takes along is set apart."""
        by_test, wholes = bool(self._suite.full), self._guide.wholes
        test_code = Subset.of(
            i for i in self.culprits if wholes(Subset.of([i])) <= self._suite.test_code
        )
        of_code = (cause.culprits for cause in self._causes if cause.culprits - test_code)
        lost = Subset.union(of_code) & test_code if by_test else EMPTY
        never_passed = EMPTY if by_test or self.culprits - test_code else self.culprits
        causes = (
            replace(cause, culprits=cause.culprits - lost, tests=self._tests_of(part))
            for cause, part in zip(self._causes, self._parts, strict=False)
        )
        return Finding(
            self.culprits,
            causes=tuple(causes),
            alternatives=self._alternatives,
            never_passed=never_passed,
            lost=lost,
            unproven=self._unproven & self.culprits,
        )

    def explain(self) -> Steps[bool]:
        """False if the revert holds suspects that no probe could separate."""
        if not (yield from self._drop_bystanders()):
            return False
        for part in self._parts:
            search = self._witnessing(part)
            witness = self._smallest_witness(search, part)
            self._causes.append(
                Cause(part.regions, witness, not search.unproven(witness), part.failure.failure)
            )
        for number, part in enumerate(self._parts):
            if self._wants_witness(part):
                yield from self._find_witness(number, part)
        return True

    def keep_least_losing(self, lost: list[Test]) -> Steps[bool]:
        """Keep only the alternative that loses fewest tests. False if they all lose as many."""
        if not (lost and self._alternatives) or len(self._causes) > 1:
            return False
        losses = {}
        for off in self._alternatives:
            results = (yield from self._suite.run(lost, Probe(off, clean=True))).tests
            losses[off] = sum(not (results and results.has_passed(test)) for test in lost)
        best = min(losses, key=losses.__getitem__)
        if losses[best] == max(losses.values()):
            return False
        self._causes, self._alternatives = [replace(self._causes[0], culprits=best)], ()
        return True

    def _wants_witness(self, part: Part) -> bool:
        if self._effort is not Effort.DEFAULT:
            return self._effort is Effort.MINIMAL and self._passes_on_base(part)
        return part.wants_witness and not self._cure.is_entangled and self._passes_on_base(part)

    def _passes_on_base(self, part: Part) -> bool:
        return not part.test or part.test in self._suite.bases

    def _drop_bystanders(self) -> Steps[bool]:
        """Drop the regions that the revert passes without. False if probes cannot tell."""
        cure = self._cure
        whole, shown = cure.whole(cure.revert), EMPTY
        yield from whole.prove(cure.revert, NEARLY_SURE)
        self._parts = cure.causes()
        # A known failure that shows with its culprit alone on base needs that culprit reverted.
        if len(cure.revert) > 1 and self._effort is Effort.DEFAULT and not cure.is_entangled:
            for part in self._parts:
                is_known = part.test or is_recognised(part.failure)
                is_single = len(part.seed) == 1 and part.seed <= self._suite.regions
                if is_known and is_single and self._passes_on_base(part):
                    search = self._witnessing(part)
                    guess = search.choices().completed(EMPTY, Relations.LINKS)
                    is_alone = guess & cure.revert == part.seed
                    if is_alone and (yield from search.prove(guess, LIKELY)) is Answer.ENOUGH:
                        shown |= part.seed
        revert = cure.revert if cure.is_a_rewrite else (yield from whole.trim(cure.revert, shown))
        cure.keep(revert)
        self._parts, self._unproven = cure.causes(), whole.unproven(revert) - shown
        return not whole.has_given_up and not any(
            len(part.regions) > 1
            and all(whole.told_nothing(revert - Subset.of([i])) for i in part.regions)
            for part in self._parts
        )

    def _witnessing(self, part: Part) -> Shrinking:
        suite, accepted = self._suite, {Likeness.SAME}
        if sum(other.test == part.test for other in self._parts) > 1:
            accepted |= {Likeness.LATER, Likeness.CHANGED}
        ledger = suite.ledger(*filter(None, [part.test]))
        # The only cause of a failure is the cause of what full shows.
        full = ledger.settled.get(EMPTY) if len(accepted) == 1 else None
        failure = full if full and (not part.test or has_result(part.test, full)) else part.failure
        seed = self._guide.wholes(part.seed)
        choices = (suite.choices(part.test) if part.test else self._cure.ends.suspects) | seed
        goal = WitnessGoal(
            witness_guide(self._guide, choices),
            choices,
            failure,
            seed,
            accepted=frozenset(accepted),
            kept=suite.regions - choices,
        )
        return Shrinking(ledger, goal, self._cure.settings)

    def _smallest_witness(self, search: Shrinking, part: Part) -> Subset:
        """The best witness so far: first by fewest culprits of other causes, then by size."""
        others, goal = self._guide.wholes(self._cure.revert - part.regions), search.goal
        seen = (
            c for c in search.choices().belief.enough if search.ledger.is_proven(goal.probe(c).off)
        )
        return min(seen, key=lambda c: (len(c & others), len(c)), default=goal.choices)

    def _find_witness(self, number: int, part: Part) -> Steps[None]:
        """Apply the culprit to base. If that passes, find the regions that it fails only with."""
        search, guess, answer = self._witnessing(part), EMPTY, Answer.UNCLEAR
        patience = search.settings.parameters.unclear_witnesses
        for _ in range(patience):
            if answer is Answer.UNCLEAR:
                guess = search.choices().completed(guess, Relations.LINKS)
                answer = yield from search.prove(guess, LIKELY)
        is_minimal = self._effort is Effort.MINIMAL
        if answer is Answer.SHORT or is_minimal:
            yield from search.shrink(patience=None if is_minimal else patience)
        witness = self._smallest_witness(search, part)
        if is_minimal or (
            answer is Answer.SHORT and not search.has_given_up and guess == search.goal.fixed
        ):
            witness = yield from search.trim(witness)
        self._causes[number] = replace(
            self._causes[number], witness=witness, witness_minimal=not search.unproven(witness)
        )
        partners = [w for w in search.choices().belief.groups if len(w) == 1 and w <= witness]
        yield from self._weigh_partners(number, partners)

    def _weigh_partners(self, number: int, partners: list[Subset]) -> Steps[None]:
        """Blame each of the regions that fail only together, unless it just calls the others."""
        guide, cures = self._guide, [self._causes[number].culprits]
        others, small = self.culprits - cures[0], self._cure.settings.parameters.small_cure
        for partner in partners:
            is_new = not partner & guide.wholes(self.culprits)
            is_large = len(guide.wholes(cures[0])) > small
            is_promising = is_large or not guide.only_reaches(partner, cures[0])
            if is_new and is_promising and (yield from self._passes(others | partner)):
                # A single region is a better answer than one that takes many others with it.
                rivals = (cure for cure in cures if len(guide.wholes(cure)) <= small)
                cures = [cure for cure in rivals if not guide.only_reaches(cure, partner)]
                cures.append((yield from self._cure.narrowed(partner, others)) or partner)
        if self._suite.followed:  # a cure that loses no test is better than one that does
            cures = [
                cure for cure in cures if not guide.wholes(cure) & self._suite.test_code
            ] or cures
        if len(cures) > 1 and not (yield from self._passes(others | Subset.union(cures))):
            cures = cures[:1]
        self._causes[number] = replace(self._causes[number], culprits=Subset.union(cures))
        if len(cures) > 1:
            self._alternatives += tuple(sorted((others | cure for cure in cures), key=list))

    def _passes(self, off: Subset) -> Steps[bool]:
        return (yield from self._cure.whole(off).prove(off, LIKELY)) is Answer.ENOUGH

    def _tests_of(self, part: Part) -> tuple[Test, ...]:
        """The tests that failed with this cause alone applied, and never passed with it."""
        suite = self._suite
        tests = [t for t, passes in suite.on_full.items() if not passes and t not in suite.excused]
        others = Subset.union(other.seed for other in self._parts) - part.seed
        own = part.seed | self._guide.wholes(part.seed)
        runs = [
            (entry.probe.off, entry.outcome.tests)
            for entry in suite.ledger().log
            if entry.outcome.tests and not entry.probe.off & own
        ]
        return tuple(
            test
            for test in tests
            if test == part.test
            or not others
            or (
                any(others <= off and results.has_failed(test) for off, results in runs)
                and not any(results.has_passed(test) for _, results in runs)
            )
        )
