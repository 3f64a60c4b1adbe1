"""The reports that Surefire and Gradle leave in their build folders."""

from collections.abc import Iterator

from git_diffbisect.ecosystems.generic.junit_xml import reported_cases
from git_diffbisect.ecosystems.records import Record, ReportedFailure, UsersCheckout
from git_diffbisect.failure.results import Test

_FOLDERS = {"surefire": "target/surefire-reports", "gradle": "build/test-results/*"}


def _last_failed(checkout: UsersCheckout) -> Iterator[Test]:
    for runner, folder in _FOLDERS.items():
        for report in checkout.find(f"{folder}/TEST-*.xml"):
            yield from (Test(runner, c.classname) for c in reported_cases(report) if not c.passed)


def _recognised(failure: ReportedFailure, checkout: UsersCheckout) -> Iterator[Test]:
    if failure.group.rpartition(".")[2][:1].isupper():
        yield from (Test(runner, failure.group) for runner in (*_FOLDERS, "failsafe", "junit"))


RECORDS = (Record(_last_failed, _recognised),)
