"""The directives of go.mod and go.work, whose syntax is not Go's: lines of words, and blocks."""

import re
from collections.abc import Iterator

from git_diffbisect.reduce.manifests.items import Item, Piece
from git_diffbisect.reduce.manifests.tokens import extent, nested, scanned, split

_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*)
    | "(?:\\.|[^\\"\n])*" | `[^`\n]*`
    | (?:(?!//)[^\s()\[\]{},])+ | [\S\n]""",
    re.VERBOSE,
)


def go_items(text: str) -> Iterator[Item]:
    for directive in split(nested(scanned(_TOKEN, text)), {"\n"}):
        verb, last = directive[0].text, directive[-1]
        if last.text == "(":
            for span in map(extent, split(last.inside, {"\n"})):
                yield Item((verb,), f"{verb} {span.of(text)}", (Piece(span),))
        else:
            span = extent(directive)
            yield Item((verb,), span.of(text), (Piece(span),))
