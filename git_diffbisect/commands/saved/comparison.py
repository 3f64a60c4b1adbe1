"""`report compare`: numbers alone, so that the table can be shared where the reports cannot."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from git_diffbisect.commands.saved.reading import Kind, Saved, read_report
from git_diffbisect.errors import Refusal

_ORACLE = ("match", "exitCode", "crash", "exitCodeOnly", "hang")


@dataclass(frozen=True)
class Row:
    label: str
    kind: Kind
    status: str
    figures: Mapping[str, int]
    deltas: Mapping[str, int]  # from the row above, for the figures that both have


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    warnings: list[str]


def compare_reports(paths: Sequence[Path], labels: Sequence[str]) -> Table:
    if len(paths) < 2:
        raise Refusal("usage", "Give two or more reports: git diffbisect report compare A B")
    if labels and len(labels) != len(paths):
        raise Refusal("usage", f"Give --label once for each of the {len(paths)} reports, or never.")
    reports = [_finished(path) for path in paths]
    rows: list[Row] = []
    for number, saved in enumerate(reports):
        figures, above = _figures(saved), rows[-1].figures if rows else {}
        deltas = {name: figures[name] - above[name] for name in figures if name in above}
        label = labels[number] if labels else f"report {number + 1}"
        rows.append(Row(label, saved.kind, saved.document["status"], figures, deltas))
    return Table(rows, list(_warnings(reports)))


def _finished(path: Path) -> Saved:
    saved = read_report(path)
    if (status := saved.document["status"]) in ("error", "waiting"):
        raise Refusal("no-result", f"{path} has status {status} and no result; leave it out.")
    return saved


def _figures(saved: Saved) -> dict[str, int]:
    report = saved.document
    if saved.kind is Kind.RUN:
        figures = {
            "hunks": len(report["regions"]),
            "culprits": len(report["culprits"]),
            "runs": report["probes"]["run"],
            "cacheHits": sum(probe["memoized"] for probe in report["log"]),
        }
    else:
        figures = {
            "sourceFiles": report["before"]["files"],
            "sourceBytes": report["before"]["bytes"],
            "files": report["after"]["files"],
            "bytes": report["after"]["bytes"],
            "runs": report["probes"],
            "cacheHits": report["cacheHits"],
        }
    return {name: int(figure) for name, figure in figures.items()}


def _context(saved: Saved) -> dict[str, Any]:
    """What must be equal for a difference in the figures to mean anything."""
    report = saved.document
    shared = {"kind": saved.kind, "command": report["command"], "backend": report["backend"]}
    if saved.kind is Kind.RUN:
        return shared | {"source": (report["base"]["tree"], report["full"]["tree"])}
    return shared | {
        "source": report["sourceFingerprint"],
        "setup or build command": (report["setup"], report["build"]),
        "oracle": [report["oracle"][key] for key in _ORACLE],
        "failure": report["oracle"]["summary"],
        "timeout": report["timeout"],
        "set of environment names": report["environment"],
        "version of git-diffbisect": report["toolVersion"],
    }


def _warnings(reports: Sequence[Saved]) -> Iterator[str]:
    contexts = [_context(saved) for saved in reports]
    for name in dict.fromkeys(name for context in contexts for name in context):
        first, *others = (context[name] for context in contexts if name in context)
        if any(other != first for other in others):
            yield f"The {name} differs between these reports."
