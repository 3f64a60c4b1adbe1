"""Make a Fault of what a tool printed: its message, whether code is broken, the names in it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from git_diffbisect.ecosystems.errors import Sign, any_pattern, first_match, patterns
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.output.sections import matches
from git_diffbisect.failure.model import Fault, Frame
from git_diffbisect.failure.noise import scrubbed

_MESSAGE_LINES = 30
# Well under the reader's limit, so that noise of changing length cannot move the cut.
_MESSAGE_WIDTH = 300
_TEXT_LINES = 60
# Suggestions depend on what else the candidate defines.
_SUGGESTION = re.compile(
    r"[.;,]? ?\(?\b(?:did you mean|did you forget|do you need to)\b.*", re.IGNORECASE
)
_QUOTED = re.compile(r"(?<!\w)[`'\u2018\"]([^`'\u2018\u2019\"\n]{1,200})[`'\u2019\"]")
_PATH = re.compile(r"[\w@.-]*/[\w@./-]+")
_IDENTIFIER = re.compile(r"(?<![\w$])[A-Za-z_$][\w$]*")
_NEXT_DIAGNOSTIC = re.compile(r"warning|error|.*: (?:warning|error)|FAIL|ok ")
_CONTEXT_LINES = 13


def fault(
    kind: str, message: Iterable[str], frames: Iterable[Frame], text: Sequence[str], test: str = ""
) -> Fault:
    """Something that went wrong while the code ran. `frames` are outermost first."""
    said = [_SUGGESTION.sub("", line).strip() for line in message if line.strip()][:_MESSAGE_LINES]
    wording = "\n".join(scrubbed(line)[:_MESSAGE_WIDTH] for line in said if line)
    own = tuple(frame for frame in frames if not is_library(frame))
    if len(text) > _TEXT_LINES:
        text = [*text[: _TEXT_LINES // 2], *text[-_TEXT_LINES // 2 :]]
    made = Fault(kind, wording, own, scrubbed(test), text="\n".join([test, *text]).strip())
    if made.is_assertion:  # it may quote any error, and its strings are values
        return made
    return replace(made, broken=is_broken_code(kind, wording), names=names_in(wording))


def is_library(frame: Frame) -> bool:
    return not frame.in_project and bool(any_pattern(Sign.LIBRARY).search(frame.path))


def named(cause: Fault, test: str) -> Fault:
    return replace(cause, test=scrubbed(test), text=f"{test}\n{cause.text}")


def unbuilt(cause: Fault) -> Fault:
    """The same fault as one that kept code from being compiled or loaded."""
    return replace(cause, broken=True, unbuilt=True)


def unparsable(cause: Fault, path: str) -> Fault:
    """The same fault as a syntax error. Their wordings are few, so the file tells them apart."""
    return replace(cause, message=f"{cause.message}\n{path}", broken=True, names=(path,))


def build_errors(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    """Errors of compilers, type checkers and linkers: a line with a message, and notes below."""
    for at, line in enumerate(lines):
        if found := first_match(Sign.BUILD_ERROR, line):
            yield build_error(found, lines, at, paths)


def build_error(found: re.Match[str], lines: Sequence[str], at: int, paths: ProjectPaths) -> Fault:
    """The error that was `found` in line `at`, with the groups of a `Sign.BUILD_ERROR`."""
    context = _context(lines[at + 1 : at + 1 + _CONTEXT_LINES])
    notes = [n for form in patterns(Sign.BUILD_NOTE) for n in matches(form, context)]
    fields = [match.groupdict("") for match in [found, *notes]]
    positions = [paths.frame(f["path"], f.get("line") or 0) for f in fields if f.get("path")]
    names = [field["name"] for field in fields if field.get("name")]
    message = " ".join([found["message"], *names])
    for pattern in patterns(Sign.UNQUOTED_NAME):
        for name in (name for match in pattern.finditer(message) for name in match.groups("")):
            names += [name] if "No such file" in message else identifiers_in(name)
    made = fault("error", [message], reversed(positions), [found.string, *context])
    return unbuilt(replace(made, names=tuple(dict.fromkeys([*names, *made.names]))))


def _context(lines: Sequence[str]) -> Sequence[str]:
    """The quoted code and the notes that belong to the error above these lines."""
    for at, line in enumerate(lines):
        if _NEXT_DIAGNOSTIC.match(line) or first_match(Sign.BUILD_ERROR, line):
            return lines[:at]
    return lines


def is_broken_code(kind: str, message: str) -> bool:
    """Whether an error tells of a missing name or the like, and not of a wrong value."""
    headline = message.partition("\n")[0]
    if any_pattern(Sign.WRONG_VALUE).search(headline):
        return False
    if not kind or any_pattern(Sign.GENERAL_KIND).fullmatch(kind):
        return bool(_broken_messages(headline))
    return bool(any_pattern(Sign.BROKEN_KIND).fullmatch(kind.rpartition(".")[2]))


def names_in(message: str) -> tuple[str, ...]:
    """Identifiers, modules and files in an error's first line, most telling first."""
    headline = message.partition("\n")[0]
    names = [name for found in _broken_messages(headline) for name in found.groups() if name]
    for quoted in _QUOTED.findall(headline.replace("'\"", "'").replace("\"'", "'")):
        if quoted not in names:
            is_file = _PATH.fullmatch(quoted) or any_pattern(Sign.SOURCE_FILE).fullmatch(quoted)
            names += [quoted] if is_file else identifiers_in(quoted)
    return tuple(dict.fromkeys(names))


def identifiers_in(code: str) -> list[str]:
    """In `a.b.c(d)` the last part of the callee tells most: c, b, a, d."""
    callee, _, arguments = code.partition("(")
    words = _IDENTIFIER.findall(callee)[::-1] + _IDENTIFIER.findall(arguments)
    return [word for word in words if not any_pattern(Sign.KEYWORD).fullmatch(word)]


def _broken_messages(headline: str) -> list[re.Match[str]]:
    known = patterns(Sign.BROKEN_MESSAGE)
    return [found for pattern in known if (found := pattern.search(headline))]
