"""The reports of node --test, jest, vitest and mocha."""

import re
from collections.abc import Iterator, Sequence

from git_diffbisect.ecosystems.errors import Tier
from git_diffbisect.ecosystems.generic.tap import failed_checks
from git_diffbisect.ecosystems.javascript import errors as node
from git_diffbisect.ecosystems.output.faults import build_errors, named, unbuilt
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.output.sections import matches, sections, until
from git_diffbisect.failure.model import Fault

_TAP_FIELD = re.compile(r"(\w+):(?: \|-?| ['\"`]?(.*?)['\"`]?)?$")
_SPEC_LIST = re.compile(r"✖ failing tests:")
_SPEC_TEST = re.compile(r"✖ (.*?)(?: \([\d.]+ms\))?$")
_SPEC_END = re.compile(r"test at \S")
_JEST_FILE = re.compile(r" ?FAIL +(.+?)(?: \([\d.]+ m?s.*\))?$")
_JEST_FILE_END = re.compile(r" ?PASS |Test Suites: ")
_JEST_REPEAT = re.compile(r"Summary of all failing tests")
_JEST_TEST = re.compile(r"  ● (.*)")
_JEST_ASSERTION = re.compile(r"\s*(?:expect[(.]|assert[(.])")
_VITEST_TEST = re.compile(r" FAIL  (.+?)( \[ .+ \])?$")
_VITEST_END = re.compile(r"⎯{3}")
_MOCHA_LIST = re.compile(r"  \d+ failing$")
_MOCHA_TEST = re.compile(r"  \d+\) (.*)")


def node_tap(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    if not any("failureType" in line for line in lines):
        return  # every failed run comes through here, and reading TAP is slow
    crashes = _crashes([line[2:] for line in lines if line.startswith("#")], paths)
    for name, *body in (check.split("\n") for check in failed_checks(lines)):
        fields = {
            field[1]: [field[2]] if field[2] else [line.strip() for line in block]
            for field, block in sections(body, _TAP_FIELD)
        }
        # Without a failureType it is some other program's TAP.
        if fields.get("failureType", ["subtestsFailed"]) == ["subtestsFailed"]:
            continue
        if "exitCode" in fields and (crash := next(crashes, None)):
            yield named(crash, name)
        else:
            stack = [f"    at {line}" for line in fields.get("stack", [])]
            kind = "".join(fields.get("name", [])) or "Error"
            yield node.error([*fields.get("error", []), *stack], paths, name, kind)


def node_spec(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    crashes = _crashes(lines, paths)
    for _, listed in sections(lines, _SPEC_LIST):
        for heading, body in sections(listed, _SPEC_TEST, _SPEC_END):
            if "  'test failed'" in body[:1] and (crash := next(crashes, None)):
                yield named(crash, heading[1])
            else:
                yield node.error(body, paths, heading[1])


def _crashes(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    """node --test runs each file in a process, and passes on the last words of those that die."""
    start = 0
    for at, line in enumerate(lines):
        if node.FOOTER.match(line):
            for crash in node.uncaught(lines[start : at + 1], paths):
                yield unbuilt(crash) if crash.broken else crash
            start = at + 1


def jest(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    repeated = [body for _, body in sections(lines, _JEST_REPEAT)]
    for file, part in sections(repeated[-1] if repeated else lines, _JEST_FILE, _JEST_FILE_END):
        for heading, body in sections(part, _JEST_TEST):
            test = f"{file[1]} > {heading[1]}"
            if heading[1] == "Test suite failed to run":
                type_errors = list(build_errors([line.strip() for line in body], paths))
                yield from type_errors or [unbuilt(node.error(body, paths, file[1]))]
            elif heading[1] != "Console":
                asserts = matches(_JEST_ASSERTION, body[:2])
                yield node.error(body, paths, test, "AssertionError" if asserts else "")


def vitest(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    if not matches(_VITEST_END, lines):
        return
    sharing = []  # tests with equal errors are listed above one copy of it
    for heading, body in sections(lines, _VITEST_TEST, _VITEST_END):
        sharing.append(heading)
        if any(body):
            found = node.error(body, paths)
            yield from (named(unbuilt(found) if test[2] else found, test[1]) for test in sharing)
            sharing = []


def mocha(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for _, listed in sections(lines, _MOCHA_LIST):
        for heading, body in sections(listed, _MOCHA_TEST):
            # The title takes a line for each suite, and ends in a colon.
            whole = [heading[1], *body]
            length = len(until(whole, re.compile(r".*:$"))) + 1
            title = " ".join(line.strip() for line in whole[:length]).removesuffix(":")
            yield node.error(whole[length:], paths, title)


READERS = tuple((Tier.REPORT, reader) for reader in (node_tap, node_spec, jest, vitest, mocha))
