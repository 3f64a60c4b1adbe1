"""Judge a run by the tests that matter, whatever the others did and whatever its exit code."""

from dataclasses import replace
from functools import lru_cache

from git_diffbisect.failure import Failure
from git_diffbisect.failure.results import Results, Test
from git_diffbisect.search.model import Criterion, Outcome, Probe, Verdict
from git_diffbisect.subset import Subset


def judged(criterion: Criterion | None, off: Subset, outcome: Outcome) -> Outcome:
    if criterion is None or outcome.tests is None or outcome.verdict is Verdict.UNRESOLVED:
        return outcome
    if not criterion.tests:
        failed = outcome.tests.failed
        is_excused = failed and criterion.ignored.issuperset(failed)
        return replace(outcome, verdict=Verdict.PASS, failure=None) if is_excused else outcome
    may_be_gone = criterion.removable if off & criterion.test_code else frozenset()
    return _by_tests(outcome, outcome.tests, criterion.tests, may_be_gone)


def is_evidence(probe: Probe, outcome: Outcome, criterion: Criterion) -> bool:
    """Whether a run tells what a probe with this criterion would."""
    run = probe.criterion
    if run is None:  # a person's verdict
        return True
    if any(_did_not_build(outcome, test) for test in set(run.tests) & set(criterion.tests)):
        return True  # to run more tests would not change that
    if run.focus is not None and (criterion.focus is None or not _covers(run, criterion)):
        return False
    # A run that was not about a test may have stopped before it got there.
    asked, results = set(run.tests), outcome.tests
    return results is None or all(t in asked or results.has_run(t) for t in criterion.tests)


def has_all_results(outcome: Outcome) -> bool:
    """Whether the runner got to its tests, so that one with no result does not exist."""
    return outcome.tests is not None and (bool(outcome.tests) or outcome.exit_code == 0)


def _did_not_build(outcome: Outcome, test: Test) -> bool:
    failure = outcome.tests.failure_of(test) if outcome.tests else outcome.failure
    return bool(failure and any(fault.unbuilt for fault in failure.faults))


def _covers(run: Criterion, wanted: Criterion) -> bool:
    """Each wanted test ran, and with all the others that it may depend on."""
    ran, alone = set(run.focus or ()), set(wanted.focus or ())
    return all(test.whole_suite in ran or (test in ran and test in alone) for test in wanted.tests)


# Replays of a search must get the very same outcomes, for the hints are cached by them.
@lru_cache(maxsize=2**16)
def _by_tests(
    outcome: Outcome, results: Results, tests: tuple[Test, ...], may_be_gone: frozenset[Test]
) -> Outcome:
    unpassed = [test for test in tests if not results.has_passed(test)]
    if failures := list(dict.fromkeys(filter(None, map(results.failure_of, unpassed)))):
        ran = sum(map(results.has_run, tests))
        return replace(outcome, verdict=Verdict.FAIL, failure=_together(failures, ran))
    if not unpassed or (may_be_gone.issuperset(unpassed) and has_all_results(outcome)):
        return replace(outcome, verdict=Verdict.PASS, failure=None)
    if outcome.verdict is Verdict.FAIL and not results:  # such as a build error
        return outcome
    return replace(outcome, verdict=Verdict.UNRESOLVED, reason=f"{unpassed[0]} did not run")


def _together(failures: list[Failure], tests_run: int) -> Failure:
    first, *others = sorted(failures, key=lambda failure: not failure.broken)
    return replace(
        first,
        summary=f"{first.summary} (and {len(others):,} more)" if others else first.summary,
        faults=tuple(fault for failure in failures for fault in failure.faults),
        tests_run=tests_run,
    )
