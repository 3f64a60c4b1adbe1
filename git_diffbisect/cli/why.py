"""`why`: what the history says about a path, or about the last culprits."""

import click


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(readable=False), metavar="[PATH]...")
@click.option(
    "--budget",
    type=click.IntRange(min=0),
    default=800,
    metavar="N",
    help="Tokens of text for each path, at 4 characters a token (default 800; 0 is no limit).",
)
@click.option(
    "--all", "retired", is_flag=True, help="Also show superseded and expired records, labelled."
)
@click.option("--json", "json_output", is_flag=True, help="Print the answer as JSON.")
def why(paths: tuple[str, ...], budget: int, retired: bool, json_output: bool) -> None:
    """Show what the history says about paths, or about the last culprits."""
    from git_diffbisect.commands.manual.owner import users_checkout
    from git_diffbisect.commands.why import ask

    answer = ask(users_checkout(), paths, budget, retired=retired)
    for warning in answer.warnings:
        click.echo(f"warning: {warning}", err=True)
    click.echo((answer.as_json() if json_output else answer.as_text()).encode())
