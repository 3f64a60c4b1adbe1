"""The logical lines of a pip requirements file, each with its continuations."""

import re
import shlex
from collections.abc import Iterator

from git_diffbisect.reduce.manifests.items import Item, Piece, Span

# As in pip, a backslash continues any line but one that is all comment.
_LOGICAL_LINE = re.compile(r"(?:(?![ \t]*#)[^\n]*\\\r?\n)*[^\r\n]*")
_CONTINUATION = re.compile(r"\\(?:\r?\n|\Z)")
_COMMENT = re.compile(r"(?:^|\s)#.*")
_INCLUDE = re.compile(r"(?:-[rc]|--(?:requirement|constraint)[=\s])\s*(.+)")
_PER_REQUIREMENT_OPTIONS = re.compile(r"\s--.*")


def requirement_items(text: str) -> Iterator[Item]:
    for found in _LOGICAL_LINE.finditer(text):
        line = _COMMENT.sub("", _CONTINUATION.sub("", found[0])).strip()
        pieces = (Piece(Span(*found.span())),)
        if include := _INCLUDE.match(line):
            yield Item(("include",), line, pieces, shlex.split(include[1])[0])
        elif line.startswith("-") and not line.startswith(("-e", "--editable")):
            yield Item(("option",), line, pieces)
        elif line:
            yield Item(("requirement",), _PER_REQUIREMENT_OPTIONS.sub("", line), pieces)
