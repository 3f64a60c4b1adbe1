"""go.mod and go.work, whose syntax is not Go's: they have lines of words, and blocks."""

import re
from collections.abc import Iterator

from git_diffbisect.ecosystems.formats.items import SLASH_COMMENT, Format, Item
from git_diffbisect.ecosystems.formats.tokens import extent, nested, scanned, split
from git_diffbisect.ecosystems.packages import ManifestKind

_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*)
    | "(?:\\.|[^\\"\n])*" | `[^`\n]*`
    | (?:(?!//)[^\s()\[\]{},])+ | [\S\n]""",
    re.VERBOSE,
)


def _directives(text: str) -> Iterator[Item]:
    for directive in split(nested(scanned(_TOKEN, text)), {"\n"}):
        verb, last = directive[0].text, directive[-1]
        for line in split(last.inside, {"\n"}) if last.text == "(" else [directive]:
            yield Item((verb,), extent(line))


MANIFESTS = (
    ManifestKind(
        "go",
        ("go.mod", "go.work"),
        Format(_directives, SLASH_COMMENT),
        ("require", "replace", "exclude", "retract", "use", "tool"),
    ),
)
LOCKFILES = ("go.sum", "go.work.sum")
