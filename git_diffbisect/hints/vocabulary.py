"""How much a region talks about what the failing test talks about."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from math import log

_TERM = re.compile(rb"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_NAME = re.compile(rb"[A-Za-z_]\w{2,}")
_ENDING = re.compile(rb"(?<=\w{3})(ing|ed|es|s|e)$")
_TERMS_COUNTED = 3  # so that a long hunk does not win by its length


def terms(text: bytes) -> frozenset[bytes]:
    """Whole names and their parts: `stripComments` meets `strip_comments` and `comment`."""
    names = set(_NAME.findall(text))
    parts = {_ENDING.sub(b"", part.lower()) for name in names for part in _TERM.findall(name)}
    return frozenset(parts | {name.lower().replace(b"_", b"") for name in names})


def affinities(
    wanted: frozenset[bytes], documents: Mapping[int, frozenset[bytes]]
) -> dict[int, float]:
    """From 0 to 1 for each document. A term that few of them have counts for more."""
    shared = {index: document & wanted for index, document in documents.items()}
    counts = Counter(term for common in shared.values() for term in common)
    scale = log(len(documents) + 1)

    def score(common: Iterable[bytes]) -> float:
        rarities = sorted((log((len(documents) + 1) / counts[t]) for t in common), reverse=True)
        return sum(r / 2**rank for rank, r in enumerate(rarities[:_TERMS_COUNTED], 1)) / scale

    return {index: score(common) for index, common in shared.items()}
