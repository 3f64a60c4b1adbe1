"""Which upgrades are suspected first."""

from contextlib import closing

import pytest

from git_diffbisect.commands.questions.broke import Broke
from git_diffbisect.diff import freeze
from git_diffbisect.failure import Failure
from git_diffbisect.failure.model import Fault
from git_diffbisect.git import Repository
from git_diffbisect.hints.packages import PackageEvidence
from git_diffbisect.subset import EMPTY, Subset
from git_diffbisect.trace import Trace

PATCH, MINOR, MAJOR = range(3)
GIVEN = [0.1] * 3


@pytest.fixture
def changes(repo):
    repo.commit({"requirements.txt": "a-b==1.0.0\nc==1.0.0\nd==1.0.0\n"})
    repo.write({"requirements.txt": "a-b==1.0.1\nc==1.1.0\nd==2.0.0\n"})
    repository = Repository.discover(repo.root)
    with closing(Broke().changes(repository, freeze(repository), by_package=True)) as changes:
        yield changes


@pytest.mark.parametrize(
    ("loaded", "excerpt", "first"),
    [((), "", MAJOR), (("a-b", "c"), "", MINOR), ((), 'File "site-packages/a_b/x.py"', PATCH)],
)
def test_the_stack_counts_before_the_size_of_the_step(changes, loaded, excerpt, first):
    evidence = PackageEvidence(changes, changes.everything, True, Trace(packages=frozenset(loaded)))
    weights = evidence.weights(Failure("", excerpt=excerpt), GIVEN)
    assert max(weights, key=weights.get) == first


def test_a_package_that_could_not_be_loaded_is_suspected_first(changes):
    evidence = PackageEvidence(changes, changes.everything, True, Trace(packages=frozenset("d")))
    failure = Failure("", faults=(Fault("ImportError", "No module named 'a_b.sub'"),))
    weights = evidence.weights(failure, GIVEN)
    assert max(weights, key=weights.get) == PATCH


def test_upgrades_take_no_suspicion_from_the_source_before_any_is_installed(changes):
    def total(effective):
        return sum(PackageEvidence(changes, effective, False, None).weights(None, GIVEN).values())

    assert total(changes.everything) == pytest.approx(sum(GIVEN))
    assert total(EMPTY) < GIVEN[0]


def test_the_packages_that_a_resolver_names_move_together(changes):
    evidence = PackageEvidence(changes, changes.everything, True, None)
    failure = Failure("", excerpt="ERROR: Cannot install c==1.1.0 and A_b==1.0.0.")
    first, *_ = evidence.mismatches(Subset.of([PATCH]), failure)
    assert (first.reverted, first.applied) == (Subset.of([PATCH]), Subset.of([MINOR]))
