"""What a failing run said, in one shape for every tool."""

import re
from dataclasses import dataclass

TOP_LEVEL = "<module>"
_ASSERTION = re.compile(r"assert|ComparisonFailure|^Failed$", re.IGNORECASE)
_VERDICT = re.compile(r"\W*(?:FAIL(?:ED)?|not ok|[✗✘✖])\W+\w|.*\w\W+FAIL(?:ED)?\W*$")
_SYSTEM_ERROR = re.compile(
    r"\bE(?:XDEV|PERM|ACCES|BUSY|ROFS)\b|cross-device|not permitted|permission denied"
    r"|resource busy|read-only file system|value too large"
    r"|ECONNREFUSED|connection ?refused",  # an overlay cuts off a socket that we did not find
    re.IGNORECASE,
)


def is_verdict(complaint: str) -> bool:
    """Whether the line says that one named check failed, as in "FAIL: rounding"."""
    return bool(_VERDICT.match(complaint))


@dataclass(frozen=True)
class Place:
    path: str  # from the project's root
    line: int  # 0 if unknown


@dataclass(frozen=True)
class Frame:
    """A step of a stack, or the position of a compiler's error."""

    path: str  # from the project's root if `in_project`, else as printed
    line: int
    in_project: bool
    function: str = ""  # TOP_LEVEL for a script's own statements
    source: str = ""  # the line's text, where the tool quotes it
    above: tuple[str, ...] = ()  # the quoted lines that lead up to it


@dataclass(frozen=True)
class Fault:
    """One thing that went wrong: a failed test, an uncaught error or a compiler's error."""

    kind: str  # the exception's class, or the like
    message: str  # without noise
    frames: tuple[Frame, ...] = ()  # outermost first, without those of libraries
    test: str = ""  # for a file that did not load, its name
    broken: bool = False
    unbuilt: bool = False  # it did not compile or load, so the tests behind it never ran
    abridged: bool = False  # only the start of the message was printed
    names: tuple[str, ...] = ()
    text: str = ""  # the output that it was read from

    @property
    def is_assertion(self) -> bool:
        return bool(_ASSERTION.search(self.kind))


@dataclass(frozen=True)
class Failure:
    """One failing run. The fields from `faults` on are for `Comparison`."""

    summary: str  # one short line without noise
    broken: bool = False  # the code does not build, load or fit together
    names: tuple[str, ...] = ()  # what the errors are about, most telling first
    places: tuple[Place, ...] = ()  # innermost frame or first error first
    excerpt: str = ""
    faults: tuple[Fault, ...] = ()  # empty if no tool was recognised
    complaints: tuple[str, ...] = ()  # lines that read like errors in any format
    tests_run: int = 0
    halted: bool = False  # the runner said that it gave up early
    launched: bool = True  # false if the shell could not find or execute a program

    def __hash__(self) -> int:
        """Failures are looked up often, and may have hundreds of faults."""
        return hash((self.summary, self.excerpt, len(self.faults)))

    @property
    def is_silent(self) -> bool:
        return not self.excerpt

    @property
    def is_of_system(self) -> bool:
        """The system refused something, as it may under overlays alone."""
        return any(_SYSTEM_ERROR.search(f"{each.kind} {each.message}") for each in self.faults)
