"""Judge a run by the tests that matter, whatever the others did and whatever its exit code."""

from dataclasses import replace
from functools import lru_cache

from git_diffbisect.failure import Failure, Likeness
from git_diffbisect.failure.results import OTHER_STEPS, Results, Test
from git_diffbisect.search.model import Allowances, Criterion, Outcome, Probe, Verdict


def judged(criterion: Criterion | None, outcome: Outcome) -> Outcome:
    if criterion is None or outcome.tests is None or outcome.verdict is Verdict.UNRESOLVED:
        return outcome
    if criterion.tests:
        return _by_tests(outcome, outcome.tests, criterion.tests, criterion.allowances)
    failed = outcome.tests.failed
    if not (criterion.forgiving and failed):
        return outcome
    counted = tuple(test for test in failed if test not in criterion.ignored)
    return _by_tests(outcome, outcome.tests, counted, criterion.allowances)


def is_evidence(probe: Probe, outcome: Outcome, criterion: Criterion) -> bool:
    """Whether a run tells what a probe with this criterion would."""
    run = probe.criterion
    if run is None:  # a person's verdict
        return True
    if probe.in_copy or probe.wants_own_packages:  # it says nothing of probes with short cuts
        return False
    if criterion.forgiving > run.forgiving and not criterion.tests and outcome.exit_code:
        return False  # its first failure may have hidden others
    if any(did_not_build(outcome, test) for test in run.test_set & criterion.test_set):
        return True  # to run more tests would not change that
    if run.focus is not None and (criterion.focus is None or not _covers(run, criterion)):
        return False
    # A run that was not about a test may have stopped before it got there.
    asked, results = run.test_set, outcome.tests
    return results is None or all(t in asked or results.has_run(t) for t in criterion.tests)


def has_all_results(outcome: Outcome) -> bool:
    """Whether the runner got to its tests, so that one with no result does not exist."""
    return outcome.tests is not None and (bool(outcome.tests) or outcome.exit_code == 0)


def has_result(test: Test, outcome: Outcome) -> bool:
    """Of its own, or from the cases that stand in for it. A suite that did not load gives none."""
    results = outcome.tests
    return results is not None and (results.has_run(test) or bool(results.cases_beside(test)))


def did_not_build(outcome: Outcome, test: Test) -> bool:
    failure = outcome.tests.failure_of(test) if outcome.tests else outcome.failure
    return bool(failure and any(fault.unbuilt for fault in failure.faults))


def _covers(run: Criterion, wanted: Criterion) -> bool:
    """Each wanted test ran, and with all the others that it may depend on."""
    ran, alone = run.focus_set, wanted.focus_set
    return all(test.whole_suite in ran or (test in ran and test in alone) for test in wanted.tests)


# Replays of a search must get the very same outcomes, for the hints are cached by them.
@lru_cache(maxsize=2**16)
def _by_tests(
    outcome: Outcome, results: Results, tests: tuple[Test, ...], allowed: Allowances
) -> Outcome:
    failures: dict[Failure, None] = {}
    missing = []
    for test in tests:
        is_unstable = test in allowed.unstable and allowed.full and not results.has_run(test)
        cases = results.stand_ins(test, allowed.full) if is_unstable and allowed.full else []
        for case in cases or [test]:
            if failure := results.failure_of(case):
                failures |= {} if _is_as_on_base(test, failure, allowed) else {failure: None}
            elif not (results.has_passed(case) or (is_unstable and has_all_results(outcome))):
                missing.append(test)
    if failures:
        ran = sum(map(results.has_run, tests))
        return replace(outcome, verdict=Verdict.FAIL, failure=_together(list(failures), ran))
    if not missing:
        return replace(outcome, verdict=Verdict.PASS, failure=None)
    is_broken = bool(outcome.failure and outcome.failure.broken) or results.has_failed(OTHER_STEPS)
    if outcome.verdict is Verdict.FAIL and (is_broken or not results):
        return outcome  # such as a build error
    return replace(outcome, verdict=Verdict.UNRESOLVED, reason=f"{missing[0]} did not run")


def _is_as_on_base(test: Test, failure: Failure, allowed: Allowances) -> bool:
    """A test that holds many checks has only those left that fail on base too."""
    return any(
        allowed.compare(worse, failure) is Likeness.LATER
        and allowed.compare(failure, on_base) is not Likeness.LATER
        for each, worse, on_base in allowed.partly_failing
        if each == test
    )


def _together(failures: list[Failure], tests_run: int) -> Failure:
    first, *others = sorted(failures, key=lambda failure: not failure.broken)
    return replace(
        first,
        summary=f"{first.summary} (and {len(others):,} more)" if others else first.summary,
        faults=tuple(fault for failure in failures for fault in failure.faults),
        tests_run=tests_run,
    )
