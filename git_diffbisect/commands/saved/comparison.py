"""`report compare`: numbers alone, so that the table can be shared where the reports cannot."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rich.cells import cell_len, set_cell_size

from git_diffbisect.commands.saved.reading import ReportKind, SavedReport, read_report
from git_diffbisect.errors import Refusal
from git_diffbisect.reduce.record import SCHEMA_VERSION
from git_diffbisect.text import printable

_ORACLE = ("match", "exitCode", "crash", "exitCodeOnly", "hang")
_HEADINGS = {
    "sourceFiles": "Source files",
    "sourceBytes": "Source bytes",
    "files": "Files",
    "bytes": "Bytes",
    "hunks": "Hunks",
    "culprits": "Culprits",
    "runs": "Runs",
    "cacheHits": "Cache hits",
}
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$@#:]")

# As in the JSON: a label, kind and status, the figures, and their `deltas` from the row above.
_Row = dict[str, Any]


def compare_reports(paths: Sequence[Path], labels: Sequence[str], layout: str) -> str:
    """The table as "text", "markdown" or "json"."""
    if len(paths) < 2:
        raise Refusal("usage", "Give two or more reports: git diffbisect report compare A B")
    if labels and len(labels) != len(paths):
        raise Refusal("usage", f"Give --label once for each of the {len(paths)} reports, or never.")
    reports = [_finished(path) for path in paths]
    rows: list[_Row] = []
    for number, saved in enumerate(reports):
        figures, above = _figures(saved), rows[-1] if rows else {}
        deltas = {name: figures[name] - above[name] for name in figures if name in above}
        label, status = (
            labels[number] if labels else f"report {number + 1}",
            saved.document["status"],
        )
        rows.append(
            {"label": label, "kind": saved.kind, "status": status, **figures, "deltas": deltas}
        )
    warnings = list(_warnings(reports))
    if layout == "json":
        return json.dumps(
            {"schemaVersion": SCHEMA_VERSION, "rows": rows, "warnings": warnings}, indent=2
        )
    return "\n".join((_as_text if layout == "text" else _as_markdown)(rows, warnings))


def _finished(path: Path) -> SavedReport:
    saved = read_report(path)
    if (status := saved.document["status"]) in ("error", "waiting"):
        raise Refusal("no-result", f"{path} has status {status} and no result; leave it out.")
    return saved


def _figures(saved: SavedReport) -> dict[str, int]:
    report = saved.document
    if saved.kind is ReportKind.RUN:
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


def _context(saved: SavedReport) -> dict[str, Any]:
    """What must be equal for a difference in the figures to mean anything."""
    report = saved.document
    shared = {"kind": saved.kind, "command": report["command"], "backend": report["backend"]}
    if saved.kind is ReportKind.RUN:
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


def _warnings(reports: Sequence[SavedReport]) -> Iterator[str]:
    contexts = [_context(saved) for saved in reports]
    for name in dict.fromkeys(name for context in contexts for name in context):
        first, *others = (context[name] for context in contexts if name in context)
        if any(other != first for other in others):
            yield f"The {name} differs between these reports."


def _as_text(rows: list[_Row], warnings: list[str]) -> Iterator[str]:
    grid = _grid(rows, printable)
    widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
    yield from ("  ".join(map(set_cell_size, cells, widths)).rstrip() for cells in grid)
    yield from (f"warning: {warning}" for warning in warnings)


def _as_markdown(rows: list[_Row], warnings: list[str]) -> Iterator[str]:
    headings, *grid = _grid(rows, lambda label: _MARKUP.sub(r"\\\g<0>", printable(label)))
    yield from (f"| {' | '.join(cells)} |" for cells in (headings, ["---"] * len(headings), *grid))
    yield from (f"\n**Warning:** {warning}" for warning in warnings)


def _grid(rows: list[_Row], escaped: Callable[[str], str]) -> list[list[str]]:
    names = [name for name in _HEADINGS if any(name in row for row in rows)]
    grid = [["Report", "Kind", "Status", *(_HEADINGS[name] for name in names)]]
    for row in rows:
        figures = (_cell(row, name) for name in names)
        grid.append([escaped(row["label"]), row["kind"], row["status"], *figures])
    return grid


def _cell(row: _Row, name: str) -> str:
    if name not in row:
        return "-"
    delta = row["deltas"].get(name)
    return f"{row[name]:,} ({delta:+,})" if delta else f"{row[name]:,}"
