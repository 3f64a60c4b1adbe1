"""The completion script for zsh: the specifications that `_arguments` takes, for each command."""

import re
import shlex
from collections.abc import Iterator

from git_diffbisect.cli.pages.outline import Command, Kind, Option, Value
from git_diffbisect.cli.pages.template import fill

_ACTIONS = {
    Kind.TEXT: " ",
    Kind.FILE: "_files",
    Kind.FOLDER: "_files -/",
    Kind.REVISION: " __git_diffbisect_revisions",
    Kind.RANGE: " __git_diffbisect_range",
}


def zsh_script(root: Command) -> str:
    table = (row for command in root.walk() for row in _rows(command))
    return fill("completion.zsh", table=table, bridge=fill("bridge.zsh").splitlines())


def zsh_bridge(_: Command) -> str:
    """zsh loads one function from a file, and git's own completion looks for another name."""
    return "#autoload\n" + fill("bridge.zsh")


def _rows(command: Command) -> Iterator[str]:
    yield f"({shlex.quote(command.name)})"
    if command.takes_command:
        yield "  takes_command=yes"
    specs = [spec for option in command.options for spec in _option_specs(option)]
    specs += [f"{'*' * value.repeats}:{_value_spec(value)}" for value in command.operands]
    subcommands = [f"{c.path[-1]}:{c.summary}" for c in command.subcommands]
    for array, members in (("subcommands", subcommands), ("specs", specs)):
        if members:
            yield f"  {array}=("
            yield from (f"    {shlex.quote(member)}" for member in members)
            yield "  )"
    yield "  ;;"


def _option_specs(option: Option) -> Iterator[str]:
    summary = f"[{_escaped(option.summary)}]"
    for name in option.names:
        if value := option.value:
            yield f"{'*' * value.repeats}{name}={summary}:{_value_spec(value)}"
        else:
            yield name + summary


def _value_spec(value: Value) -> str:
    action = f"({' '.join(value.choices)})" if value.choices else _ACTIONS[value.kind]
    return f"{_escaped(value.metavar)}:{action}"


def _escaped(text: str) -> str:
    return re.sub(r"[\[\]:\\]", r"\\\g<0>", text)
