"""The command line: `python -m benchmarks.corpus [score|build]`."""

import shlex
from pathlib import Path

import click

from benchmarks.corpus import tables
from benchmarks.corpus.build import build
from benchmarks.corpus.case import SETS, load, select
from benchmarks.corpus.programs import main
from benchmarks.corpus.score import score
from benchmarks.corpus.tools import TOOLS
from benchmarks.scoring import print_scores


@click.group()
def corpus() -> None:
    """Score hunk bisectors on real release-to-release diffs. `score` is the default."""


@corpus.command("score")
@click.option(
    "--tool",
    "tools",
    type=click.Choice([*TOOLS, "all"]),
    multiple=True,
    default=["diffbisect"],
    show_default=True,
    help="Repeat it to compare tools.",
)
@click.option(
    "--cases",
    "sets",
    metavar="SET",
    multiple=True,
    default=["cases"],
    show_default=True,
    help=f"{', '.join(SETS)} or a folder of cases. Repeat it to pool sets.",
)
@click.option("--only", default="", help="Only the cases whose name holds this text.")
@click.option("--timeout", default=300, show_default=True, help="Seconds for a tool on one case.")
@click.option("--json", "json_file", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("flags", nargs=-1)
def score_command(
    tools: list[str],
    sets: list[str],
    only: str,
    timeout: int,
    json_file: Path | None,
    flags: list[str],
) -> None:
    """Print a row for each case and tool, then a summary. FLAGS, after --, go to every tool."""
    chosen = TOOLS if "all" in tools else dict.fromkeys(tools)
    rows = (score(case, tool, flags, timeout) for case in select(sets, only) for tool in chosen)
    print_scores(rows, tables.CASE_COLUMNS, tables.case_cells, tables.summary, json_file)


@corpus.command("build")
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("dest", type=click.Path(path_type=Path))
def build_command(folder: Path, dest: Path) -> None:
    """Make the case in FOLDER a dirty repository at DEST, and print its test command."""
    case = load(folder)
    build(case, dest)
    click.echo(shlex.join(case.command))


if __name__ == "__main__":
    main(corpus)
