"""Parse records in the CommitLore format, and tell which are well formed.

Trailers are found as by `git interpret-trailers --parse --no-divider`, and the tests compare the
two. Starting git for each paragraph would be too slow.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

Trailer = tuple[str, str]

RECORD_ID = re.compile(r"r-[a-z0-9]{6,}")
# Our own extension. A change that was reverted before it was committed leaves no changed path
# for its record to belong to, so the record names one.
PATH_KEY = "X-Diffbisect-Path"

_DATE = re.compile(r"\d+-\d+-\d+")
_ANY_TEXT = re.compile(r".+")
_AN_ID = RECORD_ID, "`r-` and six or more of a-z and 0-9"
_FREE = _ANY_TEXT, "some text"

# Each key's values, and their description for a warning. The most important key is first.
VOCABULARY = {
    "Limit": _FREE,
    "Warn": _FREE,
    "Ruled-out": (re.compile(r"[^|]+\|.+"), "`alternative | reason`"),
    "Expires": (_ANY_TEXT, "a date (YYYY-MM-DD) or a condition"),
    "Unverified": _FREE,
    "Verified": _FREE,
    "Certainty": (re.compile("firm|tentative|guess"), "firm, tentative or guess"),
    "Undo": (re.compile("easy|costly|permanent"), "easy, costly or permanent"),
    "Blast": (re.compile("local|module|system"), "local, module or system"),
    "Supersedes": _AN_ID,
    "Follows": _AN_ID,
    "Evidence": (re.compile(".*"), ""),
    "Provenance": (re.compile(".*"), ""),
    "CommitLore-Version": (re.compile(".*"), ""),
    "Record-Id": _AN_ID,
}
SINGLE_KEYS = frozenset({"Record-Id", "Expires", "Certainty", "Undo", "Blast"})
_KEY = re.compile(rf"\n(?:{'|'.join(VOCABULARY)})[ \t]*:")

_SPACE = " \t\r"
_TRAILER = re.compile(r"([A-Za-z0-9-]+)[ \t]*:(.*)")
_WRITTEN_BY_GIT = ("Signed-off-by: ", "(cherry picked from commit ")
_SCISSORS = "\n# ------------------------ >8 ------------------------\n"
_OLD_CONFLICT_LIST = re.compile(r"^Conflicts:\n(?:[\t#].*\n|\n)*\Z", re.MULTILINE)


@dataclass(frozen=True)
class Declaration:
    """A record as one message or note gives it."""

    trailers: tuple[Trailer, ...]

    def values(self, key: str) -> list[str]:
        return [value for name, value in self.trailers if name == key]

    @property
    def id(self) -> str | None:
        return next(iter(self.values("Record-Id")), None)

    @property
    def content(self) -> frozenset[Trailer]:
        return frozenset(trailer for trailer in self.trailers if trailer[0] != "Record-Id")

    @property
    def flaw(self) -> str | None:
        """Why the record is malformed, in words that quote nothing from it."""
        for key, value in self.trailers:
            if key in VOCABULARY and not _is_valid(key, value):
                return f"{key} must be {VOCABULARY[key][1]}"
            if key in SINGLE_KEYS and len(set(self.values(key))) > 1:
                return f"{key} may be given only once"
        return None


def declarations(text: str, *, is_note: bool = False) -> Iterator[Declaration]:
    body = paragraphs(text)[0 if is_note else 1 :]
    for number, lines in enumerate(body, 1):
        is_last = number == len(body)
        found = trailers(lines, among_prose=is_last)
        own = Declaration(tuple(t for t in found if t[0] in VOCABULARY or t[0].startswith("X-")))
        if own.id is not None or (is_last and _is_meant_as_record(own)):
            yield own


def may_hold_record(text: str) -> bool:
    """A quick test, which spares most repositories all further reading."""
    return bool(_KEY.search("\n" + text))


def expiry_date(value: str) -> date | None:
    """The date that an `Expires` value gives, or None if it gives a condition in words."""
    return date.fromisoformat(value) if _DATE.fullmatch(value) else None


def _is_valid(key: str, value: str) -> bool:
    if key == "Expires":
        try:
            expiry_date(value)
        except ValueError:
            return False
    return bool(VOCABULARY[key][0].fullmatch(value))


def _is_meant_as_record(declaration: Declaration) -> bool:
    """Projects that keep no records also write `X-Ticket: 7` and `Supersedes: #12`."""
    return any(
        key == "Ruled-out"
        or (key in VOCABULARY and _is_valid(key, value))
        or (key == "Supersedes" and RECORD_ID.match(value))
        for key, value in declaration.trailers
    )


def paragraphs(message: str) -> list[list[str]]:
    """The lines of each paragraph, less the comments and blanks at the end that git passes over."""
    kept = _OLD_CONFLICT_LIST.sub("", (message + "\n").partition(_SCISSORS)[0] + "\n")
    found: list[list[str]] = [[]]
    for line in kept.split("\n"):
        if line.strip(_SPACE):
            found[-1].append(line)
        elif found[-1]:
            found.append([])
    while found and all(line.startswith("#") for line in found[-1]):
        found.pop()
    return found


def trailers(lines: Sequence[str], *, among_prose: bool) -> list[Trailer]:
    """A paragraph's trailers, or none if it also holds prose.

    With `among_prose`, git's allowance for a last paragraph applies: a quarter of its lines
    will do, if git wrote one of them.
    """
    found: list[list[str]] = []
    prose = 0
    is_open = False
    for line in lines:
        if line[0] in _SPACE and is_open:
            found[-1][1] += " " + line.lstrip(_SPACE)
            continue
        match = _TRAILER.match(line)
        is_open = bool(match)
        if match:
            found.append([match[1], match[2]])
        elif not line.startswith("#"):
            prose += 1
    picks = sum(line.startswith(_WRITTEN_BY_GIT[1]) for line in lines)
    is_signed = among_prose and any(line.startswith(_WRITTEN_BY_GIT) for line in lines)
    if prose and not (is_signed and 3 * (len(found) + picks) >= prose - picks):
        return []
    return [(key, value.replace("\r ", " ").strip(_SPACE)) for key, value in found]
