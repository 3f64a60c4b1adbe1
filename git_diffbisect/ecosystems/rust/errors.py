"""The errors of rustc, and panics."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from git_diffbisect.ecosystems.errors import LINE, Sign, Tier
from git_diffbisect.ecosystems.output.faults import build_error, fault
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.output.sections import matches, sections, until
from git_diffbisect.failure.model import Fault

_COMPILER_ERROR = re.compile(r"error(?P<code>\[E\d+\])?: (?P<message>.+)")
_ARROW = re.compile(rf" *--> (?P<path>.+):{LINE}:\d+$")
# Before Rust 1.73 the message stood in quotes before the position.
_PANIC = re.compile(r"thread '.*?' (?:\(\d+\) )?panicked at (?:'(.*)', )?(.+):(\d{1,9}):\d+:?$")
_PANIC_END = re.compile(r"$|stack backtrace:|note: ")
_BACKTRACE_FRAME = re.compile(r" +(?:\d+: .*(?<!\}\}))$")
_BACKTRACE_POSITION = re.compile(r" +at (.+):(\d{1,9}):\d+$")
HOW_IT_ENDED = re.compile(r" +process didn't exit successfully: .* \((.+)\)$")


def rustc(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for at, line in enumerate(lines):
        # Any program may print "error: ", so it takes a code or a position to be the compiler's.
        found = _COMPILER_ERROR.match(line)
        if found and (found["code"] or matches(_ARROW, lines[at + 1 : at + 2])):
            yield build_error(found, lines, at, paths)


def panic(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for heading, body in list(sections(lines, _PANIC))[-1:]:
        message = [heading[1]] if heading[1] else until(body, _PANIC_END)
        frames = [paths.frame(heading[2], heading[3])]
        for function, line in pairwise(body):
            # The harness calls each test through a closure, which says nothing.
            if _BACKTRACE_FRAME.match(function) and (found := _BACKTRACE_POSITION.match(line)):
                # In a workspace, these paths start at the package and not at its root.
                path = paths.resolve(found[1], folder=posixpath.dirname(frames[0].path))
                frames.append(paths.frame(path or found[1], found[2], rooted=True))
        kind = "assertion" if "".join(message).startswith("assertion") else "panic"
        message = [line.removeprefix("assertion ") for line in message]
        yield fault(kind, message, reversed(dict.fromkeys(frames)), [heading[0], *message])


def killed(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for found in matches(HOW_IT_ENDED, lines):
        if found[1].startswith("signal"):
            yield fault("crashed", [found[1]], [], [found.string])


READERS = ((Tier.BUILD, rustc), (Tier.CRASH, panic), (Tier.SIGNAL, killed))
PATTERNS = (
    (Sign.BUILD_NOTE, _ARROW.pattern),
    (Sign.LIBRARY, r"^/rustc/|/rustdoctest\w+/"),
    (Sign.KEYWORD, r"fn|mut|str"),
    (Sign.SOURCE_FILE, r"[\w-]+\.rs"),
    (Sign.TOTALS, r"test result: "),
)
