"""The completion script for fish: one rule for each subcommand, option and operand."""

from collections.abc import Iterator

from git_diffbisect.cli.pages.outline import Command, Kind, Value
from git_diffbisect.cli.pages.template import fill

_SOURCES = {
    Kind.TEXT: "-f",
    Kind.FILE: "-F",
    Kind.FOLDER: "-f -a '(__fish_complete_directories)'",
    Kind.REVISION: "-f -a '(__git_diffbisect_revisions)'",
    Kind.RANGE: "-f -a '(__git_diffbisect_range)'",
}


def fish_script(root: Command) -> str:
    commands = list(root.walk())
    valued = {
        _quoted(f"{command.name}:{name}")
        for command in commands
        for option in command.options
        for name in option.names
        if option.value
    }
    lists = {
        "groups": [_quoted(c.name) for c in commands if c.subcommands],
        "runners": [_quoted(c.name) for c in commands if c.takes_command],
        "valued": sorted(valued),
    }
    return fill(
        "completion.fish",
        lists=[f"set -l {name} {' '.join(members)}" for name, members in lists.items()],
        rules=(
            f'complete -c $program -n "__git_diffbisect_in {_quoted(command.name)}" {rule}'
            for command in commands
            for rule in _rules(command)
        ),
    )


def _rules(command: Command) -> Iterator[str]:
    for subcommand in command.subcommands:
        yield f"-a {subcommand.path[-1]} -d {_quoted(subcommand.summary)}"
    for option in command.options:
        names = [f"-l {n[2:]}" if n.startswith("--") else f"-s {n[1:]}" for n in option.names]
        value = ["-r", _source(option.value)] if option.value else []
        yield " ".join([*names, *value, "-d", _quoted(option.summary)])
    yield from map(_source, command.operands)


def _source(value: Value) -> str:
    return f"-f -a {_quoted(' '.join(value.choices))}" if value.choices else _SOURCES[value.kind]


def _quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
