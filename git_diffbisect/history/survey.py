"""Gather the facts about many paths from one reading of the history."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime

from git_diffbisect.history.history import History
from git_diffbisect.history.ledger import Ledger
from git_diffbisect.history.lineage import Lineage
from git_diffbisect.history.section import Facts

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
