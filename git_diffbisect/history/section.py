"""Word what is known about one path. All that comes from the history is quoted."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from git_diffbisect.history.budget import Entry, Line, fit
from git_diffbisect.history.history import Citation
from git_diffbisect.history.ledger import Record, Status
from git_diffbisect.history.paragraphs import Trailer
from git_diffbisect.history.records import PATH_KEY, VOCABULARY
from git_diffbisect.text import counted, printable, without_escapes

CHARACTERS_PER_TOKEN = 4
MAX_EARLY_ORIGINS = 3  # the others wait until every record has a line

_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_IMPORTANCE = {key: rank for rank, key in enumerate(VOCABULARY)}
_DECISIONS = ("Limit", "Warn", "Ruled-out")
_REPLACED = "The culprits replace lines from:"


@dataclass(frozen=True)
class Facts:
    path: str
    records: Sequence[Record]  # retired ones too, newest first
    latest: Sequence[Citation]  # the last few that changed it
    commits: int  # how many did
    is_incomplete: bool
    origins: Sequence[tuple[str, Citation]] = ()  # a culprit's id, and who wrote what it replaced


@dataclass(frozen=True)
class Section:
    path: str
    text: str
    records: Sequence[Record]  # those that have a line
    omitted: int  # lines shortened or left out
    omitted_records: int


def section(facts: Facts, budget: int, *, retired: bool = False) -> Section:
    records = sorted(
        (record for record in facts.records if retired or record.status is Status.ACTIVE),
        key=lambda record: (record.status is not Status.ACTIVE, not _has_decision(record)),
    )
    origins = [Entry([_commit(c, f"{name}: ")], _REPLACED) for name, c in facts.origins]
    early, late = origins[:MAX_EARLY_ORIGINS], origins[MAX_EARLY_ORIGINS:]
    if not records:
        late += [Entry([_commit(commit)], "Latest commits:") for commit in facts.latest]
    places = range(len(early), len(early) + len(records))
    # Where some record would get no line, the keys move into headings to make room.
    for is_tight in (False, True):
        entries = [_entry(record, retired, is_tight, bool(origins)) for record in records]
        limit = budget * CHARACTERS_PER_TOKEN or None
        page = fit(_title(facts), early + entries + late, limit)
        if page.shown.issuperset(places):
            break
    shown = [record for place, record in zip(places, records, strict=True) if place in page.shown]
    return Section(facts.path, page.text, shown, page.omitted, len(records) - len(shown))


def statements(record: Record, *, retired: bool) -> list[Trailer]:
    """Safe to show, the most important first. Links may name retired records, so they wait."""
    hidden = (PATH_KEY,) if retired else (PATH_KEY, "Supersedes", "Follows")
    kept = [(key, clean(value)) for key, value in record.trailers if key not in hidden]
    return sorted(kept, key=lambda trailer: _IMPORTANCE.get(trailer[0], len(_IMPORTANCE)))


def clean(text: str) -> str:
    return printable(_CONTROLS.sub("", without_escapes(text)).replace("\t", " "))


def _has_decision(record: Record) -> bool:
    return any(key in _DECISIONS for key, _ in record.trailers)


def _title(facts: Facts) -> str:
    active = sum(record.status is Status.ACTIVE for record in facts.records)
    retired = len(facts.records) - active
    about = counted(facts.commits, "commit")
    if facts.records:
        about = counted(active, "active record") + (f", {retired:,} retired" if retired else "")
    caveat = " (incomplete: shallow clone)" if facts.is_incomplete else ""
    return f"{printable(facts.path or '.')}: {about}{caveat}"


def _entry(record: Record, retired: bool, is_tight: bool, needs_heading: bool) -> Entry:
    flag = "review" if record.needs_review else ""
    flag = flag if record.status is Status.ACTIVE else record.status
    name = (record.id or record.commit.id[:10]) + (f" [{flag}]" if flag else "")
    source = "Commit", _commit(record.commit).whole.removeprefix("> ")
    (key, text), *rest = [*statements(record, retired=retired), source]
    more = [Line(f">   {other}: ", value, other not in _DECISIONS) for other, value in rest]
    if is_tight:
        return Entry([Line(f"> {name} ", text), *more], f"{key}:")
    return Entry([Line(f"> {name} {key}: ", text), *more], "Records:" if needs_heading else "")


def _commit(commit: Citation, label: str = "") -> Line:
    return Line(f"> {label}{commit.id[:10]} {commit.date} ", clean(commit.subject))
