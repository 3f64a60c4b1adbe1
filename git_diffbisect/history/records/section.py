"""Word what is known about one path. All that comes from the history is quoted."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from git_diffbisect.diff.sides import Sides
from git_diffbisect.git import GitError, Repository
from git_diffbisect.history.commits import Commit, History
from git_diffbisect.history.records.budget import Passage, TextLine, fit
from git_diffbisect.history.records.index import Decision, Status
from git_diffbisect.history.records.survey import Names, PathFacts, survey
from git_diffbisect.history.records.syntax import PATH_KEY, VOCABULARY, Trailer, may_hold_record
from git_diffbisect.text import counted, printable, without_escapes

REPORT_BUDGET = 800  # tokens
CHARACTERS_PER_TOKEN = 4
MAX_EARLY_ORIGINS = 3  # the others wait until every record has a line

_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_IMPORTANCE = {key: rank for rank, key in enumerate(VOCABULARY)}
_DECISIONS = ("Limit", "Warn", "Ruled-out")
_REPLACED = "The culprits replace lines from:"


@dataclass(frozen=True)
class Section:
    path: str
    text: str
    records: Sequence[Decision]  # those that have a line
    omitted: int  # lines shortened or left out
    omitted_records: int


def section(facts: PathFacts, budget: int, *, retired: bool = False) -> Section:
    records = sorted(
        (record for record in facts.records if retired or record.status is Status.ACTIVE),
        key=lambda record: (record.status is not Status.ACTIVE, not _has_decision(record)),
    )
    origins = [Passage([_commit(c, f"{name}: ")], _REPLACED) for name, c in facts.origins]
    early, late = origins[:MAX_EARLY_ORIGINS], origins[MAX_EARLY_ORIGINS:]
    if not records:
        late += [Passage([_commit(commit)], "Latest commits:") for commit in facts.latest]
    places = range(len(early), len(early) + len(records))
    # Where some record would get no line, the keys move into headings to make room.
    for is_tight in (False, True):
        passages = [_passage(record, retired, is_tight, bool(origins)) for record in records]
        limit = budget * CHARACTERS_PER_TOKEN or None
        page = fit(_title(facts), early + passages + late, limit)
        if page.shown.issuperset(places):
            break
    shown = [record for place, record in zip(places, records, strict=True) if place in page.shown]
    return Section(facts.path, page.text, shown, page.omitted, len(records) - len(shown))


def records_for_report(repository: Repository, sides: Sides, paths: Names) -> dict[str, str]:
    """The text of `why` for each of these paths that has an active record."""
    if not paths:
        return {}
    try:
        history = History(repository, sides.tips)
        if not any(map(may_hold_record, [*history.messages, *history.notes.values()])):
            return {}
        found = survey(history, paths)
    except GitError:  # a partial clone that cannot fetch; the finding matters more
        return {}
    sections = (section(facts, REPORT_BUDGET) for facts in found.facts)
    return {each.path: each.text for each in sections if each.records}


def statements(record: Decision, *, retired: bool) -> list[Trailer]:
    """A record's trailers, safe to show, with the most important first.

    Links to other records may name retired ones, so they are shown only with `retired`.
    """
    hidden = (PATH_KEY,) if retired else (PATH_KEY, "Supersedes", "Follows")
    kept = [(key, _clean(value)) for key, value in record.trailers if key not in hidden]
    return sorted(kept, key=lambda trailer: _IMPORTANCE.get(trailer[0], len(_IMPORTANCE)))


def _clean(text: str) -> str:
    return printable(_CONTROLS.sub("", without_escapes(text)).replace("\t", " "))


def _has_decision(record: Decision) -> bool:
    return any(key in _DECISIONS for key, _ in record.trailers)


def _title(facts: PathFacts) -> str:
    active = sum(record.status is Status.ACTIVE for record in facts.records)
    retired = len(facts.records) - active
    about = counted(facts.commits, "commit")
    if facts.records:
        about = counted(active, "active record") + (f", {retired:,} retired" if retired else "")
    caveat = " (incomplete: shallow clone)" if facts.is_incomplete else ""
    return f"{printable(facts.path or '.')}: {about}{caveat}"


def _passage(record: Decision, retired: bool, is_tight: bool, needs_heading: bool) -> Passage:
    flag = "review" if record.needs_review else ""
    flag = flag if record.status is Status.ACTIVE else record.status
    name = (record.id or record.commit.id[:10]) + (f" [{flag}]" if flag else "")
    source = "Commit", _commit(record.commit).whole.removeprefix("> ")
    (key, text), *rest = [*statements(record, retired=retired), source]
    more = [TextLine(f">   {other}: ", value, other not in _DECISIONS) for other, value in rest]
    if is_tight:
        return Passage([TextLine(f"> {name} ", text), *more], f"{key}:")
    return Passage(
        [TextLine(f"> {name} {key}: ", text), *more], "Records:" if needs_heading else ""
    )


def _commit(commit: Commit, label: str = "") -> TextLine:
    return TextLine(f"> {label}{commit.id[:10]} {commit.date} ", _clean(commit.subject))
