"""Gather a search's finding, its log and the history behind it into one Report."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from git_diffbisect.diff import Changes, Region
from git_diffbisect.diff.merging import MergeSide, regions_by_side
from git_diffbisect.diff.regions import header_start
from git_diffbisect.failure.results import CHECKER, Test
from git_diffbisect.history.blame import replaced, writers_of
from git_diffbisect.history.commits import describe
from git_diffbisect.history.records.section import records_for_report
from git_diffbisect.probe.driver import Tally
from git_diffbisect.report.asked import Asked
from git_diffbisect.report.companions import companions
from git_diffbisect.report.diffs import diff_of, moved_from
from git_diffbisect.report.failures import compared_values, shortest_command
from git_diffbisect.report.model import (
    Breakage,
    Hunk,
    LoggedProbe,
    Report,
    TestNames,
    names_by_path,
)
from git_diffbisect.report.revert import build_revert
from git_diffbisect.search.model import Cause, Finding, LogEntry, Probe, TestGroups
from git_diffbisect.subset import EMPTY, Subset

MAX_DIFFS = 100
MAX_BLAMED_SUSPECTS = 6
OUTPUT_HEAD_BYTES = 3_000
OUTPUT_TAIL_BYTES = 9_000


def build_report(
    changes: Changes,
    finding: Finding,
    log: Sequence[LogEntry],
    tally: Tally,
    command: Sequence[str],
    backend: Mapping[str, str],
    output_of: Callable[[Probe], Path | None],
    asked: Asked = Asked.BROKE,
) -> Report:
    witnesses = Subset.union(cause.witness for cause in finding.causes)
    mentioned = Subset.union(
        [changes.everything, finding.revert, witnesses, finding.kept, finding.never_passed]
        + [*finding.alternatives, *(cause.culprits for cause in finding.causes)]
        + [changes.lacking(entry.probe.off) for entry in log]
    )
    suspects = changes.in_order(Subset.of(islice(finding.revert, MAX_DIFFS)))
    by_side = regions_by_side(changes)
    beside = {cause: companions(changes, finding, cause, by_side) for cause in finding.causes}
    others = changes.in_order(Subset.union(beside.values()) - finding.revert)
    shown = suspects + others[: MAX_DIFFS - len(suspects)]
    # A blame of the whole history for each file is worth it for culprits, not for a big cluster.
    origins = replaced(changes, suspects if finding.culprits else suspects[:MAX_BLAMED_SUSPECTS])
    named = [c for r in shown for c in (*writers_of(changes, r), *origins.get(r.id, ()))]
    culprits = [_hunk(changes, region, by_side) for region in changes.in_order(finding.culprits)]
    causes = sorted(finding.causes, key=lambda cause: min(map(changes.whole, cause.culprits)))
    return Report(
        sides=changes.sides,
        command=tuple(command),
        backend=dict(backend),
        hunks=tuple(_hunk(changes, r, by_side) for r in changes.in_order(mentioned)),
        culprits=finding.culprits,
        cluster=finding.cluster,
        causes=tuple(_breakage(cause, beside[cause]) for cause in causes),
        alternatives=finding.alternatives,
        kept=finding.kept,
        never_passed=finding.never_passed,
        passes=finding.passes,
        confidence=finding.confidence,
        stop=finding.stop,
        tally=tally,
        log=tuple(_logged(changes, entry, output_of(entry.probe)) for entry in log),
        revert=build_revert(changes, finding.revert) if finding.revert else None,
        diffs={
            r.id: replace(diff_of(changes, r, shown, finding.trace), replaces=origins.get(r.id, ()))
            for r in shown
        },
        commits=describe(changes.repository, named),
        records=records_for_report(changes.repository, changes.sides, names_by_path(culprits)),
        leads=tuple(_breakage(lead, EMPTY) for lead in finding.leads),
        lost=finding.lost,
        tests=_test_names(finding.tests) if finding.tests else None,
        unproven=finding.unproven,
        was_misled=finding.was_misled,
        shortest_command=shortest_command(changes, causes, log, command),
        asked=asked,
    )


def _hunk(changes: Changes, region: Region, by_side: Mapping[MergeSide, Subset]) -> Hunk:
    old, whole = region.file.old, changes.whole(region.index)
    return Hunk(
        index=region.index,
        id=region.id,
        name=changes.naming.name(region),
        kind=region.kind,
        path=region.path,
        old_start=header_start(region.old),
        old_lines=len(region.old),
        new_start=header_start(region.new),
        new_lines=len(region.new),
        old_path=old.path if old and old.path != region.path else None,
        commits=tuple(writers_of(changes, region)),
        side=next((side for side, regions in by_side.items() if whole in regions), None),
        upgrade=region.upgrade,
        moved_from=moved_from(changes, region),
    )


def _breakage(cause: Cause, beside: Subset) -> Breakage:
    failure = cause.failure
    summary, excerpt = (failure.summary, failure.excerpt) if failure else ("", "")
    tests, values = _names(cause.tests), compared_values(failure) if failure else ()
    return Breakage(
        cause.culprits,
        cause.witness,
        cause.witness_minimal,
        summary,
        excerpt,
        tests,
        beside,
        values,
    )


def _test_names(tests: TestGroups) -> TestNames:
    groups = tests.broken, tests.already_failing, tests.never_passed, tests.lost
    broken, already_failing, never_passed, lost = map(_names, groups)
    return TestNames(
        broken,
        already_failing,
        never_passed,
        lost,
        are_findings={test.runner for group in groups for test in group} == {CHECKER},
        flaky=_names(tests.flaky),
        still_failing=None if tests.still_failing is None else _names(tests.still_failing),
        not_run=_names(tests.not_run),
        stopped_early=tests.stopped_early,
        from_record=tests.from_record,
    )


def _names(tests: Sequence[Test]) -> tuple[str, ...]:
    return tuple(map(str, tests))


def _logged(changes: Changes, entry: LogEntry, output: Path | None) -> LoggedProbe:
    outcome = entry.outcome
    other = outcome.failure.summary if entry.other_failure and outcome.failure else ""
    output = output if output and output.is_file() else None
    return LoggedProbe(
        off=changes.lacking(entry.probe.off),
        purpose=entry.probe.purpose,
        verdict=outcome.verdict,
        exit_code=outcome.exit_code,
        memoized=entry.memoized,
        other_failure=entry.other_failure,
        reason=outcome.reason or other,
        output=_head_and_tail(output) if output else "",
        output_file=str(output) if output else None,
        focused=entry.focused,
        value=outcome.value,
        commit=entry.probe.commit,
    )


def _head_and_tail(path: Path) -> str:
    """Copied into the report, because the next search may replace the file."""
    with path.open("rb") as file:
        data = file.read(OUTPUT_HEAD_BYTES)
        skipped = path.stat().st_size - OUTPUT_HEAD_BYTES - OUTPUT_TAIL_BYTES
        if skipped > 0:
            file.seek(skipped, os.SEEK_CUR)
            data += f"\n[{skipped:,} bytes left out]\n".encode()
        return (data + file.read(OUTPUT_TAIL_BYTES)).decode(errors="replace")
