"""Ruby's uncaught exceptions, and minitest's report."""

import re
from collections.abc import Iterator, Sequence

from git_diffbisect.ecosystems.errors import Sign, Tier
from git_diffbisect.ecosystems.output.parts import fault, matches, sections, unparsable
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.failure.model import TOP_LEVEL, Fault, Frame

_FRAME = re.compile(r"\s*(?:from )?((?:<internal:)?[^\s:][^:]*):(\d{1,9}):in [`']([^']*)'")
_UNCAUGHT = re.compile(r"(\S.*?:\d+:in [`'][^']*'): (.*) \(([A-Z][\w:]*)\)$")
_SYNTAX_POSITION = re.compile(r"([^:]+):(\d{1,9}): ")
# The inspected receiver holds all of an object's state.
_RECEIVER = re.compile(r"(?<=' for )#<.*")
_MINITEST = re.compile(r"\s*(?:\d+\) )?(?:Failure|Error):$")
_MINITEST_END = re.compile(r"\d+ runs, ")
_MINITEST_NAME = re.compile(r"(\S.*#.*?)(?: \[(.+):(\d{1,9})\])?:$")


def uncaught(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for heading, body in list(sections(lines, _UNCAUGHT))[:1]:
        yield _raised(heading[3], heading[2], [heading[0], *body], paths)


def minitest(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for _, body in sections(lines, _MINITEST, _MINITEST_END):
        if len(body) < 2 or not (name := _MINITEST_NAME.match(body[0])):
            continue
        if name[2]:
            yield fault("assertion", body[1:], [paths.frame(name[2], name[3])], body[1:], name[1])
        else:
            kind, _, message = body[1].partition(": ")
            yield _raised(kind, message, body[1:], paths, name[1])


def _raised(
    kind: str, message: str, lines: Sequence[str], paths: ProjectPaths, test: str = ""
) -> Fault:
    frames: list[Frame] = [
        paths.frame(found[1], found[2], found[3].replace("<main>", TOP_LEVEL))
        for found in reversed(matches(_FRAME, lines))
    ]
    if kind == "SyntaxError" and (position := _SYNTAX_POSITION.match(message)):
        frames.append(paths.frame(position[1], position[2], rooted=True))
        return unparsable(fault(kind, [message], frames, lines, test), frames[-1].path)
    return fault(kind, [_RECEIVER.sub("an object", message)], frames, lines, test)


READERS = ((Tier.REPORT, minitest), (Tier.CRASH, uncaught))
PATTERNS = (
    (Sign.BROKEN_KIND, r"(?:Name|Load|NoMethod)Error"),
    (Sign.GENERAL_KIND, r"(?:Type|Syntax|Argument)Error"),
    (Sign.WRONG_VALUE, r"for nil\b"),
    (Sign.BROKEN_MESSAGE, r"cannot load such file -- (\S+)"),
    (Sign.BROKEN_MESSAGE, r"uninitialized constant (?:\w+::)*(\w+)"),
    (Sign.BROKEN_MESSAGE, r"^wrong number of arguments|^(?:unknown|missing) keywords?: :(\w+)"),
    (Sign.LIBRARY, r"(?:^|/)(?:lib/ruby|gems)/|^<internal:"),
)
