"""A command that leaves state behind cannot make the search claim what is not so."""

from dataclasses import replace

import pytest
from oracles import FAIL, PASS, search, search_probes

from git_diffbisect.subset import Subset


@pytest.mark.parametrize("sticky", [FAIL, PASS], ids=["failure", "pass"])
@pytest.mark.parametrize("culprit", range(0, 16, 3))
def test_a_verdict_that_sticks_to_later_probes_is_found_out(sticky, culprit):
    is_stuck = False

    def run(probe):
        nonlocal is_stuck
        own = PASS if culprit in probe.off else FAIL
        outcome = sticky if is_stuck and not probe.clean else own
        is_stuck = outcome is sticky
        return replace(outcome, left_state=True)

    finding = search_probes(16, run).finding
    assert (finding.culprits, finding.stop) == (Subset.of([culprit]), None)
    assert [cause.witness for cause in finding.causes] == [Subset.of([culprit])]


@pytest.mark.parametrize("culprits", [{3}, {0}, {15}, {2, 9}])
def test_a_healthy_project_pays_one_run_at_most(culprits):
    def oracle(off):
        return PASS if culprits <= set(off) else FAIL

    stateful = search(16, lambda off: replace(oracle(off), left_state=True))
    assert set(stateful.finding.culprits) == culprits
    assert stateful.runs <= search(16, oracle).runs + 1
    assert not stateful.finding.was_misled
