"""go test's report, and panics."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from git_diffbisect.ecosystems.errors import LINE, Sign, Tier
from git_diffbisect.ecosystems.output import compilers, loose
from git_diffbisect.ecosystems.output.parts import fault, matches, named, sections
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.failure.model import Fault, Frame

_PACKAGE = re.compile(r"(?:FAIL|ok  )\t(\S+)")
_TEST = re.compile(r"\s*(?:=== (?:RUN|CONT|NAME) +|--- (FAIL|PASS|SKIP): )(\S+)")
_TEST_END = re.compile(r"(?:FAIL|PASS)$|panic: ")
_LOGGED = re.compile(r"\s+([^\s:]+\.go):(\d{1,9}):(?: (.*)|$)")
_PANIC = re.compile(r"(?:panic|fatal error): (.*?)(?: \[recovered.*\])?$")
_GOROUTINE = re.compile(r"goroutine \d+ ")
_POSITION = re.compile(r"\t(.+\.go):(\d{1,9})(?: |$)")


def report(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    faults: list[Fault] = []
    start = 0
    for at, line in enumerate([*lines, "FAIL\t."]):
        if package := _PACKAGE.match(line):
            faults += _package(lines[start:at], package[1], paths)
            start = at
    if faults:  # other packages may not have built
        yield from [*compilers.errors(lines, paths), *faults]


def _package(lines: Sequence[str], package: str, paths: ProjectPaths) -> Iterator[Fault]:
    printed: dict[str, list[str]] = defaultdict(list)
    failed = []
    for heading, body in sections(lines, _TEST, _TEST_END):
        printed[heading[2]] += body
        if heading[1] == "FAIL":
            failed.append(heading[2])
    parents = {test.rpartition("/")[0] for test in failed}
    crash = next(panic(lines, paths), None) if failed else None
    for test in dict.fromkeys(failed):  # -count repeats them
        name = f"{package.rpartition('/')[2]}.{test}".lstrip(".")
        faults = _logged(printed[test], package, paths)
        if crash and test == failed[-1]:
            faults.append(crash)
        elif not faults and test not in parents:
            faults.append(fault("failed", [], [], printed[test]))
        yield from (named(found, name) for found in faults)


def _logged(lines: Sequence[str], package: str, paths: ProjectPaths) -> list[Fault]:
    faults = []
    for heading, body in sections(lines, _LOGGED):
        path = paths.resolve(heading[1], folder=package)
        frame = Frame(path or heading[1], int(heading[2]), bool(path))
        message = [heading[3] or "", *(line for line in body if line.startswith(" " * 8))]
        faults.append(fault("assertion", message, [frame], [heading[0], *body]))
    # t.Log and t.Error print alike.
    return [f for f in faults if loose.complaints(f.message.split("\n"))] or faults[-1:]


def panic(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for heading, body in list(sections(lines, _PANIC))[:1]:
        for _, stack in list(sections(body, _GOROUTINE))[:1]:
            frames = [
                paths.frame(found[1], found[2], rooted=True)
                for function, line in pairwise(stack)
                if not function.startswith("created by")
                for found in matches(_POSITION, [line])
            ]
            own = [frame for frame in reversed(frames) if frame.in_project]
            yield fault("panic", [heading[1]], own, [heading[0], *stack])


READERS = ((Tier.REPORT, report), (Tier.CRASH, panic))
PATTERNS = (
    (Sign.BUILD_ERROR, rf"(?:vet: )?(?P<path>[^\s:]+\.go):{LINE}:\d+: (?P<message>.+)"),
    (Sign.UNQUOTED_NAME, r"^([\w.]+) (?:undefined|redeclared|declared)"),
    (Sign.UNQUOTED_NAME, r"(?:undefined:|in call to|argument to|unknown field|not used:) ([\w.]+)"),
    (Sign.HALT, r"panic: "),
)
