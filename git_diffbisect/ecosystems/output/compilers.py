"""Errors of compilers, type checkers and linkers: a line with a message, and notes under it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from git_diffbisect.ecosystems.errors import LINE, PATH, Sign, patterns
from git_diffbisect.ecosystems.output.broken_code import identifiers_in
from git_diffbisect.ecosystems.output.parts import fault, matches, unbuilt
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.failure.model import Fault

# The format of the GNU coding standards, which the tools of many languages share.
_GNU_ERROR = rf"{PATH}:{LINE}(?::\d+)?: (?:fatal )?error: (?P<message>.+)"
_GNU_NOTE = rf"(?P<path>[^\s:][^:]*):{LINE}:\d+: note: "
_NEXT_DIAGNOSTIC = re.compile(r"warning|error|.*: (?:warning|error)|g?make|FAIL|ok ")
_CONTEXT_LINES = 13


def errors(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for at, line in enumerate(lines):
        if found := _heading(line):
            yield error(found, lines, at, paths)


def error(found: re.Match[str], lines: Sequence[str], at: int, paths: ProjectPaths) -> Fault:
    """The error that was `found` in line `at`, with the groups of a `Sign.BUILD_ERROR`."""
    context = _context(lines[at + 1 : at + 1 + _CONTEXT_LINES])
    notes = [n for form in patterns(Sign.BUILD_NOTE, _GNU_NOTE) for n in matches(form, context)]
    fields = [match.groupdict("") for match in [found, *notes]]
    positions = [paths.frame(f["path"], f.get("line") or 0) for f in fields if f.get("path")]
    names = [field["name"] for field in fields if field.get("name")]
    message = " ".join([found["message"], *names])
    for pattern in patterns(Sign.UNQUOTED_NAME):
        for name in (name for match in pattern.finditer(message) for name in match.groups("")):
            names += [name] if "No such file" in message else identifiers_in(name)
    made = fault("error", [message], reversed(positions), [found.string, *context])
    return unbuilt(replace(made, names=tuple(dict.fromkeys([*names, *made.names]))))


def _heading(line: str) -> re.Match[str] | None:
    forms = patterns(Sign.BUILD_ERROR, _GNU_ERROR)
    return next(filter(None, (form.match(line) for form in forms)), None)


def _context(lines: Sequence[str]) -> Sequence[str]:
    """The quoted code and the notes that belong to the error above these lines."""
    for at, line in enumerate(lines):
        if _NEXT_DIAGNOSTIC.match(line) or _heading(line):
            return lines[:at]
    return lines
