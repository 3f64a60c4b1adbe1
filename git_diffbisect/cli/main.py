"""The entry point: pick the subcommand, and turn errors into messages and exit codes."""

import atexit
import gc
import importlib
import json
import os
import sys
from contextlib import suppress
from typing import NoReturn

import click

from git_diffbisect import __version__
from git_diffbisect.errors import DiffbisectError, ExitCode, Refusal, RuntimeFault
from git_diffbisect.text import printable, shell_word, tail

# Each subcommand is the attribute of that name in its module.
_MODULES = {
    "run": "run",
    "triage": "triage",
    "fix": "fix",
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
_USAGES = ("[run] [OPTIONS] [-- CMD...]", "SUBCOMMAND [-h] [OPTIONS] [ARGS]...")
_EXAMPLES = (
    ("git diffbisect -- npm test", "Search your edits, or your branch."),
    ("git diffbisect --target 'HEAD^!' -- make", "Search the last commit."),
    ("git diffbisect revert", "Take the culprits out."),
)
_COMMON_OPTIONS = (
    ("--base REV", "The passing side."),
    ("--target REV", "The failing side: a commit, A..B or REV^!."),
    ("--no-lines", "Name whole hunks, and never a piece of one."),
    ("--flaky", "The failure shows only some of the time."),
    ("--jobs N", "Run up to N probes at once."),
    ("--dry-run", "List what would be searched, and run nothing."),
    ("--json", "Print the result as JSON."),
)
_EPILOG = (
    "`git diffbisect run -h` lists every option, and `git diffbisect manual` has the rest. "
    "CMD exits 0 if the bug is absent, 125 if it cannot tell, and 1 to 127 if the bug shows."
)


class _Subcommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"git_diffbisect.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULES:
            raise _no_such_subcommand(args)
        return super().resolve_command(ctx, args)

    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for prefix, usage in zip(("Usage: ", "   or: "), _USAGES, strict=True):
            formatter.write_usage(ctx.command_path, usage, prefix)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """One screen, which is all that a newcomer needs for a first search."""
        commands = {name: c for name in _MODULES if (c := self.get_command(ctx, name))}
        with formatter.section("Examples"):
            formatter.write_dl(_EXAMPLES, col_max=50)
        with formatter.section("Subcommands"):
            formatter.write_dl([(n, c.get_short_help_str(200)) for n, c in commands.items()])
        with formatter.section("Common options of run"):
            formatter.write_dl(_COMMON_OPTIONS)


def _no_such_subcommand(args: list[str]) -> Refusal:
    import difflib

    lines = [f"'{printable(args[0])}' is not a subcommand. See `git diffbisect -h`."]
    if similar := difflib.get_close_matches(args[0].lower(), _MODULES, n=1, cutoff=0.66):
        lines.append(f"The most similar subcommand is `{similar[0]}`.")
    command = "CMD" if similar or "--" in args else " ".join(map(shell_word, args))
    lines.append(f"A test command goes after two dashes: git diffbisect -- {command}")
    return Refusal("usage", "\n".join(lines))


@click.group(
    cls=_Subcommands, epilog=_EPILOG, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, message="git-diffbisect version %(version)s")
def diffbisect() -> None:
    """Find the hunks of a diff that break your test.

    It runs CMD on parts of the diff, in worktrees of its own, and leaves your files alone.
    """


def tune_interpreter() -> None:
    gc.set_threshold(50_000)  # a large diff is millions of objects, none of them garbage
    atexit.register(gc.freeze)  # and freeing them at the end would take a second
    sys.setswitchinterval(0.0005)  # a probe's thread must not wait for the next choice to be made


def main() -> NoReturn:
    tune_interpreter()
    args = sys.argv[1:]
    # `run` is told whether it was typed, for only then may the `--` be left out.
    is_implicit = not args or (args[0][:1] == "-" and args[0] not in _OWN_OPTIONS)
    try:
        typed = ["run", *args] if is_implicit else args
        after_dashes = args[args.index("--") + 1 :] if "--" in args else []
        only_command = tuple(after_dashes) if is_implicit else None
        sys.exit(diffbisect.main(typed, "git diffbisect", standalone_mode=False, obj=only_command))
    except DiffbisectError as error:
        _fail(error, args)
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        command = context.command_path if context and not is_implicit else "git diffbisect"
        message = error.format_message().replace("\n\t", " ").rstrip(".")
        end = "" if message.endswith(("?", "?)")) else "."
        _fail(Refusal("usage", f"{message}{end} See `{command} -h`."), args)
    except click.Abort:
        sys.exit(ExitCode.INTERRUPTED)
    except OSError as error:
        _fail(RuntimeFault("system", f"{error}."), args)


def _fail(error: DiffbisectError, args: list[str]) -> NoReturn:
    with suppress(OSError):  # nobody is reading, but the exit code still tells
        _explain(error, args)
    # Python flushes again as it exits, and would complain of what could not be written.
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    sys.exit(error.exit_code)


def _explain(error: DiffbisectError, args: list[str]) -> None:
    for line in tail(error.output):
        click.echo(f"  | {line}", err=True)
    click.echo("error: " + "\n".join(map(printable, error.message.split("\n"))), err=True)
    own_args = args[: args.index("--")] if "--" in args else args
    if "--json" in own_args:
        details = {"code": error.code, "message": error.message, "output": tail(error.output)}
        click.echo(json.dumps({"schemaVersion": 1, "status": "error", "error": details}))
