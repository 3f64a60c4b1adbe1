"""`completion` and `manual`: for installers that place neither the scripts nor the man page."""

import sys

import click


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the completion script for a shell.

    pipx puts the scripts under ~/.local/share, where bash and fish find them; zsh needs
    ~/.local/share/zsh/site-functions in its fpath.

    Otherwise put `eval "$(git diffbisect completion bash)"` in ~/.bashrc, or the same with zsh
    in ~/.zshrc after compinit. For fish, save it as ~/.config/fish/conf.d/git-diffbisect.fish;
    fish 3.6.0 needs that in any case, to complete `git diffbisect` as well as `git-diffbisect`.
    """
    from git_diffbisect.cli.pages.completion import SCRIPTS
    from git_diffbisect.cli.pages.outline import outline

    click.echo(SCRIPTS[shell](outline(click.get_current_context().find_root().command)), nl=False)


@click.command()
def manual() -> None:
    """Show the man page, or print its source if stdout is no terminal."""
    from git_diffbisect.cli.pages.man_page import display, man_page
    from git_diffbisect.cli.pages.outline import outline

    page = man_page(outline(click.get_current_context().find_root().command))
    if not (sys.stdout.isatty() and display(page)):
        click.echo(page, nl=False)
