"""The scores as Markdown tables."""

import json
from dataclasses import asdict
from statistics import median

from benchmarks.corpus.tables import Columns, heading, line
from benchmarks.suites.score import Row

_CASE_COLUMNS: Columns = {
    "Case": -22,
    "Hunks": 5,
    "Runs": 4,
    "Whole": 5,
    "Bisection": 9,
    "Seconds": 7,
    "Suite": 5,
    "Cost": 5,
    "Passes": -6,
    "Target": -6,
    "Lines/ref": 9,
    "Result": -6,
}
_SUMMARY_COLUMNS: Columns = {
    "Solved": 6,
    "Median whole runs": 17,
    "Median cost": 11,
    "Median runs/bisection": 21,
    "Worst": 5,
}


def case_heading() -> str:
    return heading(_CASE_COLUMNS)


def case_line(row: Row) -> str:
    return line(
        _CASE_COLUMNS,
        row.case,
        row.hunks,
        row.runs,
        row.whole_runs,
        row.bisection,
        f"{row.seconds:.1f}",
        f"{row.suite_seconds:.1f}",
        f"{row.cost:.1f}",
        "yes" if row.passes else "no",
        "yes" if row.on_target else "no",
        f"{row.lines}/{row.reference_lines}",
        "solved" if row.solved else f"MISSED ({row.status})",
    )


def summary(rows: list[Row]) -> str:
    """All figures but the first are of the solved cases."""
    solved = [row for row in rows if row.solved]
    figures = ["-"] * 4
    if solved:
        ratios = [row.runs / row.bisection for row in solved]
        figures = [
            f"{median(row.whole_runs for row in solved):g}",
            f"{median(row.cost for row in solved):.1f}",
            f"{median(ratios):.2f}",
            f"{max(ratios):.2f}",
        ]
    totals = line(_SUMMARY_COLUMNS, f"{len(solved)}/{len(rows)}", *figures)
    return f"{heading(_SUMMARY_COLUMNS)}\n{totals}"


def as_json(rows: list[Row]) -> str:
    listed = [asdict(row) | {"solved": row.solved, "cost": row.cost} for row in rows]
    return json.dumps(listed, indent=1)
