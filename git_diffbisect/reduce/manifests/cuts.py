"""Which characters go when pieces are removed, so that no stray comma or empty line is left."""

import re
from collections.abc import Collection, Iterable

from git_diffbisect.reduce.manifests.items import Piece, Span

_BLANKS = " \t"


def cuts_for(text: str, pieces: Collection[Piece], comment: str) -> list[Span]:
    """Disjoint spans, in order. `comment` is a pattern for a comment that ends a line."""
    removed = {piece.span for piece in pieces}
    lists = {piece.among for piece in pieces if piece.among}
    spans = removed.union(*(each.cuts(removed) for each in lists))
    line_end = re.compile(rf"[ \t]*(?:{comment})?[ \t]*(?:\r?\n|\Z)")
    return _merged(text, (_widened(text, span, line_end) for span in _merged(text, spans)))


def _merged(text: str, spans: Iterable[Span]) -> list[Span]:
    """Join spans that overlap, or that only blanks within a line separate."""
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and not text[merged[-1].end : span.start].strip(_BLANKS):
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged


def _widened(text: str, span: Span, line_end: re.Pattern[str]) -> Span:
    """A span with the lines that it has to itself, or else with the blanks on one side."""
    start, end = span.start, span.end
    while start and text[start - 1] in _BLANKS:
        start -= 1
    if rest := line_end.match(text, end):
        starts_line = not start or text[start - 1] == "\n"
        return Span(start, rest.end() if starts_line else end)
    if text[span.start] != ",":
        while text[end] in _BLANKS:
            end += 1
    return Span(span.start, end)
