"""The completion script for bash: a table of what each command takes, and code that reads it."""

import shlex
from collections import defaultdict
from collections.abc import Iterator

from git_diffbisect.cli.pages.outline import Command, Value
from git_diffbisect.cli.pages.template import fill


def bash_script(root: Command) -> str:
    return fill("completion.bash", table=(row for c in root.walk() for row in _rows(c)))


def _rows(command: Command) -> Iterator[str]:
    keys = defaultdict(list)  # by their entry
    keys[" ".join([*(n for o in command.options for n in o.names), "--help"])].append("options")
    if command.subcommands:
        keys[" ".join(["subcommand", *(c.path[-1] for c in command.subcommands)])].append("operand")
    elif command.operands:
        keys[_entry(command.operands[0])].append("operand")
    if command.takes_command:
        keys["yes"].append("command")
    for option in command.options:
        if option.value:
            keys[_entry(option.value)] += option.names
    for entry, names in keys.items():
        patterns = " | ".join(shlex.quote(f"{command.name}:{name}") for name in names)
        yield f"{patterns}) entry={shlex.quote(entry)} ;;"


def _entry(value: Value) -> str:
    return " ".join([value.kind, *value.choices])
