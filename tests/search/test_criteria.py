"""Which runs count as evidence of other tests than those that they were made for."""

import pytest

from git_diffbisect.failure import Failure
from git_diffbisect.failure.model import Fault
from git_diffbisect.failure.results import Test
from git_diffbisect.search.criteria import is_evidence
from git_diffbisect.search.model import Criterion, Outcome, Probe, Verdict
from git_diffbisect.subset import EMPTY

ONE, TWO = (Test("fake", "suite", name) for name in ("one", "two"))


@pytest.mark.parametrize(
    ("unbuilt", "wanted", "counts"),
    [(True, (ONE, TWO), True), (True, (TWO,), False), (False, (ONE, TWO), False)],
)
def test_only_a_build_error_counts_for_a_wider_focus(unbuilt, wanted, counts):
    probe = Probe(EMPTY, criterion=Criterion((ONE,), tests=(ONE,)))
    failure = Failure("", faults=(Fault("error", "", unbuilt=unbuilt),))
    outcome = Outcome(Verdict.FAIL, 1, failure=failure)
    assert is_evidence(probe, outcome, Criterion(wanted, tests=wanted)) == counts
