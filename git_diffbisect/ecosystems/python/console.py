"""pytest's report, in every traceback style."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise

from git_diffbisect.ecosystems.errors import Tier
from git_diffbisect.ecosystems.output.faults import fault, named, unbuilt
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.output.sections import matches, sections
from git_diffbisect.ecosystems.python import errors as python
from git_diffbisect.failure.model import Fault, Frame

_PART = re.compile(r"(?=.{40})=+ (.+) =+$")
_TEST = re.compile(r"_+ (?!_ )(?:ERROR (collecting|at \w+ of) )?(.+) _+$")
_CAPTURED = re.compile(r"-+ (?:Captured|generated|coverage)")
_SUMMARY = re.compile(r"(FAILED|ERROR) (([^\s:]+)(?:::([^\[]+?(?:\[.*?\])?))?)(?: - (.*))?$")
_POSITION = re.compile(r"([^\s>][^:]*):(\d{1,9}):(?: in (\S+)$| (.*)|$)")
_EXPLANATION = re.compile(r"E(?: {3,}(.*)|$)")
_EXCEPTION = re.compile(r"((?:[\w<>]+\.)*_?[A-Z]\w*)(?:: ?(.*))?$")
_SYNTAX_POSITION = re.compile(r'File "(.+)", line (\d{1,9})$')
# These spell out whole objects, most of which the assertion does not look at.
_INTERMEDIATE_VALUE = re.compile(r"\+ +(?:where|and) ")
_CONFTEST = re.compile(r"ImportError while loading conftest '(.+)'")


def report(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for heading, body in sections(lines, _CONFTEST):
        yield unbuilt(named(traceback(body, paths), heading[1]))
    parts = {heading[1]: body for heading, body in sections(lines, _PART)}
    failures = parts.get("FAILURES", [])
    detailed: dict[str, list[Fault]] = defaultdict(list)
    for part in (parts.get("ERRORS", []), failures):
        for heading, body in sections(part, _TEST, _CAPTURED):
            found = traceback(body, paths)
            detailed[heading[2]].append(unbuilt(found) if heading[1] == "collecting" else found)

    # Only the summary has full names, and with --tb=no or in cut output it is all there is.
    summary = matches(_SUMMARY, parts.get("short test summary info", []))
    one_liners = [] if matches(_TEST, failures) else matches(_POSITION, failures)
    if len(one_liners) != sum(entry[1] == "FAILED" for entry in summary):
        one_liners = []
    for entry in summary:
        outcome, test, path, name, message = entry.groups("")
        title, bracket, parameters = name.partition("[")
        if waiting := detailed[title.replace("::", ".") + bracket + parameters or path]:
            found = waiting.pop(0)
        elif one_liners and outcome == "FAILED":
            crash = one_liners.pop(0)
            frame = paths.frame(crash[1], crash[2], rooted=True)
            found = _explained([crash[4] or ""], [frame], [crash[0]], paths)
        else:
            found = _explained([message], [paths.frame(path, 0)], [message], paths)
            found = replace(found, abridged=True)
        yield named(found if name else unbuilt(found), test)
    for title, waiting in detailed.items():
        yield from (named(found, title) for found in waiting)


def traceback(lines: Sequence[str], paths: ProjectPaths) -> Fault:
    if not matches(_EXPLANATION, lines) and (native := python.last_traceback(lines, paths)):
        return native
    cuts = [at for at, line in enumerate(lines) if python.CHAINED.match(line)]
    chain = []
    for start, stop in pairwise([0, *cuts, len(lines)]):
        link = lines[start:stop]
        explanation = [found[1] or "" for found in matches(_EXPLANATION, link)]
        chain.append(_explained(explanation or link, _frames(link, paths), link, paths))
    return reduce(lambda cause, effect: python.caused(effect, cause), chain)


def _frames(lines: Sequence[str], paths: ProjectPaths) -> list[Frame]:
    """The long style quotes a function above its position, the short style a line below it."""
    frames = []
    quoted: list[str] = []
    above: tuple[str, ...] = ()
    source = ""
    for at, line in enumerate(lines):
        if line.startswith("> "):
            source, above = line[1:].strip(), tuple(quoted)
        elif line.startswith("    "):
            quoted.append(line.strip())
        elif not _EXPLANATION.match(line) and (found := _POSITION.match(line)):
            if found[3]:
                source, above = "".join(lines[at + 1 : at + 2]).strip(), ()
            frames.append(replace(paths.frame(found[1], found[2]), source=source, above=above))
            quoted, source, above = [], "", ()
    return frames


def _explained(
    explanation: Sequence[str], frames: list[Frame], text: Sequence[str], paths: ProjectPaths
) -> Fault:
    said = [line for line in explanation if line and not _INTERMEDIATE_VALUE.match(line)] or [""]
    position = _SYNTAX_POSITION.match(said[0])
    if position:
        frames = [*frames, paths.frame(position[1], position[2], rooted=True)]
        said = said[-1:]
    kind = "AssertionError" if said[0].startswith("assert") else ""
    if found := _EXCEPTION.match(said[0]):
        kind, said[0] = found[1], found[2] or ""
    made = fault(kind, said, frames, text)
    return python.syntax_error(made, frames[-1]) if position else made


READERS = ((Tier.REPORT, report),)
