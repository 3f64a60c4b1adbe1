"""`demo`: the real search, on a repository that is made for it."""

import click


@click.command()
def demo() -> int:
    """Build a small broken repository in a temporary folder and search it."""
    import os
    import shlex
    import tempfile
    from pathlib import Path

    from git_diffbisect.cli.run import run
    from git_diffbisect.commands.demo import COMMAND, SHOWN_COMMAND, build_shop
    from git_diffbisect.git import unlocated_environment

    shop = build_shop(Path(tempfile.mkdtemp(prefix="diffbisect-demo-")).resolve() / "shop")
    # The user's own settings describe the user's own project.
    environment = unlocated_environment() | {"GIT_CONFIG_GLOBAL": os.devnull}
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(shop.root)
    click.echo(
        "A test fails after a day of uncommitted edits to a small shop. Which hunk broke it?\n"
        "The repository stays there for you to try things in.\n\n"
        f"$ cd {shlex.quote(str(shop.root))}\n"
        f"$ git diffbisect -- {SHOWN_COMMAND}",
        err=True,
    )
    code: int = run.main(["--", *COMMAND], standalone_mode=False)
    return code
