"""Flaky failures, and the bound that certifies them."""

from fractions import Fraction
from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reduce.harness import needing, numbered

from git_diffbisect.reduce.reproduce import lower_bound


@pytest.mark.parametrize(
    ("failures", "runs", "confidence", "bound"),
    [
        (0, 10, 0.95, 0.0),
        # Closed forms.
        (1, 10, 0.95, 1 - 0.95 ** (1 / 10)),
        (29, 29, 0.95, 0.05 ** (1 / 29)),
        (5000, 5000, 0.95, 0.05 ** (1 / 5000)),
        # The lower ends of the textbook two-sided 95% intervals.
        (5, 10, 0.975, 0.18709),
        (8, 10, 0.975, 0.44390),
        (50, 100, 0.975, 0.39832),
    ],
)
def test_known_clopper_pearson_values(failures, runs, confidence, bound):
    assert lower_bound(failures, runs, confidence) == pytest.approx(bound, abs=1e-5)


@given(st.integers(1, 40), st.integers(0, 40))
def test_at_the_bound_so_many_failures_have_a_chance_of_five_percent(failures, passes):
    runs, rate = failures + passes, Fraction(lower_bound(failures, failures + passes))
    tail = sum(
        comb(runs, n) * rate**n * (1 - rate) ** (runs - n) for n in range(failures, runs + 1)
    )
    assert float(tail) == pytest.approx(0.05)


@pytest.fixture
def every_other_run(project):
    project.write(numbered(6))
    runs = project.home / "runs"
    lucky = f"echo >>{runs}; [ $(($(wc -l <{runs}) % 2)) = 0 ] && exit 0"
    return "--command", f"{lucky}; {needing('file004.txt')}"


def test_a_flaky_failure_is_refused_without_a_holdout(project, every_other_run):
    assert "--holdout-runs" in project.reduce(*every_other_run, exits=2).stderr


def test_a_steady_failure_is_not_reduced_to_a_rare_one(project):
    project.write({"needed": "", "steady": ""})
    runs = project.home / "runs"
    rare = f"echo >>{runs}; [ $(wc -l <{runs}) -gt 3 ] && exit 0"
    command = f"test -f needed || exit 0; test -f steady || {{ {rare}; }}; exit 1"
    done = project.reduce("--command", command, exits=3)
    assert sorted(project.left) == ["needed", "steady"]
    assert "is flaky" in done.stderr and "--holdout-runs" in done.stderr


@pytest.mark.parametrize(("rate", "certified"), [(0.2, True), (0.25, False)])
def test_the_holdout_certifies_by_the_bound(project, every_other_run, rate, certified):
    options = "--holdout-runs", 10, "--min-holdout-rate", rate
    done = project.reduce(*options, *every_other_run, exits=0 if certified else 3)
    assert list(project.left) == ["file004.txt"]
    assert project.report["holdout"] == {
        "runs": 10,
        "failures": 5,
        "minRate": rate,
        "confidence": 0.95,
        "lowerBound": pytest.approx(0.22244, abs=1e-5),
        "certified": certified,
    }
    assert ("Not certified" in done.stderr) != certified
    project.replay("--yes")
