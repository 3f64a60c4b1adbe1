"""`fix`: the options of `run`, for a base that fails and a target that passes."""

from copy import copy
from typing import Any

import click

from git_diffbisect.cli.run import run
from git_diffbisect.cli.sections import SectionedCommand
from git_diffbisect.errors import Refusal

_HELPS = {
    "base": "The failing side.  [default: HEAD]",
    "target": "The passing side: a commit, A..B or REV^!.  [default: the working tree]",
    "staged": "The passing side is the index.",
    "merge": "The passing side is REV merged into HEAD, or into --target.",
    "patch": "Write a patch that applies the fix to base (- for stdout).",
    "stash": "Add a stash entry whose diff applies the fix to base. No file is edited.",
}
_NOT_FOR_A_FIX = ("slower", "metric", "failed")  # accepted, but hidden


def _mirrored(param: click.Parameter) -> click.Parameter:
    if isinstance(param, click.Option) and param.name in _HELPS:
        param = copy(param)
        param.help = _HELPS[param.name or ""]
    if isinstance(param, click.Option) and param.name in _NOT_FOR_A_FIX:
        param = copy(param)
        param.hidden = True
    return param


@click.command(
    cls=SectionedCommand,
    params=list(map(_mirrored, run.params)),
    context_settings=run.context_settings,
)
@click.pass_context
def fix(context: click.Context, /, **given: Any) -> int:
    """Find the hunks that make CMD pass, where it fails on base.

    They are what a backport needs. It takes the options of run.
    """
    from git_diffbisect.commands.questions.fixed import Fixed

    for name in filter(given.get, ("metric", "slower")):
        advice = f"`git diffbisect run --{name}` finds what moved a number, either way; use that."
        raise Refusal("usage", advice)
    code: int = context.invoke(run, **given, question=Fixed())
    return code
