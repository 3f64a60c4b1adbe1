"""What the two scorers share: reading a case, judging a revert, and printing the scores."""

import json
import math
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

import click

from benchmarks.corpus.programs import hunks
from git_diffbisect.errors import Refusal

# Heading and width; a negative width aligns left.
Columns = dict[str, int]
VERDICT_COLUMNS: Columns = {"Passes": -6, "Target": -6, "Lines/ref": 11, "Result": -6}


@dataclass(frozen=True)
class Place:
    """Lines of the failing tree (1-based, inclusive) that carry the behaviour change."""

    path: str
    first: int
    last: int


@dataclass(frozen=True)
class Score:
    """One search on one case."""

    case: str
    hunks: int
    runs: int
    bisection: int  # runs that a perfect binary search would need
    seconds: float
    passes: bool
    on_target: bool
    lines: int
    reference_lines: int

    @property
    def solved(self) -> bool:
        return self.passes and self.on_target and is_small(self.lines, self.reference_lines)

    @property
    def ratio(self) -> float:
        return self.runs / self.bisection

    def verdict_cells(self, missed: str = "MISSED") -> list[str]:
        answers = ("yes" if answer else "no" for answer in (self.passes, self.on_target))
        size = f"{self.lines}/{self.reference_lines}"
        return [*answers, size, "solved" if self.solved else missed]

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"solved": self.solved}


S = TypeVar("S", bound=Score)


@contextmanager
def case_file(folder: Path, readme: str) -> Iterator[dict[str, Any]]:
    """The case's TOML. A key that the block finds missing or of the wrong type is refused too."""
    try:
        yield tomllib.loads((folder / "case.toml").read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise Refusal(
            "bad-case",
            f"{folder} is not a case ({type(error).__name__}: {error}); "
            f"give it a case.toml and the other files that {readme} describes.",
        ) from error


def places_of(listed: Iterable[Mapping[str, Any]]) -> tuple[Place, ...]:
    return tuple(Place(place["path"], *place["lines"]) for place in listed)


def bisection_runs(causes: int, hunk_count: int) -> int:
    return causes * math.ceil(math.log2(hunk_count)) + 3


def is_small(lines: int, reference_lines: int) -> bool:
    return lines <= 2 * reference_lines + 10


def changed_lines(repo: Path, *diff_args: str) -> int:
    return sum(hunk.old_lines + hunk.new_lines for hunk in hunks(repo, *diff_args))


def touches_a_place(places: tuple[Place, ...], reverted: Path, *diff_args: str) -> bool:
    # The old side of this diff is the failing tree. An insertion touches both of its neighbours.
    return any(
        hunk.old_start <= place.last
        and hunk.old_start + (hunk.old_lines - 1 if hunk.old_lines else 1) >= place.first
        for place in places
        for hunk in hunks(reverted, *diff_args, "--", place.path)
    )


def print_scores(
    scores: Iterable[S],
    columns: Columns,
    cells: Callable[[S], Iterable[object]],
    summary: Callable[[list[S]], str],
    json_file: Path | None,
) -> None:
    """A Markdown table that grows as the scores come, and then their summary."""
    click.echo(heading(columns))
    rows = []
    for row in scores:
        rows.append(row)
        click.echo(line(columns, *cells(row)))
        if json_file:  # after each row, so that an interrupt loses none
            json_file.write_text(json.dumps([row.as_json() for row in rows], indent=1))
    click.echo("\n" + summary(rows))


def heading(columns: Columns) -> str:
    rules = ("-" * -width if width < 0 else "-" * (width - 1) + ":" for width in columns.values())
    return line(columns, *columns) + "\n" + line(columns, *rules)


def line(columns: Columns, *cells: object) -> str:
    padded = (
        str(cell).ljust(-width) if width < 0 else str(cell).rjust(width)
        for cell, width in zip(cells, columns.values(), strict=True)
    )
    return f"| {' | '.join(padded)} |"
