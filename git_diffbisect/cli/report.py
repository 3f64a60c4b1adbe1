"""`report`: check, compare and replay saved reports."""

import json
from pathlib import Path
from typing import Any

import click

from git_diffbisect.cli import options
from git_diffbisect.cli.backend_options import backend_options, placement_from
from git_diffbisect.errors import ExitCode, Refusal, RuntimeFault
from git_diffbisect.text import counted, printable

_REPORT = click.Path(exists=True, dir_okay=False, path_type=Path)
_PAYLOAD = click.Path(exists=True, file_okay=False, path_type=Path)


@click.group(no_args_is_help=False)
def report() -> None:
    """Check, compare or replay saved reports."""


@report.command()
@click.argument("path", metavar="REPORT", type=_REPORT)
@click.option(
    "--payload", type=_PAYLOAD, metavar="DIR", help="Also check this folder's fingerprint."
)
@click.option("--json", "json_output", is_flag=True, help="Print the result as JSON.")
def validate(path: Path, payload: Path | None, json_output: bool) -> None:
    """Check a report of `reduce` or `run --json` against its schema. Nothing is run."""
    from git_diffbisect.commands.saved.validation import validate_report

    checked = validate_report(path, payload)
    click.echo(json.dumps(checked.as_json()) if json_output else checked.sentence)


@report.command()
@click.argument("paths", metavar="REPORT REPORT...", nargs=-1, type=_REPORT)
@click.option(
    "--label", "labels", metavar="TEXT", multiple=True, help="Name a row; give one for each report."
)
@click.option(
    "--format",
    "layout",
    type=click.Choice(["text", "markdown", "json"]),
    default="text",
    show_default=True,
    help="How to print the table.",
)
def compare(paths: tuple[Path, ...], labels: tuple[str, ...], layout: str) -> None:
    """Show reports side by side, with no command, path or output."""
    from git_diffbisect.commands.saved.comparison import compare_reports
    from git_diffbisect.commands.saved.tables import LAYOUTS

    click.echo(LAYOUTS[layout](compare_reports(paths, labels)))


@report.command()
@click.argument("path", metavar="REPORT", type=_REPORT)
@click.option(
    "--payload", required=True, type=_PAYLOAD, metavar="DIR", help="The folder that reduce wrote."
)
@options.flag("--yes", "Run the report's command. Without this, it is only shown.")
@click.option(
    "--env",
    metavar="NAME=VALUE",
    multiple=True,
    help="Give the value of a variable that the report names.",
)
@click.option(
    "--runs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Try up to N times.  [default: 1, or 20 for a flaky failure]",
)
@click.option(
    "--timeout",
    type=options.Duration(),
    metavar="TIME",
    help="Stop a run after this long.  [default: as recorded]",
)
@backend_options
def replay(path: Path, payload: Path, yes: bool, **given: Any) -> int:
    """Run a reduction's command again in a fresh copy of its payload.

    A report that was made in a container replays in that image, unless --backend says otherwise.
    """
    from git_diffbisect.cli.progress import progress
    from git_diffbisect.commands.saved.reading import read_reduction
    from git_diffbisect.commands.saved.replay import Replay, with_recorded_container
    from git_diffbisect.reduce.source import private_repository

    record = read_reduction(path)
    given = with_recorded_container(given, record) | {"jobs": 1}
    with private_repository(payload.resolve(), options.tell) as repository:
        placement, env = placement_from(given, repository), options.variables_from(given["env"])
        plan = Replay.prepare(record, repository, placement, env, given["timeout"])
        for line in plan.describe():
            click.echo(printable(line))
        if not yes:
            raise Refusal("unconfirmed", "Nothing was run. If you trust the above, add --yes.")
        with progress(lambda _: "fresh copy") as observer:
            seen = plan.run(given["runs"], observer)
    if not seen.failures:
        message = f"The recorded failure did not recur in {counted(seen.runs, 'run')}."
        raise RuntimeFault("not-reproduced", message, seen.last.output)
    click.echo("The failure recurred.")
    return ExitCode.DONE
