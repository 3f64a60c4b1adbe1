"""`triage`: which of the failing tests did the changes break?"""

from typing import Any

import click

from git_diffbisect.cli import options
from git_diffbisect.cli.backend_options import placement_from
from git_diffbisect.cli.diff_options import keeping_from, sides_from
from git_diffbisect.cli.outputs import Outputs
from git_diffbisect.cli.run import command_from, run
from git_diffbisect.cli.sections import SectionedCommand
from git_diffbisect.errors import ExitCode, Refusal

# The options of `run` that only steer a search, or hand back its revert.
_OF_A_SEARCH = {
    *("dry_run", "minimal", "fast", "lines", "confirm", "inside", "slower", "metric", "flaky"),
    *("confidence", "coverage", "max_probes", "no_trace", "html", "patch", "stash", "failed"),
}


@click.command(
    cls=SectionedCommand,
    params=[param for param in run.params if param.name not in _OF_A_SEARCH],
    context_settings=run.context_settings,
)
def triage(command: tuple[str, ...], **given: Any) -> int:
    """Sort the failing tests into broken, already failing, new and flaky.

    It takes at most six runs, and exits 3 if the changes broke a test or have a new one that fails.
    """
    from contextlib import closing
    from functools import partial

    from git_diffbisect.cli.progress import progress
    from git_diffbisect.commands.dependencies.packages import can_cut_by_package
    from git_diffbisect.commands.manual.owner import leave_stand_in, users_checkout
    from git_diffbisect.commands.questions.triage import MOST_RUNS, Triaged
    from git_diffbisect.commands.run import Request, bisect
    from git_diffbisect.report.triage import is_clear
    from git_diffbisect.search.model import Stop
    from git_diffbisect.search.settings import Settings

    outputs = Outputs.of(given)
    outputs.check()
    repository = users_checkout(options.tell)
    if not (command := command_from(command)):
        raise Refusal("no-command", "Give a command, as in `git diffbisect triage -- npm test`.")
    leave_stand_in()
    given |= {"command": command, "max_probes": MOST_RUNS}
    recipe = options.recipe_from(given, repository, command)
    probing = options.probing_from(given, recipe, placement_from(given, repository))
    by_package = given["install"] and can_cut_by_package(repository, probing)
    question, sides = Triaged(), sides_from(given, repository)
    with closing(question.changes(repository, sides, by_package)) as changes:
        keep, settings = keeping_from(given, changes), Settings(focus=given["focus"])
        with progress(partial(question.describe, changes)) as observer:
            report, stop = bisect(changes, Request(question, keep, settings, probing), observer)
    outputs.deliver_triage(repository, report)
    if stop is Stop.INTERRUPT:
        return ExitCode.INTERRUPTED
    return ExitCode.DONE if is_clear(report) else ExitCode.RESIDUE
