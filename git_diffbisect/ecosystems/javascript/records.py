"""jest and vitest note which files failed, in order to run those first next time."""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from git_diffbisect.ecosystems.generic.junit_xml import read_report
from git_diffbisect.ecosystems.javascript.runners import RUNNERS
from git_diffbisect.ecosystems.records import Record, ReportedFailure, UsersCheckout
from git_diffbisect.failure.results import Test

_JEST_FAILED = 0


def _of_jest(checkout: UsersCheckout) -> Iterator[Test]:
    """Its cache is in the temporary folder, and serves all of a user's projects."""
    for record in Path(tempfile.gettempdir()).glob("jest*/perf-cache-*"):
        if os.fsencode(checkout.root) in (text := read_report(record)):
            for file, (state, _) in json.loads(text).items():
                if state == _JEST_FAILED and (path := checkout.path_of(Path(file))):
                    yield Test("jest", path)


def _of_vitest(checkout: UsersCheckout) -> Iterator[Test]:
    """Each key is a project's name, a colon, and a path from the folder that holds node_modules."""
    for record in checkout.find("node_modules/.vite*/**/results.json"):
        folder = next(each for each in record.parents if each.name == "node_modules").parent
        for key, result in json.loads(read_report(record))["results"]:
            if result["failed"] and (path := checkout.path_of(folder / key.partition(":")[2])):
                yield Test("vitest", path)


def _recognised(failure: ReportedFailure, checkout: UsersCheckout) -> Iterator[Test]:
    if failure.file and re.search(r"\.[cm]?[jt]sx?$", failure.file):
        yield from (Test(runner.name, failure.file) for runner in RUNNERS)


RECORDS = (Record(_of_jest, _recognised), Record(_of_vitest))
