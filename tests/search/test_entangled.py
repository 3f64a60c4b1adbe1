"""Searches in which most subsets do not build."""

import random
from itertools import combinations

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from oracles import FAIL, PASS, SKIP, regions, search

from git_diffbisect.search.goals import Goal
from git_diffbisect.search.guide import Conflict, Guide, Mismatch
from git_diffbisect.search.ledger import Ledger, Runs
from git_diffbisect.search.model import Stop
from git_diffbisect.search.settings import Settings
from git_diffbisect.search.shrinking import Shrinking
from git_diffbisect.subset import EMPTY, Subset

SIZE = 12
regions_ = st.integers(0, SIZE - 1)
# Reverting the first breaks the build unless the second is reverted too. No cycles.
needs = st.sets(st.tuples(regions_, regions_).filter(lambda pair: pair[0] < pair[1]), max_size=6)


def oracle_for(culprit, pairs):
    def oracle(off):
        if any(first in off and second not in off for first, second in pairs):
            return SKIP
        return PASS if culprit in off else FAIL

    return oracle


def closure(culprit, pairs):
    found = {culprit}
    for first, second in sorted(pairs):
        found |= {second} if first in found else set()
    return Subset.of(found)


class Knowing(Guide):
    def __init__(self, pairs):
        self.pairs = pairs

    def conflicts(self, index):
        return [Conflict((a,), (b,)) for a, b in sorted(self.pairs) if index in (a, b)]

    def is_well_formed(self, off):
        return not any(a in off and b not in off for a, b in self.pairs)


@settings(max_examples=30)
@given(regions_, needs)
def test_known_conflicts_cost_no_run_and_leave_no_bystander(culprit, pairs):
    searched = search(SIZE, oracle_for(culprit, pairs), guide=Knowing(pairs))
    assert searched.finding.culprits == closure(culprit, pairs)
    assert all(entry.outcome is not SKIP for entry in searched.log)


@settings(max_examples=30)
@given(regions_, needs)
def test_unknown_dependencies_are_found_by_probing(culprit, pairs):
    searched = search(SIZE, oracle_for(culprit, pairs))
    assert searched.finding.culprits == closure(culprit, pairs)


def test_a_long_chain_of_known_needs_is_as_cheap_as_one_region():
    chain = {(n, n + 1) for n in range(2, 19)}
    searched = search(20, oracle_for(2, chain), guide=Knowing(chain))
    assert searched.finding.culprits == Subset.span(range(20)) - regions("ab")
    assert searched.runs <= 11


@settings(max_examples=30)
@given(regions_, st.sets(regions_, min_size=2, max_size=SIZE - 1))
def test_a_rename_that_only_builds_whole_is_no_part_of_the_answer(culprit, rename):
    def oracle(off):
        if 0 < len((rename - {culprit}) & set(off)) < len(rename - {culprit}):
            return SKIP
        return PASS if culprit in off else FAIL

    assert search(SIZE, oracle).finding.revert == Subset.of([culprit])


class Compiler(Guide):
    """It foresees nothing, but its error names a pair of regions that were parted."""

    def __init__(self, pairs):
        self.pairs = pairs

    def mismatches(self, off, failure):
        parted = [(a, b) for a, b in sorted(self.pairs) if a in off and b not in off]
        return [Mismatch(Subset.of([a]), Subset.of([b])) for a, b in parted[:1]]


@settings(max_examples=30)
@given(st.permutations(range(SIZE)))
def test_a_culprit_takes_along_what_it_needs_but_not_a_rename(order):
    culprit, helper, definition, *uses = order
    rename = {pair for use in uses for pair in ((definition, use), (use, definition))}
    pairs = rename | {(culprit, helper)}
    searched = search(SIZE, oracle_for(culprit, pairs), guide=Compiler(pairs))
    assert searched.finding.revert == Subset.of([culprit, helper])


def test_a_large_revert_is_found_whole():
    pairs = set(random.Random(1).sample(list(combinations(range(24), 2)), 36))
    searched = search(24, oracle_for(0, pairs), guide=Compiler(pairs))
    assert searched.finding.culprits == closure(0, pairs)
    assert searched.runs <= 51


class Parser(Compiler):
    """It also knows, with no run, that a candidate which parts a pair cannot build."""

    def is_well_formed(self, off):
        return not self.mismatches(off, None)


def test_candidates_that_cannot_parse_are_mended_and_cost_no_run():
    pairs = {pair for n in range(0, 60, 2) for pair in ((n, 127 - n), (127 - n, n))}
    for culprit in (1, 63, 126):
        searched = search(128, oracle_for(culprit, pairs), guide=Parser(pairs))
        assert searched.finding.culprits == Subset.of([culprit])
        assert all(entry.outcome is not SKIP for entry in searched.log)
        assert searched.runs <= 16


def test_bystanders_that_only_parse_in_pairs_go_in_pairs():
    pairs = {pair for n in range(1, 9, 2) for pair in ((n, n + 1), (n + 1, n))}
    goal = Goal(Parser(pairs), Subset.span(range(9)), FAIL)
    steps = Shrinking(Ledger(Runs()), goal, Settings()).trim(goal.choices)
    with pytest.raises(StopIteration) as end:
        probe = next(steps)
        while True:
            probe = steps.send(oracle_for(0, pairs)(probe.off))
    assert end.value.value == Subset.of([0])


class OneFunction(Guide):
    def associates(self, index):
        return range(SIZE)


@settings(max_examples=30)
@given(regions_, needs)
def test_hunks_that_a_hint_ties_together_are_still_told_apart(culprit, pairs):
    finding = search(SIZE, oracle_for(culprit, pairs), guide=OneFunction()).finding
    assert (finding.culprits, finding.unproven) == (closure(culprit, pairs), EMPTY)


class Linking(Guide):
    def __init__(self, pairs):
        self.pairs = pairs

    def dependants(self, index):
        return [b for a, b in sorted(self.pairs) if a == index]

    def prerequisites(self, index):
        return [a for a, b in sorted(self.pairs) if b == index]


@settings(max_examples=30)
@given(regions_, needs)
@example(culprit=0, pairs={(0, 1), (1, 0)})
def test_a_flaky_search_ends_when_its_suspects_are_linked(culprit, pairs):
    searched = search(
        SIZE, oracle_for(culprit, pairs), budget=200, guide=Linking(pairs), confidence=0.99
    )
    assert searched.finding.stop is not Stop.PROBES
    assert closure(culprit, pairs) <= searched.finding.revert
