"""Every statement about a generated suite is true of it, whatever is wrong with its tests."""

import random
from dataclasses import dataclass, field

import pytest
from oracles import search_probes

from git_diffbisect.failure import Failure
from git_diffbisect.failure.results import OTHER_STEPS, Result, Results, Test
from git_diffbisect.search.model import Outcome, Stop, Verdict
from git_diffbisect.search.preconditions import AlreadyFailingError
from git_diffbisect.subset import EMPTY, Subset

SOURCE = 16
NEW_TESTS = SOURCE  # the one region of test code
EVERYTHING = Subset.span(range(SOURCE + 1))
FLAKY = Test("fake", "flaky", "flaky")


@dataclass
class Generated:
    """A check is given the applied regions and the names of the tests that ran before it. It
    returns a result, or None if the candidate has no such test."""

    checks: list = field(default_factory=list)
    needed: set = field(default_factory=set)
    stops_early: bool = False
    can_forgive: bool = True
    flaky_runs: frozenset = frozenset()  # on which of its own runs the flaky test fails
    _flaky_count: int = 0

    def truth(self, off):
        """Whether each test passes when all of them run."""
        return {result.test: result.passed for result in self._results(off, None, False)}

    def run(self, probe):
        forgives = self.can_forgive and probe.is_forgiving
        stops = self.stops_early and not forgives and not probe.focus
        results = list(self._results(probe.off, probe.focus, stops))
        has_stopped = stops and not all(result.passed for result in results)
        if not has_stopped and any(map(FLAKY.is_in, probe.focus or [FLAKY])):
            self._flaky_count += 1
            results.append(Result(FLAKY, self._flaky_count not in self.flaky_runs))
        is_green = forgives or all(result.passed for result in results)
        results = [Result(r.test, r.passed, forgiven=forgives) for r in results]
        results += [Result(OTHER_STEPS, True)] * (is_green and probe.is_forgiving)
        tests = Results(results, lambda result: Failure(result.test.enclosing or str(result.test)))
        if is_green:
            return Outcome(Verdict.PASS, 0, tests=tests)
        return Outcome(Verdict.FAIL, 1, failure=Failure(""), tests=tests, stopped_early=has_stopped)

    def _results(self, off, focus, stops):
        applied, earlier = set(EVERYTHING - off), set()
        for check in self.checks:
            result = check(applied, earlier)
            if result and (not focus or any(map(result.test.is_in, focus))):
                earlier.add(result.test.name)
                yield result
                if stops and not result.passed:
                    return


def generate(seed):
    dice = random.Random(seed)
    free = dice.sample(range(SOURCE), SOURCE)
    suite = Generated(stops_early=dice.random() < 0.3, can_forgive=dice.random() < 0.7)

    def culprit():
        suite.needed.add(free[-1])
        return free.pop()

    def check(name, passes, file=None, is_new=False, ordinal=0):
        test = Test("fake", file or dice.choice("abc"), name, ordinal=ordinal)
        return lambda on, ran: (not is_new or NEW_TESTS in on) and Result(test, passes(on, ran))

    def twins():
        bug, broken = culprit(), dice.randrange(2)
        return [
            check("twin", lambda on, ran, n=n: n == broken and bug not in on, "t", ordinal=n)
            for n in range(2)
        ]

    def unstable_id():
        bug = culprit()

        def case(on, ran):
            name = f"rate[{500 if bug in on else 5}]"
            return Result(Test("fake", "u", name, enclosing="rate"), bug not in on)

        return [case]

    def order_dependence():
        bug = culprit()
        return [
            check("loads", lambda on, ran: True, dice.choice("op")),
            check("needs", lambda on, ran: "loads" in ran and bug not in on, "o"),
        ]

    def needs_a_larger_revert():
        partner = culprit()
        return [check("pair", lambda on, ran: first in on or partner not in on)]

    first = culprit()
    kinds = [
        lambda: [check("old", lambda on, ran: False)],
        lambda: [check("lost", lambda on, ran: first in on, is_new=True)],
        lambda: [check("wish", lambda on, ran: False, is_new=True)],
        twins,
        unstable_id,
        order_dependence,
        needs_a_larger_revert,
    ]
    groups = [kind() for kind in kinds if dice.random() < 0.4]
    groups += [[check("broken", lambda on, ran: first not in on)], [check("fine", lambda *_: True)]]
    dice.shuffle(groups)
    suite.checks = [each for group in groups for each in group]
    start = dice.randint(1, 3)
    suite.flaky_runs = frozenset(range(start, start + dice.randrange(3)))
    return suite


def searched(suite, budget=5000):
    problem = {"keepable": (Subset.of([NEW_TESTS]), EMPTY), "tests": Subset.of([NEW_TESTS])}
    return search_probes(SOURCE + 1, suite.run, budget, reads_tests=True, problem=problem)


def check_groups(suite, finding):
    groups, full, base = finding.tests, suite.truth(EMPTY), suite.truth(EVERYTHING)
    after = suite.truth(finding.revert)
    assert set(groups.flaky) <= {FLAKY}
    for test in set(groups.broken) - {FLAKY}:
        assert full[test] is False and base.get(test, True)
    for test in groups.already_failing:
        assert (full[test], base[test]) == (False, False)
    for test in groups.lost:
        assert full[test] and not base.get(test) and not after.get(test)
    for test in groups.never_passed:
        assert test.name == "wish"
    if groups.still_failing is not None and not groups.stopped_early:
        failing = {test for test, passes in after.items() if not passes}
        assert set(groups.still_failing) - {FLAKY} == failing


@pytest.mark.parametrize(
    "seeds", [range(start, start + 25) for start in range(0, 150, 25)], ids=str
)
def test_every_statement_is_true(seeds):
    for seed in seeds:
        suite = generate(seed)
        is_cut_off = suite.stops_early and not suite.can_forgive
        try:
            finding = searched(suite).finding
        except AlreadyFailingError as refusal:
            assert is_cut_off and refusal.outcome.stopped_early
            assert {test.name for test in refusal.tests} <= {"old", "twin"}
            continue
        check_groups(suite, finding)
        # A lost test that stops the runner keeps the others from running.
        assert set(finding.culprits - (finding.lost if is_cut_off else EMPTY)) <= suite.needed, seed
        assert FLAKY not in finding.tests.broken
        if is_cut_off and (finding.tests.stopped_early or finding.stop is Stop.NEVER_PASSED):
            continue
        assert (set(finding.culprits - finding.lost), finding.stop, finding.passes > 0) == (
            suite.needed,
            None,
            True,
        ), seed


def test_a_search_that_is_stopped_anywhere_offers_a_revert_that_cured_a_broken_test():
    for seed in range(12):
        suite = generate(seed)
        suite.stops_early, suite.flaky_runs = False, frozenset()
        log = searched(suite).log
        last = None
        for budget in range(1, len(log), 2):
            finding = searched(suite, budget).finding
            assert finding.revert or not last, (seed, budget)
            if last := finding.revert:
                check_groups(suite, finding)
                after = suite.truth(finding.revert)
                assert any(after.get(test, True) for test in finding.tests.broken)
