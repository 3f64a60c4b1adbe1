"""The entry point: pick the subcommand, and turn errors into messages and exit codes."""

import importlib
import json
import sys
from typing import NoReturn

import click

from git_diffbisect import __version__
from git_diffbisect.errors import DiffbisectError, ExitCode, Refusal, RuntimeFault
from git_diffbisect.text import printable, tail

# Each subcommand is the attribute of that name in its module.
_MODULES = {
    "run": "run",
    "demo": "demo",
    "show": "show",
    "revert": "show",
    **dict.fromkeys(("start", "good", "bad", "skip", "undo", "status", "log", "reset"), "by_hand"),
    "reduce": "reduce",
    "report": "report",
    "why": "why",
    "completion": "documents",
    "manual": "documents",
}
_OWN_OPTIONS = ("-h", "--help", "--version")


class _Subcommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"git_diffbisect.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command


@click.group(cls=_Subcommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="git-diffbisect version %(version)s")
def diffbisect() -> None:
    """Find the hunks of a diff that break your test."""


def main() -> NoReturn:
    args = sys.argv[1:]
    try:
        # `run` is told whether it was typed, for only then may the `--` be left out.
        is_implicit = not args or (args[0][:1] == "-" and args[0] not in _OWN_OPTIONS)
        typed = ["run", *args] if is_implicit else args
        after_dashes = args[args.index("--") + 1 :] if "--" in args else []
        only_command = tuple(after_dashes) if is_implicit else None
        sys.exit(diffbisect.main(typed, "git diffbisect", standalone_mode=False, obj=only_command))
    except DiffbisectError as error:
        _fail(error, args)
    except click.ClickException as error:
        _fail(Refusal("usage", f"{error.format_message()} See `git diffbisect -h`."), args)
    except click.Abort:
        sys.exit(ExitCode.INTERRUPTED)
    except OSError as error:
        _fail(RuntimeFault("system", f"{error}."), args)


def _fail(error: DiffbisectError, args: list[str]) -> NoReturn:
    for line in tail(error.output):
        click.echo(f"  | {line}", err=True)
    click.echo("error: " + "\n".join(map(printable, error.message.split("\n"))), err=True)
    own_args = args[: args.index("--")] if "--" in args else args
    if "--json" in own_args:
        details = {"code": error.code, "message": error.message, "output": tail(error.output)}
        click.echo(json.dumps({"schemaVersion": 1, "status": "error", "error": details}))
    sys.exit(error.exit_code)
