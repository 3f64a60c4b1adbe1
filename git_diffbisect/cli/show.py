"""`show` and `revert`: use the last result again, with no probe."""

from typing import Any

import click

from git_diffbisect.cli.options import tell
from git_diffbisect.cli.outputs import Outputs, output_options
from git_diffbisect.text import printable


@click.command()
@output_options
@click.option("--trailers", is_flag=True, help="Print the result as commit message trailers.")
def show(**given: Any) -> None:
    """Show the last result again, in any format."""
    from git_diffbisect.commands.manual.owner import users_checkout
    from git_diffbisect.report.store import load_last

    outputs = Outputs.of(given)
    outputs.check()
    repository = users_checkout(tell)
    outputs.deliver(repository, load_last(repository))


@click.command()
@click.option("--undo", metavar="STASH", help="Put back the files that a revert saved in STASH.")
def revert(undo: str | None) -> None:
    """Take the last result's culprits out of the working tree.

    The files are first saved in a stash entry, and the command that undoes it is printed.
    """
    from git_diffbisect.commands.manual.owner import users_checkout
    from git_diffbisect.commands.revert import revert_culprits, undo_revert

    repository = users_checkout(tell)
    summary = revert_culprits(repository) if undo is None else undo_revert(repository, undo)
    for sentence in summary.sentences:
        click.echo(printable(sentence))
    if summary.undo:
        click.echo(f"\nTo undo this:\n  {summary.undo}")
