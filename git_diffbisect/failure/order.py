"""Of two faults in one test or script: is the second at the same check, before it or after it?"""

import re
from collections.abc import Container
from enum import Enum, auto

from git_diffbisect.failure.model import TOP_LEVEL, Fault, Frame

_TEST_FILE = re.compile(r"(?:^|[/_.-])(?:test|spec)s?[/_.-]|Tests?\.\w+$")
_LONGEST_STATEMENT = 10


class Order(Enum):
    SAME = auto()  # or nothing says otherwise
    EARLIER = auto()
    LATER = auto()
    APART = auto()  # another check of the same file, in no known order
    ELSEWHERE = auto()  # in another script


def order(reference: Fault, seen: Fault, moving: Container[str]) -> Order:
    """Walk both stacks inwards through the test's own frames, to where they part."""
    scripts = _script(reference) | _script(seen)
    ours, theirs = _own_frames(reference, scripts), _own_frames(seen, scripts)
    for depth, (one, other) in enumerate(zip(ours, theirs, strict=False)):
        if one.path != other.path:
            return Order.APART if depth or reference.test else Order.ELSEWHERE
        if depth and one.function != other.function and is_steady(one, moving):
            return Order.APART
        if is_steady(one, moving):
            found = _by_line(one, other, seen)
        elif depth and not reference.is_assertion:
            break  # the code under test may share the file, and its text differs by candidate
        else:
            found = _by_text(one, other)
        if found is not Order.SAME:
            return found
    return Order.SAME


def stands_below(reference: Fault, seen: Fault, moving: Container[str]) -> bool:
    """Whether the second fault's test is further down in the same file."""
    return any(
        one.path == other.path and is_steady(one, moving) and one.line < other.line
        for one, other in zip(reference.frames[:1], seen.frames[:1], strict=False)
    )


def is_steady(frame: Frame, moving: Container[str]) -> bool:
    """Whether the frame's line number means the same in every candidate."""
    if frame.in_project:
        return frame.path not in moving
    # A script outside the tree or on the command line is fixed. An ignored file may be generated.
    return frame.path.startswith(("/", "<", "["))


def _script(fault: Fault) -> set[str]:
    """The file that the stack starts in, unless the stack may have been cut short."""
    return {
        frame.path
        for frame in fault.frames[:1]
        if frame.function == TOP_LEVEL or fault.is_assertion
    }


def _own_frames(fault: Fault, scripts: set[str]) -> list[Frame]:
    return [f for f in fault.frames if f.path in scripts or _TEST_FILE.search(f.path)]


def _by_line(one: Frame, other: Frame, seen: Fault) -> Order:
    if one.line == other.line or not (one.line and other.line):
        return Order.SAME
    if other.line < one.line:
        return Order.EARLIER
    # An argument on a later line of the same assertion runs before the assertion does.
    unfinished = one.source.endswith(("(", "[", "{", ","))
    if unfinished and not seen.is_assertion and other.line - one.line < _LONGEST_STATEMENT:
        return Order.APART
    return Order.LATER


def _by_text(one: Frame, other: Frame) -> Order:
    if one.source == other.source or not (one.source and other.source):
        return Order.SAME
    if one.source in other.above:
        return Order.LATER
    return Order.EARLIER if other.source in one.above else Order.APART
