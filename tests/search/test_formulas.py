"""The search against bugs that are boolean formulas. Transcripts show any change in run count."""

import random
from itertools import combinations
from statistics import mean

import pytest
from oracles import FAIL, PASS, SKIP, formula, letters, regions, search

from git_diffbisect.search.model import Outcome, Stop, Verdict
from git_diffbisect.search.preconditions import (
    BaseDoesNotPassError,
    FullDoesNotFailError,
    FullIsFlakyError,
)
from git_diffbisect.search.settings import Effort
from git_diffbisect.subset import EMPTY

PRECONDITIONS = ["abcdefgh FAIL full", "abcdefgh FAIL full", "........ PASS base"]


def test_one_culprit():
    found = search(8, formula("f"))
    assert found.transcript() == [
        *PRECONDITIONS,
        "....efgh FAIL narrow",
        "......gh PASS narrow",
        "abcd.fgh FAIL narrow",
        "abcde.gh PASS narrow",
        ".....f.. FAIL witness",
        "abcde.gh PASS confirm",
    ]
    assert (found.culprits, found.witnesses, found.finding.passes) == ("f", ["f"], 2)
    assert found.finding.causes[0].witness_minimal


def test_two_that_fail_only_together_are_one_cause():
    found = search(8, formula("c and g"))
    assert found.transcript() == [
        *PRECONDITIONS,
        "....efgh PASS narrow",
        "..cdefgh FAIL narrow",
        "ab.defgh PASS narrow",
        "..c..... PASS witness",
        "..cde... PASS witness",
        "..c..f.. PASS witness",
        "..c...g. FAIL witness",
        "......g. PASS witness",
        "abcdef.h PASS narrow",
        "ab.def.h PASS narrow",
        "ab.def.h PASS confirm",
    ]
    assert (found.culprits, found.witnesses) == ("cg", ["cg"])
    assert list(map(letters, found.finding.alternatives)) == ["c", "g"]
    assert found.finding.causes[0].witness_minimal


def test_independent_causes_with_the_same_failure():
    found = search(8, formula("b or g"))
    assert found.transcript() == [
        *PRECONDITIONS,
        "....efgh FAIL narrow",
        "......gh FAIL narrow",
        "abcdef.h FAIL narrow",
        "abcdefg. FAIL narrow",
        "...defg. FAIL narrow",
        "...def.h PASS narrow",
        ".bcdef.h FAIL narrow",
        "a.cdef.h PASS narrow",
        "a.cdefgh FAIL narrow",
        ".b...... FAIL witness",
        "......g. FAIL witness",
        "a.cdef.h PASS confirm",
    ]
    assert (found.culprits, found.witnesses) == ("bg", ["b", "g"])


@pytest.mark.parametrize(
    ("fails", "skips", "culprits", "witnesses"),
    [
        ("a and d and h", "False", "adh", ["adh"]),
        ("a or d or h", "False", "adh", ["a", "d", "h"]),
        ("(a and f) or c", "False", "acf", ["af", "c"]),
        ("(a and f) or (c and h)", "False", "acfh", ["af", "ch"]),
        ("f", "f and not b", "f", ["bf"]),
        ("f", "a != h", "f", ["f"]),
        ("c", "g and not c", "cg", ["c"]),
        ("(c and not e) or g", "False", "g", ["g"]),
    ],
)
def test_minimal_answers(fails, skips, culprits, witnesses):
    found = search(8, formula(fails, skips), effort=Effort.MINIMAL)
    assert (found.culprits, found.witnesses, found.finding.stop) == (culprits, witnesses, None)
    assert all(cause.witness_minimal for cause in found.finding.causes)


def test_a_witness_that_was_not_challenged_is_not_called_minimal():
    (cause,) = search(8, formula("f", "f and not b")).finding.causes
    assert regions("bf") < cause.witness
    assert not cause.witness_minimal


def test_what_only_exit_125_divides_is_a_cluster():
    found = search(8, formula("f", "f != b")).finding
    assert (found.culprits, letters(found.cluster), found.stop) == (EMPTY, "bf", Stop.UNRESOLVED)


def test_a_diff_that_cannot_be_tested_in_part_is_given_up():
    found = search(1000, lambda off: {0: FAIL, 1000: PASS}.get(len(off), SKIP))
    assert (len(found.finding.cluster), found.finding.stop) == (1000, Stop.UNRESOLVED)
    assert found.runs < 70


def test_a_spent_budget_leaves_the_smallest_pass_as_a_cluster():
    found = search(8, formula("c"), budget=4).finding
    assert (found.culprits, letters(found.cluster), found.stop) == (EMPTY, "abcd", Stop.PROBES)


def test_fast_finds_one_cause_without_a_witness_and_leaves_two_as_a_cluster():
    one = search(8, formula("f"), effort=Effort.FAST)
    assert (one.culprits, one.runs) == ("f", 8)
    two = search(8, formula("b or g"), effort=Effort.FAST).finding
    assert (two.culprits, two.stop) == (EMPTY, Stop.FAST)
    assert regions("bg") <= two.cluster


@pytest.mark.parametrize(("confirm", "runs"), [(0, 7), (1, 9), (3, 13)])
def test_confirm_reruns_the_first_failure_and_the_revert(confirm, runs):
    assert search(8, formula("f"), confirm=confirm).runs == runs


def test_preconditions():
    with pytest.raises(BaseDoesNotPassError):
        search(3, formula("True"))
    with pytest.raises(FullDoesNotFailError):
        search(3, formula("False"))
    outcomes = iter([FAIL, PASS])
    with pytest.raises(FullIsFlakyError):
        search(3, lambda off: next(outcomes))


def test_a_revert_that_fails_its_rerun_is_not_reported():
    outcomes = iter([FAIL, FAIL, PASS, PASS, FAIL, FAIL])
    found = search(2, lambda off: next(outcomes))
    assert (found.finding.culprits, found.finding.stop) == (EMPTY, Stop.DISAGREEMENT)
    assert letters(found.finding.cluster) == "ab"
    assert found.log[-1].outcome.verdict is Verdict.UNRESOLVED


def test_tests_stay_applied_only_if_base_passes_with_them():
    problem = {"keepable": (regions("h"), EMPTY), "tests": regions("h")}
    noticed = search(8, formula("c and h"), problem=problem)
    assert (noticed.culprits, letters(noticed.finding.kept)) == ("c", "h")
    hopeless = search(8, formula("h"), problem=problem)
    assert (hopeless.finding.kept, letters(hopeless.finding.never_passed)) == (EMPTY, "h")


def test_a_hang_is_the_failure_only_under_the_users_timeout():
    def oracle(off):
        return PASS if 2 in off else Outcome(Verdict.UNRESOLVED, timed_out=True)

    assert search(8, oracle, hang_can_fail=True).culprits == "c"
    with pytest.raises(FullDoesNotFailError):
        search(8, oracle)


def test_one_silent_culprit_among_1024_takes_at_most_16_runs():
    for culprit in [0, 511, 512, 1022, 1023, *random.Random(1).sample(range(1024), 10)]:
        found = search(1024, lambda off, culprit=culprit: PASS if culprit in off else FAIL)
        assert list(found.finding.culprits) == [culprit]
        assert found.runs <= 16


def test_any_silent_pair_among_9_takes_at_most_16_runs_and_15_on_average():
    found = {a + b: search(9, formula(f"{a} and {b}")) for a, b in combinations("abcdefghi", 2)}
    assert all(result.culprits == pair for pair, result in found.items())
    runs = [result.runs for result in found.values()]
    assert max(runs) <= 16
    assert mean(runs) <= 15


def flaky_search(seed, count):
    dice = random.Random(seed)
    culprits = sorted(dice.sample(range(64), count))

    def oracle(off):
        return FAIL if any(c not in off for c in culprits) and dice.random() < 0.5 else PASS

    finding = search(64, oracle, confidence=0.99).finding
    return list(finding.culprits) == culprits and finding.confidence >= 0.99


def test_a_failure_that_shows_half_of_the_time_is_found_in_95_of_100():
    assert sum(flaky_search(seed, 1) for seed in range(100)) >= 95


def test_two_flaky_causes_are_both_found():
    assert sum(flaky_search(seed, 2) for seed in range(20)) >= 17
