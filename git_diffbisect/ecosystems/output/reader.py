"""Turn a failing command's output into a Failure."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from typing import TypeVar

from git_diffbisect.ecosystems.errors import Sign, any_pattern, faults_in, first_match
from git_diffbisect.ecosystems.generic.diagnostics import findings_in
from git_diffbisect.ecosystems.output.checks import split_checks
from git_diffbisect.ecosystems.output.faults import fault, is_broken_code, named, names_in, unbuilt
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.output.sections import matches
from git_diffbisect.ecosystems.runners import all_runners
from git_diffbisect.failure.model import Failure, Fault, Place, is_verdict
from git_diffbisect.failure.noise import scrubbed
from git_diffbisect.failure.results import OTHER_STEPS, Result
from git_diffbisect.text import printable, shortened, without_escapes

T = TypeVar("T")

# No pattern sees more of a line than this, so the work is linear in the output's size.
_LINE_WIDTH = 600
_SUMMARY_WIDTH = 140
_PLACE_WIDTH = 80
_EXCERPT_SIZE = 4000
_TAIL_LINES = 30
_MOST_HINTS = 100
_NOT_LAUNCHED = (126, 127)

# What can be read from output in any format.
_COMPLAINT = re.compile(
    r"(?<![\w/.=-])(?:FAIL(?:ED|URE)?|ERROR|FATAL)(?![\w/=-]|\.\w)|^\s*(?:not ok\b|[✗✘✖] )"
    r"|(?:Error|Exception):"
    r"|(?i:\b(?:error|fatal|panic|fail|failure): |(?<![\w/.-])(?:failed|mismatch)(?![\w/-]|\.\w)"
    r"|\b(?:expected|want)\b.{0,200}\b(?:got|but|actual|found)\b|\bgot\b.{0,200}\b(?:expected|want)"
    r"|segmentation fault|no such file or directory|permission denied|syntax error)"
)
_HARMLESS = re.compile(r"(?i)\s*(?:ok|pass(?:ed)?|[✓✔]|\[?(?:info|debug)\]?)(?:\W|$)|.*warning:")
_TOTALS = re.compile(r"(?i)\b\d+ (?:\w+ )?(?:failed|failures?|errors?)\b|(?:failed|errors): \d+")
_PASS = re.compile(r"\W*(?:ok|OK|PASS(?:ED)?|[✓✔])(?:\W|$)|.*\s(?:ok|OK|PASS(?:ED)?)$")
_COUNT = re.compile(r"\b(\d{1,9}) (?:passed|failed|passing|failing|errors?(?= in \d))\b")
_POSITION = re.compile(r"(?<![\w@./-])([\w@./-]+\.\w+)(?:(?::|\(|\"?,? line |: line )(\d{1,9}))?")
_MOST_COMPLAINTS = 100


class FailureReader:
    """Reads the output of a command that ran in the folder `start` of a project with `paths`."""

    def __init__(self, paths: Collection[str], start: str) -> None:
        self._paths = ProjectPaths(paths, start)

    def read(self, output: str, exit_code: int) -> Failure:
        lines = _without_wrappers(_lines_as_shown(output))
        complaints = complaints_in(lines)
        launched = exit_code not in _NOT_LAUNCHED
        faults = faults_in(lines, self._paths)
        failure = _recognised(faults) if faults else self._unknown(lines, complaints, exit_code)
        by_runner = any(fault.test for fault in faults)
        return replace(
            failure,
            broken=failure.broken or not launched,
            complaints=complaints,
            tests_run=_tests_counted(lines) or (0 if by_runner else _tests_listed(lines)),
            halted=bool(matches(any_pattern(Sign.HALT), lines)),
            launched=launched,
        )

    def findings(self, output: str) -> list[Result]:
        """What a linter or a type checker reported, if the output is plainly theirs."""
        return findings_in(_without_wrappers(_lines_as_shown(output)), self._paths)

    def read_test(self, result: Result) -> Failure:
        """The failure of one test, from the details that its runner gave."""
        lines = _lines_as_shown(result.details)
        if result.test == OTHER_STEPS:
            return self._without_tests(lines)
        runner = next(runner for runner in all_runners() if runner.name == result.test.runner)
        faults = [
            named(found if result.test.name else unbuilt(found), f"{result.test} {label}".rstrip())
            for label, part in split_checks(lines)
            for found in list(runner.read_failure(part, self._paths))
            or [fault("failed", part, [], part)]
        ]
        failure = _recognised(faults)
        places = failure.places or _first_few(places_in(lines, self._paths))
        return replace(failure, places=places, tests_run=1)

    def _without_tests(self, lines: Sequence[str]) -> Failure:
        """What failed in a whole run, beside its tests."""
        tests = [fault for fault in faults_in(lines, self._paths) if fault.test]
        quoted = {line.strip() for fault in tests for line in fault.text.split("\n")}
        names = {fault.test for fault in tests}
        rest = [ln for ln in lines if ln.strip() not in quoted and not any(n in ln for n in names)]
        # With those lines gone, what is left of a runner's report may read as another test.
        is_done = len(rest) == len(lines)
        return self.read("\n".join(rest), 1) if is_done else self._without_tests(rest)

    def _unknown(self, lines: Sequence[str], complaints: Sequence[str], exit_code: int) -> Failure:
        broken = [line for line in complaints if is_broken_code("", line)]
        telling = [*broken, *complaints]
        tail = [scrubbed(line) for line in [ln for ln in lines if ln.strip()][-_TAIL_LINES:]]
        return Failure(
            summary=_one_line(telling[0]) if telling else f"exit code {exit_code}",
            broken=bool(broken),
            names=_first_few(name for line in telling for name in names_in(line)),
            places=_first_few(places_in(lines, self._paths)),
            excerpt="\n".join(dict.fromkeys([*telling, *tail]))[:_EXCERPT_SIZE],
        )


def _lines_as_shown(output: str) -> list[str]:
    """Each line as a terminal would leave it: no colours, and no text that was written over."""
    lines = without_escapes(output).removeprefix("\ufeff").split("\n")
    return [line.rstrip().rpartition("\r")[2][:_LINE_WIDTH].rstrip() for line in lines]


def _without_wrappers(lines: Sequence[str]) -> list[str]:
    """The lines that the test itself printed."""
    wrapper, echo = any_pattern(Sign.WRAPPER), any_pattern(Sign.ECHO)
    return [
        line
        for above, line in pairwise(["", *lines])
        if not (wrapper.match(line) or (echo.match(above) and echo.match(line)))
    ]


def complaints_in(lines: Sequence[str]) -> tuple[str, ...]:
    """The lines that read like errors, without noise."""
    found = [
        line.strip()
        for line in lines
        if (_COMPLAINT.search(line) or is_broken_code("", line))
        and not (_HARMLESS.match(line) or _TOTALS.search(line))
    ]
    return tuple(dict.fromkeys(scrubbed(line)[:300] for line in found[-_MOST_COMPLAINTS:]))


def _tests_counted(lines: Sequence[str]) -> int:
    """How far a runner says that it got. It only compares with other runs of the same command."""
    totals = (found for line in lines if (found := first_match(Sign.TOTALS, line)))
    counts = (count for found in totals for count in found.groups() or _COUNT.findall(found.string))
    return sum(map(int, counts)) or len(matches(any_pattern(Sign.TEST_START), lines))


def _tests_listed(lines: Sequence[str]) -> int:
    """The same for a script that prints a line for each check."""
    return sum(1 for line in lines if _PASS.match(line) or is_verdict(line))


def places_in(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Place]:
    """The project's files that are named with a line number, or in a complaint."""
    for line in lines:
        for printed, number in _POSITION.findall(line):
            if (number or _COMPLAINT.search(line)) and (path := paths.resolve(printed)):
                yield Place(path, int(number or 0))


def _recognised(faults: Sequence[Fault]) -> Failure:
    ranked = sorted(faults, key=lambda fault: not fault.broken)
    share = max(_EXCERPT_SIZE // len(faults), _EXCERPT_SIZE // 5)
    texts = [_both_ends(scrubbed(fault.text), share) for fault in ranked[:10]]
    return Failure(
        summary=_summary(ranked[0], others=len(faults) - 1),
        broken=ranked[0].broken,
        names=_first_few(name for fault in ranked for name in fault.names),
        places=_first_few(
            Place(frame.path, frame.line)
            for fault in ranked
            for frame in reversed(fault.frames)
            if frame.in_project
        ),
        excerpt="\n".join(texts)[:_EXCERPT_SIZE],
        faults=tuple(faults),
    )


def _summary(fault: Fault, others: int) -> str:
    own = [frame for frame in fault.frames if frame.in_project]
    where = fault.test or (f"{own[-1].path}:{own[-1].line}".removesuffix(":0") if own else "")
    where = where if len(where) <= _PLACE_WIDTH else f"…{where[1 - _PLACE_WIDTH :]}"
    said = fault.message.split("\n")
    # A first line that ends in a colon, or names a matcher, only announces the values.
    announces = said[0].endswith((":", "failed")) or said[0].startswith(("expect(", "Expected"))
    message = " ".join(said[:5]) if announces else said[0]
    line = _one_line(": ".join(filter(None, [where, fault.kind, message])))
    return f"{line} (and {others:,} more)" if others else line


def _one_line(text: str) -> str:
    return shortened(printable(" ".join(text.split())), _SUMMARY_WIDTH)


def _both_ends(text: str, size: int) -> str:
    return text if len(text) <= size else f"{text[: size // 2 - 1]}\n{text[-size // 2 :]}"


def _first_few(items: Iterable[T]) -> tuple[T, ...]:
    return tuple(islice(dict.fromkeys(items), _MOST_HINTS))
