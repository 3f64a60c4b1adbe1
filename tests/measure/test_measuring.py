"""The search for what made a number worse, on formulas and seeded noise."""

import random
from contextlib import suppress

import pytest
from oracles import SKIP, letters, regions

from git_diffbisect.measure.measuring import Measuring
from git_diffbisect.measure.sampler import NoDifferenceError
from git_diffbisect.measure.samples import Noise
from git_diffbisect.search.guide import Guide
from git_diffbisect.search.ladder import Ladder
from git_diffbisect.search.model import Outcome, Stop, Verdict
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.search.shortcuts import ALWAYS_TAKEN, Shortcuts
from git_diffbisect.subset import Subset

NAMES = "abcdefghijklmnop"


def measure(formula, noise=0.0, budget=500, trace=False, **problem):
    """The formula is over a, b, c…, each 1 where it is applied, and `run`, which counts from 0."""
    generator = random.Random(1)
    whole = Problem(Subset.span(range(len(NAMES))), **problem)
    settings = Settings(confidence=0.99, trace=trace)
    search = Ladder(
        lambda _: Measuring(whole, settings, lambda ends: Guide()), Shortcuts(ALWAYS_TAKEN)
    )
    steps, stop = search.steps(), None
    with suppress(StopIteration):
        probe = next(steps)
        for run in range(budget):
            applied = {name: index not in probe.off for index, name in enumerate(NAMES)}
            value = eval(formula, applied | {"run": run, "traced": probe.traced})
            seen = value and Outcome(Verdict.PASS, 0, value=value + generator.gauss(0, noise))
            probe = steps.send(seen or SKIP)
        stop = Stop.PROBES
    return search.finding(stop), search.log()


def shares(finding):
    return {letters(share.culprit): round(share.fraction, 2) for share in finding.metric.shares}


@pytest.mark.parametrize("step", [4, -4])
def test_worse_is_whichever_way_full_lies(step):
    finding, _ = measure(f"100 + {step} * k", noise=1)
    metric = finding.metric
    assert letters(finding.culprits) == "k"
    assert metric.reverted.mean == pytest.approx(100, abs=1.5)
    assert metric.threshold == pytest.approx(100 + step / 2, abs=1)


def test_a_steady_number_needs_one_run_for_each_step():
    _, log = measure("100 + k")
    steps = [entry.probe.off for entry in log if entry.probe.purpose == "narrow"]
    assert len(steps) == len(set(steps)) > 0


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("100 + 70 * c + 30 * m", {"c": 0.7, "m": 0.3}),
        ("100 + 50 * c + 50 * m", {"c": 0.5, "m": 0.5}),
        ("100 + 10 * (a + h + p)", {"a": 0.33, "h": 0.33, "p": 0.33}),
        ("100 + 86 * c + a + b + d + e + f + g + h + i + j + k + l + m + n + o", {"c": 0.86}),
    ],
)
def test_each_culprit_that_is_worth_naming_has_its_share(formula, expected):
    finding, _ = measure(formula)
    assert (letters(finding.culprits), shares(finding)) == ("".join(expected), expected)


@pytest.mark.parametrize("disturbed", range(20))
def test_one_disturbed_run_does_not_mislead(disturbed):
    finding, _ = measure(f"100 + 10 * k + 30 * (run == {disturbed})", noise=0.5)
    assert letters(finding.culprits) == "k"


@pytest.mark.parametrize("formula", ["100", "100 + run / 4"])
def test_noise_and_drift_are_no_difference(formula):
    with pytest.raises(NoDifferenceError):
        measure(formula, noise=1)


@pytest.mark.parametrize("load", ["1 + (run > 8)", "2 - (run > 10)", "1 + run / 50"])
def test_a_change_of_load_larger_than_the_step_is_corrected_for(load):
    finding, log = measure(f"(100 + 20 * k) * ({load})", noise=1)
    metric = finding.metric
    assert (letters(finding.culprits), metric.drifted) == ("k", True)
    assert metric.full.mean / metric.base.mean == pytest.approx(1.2, abs=0.04)
    assert len(log) < 80


def test_a_difference_that_the_first_runs_show_by_luck_is_soon_given_up():
    with pytest.raises(NoDifferenceError):
        measure("100 + 4 * (run < 6) * (run % 2 == 0)", noise=1, budget=80)


def test_a_traced_run_is_not_measured():
    finding, log = measure("100 + k + 900 * traced", trace=True)
    assert (finding.metric.base.mean, finding.metric.full.mean) == (100, 101)
    assert {entry.outcome.value for entry in log if entry.probe.traced} == {None}


def test_a_candidate_with_no_number_is_unresolved():
    finding, log = measure("None if k and not l else 100 + 5 * l")
    assert letters(finding.culprits) == "kl"
    assert Verdict.UNRESOLVED in {entry.outcome.verdict for entry in log}


def test_a_changed_benchmark_is_searched_if_it_is_what_differs():
    finding, _ = measure("100 + a", keepable=(regions("a"), regions("")))
    assert letters(finding.culprits) == "a"


def test_no_culprit_is_named_before_new_runs_have_confirmed_it():
    _, log = measure("100 + k")
    for budget in range(len(log)):
        finding, so_far = measure("100 + k", budget=budget)
        assert (finding.stop, letters(finding.culprits), len(so_far)) == (Stop.PROBES, "", budget)


@pytest.mark.parametrize(("t", "freedom", "chance"), [(3.747, 4, 0.01), (2.228, 10, 0.025)])
def test_the_chances_are_those_of_students_table(t, freedom, chance):
    assert Noise(1, freedom).chance_of(t, 2, 2) == pytest.approx(chance, rel=0.06)
