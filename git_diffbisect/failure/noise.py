"""What changes from run to run and says nothing of the failure: known kinds, and learned ones."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

# No word, so that it never matches an identifier in a hunk.
MASK = "#"
_NOISE = re.compile(
    "|".join(
        [
            r"(?:\$TMPDIR|(?<![\w.])(?:/private)?(?:/var)?/(?:tmp|folders)/)[^\s'\"`:,)\]]*",
            r"\btmp[a-z0-9_]{8}\b|\btmp[.-][\w-]{6,}",
            r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b",
            r"\b0x[0-9a-fA-F]{5,}\b|(?<=\w@)[0-9a-f]{5,8}\b|(?<=\+)0x[0-9a-f]+",
            r"\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}\b",  # hashes
            r"(?:\b\d{4}[-/]\d\d[-/]\d\d[T ]|\b)\d\d?:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?",
            r"(?<=datetime\()\d{4}(?:, \d+){6}",
            r"\b1\d{9}(?:\d{3}){0,3}(?:\.\d+)?\b",  # time since the epoch
            r"\b(?:\d+m)?\d+(?:\.\d+)? ?(?:[nµum]?s|secs?|(?:milli)?seconds?)\b",
            r"(?<===)\d+(?===)|(?<=\(node:)\d+|(?<=\w\[)\d{3,}(?=\]:)|(?<=id=')\d+",
            r"\b\d+(?= (?:Segmentation fault|Aborted|Killed|Bus error))",
        ]
    )
)
# A number that is noise because of what stands before it.
_LABELLED = re.compile(
    r"(\b(?:p?pid|process|thread|goroutine|port|seed|line)[ =:#-]{1,2}"
    r"|(?:localhost|127\.0\.0\.1|\[::1\]):|\.[a-z]{1,6}(?::|\((?=\d+,\d+\):)))\d+(?:[:,]\d+)?",
    re.IGNORECASE,
)
# Python prints a set in an order that changes with each process.
_SET = re.compile(r"(?<=\{)[^{}:\n]+(?=\})")
_TOKEN = re.compile(r"\w+|\W")
_WORD = re.compile(r"[^\W\d]{2}")
_MOST_TOKENS = 400


def scrubbed(text: str) -> str:
    text = _LABELLED.sub(rf"\1{MASK}", _NOISE.sub(MASK, text))
    return _SET.sub(lambda found: ", ".join(sorted(found[0].split(", "))), text)


@dataclass(frozen=True)
class Template:
    """What two runs' wordings of one message share. Anything may stand between the pieces."""

    pieces: tuple[str, ...]

    @classmethod
    def between(cls, one: str, other: str) -> "Template":
        ours, theirs = _TOKEN.findall(one), _TOKEN.findall(other)
        matcher = SequenceMatcher(None, ours[:_MOST_TOKENS], theirs[:_MOST_TOKENS], autojunk=False)
        first, inner, last = "", [], ""
        for here, there, size in matcher.get_matching_blocks()[:-1]:
            piece = "".join(ours[here : here + size])
            if here == there == 0:
                first = piece
            elif (here + size, there + size) == (len(ours), len(theirs)):
                last = piece
            elif _WORD.search(piece):  # digits and commas amid noise agree by chance
                inner.append(piece)
        return cls((first, *inner, last))

    @property
    def has_words(self) -> bool:
        return any(_WORD.search(piece) for piece in self.pieces)

    def fits(self, text: str) -> bool:
        first, *inner, last = self.pieces
        if not text.startswith(first):
            return False
        position = len(first)
        for piece in inner:
            position = text.find(piece, position)
            if position < 0:
                return False
            position += len(piece)
        return text[position:].endswith(last)
