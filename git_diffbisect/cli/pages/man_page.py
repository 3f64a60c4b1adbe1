"""The man page, in the manner of git's own."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from git_diffbisect.cli.pages import fill
from git_diffbisect.cli.pages.outline import Command, Option
from git_diffbisect.cli.sections import sections

_ESCAPES = str.maketrans({"\\": r"\e", "-": r"\-", "'": r"\(aq", "^": r"\(ha", "~": r"\(ti"})


def man_page(root: Command) -> str:
    commands = [command for command in root.walk() if not command.subcommands]
    run = next(command for command in commands if command.name == "run")
    return fill(
        "manual.roff",
        synopsis=map(_synopsis, commands),
        commands=(line for command in commands for line in _command(command, run)),
        options=_sections(run),
        configuration=(line for option in run.options for line in _setting(option)),
    )


def display(page: str) -> bool:
    """Show the page with `man`, and return whether that worked."""
    if not shutil.which("man"):
        return False
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "git-diffbisect.1")
        path.write_text(page, encoding="utf-8")
        return subprocess.run(["man", path], check=False).returncode == 0


def _synopsis(command: Command) -> str:
    name = "[run]" if command.name == "run" else command.name
    return rf"\fIgit diffbisect\fR {name} {_text(command.usage)}".rstrip()


def _command(command: Command, run: Command) -> Iterator[str]:
    yield ".TP"
    yield rf"\fB{_text(command.name)}\fR {_text(command.usage)}".rstrip()
    yield "\n.IP\n".join(map(_text, command.paragraphs))
    if command is run:
        yield "See OPTIONS."
        return
    if shared := [option for option in command.options if option in run.options]:
        names = ", ".join(_bold(option.names[0]) for option in shared)
        yield rf"It shares with \fBrun\fR: {names}."
    if own := [option for option in command.options if option not in shared]:
        yield from (".RS", *(line for option in own for line in _option(option)), ".RE")


def _sections(command: Command) -> Iterator[str]:
    options = {option.names[0]: option for option in command.options}
    for title, names in sections(list(options)).items():
        yield f".SS {title}"
        yield from (line for name in names for line in _option(options[name]))


def _option(option: Option) -> Iterator[str]:
    value = rf" \fI{_text(option.value.metavar)}\fR" if option.value else ""
    yield from (".TP", ", ".join(_bold(name) + value for name in option.names), _text(option.text))
    if option.value and option.value.choices:
        yield f"One of: {', '.join(map(_bold, option.value.choices))}."
    if option.value and option.value.repeats:
        yield "May be given more than once."
    if option.default:
        yield f"Default: {_text(option.default)}."


def _setting(option: Option) -> Iterator[str]:
    if option.config_key:
        yield from (".TP", _bold(f"diffbisect.{option.config_key}"))
        yield f"The default of {_bold(option.names[0])}."
        if option.value and option.value.repeats:
            yield "It may have several values, each a path from the root of the project."


def _bold(text: str) -> str:
    return rf"\fB{text.translate(_ESCAPES)}\fR"


def _text(text: str) -> str:
    """With options and `code` in bold, and nothing that roff would take for a request."""
    pieces = re.split(r"(`[^`]*`|(?<![\w-])--\w[\w-]*)", text)
    roff = "".join(
        _bold(piece.strip("`")) if number % 2 else piece.translate(_ESCAPES)
        for number, piece in enumerate(pieces)
    )
    return rf"\&{roff}" if roff.startswith(".") else roff
