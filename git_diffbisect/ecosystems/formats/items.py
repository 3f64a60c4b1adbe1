"""What a reader finds in a text, and which characters go with it. Offsets count characters."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

ELEMENT = "#"  # the step of a path that leads into an array
HASH_COMMENT = r"#[^\r\n]*"
SLASH_COMMENT = r"//[^\r\n]*"
_BLANKS = " \t"


@dataclass(frozen=True, order=True)
class TextSpan:
    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]


@dataclass(frozen=True, eq=False)
class CommaList:
    members: Sequence[TextSpan]
    commas: Sequence[TextSpan]  # commas[i] follows members[i]; the last member may have none
    owner: TextSpan | None = None  # a statement that cannot stand without members
    enclosed: bool = True  # by brackets

    def cuts(self, removed: set[TextSpan]) -> Iterator[TextSpan]:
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
            yield TextSpan(self.members[0].start, self.members[kept[0]].start)


@dataclass(frozen=True)
class Item:
    """A stretch of text that can be cut out, such as a key with its value."""

    path: tuple[str, ...]  # the keys, tags or blocks that lead to it, its own last
    span: TextSpan
    among: CommaList | None = None
    # The later parts of the same value, where the format can spread one over several statements.
    continuations: tuple["Item", ...] = ()
    includes: str | None = None  # another file in the same format, relative to this one

    @property
    def parts(self) -> tuple["Item", ...]:
        return self, *self.continuations


@dataclass(frozen=True)
class Format:
    # Gives parents before their children, and raises ValueError if the text does not parse.
    items: Callable[[str], Iterable[Item]]
    comment: str = ""  # a regular expression for a comment at the end of a line

    def cuts(self, text: str, items: Collection[Item]) -> list[TextSpan]:
        """What goes with these items, in order, so that no stray comma or empty line is left."""
        parts = [part for item in items for part in item.parts]
        removed = {part.span for part in parts}
        lists = {part.among for part in parts if part.among}
        spans = removed.union(*(each.cuts(removed) for each in lists))
        line_end = re.compile(rf"[ \t]*(?:{self.comment})?[ \t]*(?:\r?\n|\Z)")
        return _merged(text, (_widened(text, span, line_end) for span in _merged(text, spans)))


def _merged(text: str, spans: Iterable[TextSpan]) -> list[TextSpan]:
    """Join spans that overlap, or that only blanks within a line separate."""
    merged: list[TextSpan] = []
    for span in sorted(spans):
        if merged and not text[merged[-1].end : span.start].strip(_BLANKS):
            merged[-1] = TextSpan(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged


def _widened(text: str, span: TextSpan, line_end: re.Pattern[str]) -> TextSpan:
    """A span with the lines that it has to itself, or else with the blanks on one side."""
    start, end = span.start, span.end
    while start and text[start - 1] in _BLANKS:
        start -= 1
    if rest := line_end.match(text, end):
        starts_line = not start or text[start - 1] == "\n"
        return TextSpan(start, rest.end() if starts_line else end)
    if text[span.start] != ",":
        while text[end] in _BLANKS:
            end += 1
    return TextSpan(span.start, end)
