"""PHP's fatal errors, and the failures of PHPUnit's tests."""

import re
from collections.abc import Iterator, Sequence

from git_diffbisect.ecosystems.errors import Sign, Tier
from git_diffbisect.ecosystems.output.faults import fault, unparsable
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.output.sections import matches, sections, until
from git_diffbisect.failure.model import Fault, Frame

# PHP logs the error right after whatever the script has printed.
_FATAL = re.compile(r"(?:.*PHP )?(Fatal|Parse) error: +(?:Uncaught ([\w\\]+): )?(.*)")
_POSITION = re.compile(r"(.*) in (.+?)(?::| on line )(\d{1,9})$")
_CALL = re.compile(r"#\d+ (.+?)\((\d{1,9})\): ")
_STACK_END = re.compile(r"Next |  thrown in ")
_TEST = re.compile(r"\d+\) ([\w\\]+::\w+(?: with data set (?:#\d+|\".*?\"))?)")
_LISTING = re.compile(r"There (?:was|were) \d+ (?:error|failure)s?:$")
_LISTING_END = re.compile(r"--$|(?:FAILURES|ERRORS)!$")
_TEST_FRAME = re.compile(r"\s*(\S.*\.php):(\d{1,9})$")
_THROWN = re.compile(r"([\w\\]*(?:Error|Exception)) ?: (.*)")


def fatal(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for heading, body in list(sections(lines, _FATAL, _STACK_END))[:1]:
        kind, message = heading[2] or f"{heading[1]}Error", heading[3]
        frames = [paths.frame(*call.groups()) for call in reversed(matches(_CALL, body))]
        if position := _POSITION.match(message):
            message = position[1]
            frames.append(paths.frame(position[2], position[3]))
        yield _error(kind, [message], frames, [heading[0], *body])


def phpunit(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for _, listing in sections(lines, _LISTING, _LISTING_END):
        for heading, body in sections(listing, _TEST):
            yield from failed_test(body, paths, heading[1])


def failed_test(lines: Sequence[str], paths: ProjectPaths, test: str = "") -> Iterator[Fault]:
    """From a message, which starts with a class unless an assertion failed, and then the stack."""
    if lines and _FATAL.match(lines[0]):
        yield from fatal(lines, paths)
        return
    kind, message = "assertion", list(until(lines, _TEST_FRAME))
    if message and (thrown := _THROWN.match(message[0])):
        kind, message[0] = thrown.groups()
    frames = [paths.frame(*found.groups()) for found in reversed(matches(_TEST_FRAME, lines))]
    yield _error(kind, message, frames, lines, test)


def _error(
    kind: str, message: Sequence[str], frames: Sequence[Frame], text: Sequence[str], test: str = ""
) -> Fault:
    made = fault(kind, message, [frame for frame in frames if frame.in_project], text, test)
    return unparsable(made, frames[-1].path) if kind == "ParseError" and frames else made


READERS = ((Tier.REPORT, phpunit), (Tier.CRASH, fatal))
PATTERNS = (
    (Sign.BROKEN_KIND, r"ArgumentCountError"),
    (Sign.GENERAL_KIND, r"(?:Fatal)?Error"),
    (Sign.BROKEN_MESSAGE, r"^Call to undefined (?:function|method) (?:\w+\\)*(?:\w+::)?(\w+)\("),
    (Sign.BROKEN_MESSAGE, r"^(?:Class|Interface|Trait) [\"'](?:\w+\\)*(\w+)[\"'] not found"),
    (Sign.BROKEN_MESSAGE, r"^Undefined constant \"?(?:\w+\\)*(?:\w+::)?(\w+)"),
    (Sign.BROKEN_MESSAGE, r"^Too few arguments to function (?:\w+\\)*(?:\w+::)?(\w+)\("),
    (Sign.BROKEN_MESSAGE, r"^Declaration of \S+::(\w+)\(.* must be compatible"),
    (Sign.BROKEN_MESSAGE, r"^Class (?:\w+\\)*(\w+) contains \d+ abstract method"),
    (Sign.BROKEN_MESSAGE, r"^Cannot redeclare (?:function )?(?:\w+\\)*(?:\w+::)?(\w+)\("),
    (Sign.BROKEN_MESSAGE, r"Failed opening required '([^']+)'"),
    (Sign.SOURCE_FILE, r"[\w-]+\.php"),
    (Sign.TOTALS, r"Tests: (\d{1,9}), Assertions: "),
)
