"""The report of cargo test."""

import re
from collections.abc import Iterator, Sequence

from git_diffbisect.ecosystems.errors import Tier
from git_diffbisect.ecosystems.output.faults import fault, named
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.output.sections import sections
from git_diffbisect.ecosystems.rust.errors import panic, rustc
from git_diffbisect.failure.model import Fault

OUTPUT = re.compile(r"---- (.+) stdout ----$")
_LIST = re.compile(r"failures:$")


def report(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for heading, body in sections(lines, OUTPUT, _LIST):
        yield from (named(found, heading[1]) for found in one_test(body, paths))


def one_test(lines: Sequence[str], paths: ProjectPaths) -> list[Fault]:
    """A test may also fail by returning an error, by not panicking, or by not compiling."""
    last_line = [line for line in lines if line][-1:]
    faults = list(panic(lines, paths)) or list(rustc(lines, paths))
    return faults or [fault("failed", last_line, [], lines)]


READERS = ((Tier.REPORT, report),)
