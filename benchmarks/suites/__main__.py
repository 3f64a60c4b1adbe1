"""The command line: `python -m benchmarks.suites [score|build|verify]`."""

import shlex
import sys
from pathlib import Path

import click

from benchmarks.corpus.programs import main
from benchmarks.scoring import print_scores
from benchmarks.suites import tables
from benchmarks.suites.build import build
from benchmarks.suites.case import OWN_CASES, select
from benchmarks.suites.score import defects, score

_cases = click.option(
    "--cases", "folder", type=click.Path(path_type=Path), default=OWN_CASES, help="Other cases."
)
_only = click.option("--only", default="", help="Only the cases whose name holds one of these: a,b")
_timeout = click.option(
    "--timeout", default=600, show_default=True, help="Seconds for one search or suite."
)


@click.group()
def suites() -> None:
    """Score `git diffbisect` on the whole suites of real projects. `score` is the default."""


@suites.command("score")
@_cases
@_only
@_timeout
@click.option("--json", "json_file", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("flags", nargs=-1)
def score_command(
    folder: Path, only: str, timeout: int, json_file: Path | None, flags: list[str]
) -> None:
    """Print a row for each case, then a summary. FLAGS, after --, go to the search."""
    rows = (score(case, flags, timeout) for case in select(folder, only))
    print_scores(rows, tables.CASE_COLUMNS, tables.case_cells, tables.summary, json_file)


@suites.command("build")
@_cases
@_only
def build_command(folder: Path, only: str) -> None:
    """Make each case a dirty repository, and print the line that searches it."""
    for case in select(folder, only):
        click.echo(f"cd {shlex.quote(str(build(case)))} && git diffbisect -- {case.typed}")


@suites.command("verify")
@_cases
@_only
@_timeout
def verify_command(folder: Path, only: str, timeout: int) -> None:
    """Check that base passes and full fails."""
    is_sound = True
    for case in select(folder, only):
        found = defects(case, timeout)
        click.echo(f"{case.name}: {', '.join(found) or 'sound'}")
        is_sound &= not found
    sys.exit(not is_sound)


if __name__ == "__main__":
    main(suites)
