"""`demo`: the real search, on a repository that is made for it."""

import click

from git_diffbisect.text import shell_word


@click.command()
def demo() -> int:
    """Build a small broken repository in a temporary folder and search it."""
    from git_diffbisect.cli.run import run
    from git_diffbisect.commands.demo import COMMAND, SHOWN_COMMAND, enter_shop

    shop = enter_shop()
    click.echo(
        "A test fails after a day of uncommitted edits to a small shop. Which hunk broke it?\n"
        "The repository stays there for you to try things in.\n\n"
        f"$ cd {shell_word(str(shop))}\n"
        f"$ git diffbisect -- {SHOWN_COMMAND}",
        err=True,
    )
    code: int = run.main(["--", *COMMAND], standalone_mode=False)
    return code
