"""How C and C++ programs die, and the errors of linkers, make, Ninja and CMake."""

import re
import signal
from collections.abc import Iterator, Sequence
from dataclasses import replace

from git_diffbisect.ecosystems.errors import LINE, PATH, Sign, Tier
from git_diffbisect.ecosystems.output.faults import fault, unbuilt
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.output.sections import matches, sections, until
from git_diffbisect.failure.model import Fault

_ASSERTIONS = [
    re.compile(pattern)
    for pattern in (
        # glibc, musl and macOS
        r"(?:[^:]*: )?(?P<path>[^:]+):(?P<line>\d{1,9}): .*Assertion [`'](?P<text>.*)' failed",
        r"Assertion failed: (?P<text>.*) \((?P<path>[^:(]+): \w+: (?P<line>\d{1,9})\)$",
        r"Assertion failed: (?P<text>.*), function .*, file (?P<path>.+), line (?P<line>\d{1,9})",
    )
]
# libstdc++ and libc++
_UNCAUGHT = re.compile(
    r".*terminat(?:e called after throwing an instance of '(.+)'$"
    r"|ing (?:due to|with) uncaught exception of type (\S+?)(?:: (.*))?$)"
)
_UNCAUGHT_END = re.compile(r"(?! +what\(\): )")
_SANITIZER = re.compile(r"==\d+==ERROR: (\w+Sanitizer): (detected memory leaks|[\w-]+)")
_SANITIZER_FRAME = re.compile(rf" +#\d+ 0x\w+ in .+ (?P<path>[^\s:]+):{LINE}")
_STACK_END = re.compile(r"$")
_CMAKE_ERROR = re.compile(
    rf"CMake Error(?: (?:at|in) (?P<path>[^:]+?)(?::{LINE})?(?: \(\w+\))?)?:(.*)"
)
_CMAKE_ERROR_END = re.compile(r"\S")
_CMAKE_FILE = re.compile(r" {4}(\S+)$")
# Make names the signal itself, or gives the exit code of a shell that saw it.
_MAKE_FAILED = r"g?make(?:\[\d+\])?: \*\*\* \[.*\] "
_KILLED = re.compile(rf"{_MAKE_FAILED}(?:Error (1[3-5]\d)|(?!Error )([\w /]+?))(?: \(core.*)?$")


def assertion(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for pattern in _ASSERTIONS:
        for found in matches(pattern, (line for line in lines if "Assertion" in line)):
            frame = replace(paths.frame(found["path"], found["line"]), source=found["text"])
            yield fault("assertion failed", [found["text"]], [frame], [found.string])


def uncaught(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for found, body in sections(lines, _UNCAUGHT, _UNCAUGHT_END):
        message = [found[3] or "", *(line.partition(": ")[2] for line in body)]
        yield fault(found[1] or found[2], message, [], [found.string, *body])


def sanitizer(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    """Later stacks tell where the memory came from, so only the first is read."""
    for found, body in sections(lines, _SANITIZER):
        first = next((at for at, line in enumerate(body) if _SANITIZER_FRAME.match(line)), 0)
        stack = until(body[first:], _STACK_END)
        frames = [paths.frame(f["path"], f["line"]) for f in matches(_SANITIZER_FRAME, stack)]
        own = [frame for frame in reversed(frames) if frame.in_project]
        yield fault(found[1], [found[2]], own, [found.string, *stack])


def cmake(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for found, body in sections(lines, _CMAKE_ERROR, _CMAKE_ERROR_END):
        frames = [paths.frame(found["path"], found["line"] or 0)] if found["path"] else []
        message = " ".join(" ".join([found[3], *body]).split())
        made = fault("CMake error", [message], frames, [found.string, *body])
        files = [file[1] for file in matches(_CMAKE_FILE, body)]
        yield unbuilt(replace(made, names=(*files, *made.names)))


def killed(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for found in matches(_KILLED, lines)[:1]:
        name = found[2] or signal.strsignal(int(found[1]) - 128) or found[1]
        yield fault(name.partition(":")[0], [], [], [found.string])


READERS = (
    (Tier.BUILD, cmake),
    (Tier.CRASH, assertion),
    (Tier.CRASH, uncaught),
    (Tier.CRASH, sanitizer),
    (Tier.SIGNAL, killed),
)
PATTERNS = (
    # GNU ld, lld and Apple's ld
    (
        Sign.BUILD_ERROR,
        rf"(?:\S*ld: )?(?:{PATH}:(?:{LINE}|\([^()]*\)): )?"
        r"(?P<message>(?:undefined reference to|multiple definition of) [^;]+)",
    ),
    (
        Sign.BUILD_ERROR,
        r"\S*ld[\w.-]*: (?:error: )?(?P<message>(?:(?:undefined|duplicate) symbol|cannot find).+)",
    ),
    (Sign.BUILD_ERROR, r'  (?P<message>".+", referenced from):'),
    # make, and a compiler that is given a missing file
    (Sign.BUILD_ERROR, r"g?make\S*: \*\*\* (?P<message>No rule to make .+?)\.(?:  Stop\.)?$"),
    (
        Sign.BUILD_ERROR,
        rf"[\w+-]+: (?:fatal )?error: (?P<message>{PATH}: No such file.*|no such file.+)",
    ),
    (Sign.BUILD_ERROR, r"ninja: error: (?P<message>.+)"),
    (Sign.UNQUOTED_NAME, r"(?:undefined|duplicate) symbol: ([\w.]+)"),
    (Sign.UNQUOTED_NAME, r"^([\w.]+): No such file"),
    (Sign.BROKEN_MESSAGE, r"undefined symbol: (\w+)"),
    (Sign.WRAPPER, r"g?make(?:\[\d+\])?: (?:Entering|Leaving|\*\*\* Waiting)"),
    (Sign.WRAPPER, rf"{_MAKE_FAILED}Error (?!1[3-5]\d)"),
    (Sign.WRAPPER, r"-- (?:Performing Test|Looking for|Check|Detecting) |ninja: build stopped"),
    (Sign.WRAPPER, r"\[(?: *\d+%|\d+/\d+)\] (?:Building|Linking|Built target) "),
    (Sign.TOTALS, r"\d+% tests passed, \d+ tests failed out of (\d{1,9})$"),
    (Sign.KEYWORD, r"bool|char|double|float|int|long|short|signed|unsigned|void"),
    (Sign.KEYWORD, r"class|const|enum|struct|union"),
    (Sign.SOURCE_FILE, r"[\w-]+\.(?:h|hpp|c|cc|cpp|o)"),
)
