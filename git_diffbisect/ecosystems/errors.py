"""The interface of each ecosystem's `errors.py` and `console.py`: what failures look like as text.

Both may list `READERS`, functions that understand a whole stack or report. `errors.py` may also
list `PATTERNS`, which teach the shared readers in `output/` the single lines of its tools.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, IntEnum, auto
from functools import cache

from git_diffbisect.ecosystems import gathered
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.failure.model import Fault

# From lines of output to the faults that they tell of.
Reader = Callable[[Sequence[str], ProjectPaths], Iterable[Fault]]

# The groups that give a position in a pattern.
PATH = r"(?P<path>[^\s:][^:]*\.[\w+]+)"
LINE = r"(?P<line>\d{1,9})"


class Tier(IntEnum):
    """The first tier that finds anything is believed.

    A runner's report quotes stacks and whatever its tests printed, and a script that drives a
    compiler dies of the compiler's error.
    """

    REPORT = auto()
    BUILD = auto()
    CRASH = auto()
    SCRIPT = auto()  # an uncaught error in a language whose scripts often start other programs
    SIGNAL = auto()  # the signal that ended a program, which may have said no more


class Sign(Enum):
    """What a pattern recognises. Patterns of whole lines match from the start of the line."""

    BUILD_ERROR = auto()  # a line, with the group `message`, and perhaps `path` and `line`
    BUILD_NOTE = auto()  # a line under it, with the groups `path` and `line`, or `name`
    UNQUOTED_NAME = auto()  # in a build error's message; each group is a name or a file
    KEYWORD = auto()  # a word that an error may quote, and that is no name of the project's
    SOURCE_FILE = auto()  # a quoted word that is a file, although it has no folder
    BROKEN_KIND = auto()  # a class of exception that means that the code does not fit together
    GENERAL_KIND = auto()  # one that the language raises for that and for ordinary bugs alike
    BROKEN_MESSAGE = auto()  # what a general kind says of broken code; each group is a name
    WRONG_VALUE = auto()  # a message that tells of an ordinary bug, whatever its kind
    LIBRARY = auto()  # in the path of a file that is not the project's own
    WRAPPER = auto()  # a line that a tool prints around any command that it starts
    ECHO = auto()  # the second of two such lines in a row repeats that command
    TOTALS = auto()  # a runner's line of counts; with no group for them, they read "3 passed"
    TEST_START = auto()  # a line for each test, from a runner that gives no totals
    HALT = auto()  # a line by which a runner says that it gave up early


def faults_in(lines: Sequence[str], paths: ProjectPaths) -> list[Fault]:
    """Read output of any tool, with `READERS: tuple[tuple[Tier, Reader], ...]`."""
    readers = [*gathered("errors", "READERS"), *gathered("console", "READERS")]
    for tier in Tier:
        if faults := [f for own, read in readers if own is tier for f in read(lines, paths)]:
            return faults
    return []


@cache
def patterns(sign: Sign) -> tuple[re.Pattern[str], ...]:
    """From `PATTERNS: tuple[tuple[Sign, str], ...]`."""
    listed = gathered("errors", "PATTERNS")
    return tuple(re.compile(pattern) for own, pattern in listed if own is sign)


@cache
def any_pattern(sign: Sign) -> re.Pattern[str]:
    """The same as one pattern, for signs whose groups are not needed."""
    return re.compile("|".join(pattern.pattern for pattern in patterns(sign)))


def first_match(sign: Sign, line: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.match(line) for pattern in patterns(sign))), None)
