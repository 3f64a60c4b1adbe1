"""Score what a tool printed for each path against the answer key."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from benchmarks.why.key import Record

CHARACTERS_PER_TOKEN = 4
RECOGNISED_BY = 24  # the first characters of a statement
_DECLARED_ID = re.compile(r"(?:>|Record-Id:) (r-[a-z0-9]{6,})")


@dataclass(frozen=True)
class Score:
    pairs: int  # active (path, record) pairs with a Limit, Warn or Ruled-out
    delivered: int
    statements: int
    whole: int
    retired: int  # retired pairs that were delivered
    strays: int  # records delivered for a path that they do not belong to
    tokens: int
    most_tokens: int  # for one path


def score(key: Mapping[str, set[Record]], texts: Mapping[str, str]) -> Score:
    pairs = delivered = statements = whole = retired = strays = 0
    for path, records in key.items():
        text = _flat(texts[path])
        strays += len(set(_DECLARED_ID.findall(text)) - {record.id for record in records})
        for record in records:
            values = [_flat(value) for _, value in record.statements]
            is_begun = any(value[:RECOGNISED_BY] in text for value in values)
            # Without its id a reader cannot cite a record or supersede it.
            is_delivered = is_begun and (record.id or "") in text
            if record.is_retired:
                retired += is_delivered
            elif values:
                pairs += 1
                delivered += is_delivered
                statements += len(values)
                whole += sum(value in text for value in values)
    sizes = [-(-len(texts[path]) // CHARACTERS_PER_TOKEN) for path in key]
    return Score(pairs, delivered, statements, whole, retired, strays, sum(sizes), max(sizes))


def _flat(text: str) -> str:
    """`git log` keeps a folded value's line breaks, which must not count against it."""
    return " ".join(text.split())
