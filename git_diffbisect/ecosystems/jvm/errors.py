"""Stack traces of the JVM, uncaught or thrown in a test."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from git_diffbisect.ecosystems.errors import LINE, Sign, Tier
from git_diffbisect.ecosystems.output.faults import fault, identifiers_in
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.output.sections import matches, sections, until
from git_diffbisect.failure.model import TOP_LEVEL, Fault, Frame

_PLACED_FRAME = re.compile(r"\s+at (?:\S*/)?([\w$.]+)\.([\w$<>]+)\(([\w$]+\.\w+):(\d{1,9})\)")
FRAME = re.compile(r"\s+at \S+\(")
_THROWABLE = re.compile(r"((?:[\w$]+\.)*[A-Z][\w$]*)(?:: ?(.*))?$")
_UNCAUGHT = re.compile(r'Exception in thread ".*?" (.*)')
_CAUSE = re.compile(r"Caused by: (.*)")


def uncaught(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for heading, body in list(sections(lines, _UNCAUGHT))[-1:]:
        yield thrown([heading[1], *body], paths)


def thrown_in_test(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    yield thrown(lines, paths)


def thrown(lines: Sequence[str], paths: ProjectPaths, test: str = "") -> Fault:
    kind, message = "", list(until(lines, FRAME))
    if message and (found := _THROWABLE.match(message[0])):
        kind, message[0] = found[1].removeprefix("java.lang."), found[2] or ""
    causes = list(sections(lines, _CAUSE))
    stacks = [until(lines, _CAUSE), *(stack for _, stack in causes)]
    frames = [frame for stack in stacks for frame in reversed(_own_frames(stack, paths))]
    message += [cause[1] for cause, _ in causes]
    text = [line for line in lines if not FRAME.match(line) or _own_frames([line], paths)]
    made = fault(kind, message, frames, text, test)
    if made.broken:  # the linker's errors name a member or a class, with its package
        signature = message[0].strip("'").partition("(")[0] if message else ""
        return replace(made, names=tuple(identifiers_in(signature)[:2]))
    return made


def _own_frames(lines: Sequence[str], paths: ProjectPaths) -> list[Frame]:
    frames = []
    for found in matches(_PLACED_FRAME, lines):
        owner, method, file, line = found.groups()
        if path := paths.resolve("/".join([*owner.split(".")[:-1], file])):
            frames.append(Frame(path, int(line), True, TOP_LEVEL if method == "main" else method))
    return frames


READERS = ((Tier.CRASH, uncaught),)
PATTERNS = (
    # javac under Maven
    (Sign.BUILD_ERROR, rf"\[ERROR\] (?P<path>[^:]+\.java):\[{LINE},\d+\] (?P<message>.+)"),
    (Sign.BUILD_NOTE, r"(?:\[ERROR\])?\s+symbol: +\w+ (?P<name>[\w$]+)"),
    (Sign.UNQUOTED_NAME, r"^(?:method|constructor|package) ([\w.]+)|^([\w.]+) has private"),
    (Sign.UNQUOTED_NAME, r"(?:no suitable \w+ found for|override abstract method) ([\w$]+)"),
    (Sign.BROKEN_KIND, r"(?:NoSuchMethod|NoSuchField|AbstractMethod|IncompatibleClassChange)Error"),
    (Sign.BROKEN_KIND, r"NoClassDefFoundError|\w*ClassNotFoundException"),
    (Sign.BROKEN_MESSAGE, r"Could not find or load main class ([\w.]+)"),
    (Sign.TOTALS, r"(?:\[\w+\] )?Tests run: (\d{1,9})\b"),
)
