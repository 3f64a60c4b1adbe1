"""The scores as Markdown tables."""

from statistics import median

from benchmarks.scoring import VERDICT_COLUMNS, Columns, heading, line
from benchmarks.suites.score import Row

CASE_COLUMNS: Columns = {
    "Case": -23,
    "Hunks": 5,
    "Runs": 4,
    "Whole": 5,
    "Bisection": 9,
    "Seconds": 7,
    "Suite": 5,
    "Cost": 5,
    "Test lines": 10,
    **VERDICT_COLUMNS,
}
_SUMMARY_COLUMNS: Columns = {
    "Solved": 6,
    "Total runs": 10,
    "Median whole runs": 17,
    "Median cost": 11,
    "Median runs/bisection": 21,
    "Worst": 5,
}


def case_cells(row: Row) -> list[object]:
    return [
        row.case,
        row.hunks,
        row.runs,
        row.whole_runs,
        row.bisection,
        f"{row.seconds:.1f}",
        f"{row.suite_seconds:.1f}",
        f"{row.cost:.1f}",
        row.test_lines,
        *row.verdict_cells(f"MISSED ({row.status})"),
    ]


def summary(rows: list[Row]) -> str:
    """All figures but the first two are of the solved cases."""
    solved = [row for row in rows if row.solved]
    figures = ["-"] * 4
    if solved:
        ratios = [row.ratio for row in solved]
        figures = [
            f"{median(row.whole_runs for row in solved):g}",
            f"{median(row.cost for row in solved):.1f}",
            f"{median(ratios):.2f}",
            f"{max(ratios):.2f}",
        ]
    runs = sum(row.runs for row in rows)
    totals = line(_SUMMARY_COLUMNS, f"{len(solved)}/{len(rows)}", runs, *figures)
    return f"{heading(_SUMMARY_COLUMNS)}\n{totals}"
