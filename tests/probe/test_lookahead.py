"""Looking ahead with many slots: what it saves, and what it costs in replays."""

import random

import pytest
from oracles import FAIL, PASS, investigation, search

from git_diffbisect.search.lookahead import Lookahead
from git_diffbisect.subset import Subset

pytestmark = pytest.mark.slow


def needing(*culprits):
    return lambda off: PASS if Subset.of(culprits) <= off else FAIL


@pytest.mark.parametrize(("slots", "share"), [(4, 1 / 2), (16, 1 / 3), (64, 1 / 4)])
def test_more_slots_take_fewer_rounds(slots, share):
    oracle, known, rounds = needing(700), {}, 0
    lookahead = Lookahead(lambda: investigation(1024), known)
    while probes := list(lookahead.likeliest(slots)):
        assert len(probes) <= slots
        known |= {probe: oracle(probe.off) for probe in probes}
        rounds += 1
    assert rounds <= share * search(1024, oracle).runs


@pytest.mark.parametrize("seed", range(4))
def test_a_second_look_sees_what_a_fresh_one_would(seed):
    chance, known = random.Random(seed), {}
    oracle = needing(*chance.sample(range(40), 2))
    lookahead = Lookahead(lambda: investigation(40), known)
    while probes := list(lookahead.likeliest(6)):
        assert probes == list(Lookahead(lambda: investigation(40), known).likeliest(6))
        landed = chance.choice(probes)
        known[landed] = oracle(landed.off)


def test_a_landing_replays_only_its_own_branch():
    oracle, known, replays = needing(700), {}, []
    lookahead = Lookahead(lambda: replays.append(1) or investigation(1024), known)
    while len(probes := list(lookahead.likeliest(64))) < 64:
        known |= {probe: oracle(probe.off) for probe in probes}
    replays.clear()
    known[probes[-1]] = oracle(probes[-1].off)
    assert list(lookahead.likeliest(64))[:63] == probes[:63]
    assert len(replays) == 1
