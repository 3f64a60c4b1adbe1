"""What must hold under any oracle and any hints, however wrong."""

import random

from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import FAIL, PASS, SKIP, investigation, search

from git_diffbisect.search.guide import Conflict, Guide, Mismatch, Ranking
from git_diffbisect.search.lookahead import Lookahead
from git_diffbisect.search.settings import Effort
from git_diffbisect.subset import Subset

SIZES = st.integers(1, 10)
SEEDS = st.integers(0, 2**32)


def arbitrary_oracle(size, seed):
    """Not monotone in the least."""

    def oracle(off):
        if len(off) in (0, size):
            return PASS if off else FAIL
        return random.Random(f"{seed} {off.bits}").choice([PASS, FAIL, FAIL, SKIP])

    return oracle


class Misleading(Guide, Ranking):
    def __init__(self, size, seed):
        self.size, self.seed = size, seed
        dice = random.Random(seed)
        self.weights = [10 ** dice.uniform(-3, 1) for _ in range(size)]
        self.links = [(dice.randrange(size), dice.randrange(size)) for _ in range(size)]

    def ranking(self, failure, off):
        return self

    def weight(self, index):
        return self.weights[index]

    def order(self, regions):
        return sorted(regions, key=self.weight, reverse=True)

    def dependants(self, index):
        return [b for a, b in self.links if a == index]

    def prerequisites(self, index):
        return [a for a, b in self.links if b == index]

    def conflicts(self, index):
        return [Conflict((a,), (b,)) for a, b in self.links[:2] if index in (a, b) and a != b]

    def is_well_formed(self, off):
        return not any(a in off and b not in off for a, b in self.links[:2])

    def mismatches(self, off, failure):
        guess = Subset(random.Random(f"{self.seed} {off.bits}").getrandbits(self.size))
        return [Mismatch(guess & off, guess - off)]


@settings(max_examples=200)
@given(SIZES, SEEDS, st.sampled_from(Effort), st.booleans(), st.integers(3, 200))
def test_every_claim_was_shown_by_a_probe(size, seed, effort, misled, budget):
    oracle = arbitrary_oracle(size, seed)
    guide = Misleading(size, seed) if misled else None
    found = search(size, oracle, budget, guide=guide, effort=effort)
    finding, everything = found.finding, Subset.span(range(size))
    probed = {entry.probe.off for entry in found.log}

    for revert in (finding.revert, *finding.alternatives):
        assert revert in probed
        assert oracle(revert) is PASS
    assert bool(finding.cluster) != bool(finding.culprits)
    assert finding.stop or not finding.cluster
    for member in () if finding.alternatives else finding.culprits - finding.unproven:
        assert oracle(finding.culprits - Subset.of([member])) is not PASS
    assert not finding.unproven & finding.culprits or effort is not Effort.MINIMAL
    for cause in finding.causes:
        assert everything - cause.witness in probed
        assert oracle(everything - cause.witness) is FAIL
        for member in cause.witness if cause.witness_minimal else ():
            assert oracle(everything - cause.witness | Subset.of([member])) is not FAIL
        assert cause.witness_minimal or effort is not Effort.MINIMAL or finding.stop


@settings(max_examples=60)
@given(st.sets(st.integers(0, 19), min_size=1, max_size=4), SEEDS)
def test_wrong_hints_cost_runs_but_leave_no_bystander(causes, seed):
    def oracle(off):
        return PASS if all(cause in off for cause in causes) else FAIL

    guide = Misleading(20, seed)
    finding = search(20, oracle, guide=guide).finding
    assert set(finding.culprits - finding.unproven) <= causes <= set(finding.culprits)
    assert set(search(20, oracle, guide=guide, effort=Effort.MINIMAL).finding.culprits) == causes


@given(SIZES, SEEDS)
def test_looking_ahead_starts_with_the_next_probe_and_changes_nothing(size, seed):
    oracle, guide = arbitrary_oracle(size, seed), Misleading(size, seed)
    known = {}
    while probes := list(Lookahead(lambda: investigation(size, guide), known).likeliest(4)):
        known[probes[0]] = oracle(probes[0].off)
    serial = search(size, oracle, guide=guide).log
    assert list(known) == [entry.probe for entry in serial if not entry.memoized]


@given(st.sets(st.integers(0, 300)), st.sets(st.integers(0, 300)))
def test_subsets_behave_as_sets(one, other):
    a, b = Subset.of(one), Subset.of(other)
    assert (list(a), len(a)) == (sorted(one), len(one))
    assert (set(a | b), set(a & b), set(a - b)) == (one | other, one & other, one - other)
    assert (a <= b, a < b, 7 in a) == (one <= other, one < other, 7 in one)
