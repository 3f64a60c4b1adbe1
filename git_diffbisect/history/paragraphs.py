"""Find a message's trailers as `git interpret-trailers --parse --no-divider` does.

A process for each paragraph would be too slow. The tests compare this with git.
"""

import re
from collections.abc import Sequence

Trailer = tuple[str, str]

_SPACE = " \t\r"
_TRAILER = re.compile(r"([A-Za-z0-9-]+)[ \t]*:(.*)")
_WRITTEN_BY_GIT = ("Signed-off-by: ", "(cherry picked from commit ")
_SCISSORS = "\n# ------------------------ >8 ------------------------\n"
_OLD_CONFLICT_LIST = re.compile(r"^Conflicts:\n(?:[\t#].*\n|\n)*\Z", re.MULTILINE)


def paragraphs(message: str) -> list[list[str]]:
    """The lines of each, less the comments and blanks at the end that git passes over."""
    kept = _OLD_CONFLICT_LIST.sub("", (message + "\n").partition(_SCISSORS)[0] + "\n")
    found: list[list[str]] = [[]]
    for line in kept.split("\n"):
        if line.strip(_SPACE):
            found[-1].append(line)
        elif found[-1]:
            found.append([])
    while found and all(line.startswith("#") for line in found[-1]):
        found.pop()
    return found


def trailers(lines: Sequence[str], *, among_prose: bool) -> list[Trailer]:
    """Nothing, unless the paragraph is all trailers.

    With `among_prose`, git's allowance for a last paragraph applies: a quarter of its lines
    will do, if git wrote one of them.
    """
    found: list[list[str]] = []
    prose = 0
    is_open = False
    for line in lines:
        if line[0] in _SPACE and is_open:
            found[-1][1] += " " + line.lstrip(_SPACE)
            continue
        match = _TRAILER.match(line)
        is_open = bool(match)
        if match:
            found.append([match[1], match[2]])
        elif not line.startswith("#"):
            prose += 1
    picks = sum(line.startswith(_WRITTEN_BY_GIT[1]) for line in lines)
    is_signed = among_prose and any(line.startswith(_WRITTEN_BY_GIT) for line in lines)
    if prose and not (is_signed and 3 * (len(found) + picks) >= prose - picks):
        return []
    return [(key, value.replace("\r ", " ").strip(_SPACE)) for key, value in found]
