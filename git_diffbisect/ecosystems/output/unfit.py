"""Errors that mean "these pieces of code do not fit together", and the names that they give."""

import re

_MISFIT_KIND = re.compile(
    r"(?:^|\.)(?:Import|ModuleNotFound|Name|UnboundLocal|Indentation|Tab|Reference|Load|NoMethod"
    r"|NoSuchMethod|NoSuchField|NoClassDefFound|AbstractMethod|IncompatibleClassChange)Error$"
    r"|ClassNotFoundException$"
)
# The language raises these for misfits and for bugs alike. A program's own errors are neither.
_GENERAL_KINDS = {"", "Error", "TypeError", "AttributeError", "SyntaxError", "ArgumentError"}
# A None or nil where an object should be is a wrong value, as bugs make them.
_WRONG_VALUE = re.compile(r"'NoneType' object|for nil\b")
# Each group is a name. The order is that of the names.
_MISFITS = [
    re.compile(pattern)
    for pattern in (
        # Python
        r"cannot import name '(\w+)' from (?:partially initialized module )?'([\w.]+)'",
        r"No module named '?([\w.]+)",
        r"has no attribute '(\w+)'",
        r"does not have the attribute '(\w+)'",
        r"(?:unexpected keyword|multiple values for(?: keyword)?) argument '(\w+)'",
        r"\b(\w+)(?:\.__\w+__)?\(\) (?:takes |missing \d+ required |got an unexp|got multiple )",
        r"Can't instantiate abstract class (\w+)",
        r"^'module' object is not callable",
        r"^fixture '(\w+)' not found",
        # JavaScript
        r"(?<![\w$])([\w$]+)\)? is not (?:defined|a function|a constructor)",
        r"\) is not a (?:function|constructor)",
        r"Cannot find (?:module|package) '([^']+)'",
        r"does not provide an export named '([\w$]+)'",
        r"Named export '([\w$]+)' not found",
        r"Failed to (?:load url|resolve import) \"?([^\s\"]+)",
        r"Package subpath '([^']+)' is not defined",
        r"^Class extends value |^require\(\) of ES Module",
        r"^Class constructor ([\w$]+) cannot be invoked",
        # Ruby
        r"cannot load such file -- (\S+)",
        r"uninitialized constant (?:\w+::)*(\w+)",
        r"^wrong number of arguments|^(?:unknown|missing) keywords?: :(\w+)",
        # Shells and loaders
        r"(?:^|: )([^\s:]+): command not found$|: \d+: ([^\s:]+): not found$",
        r"can't open file '([^']+)'",
        r"undefined symbol: (\w+)",
        r"Could not find or load main class ([\w.]+)",
    )
]
_QUOTED = re.compile(r"(?<!\w)[`'\u2018\"]([^`'\u2018\u2019\"\n]{1,200})[`'\u2019\"]")
_FILE = re.compile(r"[\w@.-]*/[\w@./-]+|[\w-]+\.(?:h|hpp|c|cc|cpp|o|rs|go|[cm]?[jt]sx?|py|rb)")
_IDENTIFIER = re.compile(r"(?<![\w$])[A-Za-z_$][\w$]*")
_KEYWORD = re.compile(
    "any|bool|boolean|char|class|const|double|enum|float|fn|int|let|long|mut|number|short|signed"
    "|str|string|struct|typeof|undefined|union|unsigned|void"
)


def is_misfit(kind: str, message: str) -> bool:
    headline = message.partition("\n")[0]
    if _WRONG_VALUE.search(headline):
        return False
    if kind in _GENERAL_KINDS:
        return any(misfit.search(headline) for misfit in _MISFITS)
    return bool(_MISFIT_KIND.search(kind))


def names_in(message: str) -> tuple[str, ...]:
    """Identifiers, modules and files in an error's first line, most telling first."""
    headline = message.partition("\n")[0]
    matches = filter(None, (misfit.search(headline) for misfit in _MISFITS))
    names = [name for found in matches for name in found.groups() if name]
    for quoted in _QUOTED.findall(headline.replace("'\"", "'").replace("\"'", "'")):
        if quoted not in names:
            names += [quoted] if _FILE.fullmatch(quoted) else identifiers_in(quoted)
    return tuple(dict.fromkeys(names))


def identifiers_in(code: str) -> list[str]:
    """In `a.b.c(d)` the last part of the callee tells most: c, b, a, d."""
    callee, _, arguments = code.partition("(")
    words = _IDENTIFIER.findall(callee)[::-1] + _IDENTIFIER.findall(arguments)
    return [word for word in words if not _KEYWORD.fullmatch(word)]
