"""`reduce`: shrink a failing project to a small reproduction."""

import os
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from git_diffbisect.cli import options
from git_diffbisect.cli.backend_options import backend_options, placement_from
from git_diffbisect.cli.options import F
from git_diffbisect.errors import Refusal

if TYPE_CHECKING:
    from git_diffbisect.reduce.chat import ChatEndpoint

_EXAMPLE = "git diffbisect reduce --output ../repro -- npm test"


class _WithCommand(click.Command):
    """What follows `--` is the user's command, and never SOURCE."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        ctx.obj = tuple(args[split + 1 :])
        return super().parse_args(ctx, args[:split])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- CMD...]"]


class _Adapters(click.Choice[str]):
    """The ecosystems are asked for their adapters only when needed, so that `-h` stays quick."""

    def __init__(self) -> None:
        self.case_sensitive = True

    @cached_property
    def choices(self) -> tuple[str, ...]:  # type: ignore[override]
        from git_diffbisect.ecosystems.packages import adapters

        return "auto", "none", *adapters()


def _choice(name: str, choices: list[str], text: str) -> Callable[[F], F]:
    return click.option(
        name, type=click.Choice(choices), default=choices[0], show_default=True, help=text
    )


def _repeatable(name: str, metavar: str, text: str) -> Callable[[F], F]:
    return click.option(name, metavar=metavar, multiple=True, help=text)


@click.command(cls=_WithCommand)
@click.argument(
    "source", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option(
    "--output",
    required=True,
    type=click.Path(readable=False, path_type=Path),
    metavar="DIR",
    help="Write the reproduction to this new folder, and its report to DIR.diffbisect.",
)
@click.option("--command", "shell", metavar="SHELL", help="The command, as one shell line.")
@_repeatable("--keep", "PATHSPEC", "Neither remove nor edit these files.")
@_repeatable("--ignore", "PATTERN", "Let these files serve the probes, but never export them.")
@_repeatable("--env", "NAME=VALUE", "Set a variable for the command. No report holds its value.")
@click.option(
    "--adapter",
    type=_Adapters(),
    default="auto",
    show_default=True,
    help="Which manifests lose entries.",
)
@_choice("--source-reducer", ["auto", "none"], "Whether source files lose statements.")
@_repeatable("--text-file", "PATH", "Reduce this file line by line.")
@_choice("--semantic-reducer", ["none", "http"], "Whether a chat endpoint proposes edits.")
@click.option("--semantic-endpoint", metavar="URL", help="An OpenAI-compatible chat endpoint.")
@click.option("--semantic-model", metavar="NAME", help="The model to ask there.")
@click.option(
    "--semantic-timeout",
    type=options.Duration(),
    default="60s",
    show_default=True,
    metavar="TIME",
    help="How long to wait for a reply.",
)
@click.option(
    "--holdout-runs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Allow a flaky failure, and run the finished payload N more times.",
)
@click.option(
    "--min-holdout-rate",
    type=options.FiniteRange(0, 1, min_open=True, max_open=True),
    metavar="R",
    help="Certify, with 95% confidence, that the payload fails at least this often.",
)
@options.reduction_options
@backend_options
@click.pass_obj
def reduce(command: tuple[str, ...], /, source: Path, output: Path, **given: Any) -> int:
    """Shrink a failing project to a small standalone reproduction."""
    from dataclasses import replace

    from git_diffbisect.cli.progress import progress
    from git_diffbisect.commands.reduce import reduce_folder
    from git_diffbisect.reduce.passes import ReductionOptions

    if bool(command) == bool(given["shell"]):
        raise Refusal("usage", f"Give one command, after -- or with --command: {_EXAMPLE}")
    if given["min_holdout_rate"] and not given["holdout_runs"]:
        raise Refusal("usage", "--min-holdout-rate needs --holdout-runs N.")
    folder = options.PlainFolder(source.resolve())
    output = output.absolute() if output.is_symlink() else Path(os.path.realpath(output))
    recipe = options.recipe_from(given, folder, command or ("sh", "-c", given["shell"]))
    recipe = replace(recipe, env=options.variables_from(given["env"]))
    probing = options.probing_from(given, recipe, placement_from(given, folder))
    request = ReductionOptions(
        folder.root,
        output,
        replace(probing, oracle=replace(probing.oracle, aborts=False)),
        trace=not (given["no_trace"] or given["exit_code_only"]),
        chat=_chat_endpoint(given),
        holdout_runs=given["holdout_runs"] or 0,
        min_holdout_rate=given["min_holdout_rate"] or 0.0,
        keep=given["keep"],
        ignore=given["ignore"],
        adapter=given["adapter"],
        reduces_code=given["source_reducer"] == "auto",
        text_files=options.from_root(folder, given["text_file"]),
    )
    exit_code = reduce_folder(request, options.tell, progress)
    click.echo(bytes(output))
    return exit_code


def _chat_endpoint(given: Mapping[str, Any]) -> "ChatEndpoint | None":
    from git_diffbisect.reduce.chat import TOKEN_VARIABLE, ChatEndpoint

    token = os.environ.pop(TOKEN_VARIABLE, "").strip()  # no probe may see it, or print it
    endpoint, model = given["semantic_endpoint"], given["semantic_model"]
    if given["semantic_reducer"] == "none":
        if endpoint or model:
            raise Refusal("usage", "To use the semantic options, add --semantic-reducer http.")
        return None
    if not (model and endpoint and endpoint.startswith(("http://", "https://"))):
        raise Refusal(
            "usage",
            "--semantic-reducer http needs --semantic-model, and --semantic-endpoint with an "
            "http or https URL.",
        )
    return ChatEndpoint(endpoint, model, given["semantic_timeout"], token)
