"""What CTest and GoogleTest print."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from git_diffbisect.ecosystems.errors import LINE, Tier, faults_in
from git_diffbisect.ecosystems.output.faults import fault, named
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.output.reader import complaints_in, places_in
from git_diffbisect.ecosystems.output.sections import matches, sections, until
from git_diffbisect.failure.model import Fault

# A test's own output may not end its line, so GoogleTest's marks need not start one.
_GTEST_START = re.compile(r".*?\[ RUN      \] (\S+\.\S+)$")
_GTEST_VERDICT = re.compile(r".*?\[ +(OK|FAILED|SKIPPED) +\] ([^\s,]+)")
_GTEST_PROGRAM = re.compile(r"Running main\(\) from |Note: Google Test |\[==========\] ")
_GTEST_SUITE = re.compile(r"\[-{10}\] \d+ tests? from ([^\s,]+)")
_GTEST_SUITE_FAILED = re.compile(r"\[  FAILED  \] (\S+): SetUpTestSuite")
# The XML report gives the same position without the word.
_GTEST_FAILURE = re.compile(rf"(?:(?P<path>\S[^:]*\.\w+):{LINE}|unknown file)(?:: Failure)?$")

_CTEST_VERDICT = re.compile(r"(?: *\d+/\d+)? +Test +#(\d+): (.+?) \.+ *(\w.*|\*\*\*.*)")
_CTEST_VERBOSE = re.compile(r"(\d+):(?: |$)(.*)")
_CTEST_PREAMBLE_END = re.compile(r"Test timeout computed to be: ")
_CTEST_OWN_LINE = re.compile(r" +Start +\d+: |\d+% tests passed")
_DURATION = re.compile(r" *[\d.]+ sec$")

_LIBCHECK = re.compile(r"\S+:\d+:[FE]:")
_CMOCKA_TOTAL = re.compile(r"\[  FAILED  \] .*\d+ test\(s\)")
_MOST_CHECKS = 500
_FAILURE_COUNT = re.compile(
    r"^(?:\d+ Tests (\d{1,9}) Failures \d+ Ignored| (\d{1,9}) FAILED TEST\(S\)"
    r"|assertions: .*\| +(\d{1,9}) failed)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Case:
    """A test that ran, and was not skipped."""

    name: str
    passed: bool
    lines: Sequence[str]  # what it printed; under CTest, followed by how it ended
    is_verbose: bool = True  # whether the lines would be here had it passed
    number: int = 0  # CTest's own, which no filter changes


def gtest_cases(lines: Sequence[str]) -> Iterator[Case]:
    """A test with no verdict was running when its program died."""
    for start, body in sections(lines, _GTEST_START):
        verdicts = [found for found in matches(_GTEST_VERDICT, body) if found[2] == start[1]]
        if not verdicts:
            yield Case(start[1], False, until(body, _GTEST_PROGRAM))
        elif verdicts[0][1] != "SKIPPED":
            yield Case(start[1], verdicts[0][1] == "OK", body[: body.index(verdicts[0].string)])


def failed_gtest_suites(lines: Sequence[str]) -> dict[str, Sequence[str]]:
    """What each suite printed whose set-up or tear-down failed. No test of it is blamed."""
    failed = {found[1] for found in matches(_GTEST_SUITE_FAILED, lines)}
    # The same line opens a suite and closes it.
    printed = {found[1]: body for found, body in [*sections(lines, _GTEST_SUITE)][::-1]}
    return {suite: body for suite, body in printed.items() if suite in failed}


def ctest_cases(lines: Sequence[str]) -> Iterator[Case]:
    """With -V a test's lines precede its verdict and carry its number. Otherwise they follow it."""
    numbered: dict[str, list[str]] = defaultdict(list)
    verdicts = {found.string: body for found, body in sections(lines, _CTEST_VERDICT)}
    for line in lines:
        if verbose := _CTEST_VERBOSE.match(line):
            numbered[verbose[1]].append(verbose[2])
            if _CTEST_PREAMBLE_END.match(verbose[2]):
                numbered[verbose[1]].clear()
        elif verdict := _CTEST_VERDICT.match(line):
            ending = _DURATION.sub("", verdict[3]).replace("***", " ").strip()
            is_verbose = verdict[1] in numbered
            printed = numbered.pop(verdict[1]) if is_verbose else verdicts[line]
            if not ending.startswith(("Skipped", "Not Run (Disabled)")):
                own = printed if is_verbose else until(printed, _CTEST_OWN_LINE)
                yield Case(
                    verdict[2], ending == "Passed", [*own, ending], is_verbose, int(verdict[1])
                )


def _failed_checks(lines: Sequence[str], paths: ProjectPaths) -> list[Fault]:
    """GoogleTest's assertions, and the exceptions that it caught."""
    return [
        fault("assertion", body, [paths.frame(found["path"], found["line"])], [found[0], *body])
        if found["path"]
        else fault("exception", body, [], body)
        for found, body in sections(lines, _GTEST_FAILURE, _GTEST_VERDICT)
    ]


def one_gtest(lines: Sequence[str], paths: ProjectPaths) -> list[Fault]:
    faults = _failed_checks(lines, paths) or faults_in(lines, paths)
    return faults or [fault("crashed", complaints_in(lines), [], lines)]


def one_ctest(lines: Sequence[str], paths: ProjectPaths) -> list[Fault]:
    """Such a test is any program. The last line is CTest's word for how it ended."""
    *printed, ending = lines
    is_gtest = any(line.endswith(": Failure") for line in printed)
    if faults := (is_gtest and _failed_checks(printed, paths)) or faults_in(printed, paths):
        return faults
    # Where a crash cuts the output off depends on buffers, so only a failure's output counts.
    said = [line for line in printed if line] if ending.startswith("Failed") else []
    kind = ending.removeprefix("Exception: ").removesuffix(" Exception:")
    faults = []
    for check in _own_checks(said) or [tuple(said[-1:])]:
        frames = [paths.frame(at.path, at.line, rooted=True) for at in places_in(check, paths)]
        faults.append(fault(kind, check, frames[:1], lines))
    return faults


def _own_checks(lines: Sequence[str]) -> list[tuple[str, ...]]:
    """One program may hold hundreds of checks. Each line that complains is one that failed."""
    checks = {
        tuple(lines[at : at + 1 + line.endswith(":")]): None
        for at, line in enumerate(lines)
        if _LIBCHECK.match(line) or (complaints_in([line]) and not _CMOCKA_TOTAL.match(line))
    }
    return list(checks)[:_MOST_CHECKS]


def failure_codes(output: str) -> list[int]:
    """Unity and cmocka return their number of failed tests, and Catch2 2 that of assertions."""
    return [
        min(int(catch), 255) if catch else int(unity or cmocka) % 256
        for unity, cmocka, catch in _FAILURE_COUNT.findall(output)[-1:]
    ]


def report(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    under_ctest = list(ctest_cases(lines))
    read = one_ctest if under_ctest else one_gtest
    for case in under_ctest or gtest_cases(lines):
        if not case.passed:
            yield from (named(found, case.name) for found in read(case.lines, paths))


READERS = ((Tier.REPORT, report),)
