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

from git_diffbisect.history.history import NOTES_REF, Citation, History
from git_diffbisect.history.paragraphs import Trailer
from git_diffbisect.history.records import (
    PATH_KEY,
    RECORD_ID,
    SINGLE_KEYS,
    Declaration,
    declarations,
    expiry_date,
)

_NAMED_PATH = re.compile(rf"{PATH_KEY}[ \t]*:\s*(\S+)")


class Status(StrEnum):
    ACTIVE = "active"
    SUPERSEDED = "superseded"
    EXPIRED = "expired"


@dataclass(frozen=True)
class Record:
    id: str | None
    commit: Citation  # the last to declare it
    age: int
    trailers: tuple[Trailer, ...]  # those of later declarations first
    status: Status
    needs_review: bool  # it expires on a condition that only a person can judge


@dataclass(frozen=True)
class _Entry:
    declaration: Declaration
    age: int
    is_note: bool


class Ledger:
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
        self._parsed: dict[int, list[_Entry]] = {}
        self._records: dict[str, Record] = {}
        self.warnings: dict[str, None] = {}  # about the records that were asked for

    def declared_in(self, age: int, naming: str | None = None) -> Iterator[Record]:
        """The records of a commit and of its note; with `naming`, those that name that path."""
        for entry in self._entries(age):
            declaration = entry.declaration
            if naming is not None and naming not in map(_unquoted, declaration.values(PATH_KEY)):
                continue
            if flaw := declaration.flaw:
                self._warn(entry, f"skipped a malformed record: {flaw}")
            elif declaration.id is None:
                if not self._is_copy(entry):
                    yield self._fold(None, [entry])
            elif not self._collides(entry):
                yield self._record(declaration.id)
            else:
                self._warn_of_collision(entry)

    def _record(self, name: str) -> Record:
        if name not in self._records:
            entries = self._declaring(name)
            for entry in filter(self._collides, entries):
                self._warn_of_collision(entry)
            committed = [entry for entry in entries if not entry.is_note]
            self._records[name] = self._fold(name, committed or entries)
        return self._records[name]

    def _fold(self, name: str | None, entries: list[_Entry]) -> Record:
        trailers = _updated(entries)
        expires = dict(trailers).get("Expires")
        last_day = expiry_date(expires) if expires else None
        status = Status.ACTIVE
        if name and self._is_superseded(name):
            status = Status.SUPERSEDED
        elif last_day and last_day < self._today:
            status = Status.EXPIRED
        age = entries[0].age
        needs_review = bool(expires) and last_day is None
        return Record(name, self._history.commit(age), age, trailers, status, needs_review)

    def _is_superseded(self, name: str) -> bool:
        # Even by a malformed record: its author withdrew this one all the same.
        return any(
            name in RECORD_ID.findall(" ".join(entry.declaration.values("Supersedes")))
            and not self._collides(entry)
            for entry in self._mentioning(name)
        )

    def _collides(self, entry: _Entry) -> bool:
        name = entry.declaration.id
        if not entry.is_note or name is None:
            return False
        committed = [other for other in self._declaring(name) if not other.is_note]
        versions = [other.declaration.content for other in committed]
        versions.append(frozenset(_updated(committed)))
        return bool(committed) and entry.declaration.content not in versions

    def _is_copy(self, entry: _Entry) -> bool:
        return entry.is_note and any(
            not other.is_note and other.declaration.content == entry.declaration.content
            for other in self._entries(entry.age)
        )

    def _declaring(self, name: str) -> list[_Entry]:
        own = (entry for entry in self._mentioning(name) if entry.declaration.id == name)
        return [entry for entry in own if not entry.declaration.flaw]

    def _mentioning(self, name: str) -> list[_Entry]:
        """Newest first."""
        return [entry for age in sorted({*self._mentions[name]}) for entry in self._entries(age)]

    def _entries(self, age: int) -> list[_Entry]:
        if age not in self._parsed:
            texts = (self._history.messages[age], False), (self._history.notes.get(age, ""), True)
            self._parsed[age] = [
                _Entry(declaration, age, is_note)
                for text, is_note in texts
                for declaration in declarations(text, is_note=is_note)
            ][::-1]
        return self._parsed[age]

    def _warn_of_collision(self, entry: _Entry) -> None:
        name = entry.declaration.id
        self._warn(entry, f"withheld for a collision: a commit declares {name} with other content")

    def _warn(self, entry: _Entry, problem: str) -> None:
        place = f"the note in {NOTES_REF} on" if entry.is_note else "commit"
        self.warnings[f"{place} {self._history.commit(entry.age).id[:10]}: {problem}."] = None


def _updated(newest_first: Iterable[_Entry]) -> tuple[Trailer, ...]:
    """A later declaration replaces a key that has one value, and adds to one that repeats."""
    folded: dict[object, Trailer] = {}
    for entry in newest_first:
        for trailer in entry.declaration.trailers:
            if trailer[0] != "Record-Id":
                folded.setdefault(trailer[0] if trailer[0] in SINGLE_KEYS else trailer, trailer)
    return tuple(folded.values())


def _unquoted(path: str) -> str:
    return unquote(path, errors="surrogateescape")
