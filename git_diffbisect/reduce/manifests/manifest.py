"""One manifest, and what it becomes without some of its entries."""

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from git_diffbisect.reduce.manifests.cuts import cuts_for
from git_diffbisect.reduce.manifests.items import Item
from git_diffbisect.reduce.manifests.patterns import matches
from git_diffbisect.text import printable

_LABEL_WIDTH = 100


@dataclass(frozen=True)
class Syntax:
    items: Callable[[str], Iterable[Item]]  # parents before children; raises ValueError
    comment: str = ""  # a pattern for a comment at the end of a line


@dataclass(frozen=True)
class Manifest:
    content: bytes
    syntax: Syntax
    items: Sequence[Item]

    @classmethod
    def read(cls, content: bytes, syntax: Syntax, patterns: Sequence[str]) -> "Manifest":
        """The entries are the outermost items whose paths match. Raises ValueError."""
        items: list[Item] = []
        for item in syntax.items(_decoded(content)[0]):
            if matches(item.path, patterns) and not (items and _holds(items[-1], item)):
                items.append(item)
        return cls(content, syntax, tuple(items))

    @cached_property
    def entries(self) -> Sequence[str]:
        """A short label for each removable entry."""
        return [printable(_shortened(item.label)) for item in self.items]

    def without(self, indexes: Collection[int]) -> bytes:
        """The file without these entries. Every other byte is the original's."""
        text, encoding = _decoded(self.content)
        pieces = [piece for index in indexes for piece in self.items[index].pieces]

        def offset(characters: int) -> int:
            return len(text[:characters].encode(encoding, "surrogateescape"))

        kept, position = [], 0
        for cut in cuts_for(text, pieces, self.syntax.comment):
            kept.append(self.content[position : offset(cut.start)])
            position = offset(cut.end)
        return b"".join([*kept, self.content[position:]])


def _decoded(content: bytes) -> tuple[str, str]:
    encoding = json.detect_encoding(content)  # by the BOM; PowerShell's `>` writes UTF-16
    return content.decode(encoding, "surrogateescape"), encoding


def _holds(outer: Item, inner: Item) -> bool:
    start = inner.pieces[0].span.start
    return any(piece.span.start <= start < piece.span.end for piece in outer.pieces)


def _shortened(label: str) -> str:
    return " ".join(label.split())[:_LABEL_WIDTH]
