"""Fold declarations into records, and tell which are still active.

Only the messages that bear on a question are parsed: a long history has tens of thousands.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from itertools import chain
from urllib.parse import unquote

from git_diffbisect.history.commits import NOTES_REF, Commit, History
from git_diffbisect.history.records.syntax import (
    PATH_KEY,
    RECORD_ID,
    SINGLE_KEYS,
    Declaration,
    Trailer,
    declarations,
    expiry_date,
)

_NAMED_PATH = re.compile(rf"{PATH_KEY}[ \t]*:\s*(\S+)")


class Status(StrEnum):
    ACTIVE = "active"
    SUPERSEDED = "superseded"
    EXPIRED = "expired"


@dataclass(frozen=True)
class Decision:
    """A record as it stands today, with all of its declarations folded together."""

    id: str | None
    commit: Commit  # the last to declare it
    age: int
    trailers: tuple[Trailer, ...]  # those of later declarations first
    status: Status
    needs_review: bool  # it expires on a condition that only a person can judge


@dataclass(frozen=True)
class _Occurrence:
    """A declaration, and the commit whose message or note holds it."""

    declaration: Declaration
    age: int
    is_note: bool


class DecisionIndex:
    def __init__(self, history: History, today: date) -> None:
        self._history = history
        self._today = today
        self._mentions: dict[str, list[int]] = defaultdict(list)
        self.named_paths: dict[str, set[int]] = defaultdict(set)
        for age, text in chain(enumerate(history.messages), history.notes.items()):
            for name in RECORD_ID.findall(text):
                self._mentions[name].append(age)
            if PATH_KEY in text:
                for path in _NAMED_PATH.findall(text):
                    self.named_paths[_unquoted(path)].add(age)
        self._parsed: dict[int, list[_Occurrence]] = {}
        self._records: dict[str, Decision] = {}
        self.warnings: dict[str, None] = {}  # about the records that were asked for

    def declared_in(self, age: int, naming: str | None = None) -> Iterator[Decision]:
        """The records of a commit and of its note; with `naming`, those that name that path."""
        for found in self._occurrences(age):
            declaration = found.declaration
            if naming is not None and naming not in map(_unquoted, declaration.values(PATH_KEY)):
                continue
            if flaw := declaration.flaw:
                self._warn(found, f"skipped a malformed record: {flaw}")
            elif declaration.id is None:
                if not self._is_copy(found):
                    yield self._fold(None, [found])
            elif not self._collides(found):
                yield self._record(declaration.id)
            else:
                self._warn_of_collision(found)

    def _record(self, name: str) -> Decision:
        if name not in self._records:
            occurrences = self._declaring(name)
            for found in filter(self._collides, occurrences):
                self._warn_of_collision(found)
            committed = [found for found in occurrences if not found.is_note]
            self._records[name] = self._fold(name, committed or occurrences)
        return self._records[name]

    def _fold(self, name: str | None, occurrences: list[_Occurrence]) -> Decision:
        trailers = _updated(occurrences)
        expires = dict(trailers).get("Expires")
        last_day = expiry_date(expires) if expires else None
        status = Status.ACTIVE
        if name and self._is_superseded(name):
            status = Status.SUPERSEDED
        elif last_day and last_day < self._today:
            status = Status.EXPIRED
        age = occurrences[0].age
        needs_review = bool(expires) and last_day is None
        return Decision(name, self._history.commit(age), age, trailers, status, needs_review)

    def _is_superseded(self, name: str) -> bool:
        # A malformed record counts too, since its author withdrew this one all the same.
        return any(
            name in RECORD_ID.findall(" ".join(found.declaration.values("Supersedes")))
            and not self._collides(found)
            for found in self._mentioning(name)
        )

    def _collides(self, found: _Occurrence) -> bool:
        """Whether this is a note that contradicts a committed record with the same id."""
        name = found.declaration.id
        if not found.is_note or name is None:
            return False
        committed = [other for other in self._declaring(name) if not other.is_note]
        versions = [other.declaration.content for other in committed]
        versions.append(frozenset(_updated(committed)))
        return bool(committed) and found.declaration.content not in versions

    def _is_copy(self, found: _Occurrence) -> bool:
        """Whether this is a note that only repeats its commit's message."""
        return found.is_note and any(
            not other.is_note and other.declaration.content == found.declaration.content
            for other in self._occurrences(found.age)
        )

    def _declaring(self, name: str) -> list[_Occurrence]:
        own = (found for found in self._mentioning(name) if found.declaration.id == name)
        return [found for found in own if not found.declaration.flaw]

    def _mentioning(self, name: str) -> list[_Occurrence]:
        """The declarations of every commit that mentions this id, newest first."""
        return [
            found for age in sorted({*self._mentions[name]}) for found in self._occurrences(age)
        ]

    def _occurrences(self, age: int) -> list[_Occurrence]:
        if age not in self._parsed:
            texts = (self._history.messages[age], False), (self._history.notes.get(age, ""), True)
            self._parsed[age] = [
                _Occurrence(declaration, age, is_note)
                for text, is_note in texts
                for declaration in declarations(text, is_note=is_note)
            ][::-1]
        return self._parsed[age]

    def _warn_of_collision(self, found: _Occurrence) -> None:
        name = found.declaration.id
        self._warn(found, f"withheld for a collision: a commit declares {name} with other content")

    def _warn(self, found: _Occurrence, problem: str) -> None:
        place = f"the note in {NOTES_REF} on" if found.is_note else "commit"
        self.warnings[f"{place} {self._history.commit(found.age).id[:10]}: {problem}."] = None


def _updated(newest_first: Iterable[_Occurrence]) -> tuple[Trailer, ...]:
    """A later declaration replaces a key that has one value, and adds to one that repeats."""
    folded: dict[object, Trailer] = {}
    for found in newest_first:
        for trailer in found.declaration.trailers:
            if trailer[0] != "Record-Id":
                folded.setdefault(trailer[0] if trailer[0] in SINGLE_KEYS else trailer, trailer)
    return tuple(folded.values())


def _unquoted(path: str) -> str:
    return unquote(path, errors="surrogateescape")
