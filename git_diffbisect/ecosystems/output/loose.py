"""What can be read from output in any format: complaints, positions and the count of tests."""

import re
from collections.abc import Iterator, Sequence

from git_diffbisect.ecosystems.errors import Sign, any_pattern
from git_diffbisect.ecosystems.output.broken_code import is_broken_code
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.failure.model import Place, is_verdict
from git_diffbisect.failure.noise import scrubbed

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
_RUNNER_TOTALS = re.compile(
    r"[= ]*\d+ [a-z]|\s*Tests\b|test result: |Ran |[#\u2139] |\[\w+\] Tests"
)
_COUNT = re.compile(
    r"\b(\d{1,9}) (?:passed|failed|passing|failing|errors?(?= in \d)|runs(?=, \d))\b"
    r"|(?:^|] )(?:Ran|Tests run:|[#\u2139] (?:pass|fail)) (\d{1,9})\b"
)
_TAP_HALT = "Bail out!"
_POSITION = re.compile(r"(?<![\w@./-])([\w@./-]+\.\w+)(?:(?::|\(|\"?,? line |: line )(\d{1,9}))?")
_MOST_COMPLAINTS = 100


def without_wrappers(lines: Sequence[str]) -> list[str]:
    """The lines that the test itself printed."""
    own = []
    echoed = False
    for line in lines:
        if not any_pattern(Sign.WRAPPER).match(line) and not (echoed and line.startswith("> ")):
            own.append(line)
        echoed = line.startswith("> ")
    return own


def complaints(lines: Sequence[str]) -> tuple[str, ...]:
    found = [
        line.strip()
        for line in lines
        if (_COMPLAINT.search(line) or is_broken_code("", line))
        and not (_HARMLESS.match(line) or _TOTALS.search(line))
    ]
    return tuple(dict.fromkeys(scrubbed(line)[:300] for line in found[-_MOST_COMPLAINTS:]))


def tests_counted(lines: Sequence[str]) -> int:
    """How far a runner says that it got. It only compares with other runs of the same command."""
    totals = filter(_RUNNER_TOTALS.match, lines)
    counts = [int(found[1] or found[2]) for line in totals for found in _COUNT.finditer(line)]
    return sum(counts) or sum(line.startswith("=== RUN") for line in lines)


def tests_listed(lines: Sequence[str]) -> int:
    """The same for a script that prints a line for each check."""
    return sum(1 for line in lines if _PASS.match(line) or is_verdict(line))


def halted(lines: Sequence[str]) -> bool:
    return any(any_pattern(Sign.HALT, _TAP_HALT).match(line) for line in lines)


def places(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Place]:
    for line in lines:
        for printed, number in _POSITION.findall(line):
            if (number or _COMPLAINT.search(line)) and (path := paths.resolve(printed)):
                yield Place(path, int(number or 0))
