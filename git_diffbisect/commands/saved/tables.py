"""A comparison as text, Markdown or JSON."""

import json
import re
from collections.abc import Callable

from rich.cells import cell_len, set_cell_size

from git_diffbisect.commands.saved.comparison import Row, Table
from git_diffbisect.reduce.record import SCHEMA_VERSION
from git_diffbisect.text import printable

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


def _as_text(table: Table) -> str:
    grid = _grid(table, printable)
    widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
    lines = ["  ".join(map(set_cell_size, cells, widths)).rstrip() for cells in grid]
    return "\n".join([*lines, *(f"warning: {warning}" for warning in table.warnings)])


def _as_markdown(table: Table) -> str:
    headings, *rows = _grid(table, lambda label: _MARKUP.sub(r"\\\g<0>", printable(label)))
    lines = [f"| {' | '.join(cells)} |" for cells in (headings, ["---"] * len(headings), *rows)]
    return "\n".join([*lines, *(f"\n**Warning:** {warning}" for warning in table.warnings)])


def _as_json(table: Table) -> str:
    rows = [
        {"label": r.label, "kind": r.kind, "status": r.status, **r.figures, "deltas": r.deltas}
        for r in table.rows
    ]
    document = {"schemaVersion": SCHEMA_VERSION, "rows": rows, "warnings": table.warnings}
    return json.dumps(document, indent=2)


def _grid(table: Table, escaped: Callable[[str], str]) -> list[list[str]]:
    names = [name for name in _HEADINGS if any(name in row.figures for row in table.rows)]
    return [
        ["Report", "Kind", "Status", *(_HEADINGS[name] for name in names)],
        *(
            [escaped(row.label), row.kind, row.status, *(_cell(row, name) for name in names)]
            for row in table.rows
        ),
    ]


def _cell(row: Row, name: str) -> str:
    if name not in row.figures:
        return "-"
    delta = row.deltas.get(name)
    return f"{row.figures[name]:,} ({delta:+,})" if delta else f"{row.figures[name]:,}"


LAYOUTS = {"text": _as_text, "markdown": _as_markdown, "json": _as_json}
