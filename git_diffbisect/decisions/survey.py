"""Gather the facts about many paths from one reading of the history."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime

from git_diffbisect.changes.sides import Sides, Source
from git_diffbisect.decisions.history import History
from git_diffbisect.decisions.ledger import Ledger
from git_diffbisect.decisions.lineage import Lineage
from git_diffbisect.decisions.records import may_hold_record
from git_diffbisect.decisions.section import Facts, section
from git_diffbisect.git import GitError, Repository
from git_diffbisect.report.model import Hunk

DEFAULT_BUDGET = 800
MAX_LATEST = 10

# Each path to tell of, and the names that it goes by: a rename may not be committed yet.
Names = Mapping[str, Collection[str]]


@dataclass(frozen=True)
class Survey:
    facts: Sequence[Facts]
    warnings: Sequence[str]
    is_incomplete: bool


def survey(history: History, paths: Names) -> Survey:
    with ThreadPoolExecutor(1) as pool:  # the messages are indexed while git compares trees
        indexing = pool.submit(Ledger, history, datetime.now(UTC).date())
        lineage = Lineage(history, {name for names in paths.values() for name in names})
    ledger = indexing.result()

    def facts(path: str) -> Facts:
        ages = sorted({a for name in paths[path] for a, _ in lineage.trace(name, lineage.changers)})
        namings = {
            event for name in paths[path] for event in lineage.trace(name, ledger.named_paths)
        }
        found = [record for age in ages for record in ledger.declared_in(age)]
        found += [record for event in sorted(namings) for record in ledger.declared_in(*event)]
        records = sorted(dict.fromkeys(found), key=lambda record: record.age)
        latest = [history.commit(age) for age in ages[:MAX_LATEST]]
        return Facts(path, records, latest, len(ages), bool(history.cut_off))

    return Survey([facts(path) for path in paths], list(ledger.warnings), bool(history.cut_off))


def history_of(repository: Repository, sides: Sides | None = None) -> History:
    """That of HEAD, and of a searched range, which may be on another branch."""
    tips = ["HEAD", *([sides.full_commit] if sides and sides.source is Source.COMMIT else [])]
    return History(
        repository, [c for tip in tips if (c := repository.resolve(f"{tip}^{{commit}}"))]
    )


def names_of(hunks: Sequence[Hunk]) -> Names:
    return {hunk.path: {hunk.path, hunk.old_path or hunk.path} for hunk in hunks}


def records_for_report(
    repository: Repository, sides: Sides, culprits: Sequence[Hunk]
) -> dict[str, str]:
    """The text of `why` for each of the culprits' paths that has an active record."""
    if not culprits:
        return {}
    try:
        history = history_of(repository, sides)
        if not any(map(may_hold_record, [*history.messages, *history.notes.values()])):
            return {}
        found = survey(history, names_of(culprits))
    except GitError:  # a partial clone that cannot fetch; the finding matters more
        return {}
    sections = (section(facts, DEFAULT_BUDGET) for facts in found.facts)
    return {each.path: each.text for each in sections if each.records}
