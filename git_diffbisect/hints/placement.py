"""Which side of which region holds each definition and use in a compiled language's file."""

import posixpath
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from git_diffbisect.diff import FileChange
from git_diffbisect.ecosystems.outline import Outline
from git_diffbisect.ecosystems.symbols import Symbol, Symbols
from git_diffbisect.hints.sources import Side, Sources

Text = tuple[int, bool]  # a region, and whether it is its new text that is meant


class FileSide:
    """One side of a changed file."""

    def __init__(self, sources: Sources, side: Side, change: FileChange, outline: Outline) -> None:
        self.change, self.is_new = change, side.is_new
        self.folder = posixpath.dirname((side.entry(change) or change).path)
        self.symbols = Symbols(outline)
        self.language, self.code = outline.language, outline.code
        other = sources.opposite(side)
        spans = ((side.span(r), other.span(r), r.index) for r in sources.regions(change))
        self._spans = [span for span in spans if span[0] or span[1]]
        self._starts = [own.start for own, _, _ in self._spans]
        self.definitions = [
            Placed(symbol, self, self.holder(symbol.lines)) for symbol in self.symbols.definitions
        ]
        self.scoped = by_name(d for d in self.definitions if d.symbol.scope)
        self.unscoped = by_name(d for d in self.definitions if not d.symbol.scope)

    def holder(self, lines: range) -> Text | None:
        """The region with the first of these lines, or else the first that edits the others."""
        at = bisect_right(self._starts, lines.start)
        if at and lines.start in self._spans[at - 1][0]:
            return self._spans[at - 1][2], self.is_new
        is_inside = at < len(self._spans) and self._starts[at] < lines.stop
        return (self._spans[at][2], self.is_new) if is_inside else None

    def line_holder(self, line: int) -> Text | None:
        return self.holder(range(line, line + 1))

    def across(self, lines: range) -> range:
        """The other side's lines that correspond to these."""
        return range(self._across(lines[0]).start, self._across(lines[-1]).stop)

    def _across(self, line: int) -> range:
        at = bisect_right(self._starts, line)
        if at:
            own, other, _ = self._spans[at - 1]
            if line in own:
                return other
            line += other.stop - own.stop
        return range(line, line + 1)


@dataclass(frozen=True, eq=False)
class Placed:
    """A definition, with the text that holds it: None if every candidate has it."""

    symbol: Symbol
    file: FileSide
    holder: Text | None

    @property
    def is_declaration(self) -> bool:
        return self.symbol.signature is not None and not self.symbol.signature.has_body

    @cached_property
    def seen_across(self) -> range:
        """The other side's lines that could use this local variable or import."""
        symbol = self.symbol
        scope = symbol.scope or symbol.lines
        first = scope.start if "imported" in symbol.kinds else symbol.line
        return self.file.across(range(first, max(scope.stop, first + 1)))

    @property
    def identity(self) -> tuple[object, ...]:
        symbol = self.symbol
        form = symbol.signature or tuple(self.file.code[line].rstrip() for line in symbol.lines)
        return symbol.name, symbol.owner, form


def opposite(text: Text) -> Text:
    return text[0], not text[1]


def by_name(definitions: Iterable[Placed]) -> dict[bytes, list[Placed]]:
    found = defaultdict(list)
    for definition in definitions:
        found[definition.symbol.name].append(definition)
    return dict(found)
