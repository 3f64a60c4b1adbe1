"""Options that several commands share, and their defaults from `git config`."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import click
from click.core import ParameterSource

from git_diffbisect.errors import Refusal
from git_diffbisect.text import printable

if TYPE_CHECKING:
    from git_diffbisect.git import Repository
    from git_diffbisect.probe.options import Placement, Probing
    from git_diffbisect.worktree.job import Recipe

F = TypeVar("F", bound=Callable[..., Any])

_FROM_ROOT = ":/"  # as in git's pathspecs
_SECONDS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "h": 3600}


def tell(message: str) -> None:
    click.echo(printable(message), err=True)


@cache
def configured() -> Mapping[str, list[str]]:
    """The values of each `diffbisect.*` setting, by its lower-case name."""
    from git_diffbisect.git import GitError, git, split_nul

    values = defaultdict(list)
    try:
        listing = git("config", "-z", "--get-regexp", r"^diffbisect\.", cwd=Path())
    except GitError:  # none is set
        return {}
    for entry in split_nul(listing):
        key, _, value = entry.partition("\n")
        values[key.removeprefix("diffbisect.")].append(value)
    return values


class Configurable(click.Option):
    """An option whose default is `git config diffbisect.<key>`."""

    @property
    def key(self) -> str:
        return re.sub("_(.)", lambda letter: letter[1].upper(), self.name or "")

    def consume_value(self, ctx: click.Context, opts: Any) -> tuple[Any, ParameterSource]:
        value, source = super().consume_value(ctx, opts)
        if source is not ParameterSource.DEFAULT or not (
            texts := configured().get(self.key.lower())
        ):
            return value, source
        if self.multiple:  # these are paths, and must mean the same in every folder
            return [t if t[:1] == ":" else _FROM_ROOT + t for t in texts], source
        try:
            return self.type.convert(texts[-1], self, ctx), source
        except click.BadParameter as error:
            message = f"git config diffbisect.{self.key} is not valid: {error.message}"
            raise Refusal("usage", message) from error


class Duration(click.ParamType):  # type: ignore[type-arg]
    name = "duration"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        parts = re.fullmatch(r"(\d{1,9}(?:\.\d*)?|\.\d+)(ms|s|m|h|)", str(value).strip())
        if not parts or not float(parts[1]):
            self.fail(f"{value!r} is not a duration such as 90, 30s, 5m or 2h.", param, ctx)
        return min(float(parts[1]) * _SECONDS[parts[2]], 10**9)


class FiniteRange(click.FloatRange):
    """click takes NaN to be within every range."""

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number: float = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number


class Pattern(click.ParamType):  # type: ignore[type-arg]
    name = "regex"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> re.Pattern[str]:
        try:
            return re.compile(value, re.MULTILINE)
        except (re.error, ValueError, OverflowError, RecursionError) as error:
            self.fail(f"{value!r} is not a regular expression: {error}.", param, ctx)


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def setting(name: str, metavar: str | None, text: str, **details: Any) -> Callable[[F], F]:
    return click.option(name, cls=Configurable, metavar=metavar, help=text, **details)


def flag(name: str, text: str) -> Callable[[F], F]:
    return click.option(name, is_flag=True, help=text)


oracle_options = together(
    click.option(
        "--match",
        type=Pattern(),
        metavar="REGEX",
        help="Only a failure whose output matches counts; others are UNRESOLVED.",
    ),
    click.option(
        "--exit-code",
        type=click.IntRange(1, 255),
        metavar="N",
        help="Only a failure with this exit code counts; others are UNRESOLVED.",
    ),
    flag("--crash", "Death by a signal is the failure, not a reason to abort."),
    flag("--exit-code-only", "Read nothing but the exit code: no failure signature, no tracing."),
    flag("--no-trace", "Do not record which lines the test runs."),
)

budget_options = together(
    setting(
        "--max-probes",
        "N",
        "Stop after this many test runs, with the best result so far.",
        type=click.IntRange(min=1),
        default=500,
        show_default=True,
    ),
    setting(
        "--max-duration", "TIME", "Stop after this long, as in 90, 30s or 5m.", type=Duration()
    ),
    setting(
        "--timeout",
        "TIME",
        "A probe that takes longer is UNRESOLVED; if the failing side does, the hang is the "
        "failure. By default it is learned from the first runs.",
        type=Duration(),
    ),
    setting(
        "--jobs",
        "N",
        "Run up to N probes at once. The result is the same as with one.",
        type=click.IntRange(min=1),
    ),
    flag("--resume", "Reuse the recorded verdicts of the same search."),
)

ignored_file_options = together(
    setting("--link", "PATH", "Let probes write to an ignored or outside path.", multiple=True),
    setting("--without", "PATH", "Leave an ignored path out of the worktrees.", multiple=True),
    setting(
        "--max-copy",
        "MIB",
        "Refuse to copy more than this many MiB of ignored files.",
        type=click.IntRange(min=0),
        default=2048,
        show_default=True,
    ),
)

worktree_options = together(
    setting("--setup", "SHELL", "Run this once in each worktree."),
    setting("--build", "SHELL", "Run this before each probe; if it fails, that is UNRESOLVED."),
    ignored_file_options,
    flag("--fresh", "Give every probe a pristine worktree."),
    flag("--keep-worktrees", "Leave the worktrees on disk."),
)

# A reduction must stand without its source, so its probes always run in a copy.
reduction_options = together(oracle_options, budget_options, worktree_options)

probe_options = together(
    reduction_options,
    setting(
        "--isolation",
        "auto|overlay|copy",
        "How probes are kept from your files. auto is overlay where the system allows it.",
        type=click.Choice(["auto", "overlay", "copy"]),
        default="auto",
        show_default=True,
    ),
)


class PlainFolder(NamedTuple):
    """A project that need not be a repository. Paths in options are given from its root."""

    root: Path
    prefix: str = ""


def from_root(
    repository: "Repository | PlainFolder", paths: tuple[str, ...], *, or_outside: bool = False
) -> tuple[str, ...]:
    """Paths as the user typed them, as seen from the root of the project."""

    def resolve(path: str) -> str:
        start = "" if path.startswith(_FROM_ROOT) else repository.prefix
        whole = repository.root / start / os.path.expanduser(path.removeprefix(_FROM_ROOT))
        relative = os.path.relpath(whole, repository.root)
        if relative.split("/")[0] in ((".",) if or_outside else (".", "..")):
            raise Refusal("usage", f"'{path}' is not inside the project; name a path below it.")
        return relative

    return tuple(map(resolve, paths))


def variables_from(assignments: tuple[str, ...]) -> dict[str, str]:
    """What --env gave. A bare name takes the value that it has here."""
    variables = {}
    for name, equals, value in (assignment.partition("=") for assignment in assignments):
        if not name or not (equals or name in os.environ):
            raise Refusal("usage", "--env takes NAME=VALUE, or the name of a variable that is set.")
        variables[name] = value if equals else os.environ[name]
    return variables


def recipe_from(
    given: Mapping[str, Any], repository: "Repository | PlainFolder", command: tuple[str, ...]
) -> "Recipe":
    from git_diffbisect.worktree.job import Recipe

    return Recipe(
        command,
        setup=given.get("setup") or None,
        build=given.get("build") or None,
        link=from_root(repository, given["link"], or_outside=True),
        without=from_root(repository, given["without"]),
        max_copy=given["max_copy"] * 2**20,
        fresh=given.get("fresh", False),
        keep_worktrees=given.get("keep_worktrees", False),
        isolation=given.get("isolation", "copy"),
    )


def probing_from(given: Mapping[str, Any], recipe: "Recipe", placement: "Placement") -> "Probing":
    """What `probe_options` parsed."""
    from git_diffbisect.probe.options import Budget, Oracle, Probing

    if given["exit_code_only"] and given["match"]:
        raise Refusal(
            "usage", "--match reads the output and --exit-code-only forbids it; drop one."
        )
    return Probing(
        recipe,
        Oracle(given["match"], given["exit_code"], given["crash"], given["exit_code_only"]),
        Budget(given["max_probes"], given["max_duration"]),
        placement,
        timeout=given["timeout"],
        resume=given["resume"],
    )
