"""The report of go test: plain, with -v or with -json."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from git_diffbisect.ecosystems.errors import Tier
from git_diffbisect.ecosystems.go.errors import panic
from git_diffbisect.ecosystems.output.faults import build_errors, fault, named
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.output.reader import complaints_in
from git_diffbisect.ecosystems.output.sections import matches, sections, until
from git_diffbisect.failure.model import Fault, Frame

_PACKAGE = re.compile(r"(?:FAIL|ok  )\t(\S+)")
# Either may follow output that did not end its line. What a test logs is indented.
_EVENT = re.compile(r"(?:\S.*?)??=== (RUN|PAUSE|CONT|NAME) +(\S+)$")
_VERDICT = re.compile(r".*?--- (PASS|FAIL|SKIP): (\S+) \(")
_TEST_END = re.compile(r"(?:FAIL|PASS)$|panic: ")
_LOGGED = re.compile(r"\s+([^\s:]+\.go):(\d{1,9}):(?: (.*)|$)")


def report(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    lines = without_json(lines)
    faults: list[Fault] = []
    start = 0
    for at, line in enumerate([*lines, "FAIL\t."]):
        if package := _PACKAGE.match(line):
            faults += _package(lines[start:at], package[1], paths)
            start = at
    if faults:  # other packages may not have built
        yield from [*build_errors(lines, paths), *faults]


def follow(
    lines: Sequence[str], *, is_complete: bool = False
) -> tuple[dict[str, str], dict[str, list[str]], str]:
    """The last state of each test, what each printed, and the test that was mentioned last.

    A complete log shows each test start. A verdict on any other test is only text that one printed.
    """
    states: dict[str, str] = {}
    printed: dict[str, list[str]] = defaultdict(list)
    latest_child: dict[str, str] = {}
    name = ""
    for line in lines:
        verdict = _VERDICT.match(line)
        may_be_first = not is_complete and line.lstrip().startswith("--- ")
        found = (
            verdict if verdict and (verdict[2] in states or may_be_first) else _EVENT.match(line)
        )
        if not found:
            printed[name].append(line)
            continue
        state, name = found.groups()
        if state == "RUN":
            # A subtest's verdict waits for its parent's, but the start of the next shows its end.
            parent = name.rpartition("/")[0]
            if states.get(sibling := latest_child.get(parent, "")) == "RUN":
                states[sibling] = "ENDED"
            latest_child[parent] = name
        if state != "NAME" and states.get(name) != "FAIL":  # -count repeats a test
            states[name] = state
    return states, printed, name


def _package(lines: Sequence[str], package: str, paths: ProjectPaths) -> Iterator[Fault]:
    states, printed, last = follow(lines)
    failed = [test for test, state in states.items() if state == "FAIL"]
    parents = parents_of(failed)
    crash = next(panic(lines, paths), None) if failed else None
    for test in failed:
        name = f"{package.rpartition('/')[2]}.{test}".lstrip(".")
        own = until(printed[test], _TEST_END)
        faults = _logged(own, package, paths)
        if crash and test == (last if last in failed else failed[-1]):
            faults.append(crash)
        elif not faults and test not in parents:
            faults.append(fault("failed", [], [], own))
        yield from (named(found, name) for found in faults)


def _logged(lines: Sequence[str], package: str, paths: ProjectPaths) -> list[Fault]:
    faults = []
    for heading, body in sections(lines, _LOGGED):
        path = paths.resolve(heading[1], folder=package)
        frame = Frame(path or heading[1], int(heading[2]), bool(path))
        message = [heading[3] or "", *(line for line in body if line.startswith(" " * 8))]
        faults.append(fault("assertion", message, [frame], [heading[0], *body]))
    # t.Log and t.Error print alike. The last line that printed may be a check in a loop.
    complaining = [f for f in faults if complaints_in(f.message.split("\n"))]
    return complaining or [f for f in faults if f.frames == faults[-1].frames]


def parents_of(tests: Iterable[str]) -> set[str]:
    """A subtest's own name may hold slashes too."""
    return {test[:at] for test in tests for at, letter in enumerate(test) if letter == "/"}


def one_test(lines: Sequence[str], paths: ProjectPaths) -> list[Fault]:
    """What one test printed and then its package's last line, or else the errors of a build."""
    if not (package := matches(_PACKAGE, lines[-1:])):
        return list(build_errors(lines, paths))
    own = until(lines[:-1], _TEST_END)
    faults = [*_logged(own, package[0][1], paths), *panic(lines, paths)]
    return faults or [fault("failed", own, [], own)]


def without_json(lines: Sequence[str]) -> list[str]:
    """The text that the events of -json hold, with each package's lines together."""
    by_package: dict[str, list[str]] = defaultdict(list)
    for line in lines:
        if line.startswith(('{"Time":', '{"Action":', '{"ImportPath":')):
            with suppress(ValueError, TypeError):  # a line that was cut short
                event = json.loads(line)
                by_package[event.get("Package", "")].append(str(event.get("Output", "")))
        else:
            by_package[""].append(f"{line}\n")
    return "".join(map("".join, by_package.values())).split("\n")


READERS = ((Tier.REPORT, report),)
