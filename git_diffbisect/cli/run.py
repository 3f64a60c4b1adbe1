"""`run`: the search, with a command as the oracle."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from git_diffbisect.cli import options
from git_diffbisect.cli.backend_options import backend_options, placement_from
from git_diffbisect.cli.diff_options import (
    diff_options,
    effort_options,
    keeping_from,
    names_a_diff,
    settings_from,
    sides_from,
)
from git_diffbisect.cli.metric_options import metric_options, with_metric
from git_diffbisect.cli.outputs import Outputs, output_options
from git_diffbisect.cli.sections import SectionedCommand
from git_diffbisect.errors import ExitCode, Refusal

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from git_diffbisect.commands.questions.question import Question
    from git_diffbisect.diff import Changes, Sides
    from git_diffbisect.git import Repository
    from git_diffbisect.probe.driver import Observer
    from git_diffbisect.report.model import Report
    from git_diffbisect.search.model import Outcome
    from git_diffbisect.subset import Subset

_EXAMPLE = "git diffbisect -- npm test"


@click.command(cls=SectionedCommand, context_settings={"allow_interspersed_args": False})
@diff_options
@click.option(
    "--merge", metavar="REV", help="The failing side is REV merged into HEAD, or into --target."
)
@options.flag("--dry-run", "List the hunks, what is kept, and what would be copied or installed.")
@effort_options
@options.setting(
    "--confirm",
    "N",
    "Rerun the first failure and the passing revert N times.",
    type=click.IntRange(min=0),
    default=1,
    show_default=True,
)
@options.setting(
    "--focus/--no-focus",
    None,
    "Run only the broken tests in a probe, or run every test.",
    default=True,
    show_default=True,
)
@options.setting(
    "--install/--no-install",
    None,
    "Install old and new packages in a worktree if need be, or search lockfiles as text.",
    default=True,
    show_default=True,
)
@options.flag(
    "--inside", "If a dependency is the culprit, search its two versions' difference too."
)
@metric_options
@options.flag("--flaky", "The failure shows only some of the time: repeat probes until sure.")
@click.option(
    "--confidence",
    type=options.FiniteRange(0.5, 1, min_open=True, max_open=True),
    metavar="P",
    help="How sure --flaky, --slower or --metric must be.  [default: 0.99]",
)
@click.option(
    "--coverage",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="LCOV of the failing test: the lines that it ran are suspected first.",
)
@click.option(
    "--failed",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="JUnit XML or TAP of a failed run, to start from.  [default: the runner's own record]",
)
@options.probe_options
@backend_options
@output_options
@click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[-- CMD...]")
@click.pass_obj
def run(only_command: tuple[str, ...] | None, /, command: tuple[str, ...], **given: Any) -> int:
    """Find the hunks that make CMD fail. This is the default subcommand."""
    from git_diffbisect.commands.manual.owner import leave_stand_in, users_checkout

    if only_command is not None and command != only_command:
        raise Refusal(
            "usage", f"'{command[0]}' is not an option; put -- before the command: {_EXAMPLE}"
        )
    outputs = Outputs.of(given)
    outputs.check()
    if given["inside"] and not (given["install"] and given["backend"] in (None, "host")):
        raise Refusal(
            "usage", "--inside installs packages, so it needs --install and --backend host."
        )
    repository = users_checkout(options.tell)
    command = given["command"] = command_from(command)
    question = given.get("question") or _question_from(given)
    if given["dry_run"]:
        return _dry_run(repository, question, given)
    if command:
        leave_stand_in()
        return _search(repository, question, given, outputs)
    if not question.builds_on_earlier_runs or not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise Refusal(
            "no-command",
            f"There is no command to run; give one, as in `{_EXAMPLE}`, "
            "or set `git config diffbisect.command`.",
        )
    from git_diffbisect.cli.by_hand import converse

    return converse(repository, given, outputs)


def _question_from(given: Mapping[str, Any]) -> "Question":
    from git_diffbisect.commands.questions.broke import Broke
    from git_diffbisect.commands.questions.worsened import Worsened

    if given["slower"] or given["metric"]:
        return Worsened(is_time=given["slower"])
    return Broke(typed=tuple(sys.argv[2:] if sys.argv[1:2] == ["run"] else sys.argv[1:]))


def command_from(typed: tuple[str, ...]) -> tuple[str, ...]:
    lines = () if typed else options.configured().get("command")
    return ("sh", "-c", lines[-1]) if lines and lines[-1] else typed


def _search(
    repository: "Repository", question: "Question", given: Mapping[str, Any], outputs: Outputs
) -> int:
    from contextlib import closing
    from functools import partial

    from git_diffbisect.cli.progress import progress
    from git_diffbisect.commands.dependencies.inside import with_inside
    from git_diffbisect.commands.dependencies.packages import can_cut_by_package
    from git_diffbisect.commands.manual.steps import end
    from git_diffbisect.commands.run import Request, bisect, search_one_commit
    from git_diffbisect.report.store import save_last
    from git_diffbisect.search.model import Stop

    recipe = options.recipe_from(given, repository, given["command"])
    probing = options.probing_from(given, recipe, placement_from(given, repository))
    probing, settings = with_metric(given, probing), settings_from(given)
    sides, answers = (
        _sides_and_answers(repository, given)
        if question.builds_on_earlier_runs
        else (sides_from(given, repository), None)
    )
    by_package = given["install"] and answers is None and can_cut_by_package(repository, probing)

    def show_progress(changes: "Changes") -> "AbstractContextManager[Observer]":
        return progress(partial(question.describe, changes))

    def search(sides: "Sides") -> "tuple[Report, Stop | None]":
        with closing(question.changes(repository, sides, by_package)) as changes:
            keep, coverage, failed = (
                keeping_from(given, changes),
                given["coverage"],
                given["failed"],
            )
            request = Request(question, keep, settings, probing, coverage, answers, failed=failed)
            with show_progress(changes) as observer:
                report, stop = bisect(changes, request, observer)
            if given["inside"]:
                save_last(repository, report)  # an interrupt must not lose it
                report = with_inside(changes, request, report, options.tell, show_progress)
            return report, stop

    if answers is None and (given["target"] or "").endswith("^!"):
        report, stop = search_one_commit(repository, question, sides, search, options.tell)
    else:
        report, stop = search(sides)
    save_last(repository, report)
    if answers is not None and not stop:
        end(repository, options.tell)
    outputs.deliver(repository, report)
    if stop is Stop.INTERRUPT:
        return ExitCode.INTERRUPTED
    return ExitCode.RESIDUE if stop else ExitCode.DONE


def _dry_run(repository: "Repository", question: "Question", given: Mapping[str, Any]) -> int:
    from contextlib import closing

    from git_diffbisect.commands.dependencies.packages import can_cut_by_package
    from git_diffbisect.commands.dry_run import DryRun

    recipe = options.recipe_from(given, repository, given["command"])
    probing = options.probing_from(given, recipe, placement_from(given, repository))
    settings_from(given)  # these two refuse options that contradict each other
    with_metric(given, probing)
    by_package = given["install"] and can_cut_by_package(repository, probing)
    sides = sides_from(given, repository)
    if (given["target"] or "").endswith("^!"):
        sides = question.widened(repository, sides)
    with closing(question.changes(repository, sides, by_package)) as changes:
        plan = DryRun.of(changes, keeping_from(given, changes), probing)
        click.echo(plan.as_json() if given["json_output"] else plan.as_text())
    return ExitCode.DONE


def _sides_and_answers(
    repository: "Repository", given: Mapping[str, Any]
) -> "tuple[Sides, Mapping[Subset, Outcome] | None]":
    """A manual search that is under way is taken over, unless the diff is another by now."""
    from git_diffbisect.commands.manual.steps import as_they_are_now, unfinished

    going = unfinished(repository)
    if going and not names_a_diff(given):
        sides = as_they_are_now(repository, going[0].sides)
        if not going[0].sides.same(sides):
            options.tell("Your files have changed since `start`, so this is a new search.")
            sides = sides_from(given, repository)
    else:
        sides = sides_from(given, repository)
    if not going or not going[0].sides.same(sides):
        return sides, None
    options.tell("Finishing the manual search; to search afresh, first `git diffbisect reset`.")
    return sides, going[1]
