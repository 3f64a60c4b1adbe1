"""The named groups in which `-h` and the man page list a command's options."""

from collections.abc import Sequence

import click

_OTHER = "Other options"
_SECTIONS = {
    "What is searched": "--base --target --staged --merge --keep --no-keep --dry-run",
    "What counts as the failure": "--match --exit-code --crash --exit-code-only --slower --metric "
    "--flaky --confidence --confirm",
    "How far the search goes": "--minimal --fast --lines --inside --max-probes --max-duration "
    "--resume",
    "How a probe runs": "--jobs --timeout --focus --failed --no-trace --coverage --setup "
    "--build --install",
    "The worktrees": "--isolation --link --without --max-copy --fresh --keep-worktrees",
    "Containers and clusters": "--backend --image --network --cpus --memory --pids-limit "
    "--scheduler --send",
    "Output": "--json --html --markdown --patch --stash",
}


def sections(names: Sequence[str]) -> dict[str, list[str]]:
    """Sort options, given by their first names, under their titles. No section is empty."""
    found = {
        title: [name for name in members.split() if name in names]
        for title, members in _SECTIONS.items()
    }
    placed = {name for members in found.values() for name in members}
    found[_OTHER] = [name for name in names if name not in placed]
    return {title: members for title, members in found.items() if members}


class SectionedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        rows = {o.opts[0]: row for o in options if (row := o.get_help_record(ctx))}
        for title, names in sections(list(rows)).items():
            with formatter.section(title):
                formatter.write_dl([rows[name] for name in names], col_max=22)
