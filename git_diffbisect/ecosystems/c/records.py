"""CTest lists the tests that failed in its build folder."""

import os
import re
from collections.abc import Iterator

from git_diffbisect.ecosystems.generic.junit_xml import read_report
from git_diffbisect.ecosystems.records import Record, ReportedFailure, UsersCheckout
from git_diffbisect.failure.results import Test

_FAILED = re.compile(rb"^\d+:(.+?)\r?$", re.MULTILINE)


def _last_failed(checkout: UsersCheckout) -> Iterator[Test]:
    for folder in ("", "*/", "build/*/"):
        for record in checkout.find(f"{folder}Testing/Temporary/LastTestsFailed.log"):
            yield from (Test("ctest", os.fsdecode(n)) for n in _FAILED.findall(read_report(record)))


def _recognised(failure: ReportedFailure, checkout: UsersCheckout) -> Iterator[Test]:
    """CTest's own report gives a test's name as its class too."""
    if failure.group == failure.name:
        yield Test("ctest", failure.name)
    elif re.fullmatch(r"[\w/]+", failure.group):
        yield Test("gtest", failure.group)


RECORDS = (Record(_last_failed, _recognised),)
