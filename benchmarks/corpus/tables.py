"""The scores as Markdown tables, aligned so that they also read well in a terminal."""

import json
from dataclasses import asdict
from statistics import median

from benchmarks.corpus.score import Row

# Heading and width; a negative width aligns left.
Columns = dict[str, int]
_CASE_COLUMNS: Columns = {
    "Case": -34,
    "Tool": -20,
    "Hunks": 5,
    "Runs": 4,
    "Bisection": 9,
    "Seconds": 7,
    "Passes": -6,
    "Target": -6,
    "Lines/ref": 11,
    "Result": -6,
}
_SUMMARY_COLUMNS: Columns = {
    "Tool": -20,
    "Solved": 6,
    "Revert passes": 13,
    "On target": 9,
    "Median runs": 11,
    "Median runs/bisection": 21,
    "Median of solved": 16,
    "Worst": 5,
    "Total runs": 10,
    "Seconds": 7,
}


def case_heading() -> str:
    return heading(_CASE_COLUMNS)


def case_line(row: Row) -> str:
    return line(
        _CASE_COLUMNS,
        row.case,
        row.tool,
        row.hunks,
        row.runs,
        row.bisection,
        row.seconds,
        "yes" if row.passes else "no",
        "yes" if row.on_target else "no",
        f"{row.lines}/{row.reference_lines}",
        "solved" if row.solved else "MISSED",
    )


def summary(rows: list[Row]) -> str:
    tools = dict.fromkeys(row.tool for row in rows)
    lines = [_summary_line([row for row in rows if row.tool == tool]) for tool in tools]
    return "\n".join([heading(_SUMMARY_COLUMNS), *lines])


def as_json(rows: list[Row]) -> str:
    return json.dumps([asdict(row) | {"solved": row.solved} for row in rows], indent=1)


def _summary_line(rows: list[Row]) -> str:
    solved = [row for row in rows if row.solved]
    return line(
        _SUMMARY_COLUMNS,
        rows[0].tool,
        f"{len(solved)}/{len(rows)}",
        sum(row.passes for row in rows),
        sum(row.on_target for row in rows),
        f"{median(row.runs for row in rows):g}",
        f"{median(row.ratio for row in rows):.2f}",
        f"{median(row.ratio for row in solved):.2f}" if solved else "-",
        f"{max(row.ratio for row in rows):.2f}",
        sum(row.runs for row in rows),
        f"{sum(row.seconds for row in rows):.0f}",
    )


def heading(columns: Columns) -> str:
    rules = ("-" * -width if width < 0 else "-" * (width - 1) + ":" for width in columns.values())
    return line(columns, *columns) + "\n" + line(columns, *rules)


def line(columns: Columns, *cells: object) -> str:
    padded = (
        str(cell).ljust(-width) if width < 0 else str(cell).rjust(width)
        for cell, width in zip(cells, columns.values(), strict=True)
    )
    return f"| {' | '.join(padded)} |"
