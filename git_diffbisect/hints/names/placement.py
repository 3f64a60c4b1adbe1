"""Which side of which region holds each definition and use of a file."""

import posixpath
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from git_diffbisect.diff import FileChange
from git_diffbisect.ecosystems.outline import Outline
from git_diffbisect.ecosystems.symbols import Signature, Symbol, Use, symbols_of
from git_diffbisect.hints.execution import Execution, Reach
from git_diffbisect.hints.links import Text
from git_diffbisect.hints.sources import Sources, words_in


class FileSide:
    """One side of a changed file."""

    def __init__(
        self, sources: Sources, execution: Execution, change: FileChange, outline: Outline
    ) -> None:
        side, self._changes = execution.side, sources.changes
        self._execution, self.change, self.is_new = execution, change, side.is_new
        self.path = (side.entry(change) or change).path
        self.folder = posixpath.dirname(self.path)
        self.outline, self.language, self.symbols = outline, outline.language, symbols_of(outline)
        # Of two pieces on one line, the shorter one holds it.
        spans = sorted(
            ((side.span(r), r) for r in sources.regions(change)), key=lambda s: -len(s[0])
        )
        self._holders = {line: region.index for span, region in spans for line in span}
        self._gaps = {span.start: r.index for span, r in spans if not (span or r.piece)}
        hunks = map(self._changes.__getitem__, change.regions)
        both = ((side.span(hunk), sources.opposite(side).span(hunk)) for hunk in hunks)
        self._hunks = [spans for spans in both if any(spans)]
        self.definitions = [Placed(s, self, self._definer(s)) for s in self.symbols.definitions]
        self.scoped = by_name(d for d in self.definitions if d.symbol.scope)
        self.shared = by_name(d for d in self.definitions if not d.symbol.is_local)

    def holder(self, lines: range) -> Text | None:
        """The region with the first of these lines, or else the first that edits the others."""
        for line in lines:
            index = self._holders.get(line, self._gaps.get(line) if line > lines.start else None)
            if index is not None:
                return index, self.is_new
        return None

    def line_holder(self, line: int) -> Text | None:
        return (self._holders[line], self.is_new) if line in self._holders else None

    def surely_needs(self, line: int) -> bool:
        """Whether the names on this line are looked up: by a compiler, or because it ran."""
        return self.language.is_compiled or line in self._sure_lines

    def may_need(self, line: int) -> bool:
        if self.surely_needs(line):
            return True
        holder = self._holders.get(line)
        return holder is not None and self._execution.of(self._changes[holder]) >= Reach.UNKNOWN

    def across(self, lines: range) -> range:
        """The other side's lines that correspond to these."""
        return range(self._across(lines[0]).start, self._across(lines[-1]).stop)

    def _across(self, line: int) -> range:
        if at := bisect_right(self._hunks, line, key=lambda spans: spans[0].start):
            own, other = self._hunks[at - 1]
            if line in own:
                return other
            line += other.stop - own.stop
        return range(line, line + 1)

    @cached_property
    def _sure_lines(self) -> frozenset[int]:
        return self._execution.sure_lines(self.change)

    def _definer(self, symbol: Symbol) -> Text | None:
        """A piece has full's names, so it holds a variable only if it drops the word."""
        holder = self.holder(symbol.lines)
        if holder and not symbol.header and (region := self._changes[holder[0]]).piece:
            has_it = [symbol.name in words_in(text) for text in self._changes.text(region)]
            return holder if has_it[self.is_new] and not all(has_it) else None
        return holder


@dataclass(frozen=True, eq=False)
class Placed:
    """A definition, with the text that holds it: None if every candidate has it."""

    symbol: Symbol
    file: FileSide
    holder: Text | None

    @cached_property
    def signature(self) -> Signature | None:
        return self.file.symbols.signature(self.symbol)

    @property
    def is_declaration(self) -> bool:
        return self.signature is not None and not self.signature.has_body

    @property
    def called_as(self) -> bytes:
        symbol = self.symbol
        return symbol.owner if symbol.name == self.file.language.constructor else symbol.name

    @cached_property
    def identity(self) -> tuple[object, ...]:
        """Equal on both sides if a region only touches it, and leaves its type as it is."""
        symbol, file = self.symbol, self.file
        lines = symbol.lines if file.language.is_compiled or "member" in symbol.kinds else ()
        text = tuple(file.outline.code[line].rstrip() for line in lines)
        return symbol.name, symbol.owner, self.signature or text

    def is_seen_by(self, use: Use) -> bool:
        """For a use in the same side of the file. A method does not see the names of its class."""
        is_hidden = self.symbol.owner and self.file.outline.function_at(use.line)
        return use.offset in self.symbol.visible and not is_hidden

    def is_seen_across(self, user: FileSide, use: Use) -> bool:
        """The same for a use in the other side, were the two mixed."""
        own, other = self.file.outline.block_at(self.symbol.line), user.outline.block_at(use.line)
        is_namesake = own and other and own.name and own.path == other.path[: len(own.path)]
        return use.line in self._lines_across or bool(is_namesake and not user.language.is_compiled)

    @cached_property
    def _lines_across(self) -> range:
        symbol = self.symbol
        scope = symbol.scope or symbol.lines
        first = symbol.line if symbol.visible.start > symbol.node.start_byte else scope.start
        return self.file.across(range(first, max(scope.stop, first + 1)))


def by_name(definitions: Iterable[Placed]) -> dict[bytes, list[Placed]]:
    found = defaultdict(list)
    for definition in definitions:
        found[definition.symbol.name].append(definition)
    return dict(found)
