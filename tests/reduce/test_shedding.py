"""Shedding, with a formula over unit numbers in place of a project."""

from math import ceil, log2

import pytest
from hypothesis import given
from hypothesis import strategies as st

from git_diffbisect.reduce.shedding import Shedding


def shed(count, formula, need, **options):
    """`formula` says whether the failure shows with these units left."""
    asked = []

    def holds(dropped, chance):
        assert 0 <= chance <= 1
        assert formula(set(range(count)) - set(shedding.dropped)), "it cannot be stopped here"
        asked.append(dropped)
        return formula(set(range(count)) - set(dropped))
        yield

    shedding = Shedding(count, holds, need, **options)
    assert list(shedding.steps()) == []
    return set(range(count)) - set(shedding.dropped), shedding.needed, asked


UNITS = st.sets(st.integers(0, 39), max_size=8)
GUESSES = st.floats(0.001, 0.99)


@given(st.lists(UNITS, min_size=1, max_size=4), GUESSES)
def test_what_is_left_of_any_monotone_formula_is_one_minimal(causes, need):
    def formula(left):
        return any(cause <= left for cause in causes)

    left, needed, asked = shed(40, formula, need)
    assert formula(left)
    assert not any(formula(left - {unit}) for unit in left)
    assert needed == sorted(left)
    assert len(set(asked)) == len(asked)


@given(UNITS, st.dictionaries(st.integers(0, 39), st.integers(0, 39)), GUESSES)
def test_the_failure_survives_units_that_need_one_another(cause, uses, need):
    def formula(left):
        return cause <= left and all(uses[unit] in left for unit in left & uses.keys())

    left, _, _ = shed(40, formula, need)
    assert formula(left)


def test_one_needed_unit_of_200_costs_about_a_binary_search():
    costs = [len(shed(200, lambda left, n=n: n in left, 1.4 / 202)[2]) for n in range(200)]
    assert max(costs) <= 2 * ceil(log2(200))


@pytest.mark.parametrize("need", [0.01, 0.5, 0.9])
def test_when_all_are_needed_each_costs_about_one_probe(need):
    left, _, asked = shed(100, lambda left: len(left) == 100, need)
    assert len(left) == 100
    assert len(asked) <= 135


def test_when_none_is_needed_a_wrong_guess_is_soon_corrected():
    left, _, asked = shed(1000, lambda left: True, 0.9)
    assert not left
    assert len(asked) <= 13


def test_it_leaves_off_when_enough_has_gone():
    left, _, _ = shed(100, lambda left: True, 0.5, is_enough=lambda dropped: len(dropped) >= 10)
    assert 70 <= len(left) <= 90


def test_no_units_need_no_probe():
    assert shed(0, lambda left: True, 0.5) == (set(), [], [])
