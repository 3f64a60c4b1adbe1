"""How C and Rust programs die: failed assertions, and panics in or out of cargo test."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from git_diffbisect.ecosystems.errors import Tier
from git_diffbisect.ecosystems.output.parts import fault, matches, named, sections, until
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.failure.model import Fault

_C_ASSERTIONS = [
    re.compile(pattern)
    for pattern in (
        # glibc, musl and macOS
        r"(?:[^:]*: )?(?P<path>[^:]+):(?P<line>\d{1,9}): .*Assertion [`'](?P<text>.*)' failed",
        r"Assertion failed: (?P<text>.*) \((?P<path>[^:(]+): \w+: (?P<line>\d{1,9})\)$",
        r"Assertion failed: (?P<text>.*), function .*, file (?P<path>.+), line (?P<line>\d{1,9})",
    )
]
_CARGO_TEST = re.compile(r"---- (.+) stdout ----$")
_CARGO_END = re.compile(r"failures:$")
# Before Rust 1.73 the message stood in quotes before the position.
_PANIC = re.compile(r"thread '.*?' (?:\(\d+\) )?panicked at (?:'(.*)', )?(.+):(\d{1,9}):\d+:?$")
_PANIC_END = re.compile(r"$|stack backtrace:|note: ")
_BACKTRACE_FRAME = re.compile(r" +(?:\d+: .*(?<!\}\}))$")
_BACKTRACE_POSITION = re.compile(r" +at (.+):(\d{1,9}):\d+$")


def c_assertion(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for pattern in _C_ASSERTIONS:
        for found in matches(pattern, (line for line in lines if "Assertion" in line)):
            frame = replace(paths.frame(found["path"], found["line"]), source=found["text"])
            yield fault("assertion failed", [found["text"]], [frame], [found.string])


def cargo_test(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for heading, body in sections(lines, _CARGO_TEST, _CARGO_END):
        # A test may also fail by returning an error, or by not panicking.
        otherwise = fault("failed", [line for line in body if line][-1:], [], body)
        yield named(next(panic(body, paths), otherwise), heading[1])


def panic(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for heading, body in list(sections(lines, _PANIC))[-1:]:
        message = [heading[1]] if heading[1] else until(body, _PANIC_END)
        frames = [paths.frame(heading[2], heading[3])]
        for function, line in pairwise(body):
            # The harness calls each test through a closure, which says nothing.
            if _BACKTRACE_FRAME.match(function) and (found := _BACKTRACE_POSITION.match(line)):
                frames.append(paths.frame(found[1], found[2]))
        kind = "assertion" if "".join(message).startswith("assertion") else "panic"
        message = [line.removeprefix("assertion ") for line in message]
        yield fault(kind, message, reversed(dict.fromkeys(frames)), [heading[0], *message])


READERS = ((Tier.REPORT, cargo_test), (Tier.CRASH, c_assertion), (Tier.CRASH, panic))
