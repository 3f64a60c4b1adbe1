"""Go keeps no record, but the tools that write JUnit XML for it give a package as the class."""

from git_diffbisect.ecosystems.records import Record, ReportedFailure, UsersCheckout
from git_diffbisect.failure.results import Test


def _recognised(failure: ReportedFailure, checkout: UsersCheckout) -> list[Test]:
    name = failure.name.partition("/")[0]
    return [Test("go test", failure.group, name)] if name.startswith("Test") else []


RECORDS = (Record(recognised=_recognised),)
