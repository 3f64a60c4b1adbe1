"""RSpec's status file, under the two names that its generators suggest."""

import os
import re
from collections.abc import Iterator

from git_diffbisect.ecosystems.generic.junit_xml import read_report
from git_diffbisect.ecosystems.records import Record, ReportedFailure, UsersCheckout
from git_diffbisect.failure.results import Test

_FAILED = re.compile(rb"^(.+)\[[\d:]+\] *\| failed\b", re.MULTILINE)


def _last_failed(checkout: UsersCheckout) -> Iterator[Test]:
    for name in (".rspec_status", "spec/examples.txt"):
        for record in checkout.find(name):
            for file in map(os.fsdecode, _FAILED.findall(read_report(record))):
                if path := checkout.path_of(record.parents[name.count("/")] / file):
                    yield Test("rspec", path)


def _recognised(failure: ReportedFailure, checkout: UsersCheckout) -> Iterator[Test]:
    if failure.file and failure.file.endswith(".rb"):
        yield from (Test(runner, failure.file) for runner in ("rspec", "minitest"))


RECORDS = (Record(_last_failed, _recognised),)
