"""The report for scripts. result.schema.json describes it."""

import json
from collections.abc import Mapping
from dataclasses import asdict

from git_diffbisect.diff.merging import MergeSide
from git_diffbisect.diff.regions import Upgrade
from git_diffbisect.diff.sides import Source
from git_diffbisect.measure.metric import Metric
from git_diffbisect.report.advice import Advice
from git_diffbisect.report.asked import Asked
from git_diffbisect.report.diffs import diff_text
from git_diffbisect.report.model import Diff, Hunk, LoggedProbe, Report, TestNames

SCHEMA_VERSION = 1


def as_json(report: Report, advice: Advice) -> str:
    """One line for each key, region and probe: short enough to read, and easy to grep and diff."""

    def lay_out(value: object) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n    " + ",\n    ".join(map(json.dumps, value)) + "\n  ]"
        return json.dumps(value)

    members = (f'  "{key}": {lay_out(value)}' for key, value in _result(report, advice).items())
    return "{\n" + ",\n".join(members) + "\n}"


def _result(report: Report, advice: Advice) -> dict[str, object]:
    """It holds no time, so that the same search always prints the same result."""
    sides = report.sides
    return {
        "schemaVersion": SCHEMA_VERSION,
        "status": "residue" if report.stop else "complete",
        "question": report.asked,
        "stop": report.stop,
        "culprits": report.ids(report.culprits),
        "culpritDetails": [_culprit(report, hunk) for hunk in report.named(report.culprits)],
        "causes": [
            {
                "culprits": report.ids(cause.culprits),
                "witness": report.ids(cause.witness),
                "witnessMinimal": cause.witness_minimal,
                "failure": cause.summary or None,
                "values": cause.values,
                **({"tests": cause.tests} if report.tests else {}),
            }
            for cause in report.causes
        ],
        "alternatives": [report.ids(choice) for choice in report.alternatives],
        "cluster": report.ids(report.cluster),
        "leads": [
            {"regions": report.ids(lead.culprits), "failure": lead.summary} for lead in report.leads
        ],
        "kept": report.ids(report.kept),
        "neverPassed": report.ids(report.never_passed),
        "lost": report.ids(report.lost),
        "unproven": report.ids(report.unproven),
        **({"tests": _tests(report.tests, report.asked)} if report.tests else {}),
        **({"metric": _metric(report, report.metric)} if report.metric else {}),
        "passes": report.passes,
        "confidence": report.confidence,
        "next": advice.command or None,
        "failureCommand": advice.failure_command or None,
        **_dependencies(report),
        "stash": advice.stash,
        "command": list(report.command),
        "backend": dict(report.backend),
        **({"isolation": kind} if (kind := report.backend.get("isolation")) else {}),
        "base": {"commit": sides.base_commit, "tree": sides.base_tree},
        "full": {
            "source": sides.source,
            "commit": sides.last_commit if sides.source is Source.COMMIT else None,
            "tree": sides.full_tree,
        },
        **({"merge": _merge(report)} if sides.parents else {}),
        "probes": {
            "run": report.tally.run,
            "logged": len(report.log),
            "speculative": report.tally.speculative,
            "resumed": report.tally.resumed,
        },
        "outputFolder": report.output_folder,
        "commits": [asdict(commit) for commit in report.commits.values()],
        "records": [{"path": path, "text": text} for path, text in report.records.items()],
        "regions": [_region(hunk, report.diffs) for hunk in report.hunks],
        "log": [_probe(report, probe) for probe in report.log],
    }


def _metric(report: Report, metric: Metric) -> dict[str, object]:
    levels = {"base": metric.base, "full": metric.full, "reverted": metric.reverted}
    return {
        **{name: level and level.mean for name, level in levels.items()},
        "threshold": metric.threshold,
        "drifted": metric.drifted,
        "spread": {name: level and level.spread for name, level in levels.items()},
        "runs": {name: level and level.runs for name, level in levels.items()},
        "shares": [
            {"id": report.ids(share.culprit)[0], "cost": share.cost, "share": share.fraction}
            for share in metric.shares
        ],
    }


def _merge(report: Report) -> dict[str, object]:
    return {
        side: {"commit": parent.commit, "verdict": report.side_verdicts.get(side)}
        for side, parent in zip(MergeSide, report.sides.parents, strict=True)
    }


def _tests(tests: TestNames, asked: Asked) -> dict[str, object]:
    return {
        "broken": tests.broken,
        "alreadyFailing": tests.already_failing,
        "neverPassed": tests.never_passed,
        **({"new": tests.never_passed} if asked is Asked.TRIAGE else {}),
        "lost": tests.lost,
        "flaky": tests.flaky,
        "stillFailing": tests.still_failing,
        "notRun": tests.not_run,
        "stoppedEarly": tests.stopped_early,
        "fromRecord": tests.from_record,
    }


def _culprit(report: Report, hunk: Hunk) -> dict[str, object]:
    """All that is known of a culprit in one place, so that a reader needs no other key."""
    causes = [cause for cause in report.causes if hunk.index in cause.culprits]
    diff = report.diffs.get(hunk.id)
    return {
        **_region(hunk, report.diffs),
        "blamed": hunk.index in report.blamed,
        "diff": diff_text(diff) if diff else None,
        **({"ran": diff.ran} if diff and diff.ran is not None else {}),
        "tests": list(dict.fromkeys(test for cause in causes for test in cause.tests)),
        "failures": [cause.summary for cause in causes if cause.summary],
    }


def _region(hunk: Hunk, diffs: Mapping[str, Diff]) -> dict[str, object]:
    region: dict[str, object] = {
        "id": hunk.id,
        "kind": hunk.kind,
        "path": hunk.path,
        "oldStart": hunk.old_start,
        "oldLines": hunk.old_lines,
        "newStart": hunk.new_start,
        "newLines": hunk.new_lines,
        "commits": hunk.commits,
    }
    if hunk.side:
        region["side"] = hunk.side
    if hunk.upgrade:
        region |= upgrade_keys(hunk.upgrade)
    if hunk.moved_from:
        region["movedFrom"] = asdict(hunk.moved_from)
    if hunk.old_path:
        region["oldPath"] = hunk.old_path
    if hunk.id != hunk.whole_id:
        region["pieceOf"] = hunk.whole_id
    if (diff := diffs.get(hunk.id)) and diff.replaces:
        region["replaces"] = diff.replaces
    return region


def upgrade_keys(upgrade: Upgrade) -> dict[str, object]:
    versions = {"from": upgrade.old, "to": upgrade.new}
    return {"package": upgrade.package, **versions, "neededBy": upgrade.needed_by}


def _dependencies(report: Report) -> dict[str, object]:
    facts = report.dependencies
    inside = report.inside
    keys = {
        "inside": inside
        and {
            "package": inside.package,
            "culprits": inside.culprits,
            "obstacle": inside.obstacle or None,
            "runs": inside.runs,
            "regions": [_region(hunk, {}) for hunk in inside.hunks],
        },
        "install": facts.install,
        "movedAlong": list(map(upgrade_keys, facts.moved_along)),
        "baseHadNewPackages": facts.base_had_new_packages,
    }
    return {key: value for key, value in keys.items() if value}


def _probe(report: Report, probe: LoggedProbe) -> dict[str, object]:
    entry: dict[str, object] = {
        "off": report.ids(probe.off),
        "verdict": probe.verdict,
        "exitCode": probe.exit_code,
        "memoized": probe.memoized,
        "purpose": probe.purpose,
        "focused": probe.focused,
    }
    if probe.value is not None:
        entry["value"] = probe.value
    if probe.commit:
        entry["commit"] = probe.commit
    if probe.other_failure:
        entry["otherFailure"] = True
    if probe.reason:
        entry["reason"] = probe.reason
    return entry
