"""pytest's cache lists the tests that failed, by their ids from the folder that holds it."""

import json
from collections.abc import Iterator

from git_diffbisect.ecosystems.generic.junit_xml import read_report
from git_diffbisect.ecosystems.records import Record, ReportedFailure, UsersCheckout
from git_diffbisect.failure.results import Test


def _last_failed(checkout: UsersCheckout) -> Iterator[Test]:
    for record in checkout.find(".pytest_cache/v/cache/lastfailed"):
        for node in json.loads(read_report(record)):
            if path := checkout.path_of(record.parents[3] / node.partition("::")[0]):
                yield Test("pytest", path, node if "::" in node else "")


def _recognised(failure: ReportedFailure, checkout: UsersCheckout) -> Iterator[Test]:
    """In JUnit XML, the name of a test's class starts with that of its module."""
    words = failure.group.split(".")
    for size in range(len(words), 0, -1):
        file = f"{'/'.join(words[:size])}.py"
        if (path := f"{checkout.prefix}{file}") in checkout.paths:
            yield Test("pytest", path, "::".join([file, *words[size:], failure.name]))
            yield Test("unittest", ".".join(words[:size]))
            return
    if failure.file and failure.file.endswith(".py"):
        yield Test("pytest", failure.file)


RECORDS = (Record(_last_failed, _recognised),)
