"""Make other people's text safe to show, and word small things one way."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence

_ESCAPE_SEQUENCE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-Z\\^-~])"
)
# Controls, line separators, bidirectional overrides, and bytes that were not UTF-8.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
# What stands just before an absolute path. After anything else, a slash continues a longer name.
_BEFORE_PATH = re.compile(
    r"""(?: (?<![\w./@~+*%)\]}-])
        | :// | /@fs                # in a URL
        | \x1b\[[\d;]*[A-Za-z]      # a colour
        | [\\|][nrt]                # an escaped line break or tab
        | (?<!\S)(?:-[A-Za-z]+|[-+])  # an option, or a line of a diff
        | \.{3}                     # progress
    )\Z""",
    re.VERBOSE,
)
_LOOK_BACK = 24


def paths_into(folder: str, text: str) -> Iterator[re.Match[str]]:
    """Each place where a path starts with this folder. The match takes in a slash after it."""
    pattern, position = re.compile(rf"{re.escape(folder)}(?:/|(?![\w.@+-]))"), 0
    while found := pattern.search(text, position):
        position = found.start() + 1
        if _BEFORE_PATH.search(text, max(0, found.start() - _LOOK_BACK), found.start()):
            position = found.end()
            yield found


def relative_paths(folder: str, text: str) -> str:
    """The text with each path into this folder made relative to it."""
    parts, position = [], 0
    for found in paths_into(folder, text):
        parts += [text[position : found.start()], "." if found[0] == folder else ""]
        position = found.end()
    return "".join(parts) + text[position:]


def without_escapes(output: str) -> str:
    """A command's output with its colours and cursor movements dropped."""
    return _ESCAPE_SEQUENCE.sub("", output)


def printable(line: str) -> str:
    """One line in which nothing can steer a terminal: such characters are spelled out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], line)


def shell_word(text: str) -> str:
    """Quote a word of a command that is printed for the user to paste. The result is printable."""
    if text.isprintable():
        return shlex.quote(text)
    # `$(…)` drops newlines from its end, and `$'…'` is unknown to dash and fish.
    body = text.rstrip("\n")
    octal = re.sub(rb"[^\w ./]", lambda byte: b"\\%03o" % byte[0][0], os.fsencode(body))
    return f"\"$(printf '{octal.decode()}')\"" + "$'\\n'" * (len(text) - len(body))


def shortened(line: str, width: int) -> str:
    return line if len(line) <= width else f"{line[: width - 1]}…"


def tail(output: str, lines: int = 15) -> list[str]:
    """The last lines of a command's output, printable."""
    return [printable(line[:500]) for line in without_escapes(output).splitlines()[-lines:]]


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], conjunction: str = "and", most: int = 6) -> str:
    """As in "a, b and 12 more"."""
    *first, last = first_few(names, most) or [""]
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def first_few(names: Sequence[str], most: int = 6) -> list[str]:
    if len(names) <= most:
        return list(names)
    return [*names[: most - 1], f"{len(names) - most + 1:,} more"]


def byte_size(size: float) -> str:
    for unit in ("bytes", "KiB", "MiB"):
        if size < 1024:
            return f"{size:.0f} {unit}"
        size /= 1024
    return f"{size:.3g} GiB"
