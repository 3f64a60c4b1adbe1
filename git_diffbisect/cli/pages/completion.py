"""The completion scripts. Each is a template, filled with a table of what each command takes."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator

from git_diffbisect.cli.pages import fill
from git_diffbisect.cli.pages.outline import Command, Offer, Option, Value

_ZSH_ACTIONS = {
    Offer.TEXT: " ",
    Offer.FILE: "_files",
    Offer.FOLDER: "_files -/",
    Offer.REVISION: " __git_diffbisect_revisions",
    Offer.RANGE: " __git_diffbisect_range",
}
_FISH_SOURCES = {
    Offer.TEXT: "-f",
    Offer.FILE: "-F",
    Offer.FOLDER: "-f -a '(__fish_complete_directories)'",
    Offer.REVISION: "-f -a '(__git_diffbisect_revisions)'",
    Offer.RANGE: "-f -a '(__git_diffbisect_range)'",
}


def bash_script(root: Command) -> str:
    return fill("completion.bash", table=(row for c in root.walk() for row in _bash_rows(c)))


def _bash_rows(command: Command) -> Iterator[str]:
    keys = defaultdict(list)  # by their entry
    keys[" ".join([*(n for o in command.options for n in o.names), "--help"])].append("options")
    if command.subcommands:
        keys[" ".join(["subcommand", *(c.path[-1] for c in command.subcommands)])].append("operand")
    elif command.operands:
        keys[_bash_entry(command.operands[0])].append("operand")
    if command.takes_command:
        keys["yes"].append("command")
    for option in command.options:
        if option.value:
            keys[_bash_entry(option.value)] += option.names
    for entry, names in keys.items():
        patterns = " | ".join(shlex.quote(f"{command.name}:{name}") for name in names)
        yield f"{patterns}) entry={shlex.quote(entry)} ;;"


def _bash_entry(value: Value) -> str:
    return " ".join([value.kind, *value.choices])


def zsh_script(root: Command) -> str:
    table = (row for command in root.walk() for row in _zsh_rows(command))
    return fill("completion.zsh", table=table, bridge=fill("bridge.zsh").splitlines())


def _zsh_rows(command: Command) -> Iterator[str]:
    yield f"({shlex.quote(command.name)})"
    if command.takes_command:
        yield "  takes_command=yes"
    specs = [spec for option in command.options for spec in _zsh_option(option)]
    specs += [f"{'*' * value.repeats}:{_zsh_value(value)}" for value in command.operands]
    subcommands = [f"{c.path[-1]}:{c.summary}" for c in command.subcommands]
    for array, members in (("subcommands", subcommands), ("specs", specs)):
        if members:
            yield f"  {array}=("
            yield from (f"    {shlex.quote(member)}" for member in members)
            yield "  )"
    yield "  ;;"


def _zsh_option(option: Option) -> Iterator[str]:
    summary = f"[{_zsh_escaped(option.summary)}]"
    for name in option.names:
        if value := option.value:
            yield f"{'*' * value.repeats}{name}={summary}:{_zsh_value(value)}"
        else:
            yield name + summary


def _zsh_value(value: Value) -> str:
    action = f"({' '.join(value.choices)})" if value.choices else _ZSH_ACTIONS[value.kind]
    return f"{_zsh_escaped(value.metavar)}:{action}"


def _zsh_escaped(text: str) -> str:
    return re.sub(r"[\[\]:\\]", r"\\\g<0>", text)


def fish_script(root: Command) -> str:
    commands = list(root.walk())
    valued = {
        _fish_quoted(f"{command.name}:{name}")
        for command in commands
        for option in command.options
        for name in option.names
        if option.value
    }
    lists = {
        "groups": [_fish_quoted(c.name) for c in commands if c.subcommands],
        "runners": [_fish_quoted(c.name) for c in commands if c.takes_command],
        "valued": sorted(valued),
    }
    return fill(
        "completion.fish",
        lists=[f"set -l {name} {' '.join(members)}" for name, members in lists.items()],
        rules=(
            f'complete -c $program -n "__git_diffbisect_in {_fish_quoted(command.name)}" {rule}'
            for command in commands
            for rule in _fish_rules(command)
        ),
    )


def _fish_rules(command: Command) -> Iterator[str]:
    for subcommand in command.subcommands:
        yield f"-a {subcommand.path[-1]} -d {_fish_quoted(subcommand.summary)}"
    for option in command.options:
        names = [f"-l {n[2:]}" if n.startswith("--") else f"-s {n[1:]}" for n in option.names]
        value = ["-r", _fish_source(option.value)] if option.value else []
        yield " ".join([*names, *value, "-d", _fish_quoted(option.summary)])
    yield from map(_fish_source, command.operands)


def _fish_source(value: Value) -> str:
    return (
        f"-f -a {_fish_quoted(' '.join(value.choices))}"
        if value.choices
        else _FISH_SOURCES[value.kind]
    )


def _fish_quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


SCRIPTS = {"bash": bash_script, "zsh": zsh_script, "fish": fish_script}
