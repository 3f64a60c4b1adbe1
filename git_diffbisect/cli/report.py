"""`report`: check, compare and replay saved reports."""

import json
from pathlib import Path
from typing import Any

import click

from git_diffbisect.cli import options
from git_diffbisect.cli.backend_options import backend_options, placement_from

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
    from git_diffbisect.commands.saved.reading import ReportKind, validate_report

    saved = validate_report(path, payload)
    kind, status = saved.kind, saved.document["status"]
    if json_output:
        facts = {"kind": kind, "reportStatus": status, "payloadChecked": bool(payload)}
        click.echo(json.dumps({"schemaVersion": 1, "status": "complete", "valid": True, **facts}))
        return
    sentence = f"This is a valid {kind} report, with status {status}."
    if payload:
        sentence += " The payload matches its fingerprint."
    elif kind is ReportKind.REDUCTION:
        sentence += " No --payload was checked."
    click.echo(sentence)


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

    click.echo(compare_reports(paths, labels, layout))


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
def replay(path: Path, payload: Path, yes: bool, **given: Any) -> None:
    """Run a reduction's command again in a fresh copy of its payload.

    A report that was made in a container replays in that image, unless --backend says otherwise.
    """
    from git_diffbisect.cli.progress import progress
    from git_diffbisect.commands.saved.reading import read_reduction
    from git_diffbisect.commands.saved.replay import ReplayRequest, replay_report

    record, folder = read_reduction(path), options.PlainFolder(payload.resolve())
    # The report may choose the image. Only the user may open the network or choose the host.
    if "image" in record.backend and given["backend"] not in ("host", "dask"):
        given["backend"] = given["backend"] or record.backend["name"]
        given["image"] = given["image"] or record.backend["image"]
    placement = placement_from(given | {"jobs": 1}, folder)
    env = options.variables_from(given["env"])
    request = ReplayRequest(
        record, folder.root, placement, env, given["timeout"], given["runs"], yes
    )
    replay_report(request, click.echo, options.tell, progress)
    click.echo("The failure recurred.")
