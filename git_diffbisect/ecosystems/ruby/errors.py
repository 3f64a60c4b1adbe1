"""Ruby's exceptions: uncaught, or raised in a test."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from git_diffbisect.ecosystems.errors import Sign, Tier
from git_diffbisect.ecosystems.output.faults import fault, unparsable
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.output.sections import matches, sections, until
from git_diffbisect.failure.model import TOP_LEVEL, Fault

FRAME = re.compile(r"\s*(?:from |# )?((?:<internal:)?[^\s:][^:]*):(\d{1,9}):in [`']([^']*)'")
_UNCAUGHT = re.compile(r"(\S.*?:\d+:in [`'][^']*'): (.*) \(([A-Z][\w:]*)\)$")
_SYNTAX_POSITION = re.compile(r"([^:]+):(\d{1,9}): ")
# The inspected receiver holds all of an object's state.
_RECEIVER = re.compile(r"(?<=' for )#<.*")
_ASSERTION = re.compile(r"Minitest::Assertion|RSpec::.*Expectation\w*Error")


def uncaught(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for heading, body in list(sections(lines, _UNCAUGHT))[:1]:
        yield raised(heading[3], [heading[2]], [heading[0], *body], paths)


def raised_in_test(lines: Sequence[str], paths: ProjectPaths, test: str = "") -> Iterator[Fault]:
    """From "Class: message", which may take several lines, and then the stack."""
    kind, _, first = lines[0].partition(": ")
    made = raised(kind.removesuffix(":"), [first, *until(lines[1:], FRAME)], lines, paths, test)
    yield replace(made, frames=tuple(frame for frame in made.frames if frame.in_project))


def raised(
    kind: str, message: Iterable[str], lines: Sequence[str], paths: ProjectPaths, test: str = ""
) -> Fault:
    """An exception whose stack is among `lines`."""
    frames = [
        paths.frame(found[1], found[2], found[3].replace("<main>", TOP_LEVEL))
        for found in reversed(matches(FRAME, lines))
    ]
    said = [_RECEIVER.sub("an object", line) for line in message]
    if _ASSERTION.fullmatch(kind):
        return fault("assertion", said, frames, lines, test)
    if kind == "SyntaxError" and (positions := matches(_SYNTAX_POSITION, said)):
        frames.append(paths.frame(positions[0][1], positions[0][2], rooted=True))
        return unparsable(fault(kind, [positions[0].string], frames, lines, test), frames[-1].path)
    # Under the message of a NameError, Ruby quotes the code and suggests other names.
    is_annotated = kind in ("NameError", "NoMethodError")
    headline = [line for line in said if line.strip()][:1]
    return fault(kind, headline if is_annotated else said, frames, lines, test)


READERS = ((Tier.CRASH, uncaught),)
PATTERNS = (
    (Sign.BROKEN_KIND, r"(?:Name|Load|NoMethod)Error"),
    (Sign.GENERAL_KIND, r"(?:Type|Syntax|Argument)Error"),
    (Sign.WRONG_VALUE, r"for nil\b"),
    (Sign.BROKEN_MESSAGE, r"cannot load such file -- (\S+)"),
    (Sign.BROKEN_MESSAGE, r"uninitialized constant (?:\w+::)*(\w+)"),
    (Sign.BROKEN_MESSAGE, r"^wrong number of arguments|^(?:unknown|missing) keywords?: :(\w+)"),
    (Sign.LIBRARY, r"(?:^|/)(?:lib/ruby|gems)/|^<internal:"),
    (Sign.SOURCE_FILE, r"[\w-]+\.rb"),
    (Sign.TOTALS, r"(\d{1,9}) (?:runs|examples?), \d"),
)
