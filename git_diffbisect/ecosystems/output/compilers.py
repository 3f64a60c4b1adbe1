"""Errors of compilers, type checkers, linkers and make: one row a format."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from git_diffbisect.ecosystems.output.parts import fault, matches, unbuilt
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.output.unfit import identifiers_in
from git_diffbisect.failure.model import Fault, Frame

_PATH = r"(?P<path>[^\s:][^:]*\.[\w+]+)"
_LINE = r"(?P<line>\d{1,9})"
_FORMATS = [
    re.compile(pattern)
    for pattern in (
        # gcc, clang, javac, mypy
        rf"{_PATH}:{_LINE}(?::\d+)?: (?:fatal )?error: (?P<message>.+)",
        # tsc, plain and with --pretty
        rf"{_PATH}\({_LINE},\d+\): error TS\d+: (?P<message>.+)",
        rf"{_PATH}:{_LINE}:\d+ - error TS\d+: (?P<message>.+)",
        r"error TS\d+: (?P<message>.+)",
        # go build and go vet
        rf"(?:vet: )?(?P<path>[^\s:]+\.go):{_LINE}:\d+: (?P<message>.+)",
        # javac under Maven
        rf"\[ERROR\] (?P<path>[^:]+\.java):\[{_LINE},\d+\] (?P<message>.+)",
        # rustc, whose position follows
        r"error\[E\d+\]: (?P<message>.+)",
        # GNU ld, lld and Apple's ld
        rf"(?:\S*ld: )?(?:{_PATH}:(?:{_LINE}|\([^()]*\)): )?"
        r"(?P<message>(?:undefined reference to|multiple definition of) [^;]+)",
        r"\S*ld[\w.-]*: (?:error: )?(?P<message>(?:(?:undefined|duplicate) symbol|cannot find).+)",
        r'  (?P<message>".+", referenced from):',
        # make, and a compiler that is given a missing file
        r"g?make\S*: \*\*\* (?P<message>No rule to make target .+?)\.(?:  Stop\.)?$",
        rf"[\w+-]+: (?:fatal )?error: (?P<message>{_PATH}: No such file.*|no such file.+)",
    )
]
_PLAIN_RUSTC = re.compile(r"error: (?P<message>.+)")
_ARROW = re.compile(r" *--> (.+):(\d{1,9}):\d+$")
_NOTE = re.compile(r"([^\s:][^:]*):(\d{1,9}):\d+: note: ")
_NEXT_DIAGNOSTIC = re.compile(r"warning|error|.*: (?:warning|error)|g?make|FAIL|ok ")
_JAVAC_SYMBOL = re.compile(r"(?:\[ERROR\])?\s+symbol: +\w+ ([\w$]+)")
# Where go, javac and others give a name without quoting it.
_BARE_NAME = re.compile(
    r"(?:undefined(?: symbol)?:|duplicate symbol:|in call to|argument to|unknown field"
    r"|declared (?:and|but) not used:|^(?:method|constructor|package)) ([\w.]+)"
    r"|^([\w.]+)(?: undefined| redeclared| declared| has private|: No such file)"
)
_CONTEXT_LINES = 14


def errors(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for at, line in enumerate(lines):
        found = next(filter(None, (form.match(line) for form in _FORMATS)), None)
        if not found and matches(_ARROW, lines[at + 1 : at + 2]):
            found = _PLAIN_RUSTC.match(line)
        if found:
            yield _error(found, _context(lines[at + 1 : at + _CONTEXT_LINES]), paths)


def _context(lines: Sequence[str]) -> Sequence[str]:
    """The quoted code and the notes that belong to the error above these lines."""
    for at, line in enumerate(lines):
        if _NEXT_DIAGNOSTIC.match(line) or any(form.match(line) for form in _FORMATS):
            return lines[:at]
    return lines


def _error(found: re.Match[str], context: Sequence[str], paths: ProjectPaths) -> Fault:
    fields = found.groupdict("")
    positions: list[Frame] = []
    if fields.get("path"):
        positions.append(paths.frame(fields["path"], fields.get("line") or 0))
    notes = matches(_ARROW, context) + matches(_NOTE, context)
    positions += [paths.frame(note[1], note[2]) for note in notes]
    symbols = [symbol[1] for symbol in matches(_JAVAC_SYMBOL, context)]
    message = " ".join([fields["message"], *symbols])
    for before, after in _BARE_NAME.findall(message):
        name = before or after
        symbols += [name] if "No such file" in message else identifiers_in(name)
    made = fault("error", [message], reversed(positions), [found.string, *context])
    return unbuilt(replace(made, names=tuple(dict.fromkeys([*symbols, *made.names]))))
