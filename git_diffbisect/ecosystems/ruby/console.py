"""The reports that minitest and RSpec print."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from git_diffbisect.ecosystems.errors import Tier
from git_diffbisect.ecosystems.output.faults import fault, unbuilt
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.output.sections import sections, until
from git_diffbisect.ecosystems.ruby.errors import FRAME, raised, raised_in_test
from git_diffbisect.failure.model import Fault

_MINITEST = re.compile(r"\s*(?:\d+\) )?(?:Failure|Error):$")
_MINITEST_END = re.compile(r"\d+ runs, ")
_MINITEST_NAME = re.compile(r"(\S.*#.*?)(?: \[(.+):(\d{1,9})\])?:$")

_RSPEC_FAILURES = re.compile(r"Failures:$")
_RSPEC_EXAMPLE = re.compile(r"  \d+\) (.*)")
_RSPEC_OUTSIDE = re.compile(r"An error occurred (?:while loading (\S+)\.|in an? (.*)\.$)")
_RSPEC_END = re.compile(r"Finished in |No examples found|Run options:")
_RSPEC_CLASS = re.compile(r"\s*([A-Z][\w:]*):$")
_RSPEC_CAUSE = re.compile(r"\s*# --- Caused by: ---")


def minitest(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for _, body in sections(lines, _MINITEST, _MINITEST_END):
        if len(body) < 2 or not (name := _MINITEST_NAME.match(body[0])):
            continue
        if name[2]:
            yield fault("assertion", body[1:], [paths.frame(name[2], name[3])], body[1:], name[1])
        else:
            yield from raised_in_test(body[1:], paths, name[1])


def rspec(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for heading, body in sections(lines, _RSPEC_OUTSIDE, _RSPEC_END):
        made = _rspec_failure(body, paths, heading[1] or heading[2])
        yield unbuilt(made) if heading[1] else made
    # Pending examples are listed in the same way, under a heading of their own.
    for _, failures in sections(lines, _RSPEC_FAILURES, _RSPEC_END):
        for heading, body in sections(failures, _RSPEC_EXAMPLE):
            yield _rspec_failure(body, paths, heading[1].strip())


def _rspec_failure(lines: Sequence[str], paths: ProjectPaths, test: str) -> Fault:
    """RSpec quotes the code, then names the exception's class unless an expectation failed."""
    lines = until(lines, _RSPEC_CAUSE)
    said = until(lines, FRAME)
    for heading, message in sections(said, _RSPEC_CLASS):
        if heading[1] != "Diff":
            made = raised(heading[1], [line.strip() for line in message], lines, paths, test)
            break
    else:
        made = raised("RSpec::ExpectationNotMetError", said, lines, paths, test)
    return replace(made, frames=tuple(frame for frame in made.frames if frame.in_project))


READERS = ((Tier.REPORT, minitest), (Tier.REPORT, rspec))
