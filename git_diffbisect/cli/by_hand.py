"""The manual search: `start`, `good`, `bad`, `skip`, `undo`, `status`, `log` and `reset`."""

import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from git_diffbisect.cli import options
from git_diffbisect.cli.diff_options import (
    diff_options,
    effort_options,
    keeping_from,
    names_a_diff,
    settings_from,
    sides_from,
)
from git_diffbisect.cli.outputs import Outputs
from git_diffbisect.errors import ExitCode, Refusal
from git_diffbisect.text import counted, printable, shell_word

if TYPE_CHECKING:
    from git_diffbisect.commands.manual.search import ManualSearch
    from git_diffbisect.commands.manual.steps import Waiting
    from git_diffbisect.git import Repository

_VERDICTS = {"good": "PASS", "bad": "FAIL", "skip": "UNRESOLVED"}
_EXPECTED = {"base": " (the bug should be absent)", "full": " (the bug should show)"}
_SAVED = (
    "The search is saved: `git diffbisect` goes on with it, and `git diffbisect reset` ends it."
)
_MEANINGS = "Answer good if the bug is absent, bad if it shows, or skip if you cannot tell."
_AS_JSON = click.option("--json", "json_output", is_flag=True, help="Print the state as JSON.")


@click.command()
@diff_options
@effort_options
@options.ignored_file_options
@_AS_JSON
def start(**given: Any) -> int:
    """Begin a manual search, in which you judge each candidate."""
    repository = _repository()
    _begin(repository, given)
    return _step(repository, Outputs(given["json_output"]))


def _verdict_command(word: str, text: str) -> click.Command:
    @click.command(word, help=text)
    @_AS_JSON
    def command(json_output: bool) -> int:
        return _step(_repository(), Outputs(json_output), word)

    return command


good = _verdict_command("good", "The bug does not show in the worktree.")
bad = _verdict_command("bad", "The bug shows in the worktree.")
skip = _verdict_command("skip", "The worktree cannot be tried, or is broken in another way.")
undo = _verdict_command("undo", "Take back the last answer.")


@click.command()
@_AS_JSON
def status(json_output: bool) -> int:
    """Say where the manual search stands."""
    return _step(_repository(), Outputs(json_output))


@click.command()
def log() -> None:
    """List the answers given so far."""
    from git_diffbisect.commands.manual.search import open_search
    from git_diffbisect.commands.questions.broke import Broke

    words = {verdict: word for word, verdict in _VERDICTS.items()}
    with open_search(_repository()) as search:
        for number, (probe, verdict) in enumerate(search.asked(), 1):
            click.echo(f"{number:>3} {words[verdict]:<4} {Broke().describe(search.changes, probe)}")


@click.command()
def reset() -> None:
    """End the manual search, and clear what killed runs have left."""
    from git_diffbisect.commands.manual.steps import abandon
    from git_diffbisect.worktree.lease import clear_leftovers

    repository = _repository()
    cleared = clear_leftovers(repository, options.tell)
    if abandon(repository, options.tell):
        options.tell("The manual search is over.")
    elif not cleared:
        options.tell("There was nothing to reset.")


def converse(repository: "Repository", given: Mapping[str, Any], outputs: Outputs) -> int:
    """Ask for verdicts in a loop, going on with the search under way if it is the same one."""
    from git_diffbisect.commands.manual.steps import unfinished

    going = unfinished(repository)
    if not going or (
        names_a_diff(given) and not going[0].sides.same(sides_from(given, repository))
    ):
        options.tell("There is no command to run, so you are the judge of each candidate.")
        _begin(repository, given)
    while not isinstance(waiting := _advance(repository, outputs, None), int):
        click.echo(f"\n{_instructions(waiting)}", err=True)
        try:
            word = _prompt()
        except click.Abort:
            click.echo(f"\n{_SAVED}", err=True)
            raise
        if word == "quit":
            options.tell(_SAVED)
            return ExitCode.RESIDUE
        _take(repository, word, waiting)
    return waiting


def _take(repository: "Repository", word: str, asked: "Waiting") -> None:
    from git_diffbisect.commands.manual.search import open_search

    try:
        with open_search(repository) as search:
            if len(search.answers) == asked.answers:
                _act(search, word)
            else:
                options.tell("The search went on in another terminal, so this was not recorded.")
    except Refusal as refusal:
        options.tell(refusal.message)


def _prompt() -> str:
    words = [*_VERDICTS, "undo", "quit"]
    while True:
        reply = click.prompt("[g]ood, [b]ad, [s]kip, [u]ndo or [q]uit", err=True).strip().lower()
        if word := next((word for word in words if reply and word.startswith(reply)), None):
            return word
        options.tell(_MEANINGS)


def _repository() -> "Repository":
    from git_diffbisect.commands.manual.owner import users_checkout

    return users_checkout()


def _begin(repository: "Repository", given: Mapping[str, Any]) -> None:
    from contextlib import closing
    from dataclasses import replace

    from git_diffbisect.commands.manual.search import Terms
    from git_diffbisect.commands.manual.steps import begin
    from git_diffbisect.commands.questions.broke import Broke

    settings = replace(settings_from(given), confirm=0, confidence=None, trace=False)
    recipe = options.recipe_from(given, repository, ())
    with closing(Broke().changes(repository, sides_from(given, repository))) as changes:
        terms = Terms(changes.sides, keeping_from(given, changes), settings, recipe)
        begin(changes, terms, options.tell)


def _act(search: "ManualSearch", word: str) -> None:
    from git_diffbisect.commands.manual.steps import answer
    from git_diffbisect.search.model import Verdict

    if word == "undo":
        search.undo()
    else:
        answer(search, Verdict(_VERDICTS[word]), options.tell)


def _advance(repository: "Repository", outputs: Outputs, word: str | None) -> "Waiting | int":
    """The next step, or the exit code once the result has been delivered."""
    from git_diffbisect.commands.manual.search import open_search
    from git_diffbisect.commands.manual.steps import Waiting, advance

    with open_search(repository) as search:
        if word:
            _act(search, word)
        state = advance(search, options.tell)
    if isinstance(state, Waiting):
        return state
    outputs.deliver(repository, state)
    return ExitCode.RESIDUE if state.stop else ExitCode.DONE


def _step(repository: "Repository", outputs: Outputs, word: str | None = None) -> int:
    waiting = _advance(repository, outputs, word)
    if isinstance(waiting, int):
        return waiting
    if outputs.json_output:
        state = {"schemaVersion": 1, "status": "waiting", "worktree": str(waiting.worktree)}
        progress = {"answers": waiting.answers, "stepsLeft": waiting.steps_left}
        click.echo(json.dumps(state | progress | {"venv": waiting.environment}))
    else:
        click.echo(f"{_instructions(waiting)}\nThen run: git diffbisect good | bad | skip")
    return ExitCode.DONE


def _instructions(waiting: "Waiting") -> str:
    lines = [
        f"Step {waiting.answers + 1}, about {counted(waiting.steps_left, 'step')} left: "
        f"{waiting.candidate}{_EXPECTED.get(waiting.purpose, '')}. Try it in",
        f"  {waiting.worktree}",
    ]
    if waiting.environment and waiting.environment != os.environ.get("VIRTUAL_ENV"):
        activate = shell_word(f"{waiting.environment}/bin/activate")
        lines += ["So that Python imports it, and not your checkout, first run", f"  . {activate}"]
    if not waiting.answers:
        lines.append(_MEANINGS)
    return "\n".join(map(printable, lines))
