"""Python's tracebacks, alone and in unittest's report."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from git_diffbisect.ecosystems.errors import Sign, Tier
from git_diffbisect.ecosystems.output.faults import fault, named, unbuilt, unparsable
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.output.sections import sections
from git_diffbisect.failure.model import Fault, Frame

_FRAME = re.compile(r'  File "(.+)", line (\d{1,9})(?:, in (.+))?$')
_EXCEPTION = re.compile(r"([A-Za-z_][\w.<>]*)(?:: ?(.*))?$")
_GROUP_MARGIN = re.compile(r"^ +[|+] ")
CHAINED = re.compile(r"The above exception was the direct cause|During handling of the above")
_TRACEBACK = "Traceback (most recent call last):"
_UNITTEST_HEADING = re.compile(r"(?:FAIL|ERROR): (\S+ \(([\w.]+)\).*)")
_UNITTEST_END = re.compile(r"={70}$|Ran \d+ tests? in |Std(?:out|err):$")


def uncaught(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    # Whatever follows the message's first line may be the program's buffered output.
    if found := last_traceback(lines, paths, whole_message=False):
        yield found


def unittest(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    for heading, body in sections(lines, _UNITTEST_HEADING, _UNITTEST_END):
        if found := last_traceback(body, paths):
            found = named(found, heading[1])
            yield unbuilt(found) if "_FailedTest" in heading[2] else found


def last_traceback(
    lines: Sequence[str], paths: ProjectPaths, *, whole_message: bool = True
) -> Fault | None:
    """The exception that ended the run, with the frames of those that led to it."""
    lines = [_GROUP_MARGIN.sub("", line) for line in lines]
    last = None
    chained = False
    frames: list[Frame] = []
    start = 0
    for at, line in enumerate(lines):
        if found := _FRAME.match(line):
            start = start if frames else at
            frame = paths.frame(found[1], found[2], found[3] or "", rooted=True)
            quoted = "".join(lines[at + 1 : at + 2])
            frames.append(replace(frame, source=quoted.strip() * quoted.startswith("    ")))
        elif frames and (found := _EXCEPTION.match(line)):
            rest = _rest_of_message(lines, at + 1)
            message = [found[2] or "", *(rest if whole_message else [])]
            if not found[2] and not frames[-1].source.startswith("raise "):
                message.append(frames[-1].source)  # a bare assert is known by its text
            new = fault(found[1], message, frames, [*lines[start : at + 1], *rest])
            if not frames[-1].function:  # only a syntax error's position has none
                new = syntax_error(new, frames[-1])
            if lines[start - 1].startswith("Traceback") and "ignored" in lines[start - 2][:18]:
                new = last or new  # raised in a finaliser, while the interpreter shut down
            elif last and (chained or _wraps_another(new, last)):
                new = caused(new, last)
            last, frames, chained = new, [], False
        elif CHAINED.match(line):
            chained = True
        elif line.endswith(_TRACEBACK):
            frames = []
    return last


def syntax_error(found: Fault, position: Frame) -> Fault:
    """In code that the program generates, such as a template's, it is a bug like any other."""
    return found if position.path.startswith("<") else unparsable(found, position.path)


def _rest_of_message(lines: Sequence[str], start: int) -> list[str]:
    rest = []
    for line in lines[start : start + 30]:
        if line.endswith(_TRACEBACK) or line.startswith("-" * 70) or CHAINED.match(line):
            break
        rest.append(line)
    return rest


def _wraps_another(new: Fault, last: Fault) -> bool:
    return new.kind.endswith("CalledProcessError") or last.kind.endswith("ExceptionGroup")


def caused(effect: Fault, cause: Fault) -> Fault:
    # A missing attribute is often caught on purpose, but a missing name or module is not.
    broken = cause.broken and cause.kind != "AttributeError" and not effect.is_assertion
    return replace(
        cause if _wraps_another(effect, cause) and not cause.kind.endswith("Group") else effect,
        frames=effect.frames + cause.frames[:50],
        broken=effect.broken or broken,
        names=(cause.names + effect.names if broken else effect.names + cause.names)[:20],
        text=f"{effect.text}\n{cause.text[:2000]}",
    )


READERS = ((Tier.REPORT, unittest), (Tier.SCRIPT, uncaught))
PATTERNS = (
    (Sign.BROKEN_KIND, r"(?:Import|ModuleNotFound|Name|UnboundLocal|Indentation|Tab)Error"),
    (Sign.GENERAL_KIND, r"(?:Type|Attribute|Syntax)Error"),
    (Sign.WRONG_VALUE, r"'NoneType' object"),
    (
        Sign.BROKEN_MESSAGE,
        r"cannot import name '(\w+)' from (?:partially initialized module )?'([\w.]+)'",
    ),
    (Sign.BROKEN_MESSAGE, r"No module named '?([\w.]+)"),
    (Sign.BROKEN_MESSAGE, r"(?:has no|does not have the) attribute '(\w+)'"),
    (
        Sign.BROKEN_MESSAGE,
        r"(?:unexpected keyword|multiple values for(?: keyword)?) argument '(\w+)'",
    ),
    (
        Sign.BROKEN_MESSAGE,
        r"\b(\w+)(?:\.__\w+__)?\(\) (?:takes |missing \d+ required |got an unexp|got multiple )",
    ),
    (Sign.BROKEN_MESSAGE, r"Can't instantiate abstract class (\w+)"),
    (Sign.BROKEN_MESSAGE, r"^'module' object is not callable"),
    (Sign.BROKEN_MESSAGE, r"^fixture '(\w+)' not found"),
    (Sign.BROKEN_MESSAGE, r"can't open file '([^']+)'"),
    (Sign.LIBRARY, r"(?:^|/)(?:(?:site|dist)-packages|lib/(?:python|pypy)[\d.]+)/|^<frozen "),
    (Sign.HALT, r"!+ stopping after \d+ failures"),
    (Sign.SOURCE_FILE, r"[\w-]+\.py"),
    (Sign.TOTALS, r"Ran (\d{1,9})\b"),
)
