"""`show` and `revert`: use the last result again, with no probe."""

import click

from git_diffbisect.cli.outputs import Outputs, output_options


@click.command()
@output_options
def show(json_output: bool, html: str | None, patch: str | None, stash: bool) -> None:
    """Show the last result again, in any format."""
    from git_diffbisect.git import Repository
    from git_diffbisect.report.store import load_last

    outputs = Outputs(json_output, html, patch, stash)
    outputs.check()
    repository = Repository.discover()
    outputs.deliver(repository, load_last(repository))
