"""Errors that mean "these pieces of code do not fit together", and the names that they give."""

import re

from git_diffbisect.ecosystems.errors import Sign, any_pattern, patterns

_SHELL_ERROR = r"(?:^|: )([^\s:]+): command not found$|: \d+: ([^\s:]+): not found$"
_QUOTED = re.compile(r"(?<!\w)[`'\u2018\"]([^`'\u2018\u2019\"\n]{1,200})[`'\u2019\"]")
_FILE = re.compile(r"[\w@.-]*/[\w@./-]+|[\w-]+\.(?:h|hpp|c|cc|cpp|o|rs|go|[cm]?[jt]sx?|py|rb)")
_IDENTIFIER = re.compile(r"(?<![\w$])[A-Za-z_$][\w$]*")
_KEYWORD = re.compile(
    "any|bool|boolean|char|class|const|double|enum|float|fn|int|let|long|mut|number|short|signed"
    "|str|string|struct|typeof|undefined|union|unsigned|void"
)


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
            names += [quoted] if _FILE.fullmatch(quoted) else identifiers_in(quoted)
    return tuple(dict.fromkeys(names))


def identifiers_in(code: str) -> list[str]:
    """In `a.b.c(d)` the last part of the callee tells most: c, b, a, d."""
    callee, _, arguments = code.partition("(")
    words = _IDENTIFIER.findall(callee)[::-1] + _IDENTIFIER.findall(arguments)
    return [word for word in words if not _KEYWORD.fullmatch(word)]


def _broken_messages(headline: str) -> list[re.Match[str]]:
    known = patterns(Sign.BROKEN_MESSAGE, _SHELL_ERROR)
    return [found for pattern in known if (found := pattern.search(headline))]
