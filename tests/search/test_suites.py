"""Searches of a whole suite. Each test is a function of the regions that are applied."""

import random

import pytest
from oracles import regions, search_probes

from git_diffbisect.failure import Failure
from git_diffbisect.failure.results import OTHER_STEPS, Result, Results, Test
from git_diffbisect.search.guide import Guide, Mismatch
from git_diffbisect.search.model import Outcome, Purpose, Stop, Verdict
from git_diffbisect.search.preconditions import AlreadyFailingError
from git_diffbisect.subset import EMPTY, Subset

A, B, C, D, E, F, G, H = range(8)
LAST_IS_TEST_CODE = {"keepable": (regions("h"), EMPTY), "tests": regions("h")}


def suite(size, tests, can_focus=True, lint=lambda on: True, unbuilt=(), **options):
    """A test gives True, False, or None if the candidate lacks it. It is named `file:name`."""

    def run(probe):
        on, results = set(range(size)) - set(probe.off), []
        for name, passes in {**tests, "z:other": lambda on: True}.items():
            test = Test("fake", name.partition(":")[0], name)
            if probe.focus and can_focus and not any(map(test.is_in, probe.focus)):
                continue
            if (passed := passes(on | {r.test.name for r in results})) is not None:
                results.append(Result(test, passed))
        results += [Result(OTHER_STEPS, lint(on))] * probe.is_forgiving
        told = Results(results, lambda r: Failure(str(r.test), broken=r.test.name in unbuilt))
        if (told.failed and not probe.is_forgiving) or not lint(on):
            return Outcome(Verdict.FAIL, 1, failure=Failure("failed"), tests=told)
        return Outcome(Verdict.PASS, 0, tests=told)

    return search_probes(size, run, reads_tests=True, **options)


def broken_by(*culprits):
    return lambda on: not on.issuperset(culprits)


def names(tests):
    return [test.name for test in tests]


def whole_runs(found):
    return [e.probe.purpose for e in found.log if not (e.focused or e.memoized)]


def test_only_the_first_and_the_last_run_are_whole():
    found = suite(8, {"a:one": broken_by(C)})
    assert (found.culprits, found.witnesses, found.finding.passes) == ("c", ["c"], 1)
    assert whole_runs(found) == [Purpose.FULL, Purpose.CONFIRM]
    assert names(found.finding.tests.broken) == ["a:one"]


@pytest.mark.parametrize("options", [{"focus": False}, {"can_focus": False}])
def test_with_no_focus_a_test_whose_feature_is_reverted_does_not_mislead(options):
    tests = {"a:one": broken_by(F), "a:new": lambda on: A in on if H in on else None}
    found = suite(8, tests, problem=LAST_IS_TEST_CODE, **options)
    assert (found.culprits, found.finding.lost) == ("f", EMPTY)
    assert not any(entry.focused for entry in found.log)


def test_five_causes_among_128_share_their_probes():
    for seed in range(15):
        culprits = random.Random(seed).sample(range(128), 5)
        found = suite(128, {f"a:{index}": broken_by(index) for index in culprits})
        assert {(*c.culprits, *names(c.tests)) for c in found.finding.causes} == {
            (index, f"a:{index}") for index in culprits
        }
        assert found.runs <= 20


def test_a_test_that_was_already_failing_is_listed_and_ignored():
    found = suite(8, {"a:red": lambda on: False, "a:one": broken_by(D)})
    groups = found.finding.tests
    assert (found.culprits, found.finding.stop) == ("d", None)
    assert (names(groups.already_failing), names(groups.broken)) == (["a:red"], ["a:one"])
    with pytest.raises(AlreadyFailingError) as refusal:
        suite(8, {"a:red": lambda on: False})
    assert names(refusal.value.tests) == ["a:red"]


@pytest.mark.parametrize("first", ["a:first", "b:first"])
def test_a_failure_that_needs_an_earlier_test_widens_the_focus(first):
    found = suite(8, {first: lambda on: True, "a:second": broken_by(E, first)})
    assert (found.culprits, found.finding.stop) == ("e", None)
    assert any(e.focused for e in found.log if e.probe.purpose is Purpose.NARROW) == (first < "b")


def test_tests_that_the_revert_breaks_join_the_search():
    tests = {"a:one": broken_by(B), "b:two": lambda on: B in on or C not in on}
    found = suite(8, tests)
    assert (found.culprits, len(found.finding.causes), len(whole_runs(found))) == ("bc", 1, 3)
    assert names(found.finding.tests.broken) == ["a:one"]


def test_what_the_revert_keeps_from_building_is_first_sought_where_its_error_points():
    class Compiler(Guide):
        def mismatches(self, off, failure):
            return [Mismatch(Subset.of([A]), Subset.of([40]))]

    tests = {"a:one": broken_by(A), "b:example": lambda on: A in on or 40 not in on}
    found = suite(64, tests, unbuilt=["b:example"], guide=Compiler())
    assert list(found.finding.culprits) == [A, 40]
    narrowing = [e.probe for e in found.log if e.probe.purpose is Purpose.NARROW and not e.memoized]
    assert [list(probe.off) for probe in narrowing if len(probe.focus) == 2] == [[A, 40]]


def test_a_new_test_that_needs_the_culprit_is_listed_and_never_searched():
    tests = {"a:one": broken_by(B), "b:new": lambda on: B in on if H in on else None}
    found = suite(8, tests, problem=LAST_IS_TEST_CODE)
    groups = found.finding.tests
    assert (found.culprits, found.finding.lost, found.finding.passes) == ("b", EMPTY, 1)
    assert names(groups.lost) == names(groups.still_failing) == ["b:new"]
    purposes = [entry.probe.purpose for entry in found.log]
    assert Purpose.NARROW not in purposes[purposes.index(Purpose.CONFIRM) :]


def test_a_lost_test_and_one_that_never_passed_are_told_apart():
    tests = {
        "a:one": broken_by(B),
        "b:lost": lambda on: B in on if G in on else None,
        "c:wish": lambda on: False if H in on else None,
    }
    problem = {"keepable": (regions("gh"), EMPTY), "tests": regions("gh")}
    finding = suite(8, tests, problem=problem).finding
    groups = finding.tests.broken, finding.tests.lost, finding.tests.never_passed
    assert (finding.culprits, finding.stop) == (regions("b"), None)
    assert list(map(names, groups)) == [["a:one"], ["b:lost"], ["c:wish"]]


def test_where_only_a_new_test_fails_and_has_no_cure_nothing_is_blamed():
    tests = {"c:wish": lambda on: False if H in on else None}
    finding = suite(8, tests, problem=LAST_IS_TEST_CODE).finding
    assert (finding.revert, finding.stop) == (EMPTY, Stop.NEVER_PASSED)
    assert names(finding.tests.never_passed) == ["c:wish"]


def test_changed_test_code_that_breaks_an_old_test_is_the_culprit():
    finding = suite(8, {"a:one": broken_by(H)}, problem=LAST_IS_TEST_CODE).finding
    assert (finding.culprits, finding.never_passed, finding.lost) == (regions("h"), EMPTY, EMPTY)
    assert names(finding.tests.broken) == ["a:one"]


def test_of_two_cures_the_one_that_loses_no_test_is_chosen():
    tests = {"a:one": broken_by(B, F), "b:new": lambda on: B in on if H in on else None}
    finding = suite(8, tests, problem=LAST_IS_TEST_CODE).finding
    assert (finding.culprits, finding.tests.lost, finding.passes) == (regions("f"), (), 1)


def test_a_new_test_that_one_hunk_breaks_blames_that_hunk():
    tests = {"b:new": lambda on: (A in on and F not in on) if H in on else None}
    found = suite(8, tests, problem=LAST_IS_TEST_CODE)
    assert (found.culprits, found.finding.never_passed) == ("f", EMPTY)
    assert names(found.finding.tests.broken) == ["b:new"]


def test_a_focused_run_of_no_test_is_no_pass():
    tests = {"a:one": lambda on: None if G in on and A not in on else F not in on}
    found = suite(8, tests)
    assert found.culprits == "f"
    for entry in found.log:
        if A in entry.probe.off and G not in entry.probe.off:
            assert entry.outcome.verdict is Verdict.UNRESOLVED


def test_another_step_of_the_command_must_pass_too():
    found = suite(8, {"a:one": broken_by(B)}, lint=lambda on: B in on or G not in on)
    assert (found.finding.culprits, found.finding.passes > 0) == (Subset.of([B, G]), True)


def test_a_stopped_search_does_not_claim_that_the_whole_command_passed():
    finding = suite(8, {"a:one": broken_by(C)}, budget=5).finding
    assert C in finding.revert
    assert finding.passes == 0


def test_a_flaky_test_is_followed():
    dice = random.Random(1)
    found = suite(16, {"a:one": lambda on: 11 not in on or dice.random() < 0.5}, confidence=0.99)
    assert (list(found.finding.culprits), found.finding.confidence >= 0.99) == ([11], True)


@pytest.mark.parametrize("culprit", range(B, H))
def test_a_new_test_that_goes_with_its_new_module_is_cured_by_other_code_first(culprit):
    """Reverting a takes the test out with it, which is no cure of it."""

    def new_test(on):
        return culprit not in on if {A, H} <= on else None

    found = suite(8, {"b:new": new_test}, problem=LAST_IS_TEST_CODE, guide=Linking())
    assert (list(found.finding.culprits), found.finding.never_passed) == ([culprit], EMPTY)
    narrowing = [e.outcome.verdict for e in found.log if e.probe.purpose is Purpose.NARROW]
    assert narrowing.count(Verdict.UNRESOLVED) <= 1


class Linking(Guide):
    def dependants(self, index):
        return [H] if index == A else []
