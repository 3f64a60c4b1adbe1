"""The command line as plain values, so that no document needs to know click."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import click

_COMMAND = "CMD"  # in a usage line, the user's own command


class Offer(StrEnum):
    """What can be offered for a value."""

    TEXT = "text"  # nothing
    CHOICE = "choice"
    FILE = "file"
    FOLDER = "folder"
    REVISION = "revision"
    RANGE = "range"  # a revision, or two with dots between


_OFFERS = {
    "REV": Offer.REVISION,
    "DIR": Offer.FOLDER,
    **dict.fromkeys(("FILE", "PATH", "PATHSPEC", "PATTERN"), Offer.FILE),
}


@dataclass(frozen=True)
class Value:
    metavar: str
    kind: Offer
    choices: tuple[str, ...]
    repeats: bool


@dataclass(frozen=True)
class Option:
    names: tuple[str, ...]
    value: Value | None  # None for a flag
    text: str
    default: str | None
    config_key: str | None

    @property
    def summary(self) -> str:
        return _first_sentence(self.text)


@dataclass(frozen=True)
class Command:
    path: tuple[str, ...]  # the words after `git diffbisect`
    paragraphs: tuple[str, ...]
    usage: str
    options: tuple[Option, ...]
    operands: tuple[Value, ...]
    subcommands: tuple["Command", ...]

    @property
    def name(self) -> str:
        return " ".join(self.path)

    @property
    def summary(self) -> str:
        return _first_sentence(self.paragraphs[0])

    @property
    def takes_command(self) -> bool:
        return _COMMAND in self.usage

    def walk(self) -> Iterator["Command"]:
        yield self
        for subcommand in self.subcommands:
            yield from subcommand.walk()


def outline(command: click.Command, path: tuple[str, ...] = ()) -> Command:
    context = click.Context(command)
    subcommands = []
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            if (found := command.get_command(context, name)) and not found.hidden:
                subcommands.append(outline(found, (*path, name)))
    options = [p for p in command.params if isinstance(p, click.Option) and not p.hidden]
    arguments = [p for p in command.params if isinstance(p, click.Argument)]
    pieces = command.collect_usage_pieces(context)
    return Command(
        path,
        tuple(
            " ".join(text.split()) for text in inspect.cleandoc(command.help or "").split("\n\n")
        ),
        " ".join(piece for piece in pieces if options or piece != command.options_metavar),
        tuple(map(_option, options)),
        tuple(_value(a) for a in arguments if _COMMAND not in (a.metavar or "")),
        tuple(subcommands),
    )


def _option(option: click.Option) -> Option:
    text, _, stated = (option.help or "").partition("[default: ")
    if option.show_default:
        stated = option.opts[0] if option.default is True else str(option.default)
    return Option(
        (*option.opts, *option.secondary_opts),
        None if option.is_flag else _value(option),
        text.strip(),
        stated.removesuffix("]") or None,
        getattr(option, "key", None),  # only an option that `git config` can set has one
    )


def _value(param: click.Parameter) -> Value:
    metavar = param.metavar or (param.name or "").upper()
    repeats = param.multiple or param.nargs < 0
    declared: Any = param.type
    if isinstance(declared, click.Choice):
        return Value(param.metavar or "NAME", Offer.CHOICE, tuple(declared.choices), repeats)
    if isinstance(declared, click.Path):
        kind = Offer.FILE if declared.file_okay else Offer.FOLDER
    else:
        kind = Offer.RANGE if param.name == "target" else Offer.TEXT
    return Value(metavar, kind if kind is Offer.RANGE else _OFFERS.get(metavar, kind), (), repeats)


def _first_sentence(text: str) -> str:
    return re.split(r"(?<!\.)\.(?: |$)", text)[0]
