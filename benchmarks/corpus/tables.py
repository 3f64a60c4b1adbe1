"""The scores as Markdown tables, aligned so that they also read well in a terminal."""

from statistics import median

from benchmarks.corpus.score import Row
from benchmarks.scoring import VERDICT_COLUMNS, Columns, heading, line

CASE_COLUMNS: Columns = {
    "Case": -34,
    "Tool": -20,
    "Hunks": 5,
    "Runs": 4,
    "Bisection": 9,
    "Seconds": 7,
    **VERDICT_COLUMNS,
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


def case_cells(row: Row) -> list[object]:
    return [
        row.case,
        row.tool,
        row.hunks,
        row.runs,
        row.bisection,
        row.seconds,
        *row.verdict_cells(),
    ]


def summary(rows: list[Row]) -> str:
    tools = dict.fromkeys(row.tool for row in rows)
    lines = [_summary_line([row for row in rows if row.tool == tool]) for tool in tools]
    return "\n".join([heading(_SUMMARY_COLUMNS), *lines])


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
