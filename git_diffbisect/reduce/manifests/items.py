"""What a reader finds in a manifest's text. Offsets count characters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

ELEMENT = "#"  # the step of a path that leads into an array


class Unparsable(ValueError):
    """The text is not in the syntax that its name promises."""


@dataclass(frozen=True, order=True)
class Span:
    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]


@dataclass(frozen=True, eq=False)
class CommaList:
    members: Sequence[Span]
    commas: Sequence[Span]  # commas[i] follows members[i]; the last member may have none
    owner: Span | None = None  # a statement that cannot stand without members
    enclosed: bool = True  # by brackets

    def cuts(self, removed: set[Span]) -> Iterator[Span]:
        """What must go besides the removed members, for the list to stay well formed."""
        yield from (
            comma
            for member, comma in zip(self.members, self.commas, strict=False)
            if member in removed
        )
        kept = [index for index, member in enumerate(self.members) if member not in removed]
        if not kept:
            if self.owner:
                yield self.owner
            return
        if kept[-1] < len(self.commas) < len(self.members):
            yield self.commas[kept[-1]]
        if kept[0] and not self.enclosed:  # a line break before the first would end the statement
            yield Span(self.members[0].start, self.members[kept[0]].start)


@dataclass(frozen=True)
class Piece:
    span: Span
    among: CommaList | None = None


@dataclass(frozen=True)
class Item:
    path: tuple[str, ...]  # the keys, tags or blocks that lead to it, its own last
    label: str
    pieces: tuple[Piece, ...]  # several where TOML spreads one value over statements
    includes: str | None = None  # another file in the same syntax, relative to this one


def keyed_label(path: Sequence[str], source: str) -> str:
    """Name a member of a table by its keys, and an element of an array by its text."""
    *parents, last = path
    name = source.strip("\"'") if last == ELEMENT else last
    return f"{'.'.join(parents)}: {name}" if parents else name
