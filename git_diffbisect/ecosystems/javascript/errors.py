"""Errors and stacks as V8 prints them, uncaught or inside a test runner's report."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from git_diffbisect.ecosystems.errors import LINE, PATH, Sign, Tier
from git_diffbisect.ecosystems.output.faults import fault, is_library, unparsable
from git_diffbisect.ecosystems.output.paths import ProjectPaths
from git_diffbisect.ecosystems.output.sections import matches, until
from git_diffbisect.failure.model import TOP_LEVEL, Fault, Frame

# The second form is vitest's.
_FRAME = re.compile(
    r"\s*(?:at (?:async )?(?:([^(]*) \()?|\u276f (?:(\S+) )?)(.+):(\d{1,9}):\d+\)?(?: \{|,)?$"
)
_ANY_FRAME = re.compile(r"\s+(?:at .*(?:\)|:\d+|<anonymous>)(?: \{|,)?$|\u276f \S.*:\d+$)")
_ERROR = re.compile(
    r"\s*\[?((?:[A-Z][\w$]*)?(?:Error|Exception))(?: \[[\w$]+\])?(?::(?: |$)(.*)|$)"
)
_CUSTOM_ERROR = re.compile(r"([A-Za-z_$][\w$]*)(?: \[\w+\])?: (.*)")
_THROWN_AT = re.compile(r"(\S.*):(\d{1,9})$")
_CARET = re.compile(r"\s*\^+$")
_QUOTED_CODE = re.compile(r"[\s>]*(\d{1,9}) {0,2}\|(.*)")
_MESSAGE_END = re.compile(
    rf"{_ANY_FRAME.pattern}|{_QUOTED_CODE.pattern}|\s*Require stack:|Node\.js v\d"
)
_STACK_END = re.compile(r"\s*(?:at .* \{$|\[?cause\b|Caused by)")
_LOADER = re.compile(r"node:(?:internal/(?:modules/|vm)|vm)")
_COMPILING = re.compile(r"\s+at .*(?:wrapSafe|[cC]ompile\w*|Strategy|_instantiate) \(node:")
_BABEL_POSITION = re.compile(r"([^:]+): (.*) \((\d{1,9}):\d+\)$")
_VITE_POSITION = re.compile(r"  File: (.+):(\d{1,9}):\d+$")
FOOTER = re.compile(r"Node\.js v\d")


def uncaught(lines: Sequence[str], paths: ProjectPaths) -> Iterator[Fault]:
    lines = [line.removeprefix(" Exception during run: ") for line in lines]  # mocha's words
    # Node quotes the line that threw, which tells the fatal error from those that were logged.
    quotes = [at for at in range(len(lines) - 2) if _THROWN_AT.match(lines[at])]
    # Under a very long line there is no caret.
    quotes = [at for at in quotes if _CARET.match(lines[at + 2])] or [
        at for at in quotes if lines[at + 1] and not lines[at + 2]
    ]
    if quotes and (matches(FOOTER, lines) or matches(_FRAME, lines[quotes[-1] :])):
        yield error(until(lines[quotes[-1] :], FOOTER), paths)
    elif stacks := [at for at, line in enumerate(lines) if _FRAME.match(line)]:
        heads = [at for at in range(stacks[-1]) if _ERROR.match(lines[at])]
        if heads:
            yield error(lines[heads[-1] : stacks[-1] + 1], paths)


def error(lines: Sequence[str], paths: ProjectPaths, test: str = "", kind: str = "") -> Fault:
    """The first error in these lines. With a `kind`, they start with the bare message."""
    thrown_at, body = (None, lines) if kind else _split_quote(lines, paths)
    head = until(body, _ANY_FRAME)
    start = next((at for at, line in enumerate(head) if not kind and _ERROR.match(line)), None)
    message = [line for line in until(head[start:], _MESSAGE_END) if line.strip()]
    pattern = _CUSTOM_ERROR if start is None else _ERROR
    if message and not kind and (found := pattern.match(message[0].strip())):
        kind, message[0] = found[1], found[2] or ""
    frames = _with_quoted_code(_stack(body[len(head) :], paths), body)
    compiling = kind == "SyntaxError" and bool(matches(_COMPILING, body[len(head) :][:1]))
    if message and (found := _BABEL_POSITION.match(message[0])) and kind == "SyntaxError":
        thrown_at, compiling = paths.frame(found[1], found[3], rooted=True), True
        message = [found[2]]
    elif refused := matches(_VITE_POSITION, head):
        thrown_at, compiling = paths.frame(refused[0][1], refused[0][2], rooted=True), True
    if thrown_at and not is_library(thrown_at):
        if frames and (frames[0].path, frames[0].line) == (thrown_at.path, thrown_at.line):
            frames[0] = replace(frames[0], source=thrown_at.source)
        elif compiling or not frames:
            frames.insert(0, thrown_at)
    text = [line for line in lines if "node:internal" not in line and "node_modules/" not in line]
    made = fault(kind or "Error", message, reversed(frames), text, test)
    if compiling and not made.broken:  # JSON.parse and RegExp throw SyntaxError as well
        return unparsable(made, thrown_at.path) if thrown_at else replace(made, broken=True)
    return made


def _split_quote(lines: Sequence[str], paths: ProjectPaths) -> tuple[Frame | None, Sequence[str]]:
    """The line that node quotes above an uncaught error, and what follows the quotation."""
    if len(lines) < 3 or not (found := _THROWN_AT.match(lines[0])) or _ERROR.match(lines[0]):
        return None, lines
    frame = paths.frame(found[1], found[2], rooted=True)
    return replace(frame, source=lines[1].strip()), lines[3:]


def _stack(lines: Sequence[str], paths: ProjectPaths) -> list[Frame]:
    """The first stack in these lines, innermost first. A cause's stack may follow it."""
    frames: list[Frame] = []
    for line in lines:
        if found := _FRAME.match(line):
            if frames and _LOADER.match(found[3]):
                frames[-1] = replace(frames[-1], function=TOP_LEVEL)
            frames.append(paths.frame(found[3], found[4], found[1] or found[2] or "", rooted=True))
        if _STACK_END.match(line):
            break
    return [frame for frame in frames if not is_library(frame)]


def _with_quoted_code(frames: list[Frame], lines: Sequence[str]) -> list[Frame]:
    """jest and vitest quote the code around the innermost frame."""
    code = {int(found[1]): found[2].strip() for found in matches(_QUOTED_CODE, lines)}
    if frames and (line := frames[0].line) in code:
        above = tuple(text for number, text in code.items() if number < line)
        frames[0] = replace(frames[0], source=code[line], above=above)
    return frames


READERS = ((Tier.SCRIPT, uncaught),)
PATTERNS = (
    # tsc: plain, with --pretty, and with no position
    (Sign.BUILD_ERROR, rf"{PATH}\({LINE},\d+\): error TS\d+: (?P<message>.+)"),
    (Sign.BUILD_ERROR, rf"{PATH}:{LINE}:\d+ - error TS\d+: (?P<message>.+)"),
    (Sign.BUILD_ERROR, r"error TS\d+: (?P<message>.+)"),
    (Sign.BROKEN_KIND, r"ReferenceError"),
    (Sign.GENERAL_KIND, r"(?:Type|Syntax)?Error"),
    (Sign.BROKEN_MESSAGE, r"(?<![\w$])([\w$]+)\)? is not (?:defined|a function|a constructor)"),
    (Sign.BROKEN_MESSAGE, r"\) is not a (?:function|constructor)"),
    (Sign.BROKEN_MESSAGE, r"Cannot find (?:module|package) '([^']+)'"),
    (Sign.BROKEN_MESSAGE, r"does not provide an export named '([\w$]+)'"),
    (Sign.BROKEN_MESSAGE, r"Named export '([\w$]+)' not found"),
    (Sign.BROKEN_MESSAGE, r"Failed to (?:load url|resolve import) \"?([^\s\"]+)"),
    (Sign.BROKEN_MESSAGE, r"Package subpath '([^']+)' is not defined"),
    (Sign.BROKEN_MESSAGE, r"^Class extends value |^require\(\) of ES Module"),
    (Sign.BROKEN_MESSAGE, r"^Class constructor ([\w$]+) cannot be invoked"),
    (Sign.LIBRARY, r"(?:^|/)node_modules/|^(?:node:|internal/)"),
    (Sign.WRAPPER, r"npm (?:ERR!|error|warn|WARN|notice)|> \S+@\S+ \S+$|\s*ELIFECYCLE"),
    (Sign.WRAPPER, r"yarn run v|info Visit |error Command failed"),
    (Sign.ECHO, r"> "),
    (Sign.KEYWORD, r"any|boolean|let|number|string|typeof|undefined"),
    (Sign.SOURCE_FILE, r"[\w-]+\.[cm]?[jt]sx?"),
    (Sign.TOTALS, r"\s*Tests:? +\d"),
)
