"""The logical lines of a Java properties file."""

import re
from collections.abc import Iterator

from git_diffbisect.reduce.manifests.items import Item, Piece, Span

_LOGICAL_LINE = re.compile(r"[#!][^\r\n]*|(?P<property>(?=\S)(?:\\\r\n|\\[\s\S]?|[^\\\r\n])+)")
_KEY_END = re.compile(r"(?<!\\)[\s=:]")


def property_items(text: str) -> Iterator[Item]:
    for found in _LOGICAL_LINE.finditer(text):
        if found["property"]:
            key = _KEY_END.split(found[0], maxsplit=1)[0]
            yield Item((key,), key, (Piece(Span(*found.span())),))
