"""The interface of each ecosystem's `records.py`: which tests failed in the user's own last run.

A record is only a hint, so a damaged or outdated one costs a probe and no more. A test may be given
for a runner that the command never starts.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from git_diffbisect.ecosystems import gathered
from git_diffbisect.ecosystems.generic.junit_xml import read_report, reported_cases
from git_diffbisect.ecosystems.generic.tap import tap_results
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.syntax import is_test_path
from git_diffbisect.failure.results import Test

_PATH = re.compile(r"[\w@./-]+\.\w+")
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError)


@dataclass(frozen=True)
class UsersCheckout:
    root: Path
    prefix: str  # the folder where the command starts, from the root
    paths: Collection[str]  # those of full and of base

    @cached_property
    def _folders(self) -> list[Path]:
        """The command's folder and those above it, and the projects up to two levels below."""
        start = self.root / self.prefix
        inside = (path[len(self.prefix) :] for path in self.paths if path.startswith(self.prefix))
        below = {"/".join(path.split("/")[:-1][:depth]) for path in inside for depth in range(3)}
        above = (folder for folder in start.parents if folder.is_relative_to(self.root))
        return [*above, *(start / folder for folder in sorted(below))]

    @cached_property
    def project(self) -> ProjectPaths:
        return ProjectPaths(self.paths, self.prefix)

    def find(self, pattern: str) -> list[Path]:
        return sorted({path for folder in self._folders for path in folder.glob(pattern)})

    def path_of(self, file: Path) -> str | None:
        """From the root, if full has this file."""
        path = os.path.relpath(file, self.root)
        return path if path in self.paths else None


@dataclass(frozen=True)
class ReportedFailure:
    """A failed test in a report of any runner."""

    group: str  # its class, package or program
    name: str
    file: str | None  # from the root


@dataclass(frozen=True)
class Record:
    # What the runner itself wrote down.
    last_failed: Callable[[UsersCheckout], Iterable[Test]] = lambda checkout: ()
    # The tests that one failure of a report may be, as its runners would name them.
    recognised: Callable[[ReportedFailure, UsersCheckout], Iterable[Test]] = (
        lambda failure, checkout: ()
    )


def last_failed(checkout: UsersCheckout) -> list[Test]:
    found: set[Test] = set()
    for record in gathered("records", "RECORDS"):
        with suppress(*_DAMAGE):
            found.update(record.last_failed(checkout))
    return sorted(found)


def failed_in(report: Path, checkout: UsersCheckout) -> list[Test] | None:
    """The failures of a JUnit XML or TAP report. None if it is neither, or holds no test."""
    cases = [
        (
            case.passed,
            case.classname or case.suite,
            case.name,
            f"{case.file} {case.suite} {case.details}",
        )
        for case in reported_cases(report)
    ] or [
        (result.passed, result.test.suite, result.test.name, result.details)
        for result in tap_results(read_report(report).decode(errors="replace"), "", "")
    ]
    failures = [
        ReportedFailure(group, name, next(_test_files(f"{group} {text} {name}", checkout), None))
        for passed, group, name, text in cases
        if not passed
    ]
    records = gathered("records", "RECORDS")
    tests = {
        test
        for record in records
        for each in failures
        for test in record.recognised(each, checkout)
    }
    return sorted(tests) if cases else None


def _test_files(text: str, checkout: UsersCheckout) -> Iterator[str]:
    """The report may come from a checkout in another place, such as a CI job's."""
    for word in _PATH.findall(text):
        parts = word.split("/")
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        path = checkout.project.resolve(word)
        path = path or next((e for e in endings if e in checkout.paths), None)
        if path and is_test_path(path, checkout.paths):
            yield path
