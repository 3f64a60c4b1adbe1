"""Linters and type checkers: each finding is a failed test, which passes where it is not reported.

A finding's absence proves something only if the checker got to the end. So output is read only if
it holds nothing but findings from the first one on, and none of a kind that hides others. The
errors of a compiler and the complaints of a test script are not findings.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from git_diffbisect.ecosystems.errors import Sign, first_match
from git_diffbisect.ecosystems.output.faults import fault, names_in
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.runners import Runner
from git_diffbisect.failure.model import Fault
from git_diffbisect.failure.results import CHECKER, Result, Test

_PLACE = r"(?P<path>[^\s:][^:\n]*):(?P<line>\d{1,9})"
_ARROW = rf"\n +--> {_PLACE}:\d+"
_RULE = r"[A-Z]{1,5}\d{3,4}:? "
_TYPESCRIPT = r"error (?P<message>TS\d+: .+)"
_TABLE, _RUST, _PLAIN = "table", "rust", "plain"
# Each is matched against a line and the next. The name of a finding's format is its suite: in
# `one && other`, the findings of one checker do not show that the other has run.
_FORMATS = [
    (suite, re.compile(pattern))
    for suite, pattern in (
        # ruff, flake8, pylint
        ("rule-first", rf"{_PLACE}(?::\d+)?: (?P<message>{_RULE}.+)"),
        ("rule-first", rf"(?!error|warning|note|help)(?P<message>(?:{_RULE}|[a-z-]+: ).+){_ARROW}"),
        # mypy, clang-tidy
        ("rule-last", rf"{_PLACE}(?::\d+){{0,3}}: error: (?P<message>.+ \[\w[\w.,-]*\])\n"),
        ("typescript", rf"(?P<path>[^\s(][^\n]*?)\((?P<line>\d{{1,9}}),\d+\): {_TYPESCRIPT}"),
        ("typescript", rf"{_PLACE}:\d+ - {_TYPESCRIPT}"),
        # eslint, below a line that names the file
        (_TABLE, r" +(?P<line>\d{1,9}):\d+ +error  +(?P<message>.+)"),
        (_RUST, rf"error: (?P<message>.+){_ARROW}"),
        (_PLAIN, rf"{_PLACE}:\d+: (?P<message>.+)"),
    )
]
_TABLE_ROW = re.compile(r" +\d+:\d+ +(?:error|warning)  ")
_HIDES_OTHERS = re.compile(
    r"invalid-syntax|syntax-error|E999 |SyntaxError|Parsing error|\[syntax\]|clang-diagnostic-error"
    r"|^TS1\d{3}: (?:.* expected\.|Un(?:terminated|expected)|Invalid)"
)
_NOT_A_LINT = re.compile(r"(?i)\b(?:error|warning|note):|fail|assert|expect|\bgot\b|panic|^0x")
# Only this tells a lint that was made an error from an error of the Rust compiler.
_DENIED = re.compile(r" += note: .*(?:`-D |#\[deny\(|#\[forbid\()")
_FOUND_NOTHING = {"All checks passed!": "rule-first", "Success: no issues found": "rule-last"}
# What stands among findings: quoted code, notes, warnings and totals.
_REMARK = re.compile(
    r"$|\s|\d+ |\.\.\.|(?:help|note|warning)\b|[^\s:][^:]*:\d+(?::\d+)*: (?:note|warning): "
    r"|Found \d+ errors?(?!.*prevented)|\[\*\] |No fixes available|✖ \d+ problems? |Errors +Files"
    r"|error: could not compile |-{20}|Your code has been rated|\*{10,} Module "
    rf"|{'|'.join(_FOUND_NOTHING)}"
)
_SUGGESTION = re.compile(r"\[\*\] | Did you mean .*\?|; maybe .*\?")
_RULE_COLUMN = re.compile(r"(?<=\S)  +\[?([\w@/-]+)\]?$")
_LINE_NUMBER = re.compile(r"(\blines? |\.\w{1,6}:)\d+(?::\d+)?")


@dataclass(frozen=True)
class _Finding:
    suite: str
    path: str
    line: str
    message: str


def findings_in(lines: Sequence[str], paths: ProjectPaths) -> list[Result]:
    """The findings of a run that failed, and a passing suite for each checker that finished."""
    alike = defaultdict[Test, list[str]](list)
    for found in _read(lines):
        path = paths.frame(found.path, found.line, rooted=found.suite == _TABLE).path
        message = _RULE_COLUMN.sub(r" [\1]", _SUGGESTION.sub("", found.message))
        lasting = _LINE_NUMBER.sub(r"\1N", message)
        test = Test(CHECKER, found.suite, f"{path}: {lasting}")
        alike[test].append(f"{path}:{found.line}: {message}")
    suites = {test.suite for test in alike}
    if suites:
        suites |= {s for sign, s in _FOUND_NOTHING.items() if any(sign in line for line in lines)}
    return [
        *(result for test, places in alike.items() for result in _counted(test, places)),
        *(Result(Test(CHECKER, suite), True) for suite in sorted(suites)),
    ]


def nothing_found() -> list[Result]:
    """The results of a run that passed, whatever it printed."""
    return [Result(Test(CHECKER, suite), True) for suite in dict(_FORMATS)]


def _counted(test: Test, places: Sequence[str]) -> Iterator[Result]:
    """Equal findings of one file differ only in their count, so any of them may be the new one."""
    details = "\n".join(places[:50])
    for number in range(1, len(places) + 1):
        name = test.name if number == 1 else f"{test.name} ({number} times)"
        yield Result(replace(test, name=name), False, details)


def _read(lines: Sequence[str]) -> list[_Finding]:
    findings: list[_Finding] = []
    heading = ""
    for line, below in zip(lines, [*lines[1:], ""], strict=False):
        if found := _finding(line, below, heading):
            findings.append(found)
        elif line[:1].strip() and _TABLE_ROW.match(below):
            heading = line
        elif _is_other_failure(line) or (findings and not _REMARK.match(line)):
            return []
    is_compiler = any(f.suite == _RUST for f in findings) and not any(map(_DENIED.match, lines))
    return [] if is_compiler or any(_HIDES_OTHERS.search(f.message) for f in findings) else findings


def _is_other_failure(line: str) -> bool:
    return line.startswith(("error[", "Traceback (")) or bool(first_match(Sign.BUILD_ERROR, line))


def _finding(line: str, below: str, heading: str) -> _Finding | None:
    for suite, pattern in _FORMATS:
        if found := pattern.match(f"{line}\n{below}"):
            path, message = found.groupdict().get("path", heading), found["message"]
            if suite == _PLAIN and (
                _NOT_A_LINT.search(message) or first_match(Sign.BUILD_ERROR, line)
            ):
                return None
            return _Finding(suite, path, found["line"], message) if path else None
    return None


def _read_failure(lines: Sequence[str], paths: ProjectPaths) -> list[Fault]:
    """As with a missing name, it is the same fault whichever line it is reported on."""
    found = list(filter(None, map(re.compile(rf"{_PLACE}: (?P<message>.+)").match, lines)))
    frames = [paths.frame(place["path"], place["line"], rooted=True) for place in found]
    names = names_in(found[0]["message"]) if found else ()
    return [replace(fault("", [], frames, lines), broken=True, names=names)]


RUNNER = Runner(CHECKER, _read_failure, is_fallback=True)
