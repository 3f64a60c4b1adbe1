"""Gather the facts about many paths from one reading of the history."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime

from git_diffbisect.history.commits import Commit, History
from git_diffbisect.history.records.index import Decision, DecisionIndex
from git_diffbisect.history.records.lineage import Lineage

MAX_LATEST = 10

# For each path, the names to look it up by. It has two if its rename is not committed yet.
Names = Mapping[str, Collection[str]]


@dataclass(frozen=True)
class PathFacts:
    path: str
    records: Sequence[Decision]  # retired ones too, newest first
    latest: Sequence[Commit]  # the last few that changed it
    commits: int  # how many did
    is_incomplete: bool
    origins: Sequence[tuple[str, Commit]] = ()  # a culprit's id, and who wrote what it replaced


@dataclass(frozen=True)
class Survey:
    facts: Sequence[PathFacts]
    warnings: Sequence[str]
    is_incomplete: bool


def survey(history: History, paths: Names) -> Survey:
    with ThreadPoolExecutor(1) as pool:  # the messages are indexed while git compares trees
        indexing = pool.submit(DecisionIndex, history, datetime.now(UTC).date())
        lineage = Lineage(history, {name for names in paths.values() for name in names})
    index = indexing.result()

    def facts(path: str) -> PathFacts:
        ages = sorted({a for name in paths[path] for a, _ in lineage.trace(name, lineage.changers)})
        namings = {
            event for name in paths[path] for event in lineage.trace(name, index.named_paths)
        }
        found = [record for age in ages for record in index.declared_in(age)]
        found += [record for event in sorted(namings) for record in index.declared_in(*event)]
        records = sorted(dict.fromkeys(found), key=lambda record: record.age)
        latest = [history.commit(age) for age in ages[:MAX_LATEST]]
        return PathFacts(path, records, latest, len(ages), bool(history.cut_off))

    return Survey([facts(path) for path in paths], list(index.warnings), bool(history.cut_off))
