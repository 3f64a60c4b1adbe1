"""The options that say which diff is searched and how hard, for `run` and `start`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from git_diffbisect.cli.options import flag, setting, tell, together
from git_diffbisect.errors import Refusal
from git_diffbisect.text import listed

if TYPE_CHECKING:
    from git_diffbisect.commands.searches import Keeping
    from git_diffbisect.diff import Changes, Sides
    from git_diffbisect.git import Repository
    from git_diffbisect.search.settings import Settings

_DEFAULT_CONFIDENCE = 0.99

diff_options = together(
    click.option(
        "--base",
        metavar="REV",
        help="The passing side.  [default: HEAD, or with nothing uncommitted, the merge base "
        "with the default branch]",
    ),
    click.option(
        "--target",
        metavar="REV",
        help="The failing side: a commit, A..B or REV^!.  [default: the working tree]",
    ),
    flag("--staged", "The failing side is the index."),
    setting("--keep", "PATHSPEC", "Leave these changes applied in every probe.", multiple=True),
    flag("--no-keep", "Search changed tests and scripts like any other change."),
)

effort_options = together(
    flag("--minimal", "Make every witness 1-minimal, whatever it costs."),
    flag("--fast", "Make one quick pass, which may leave a cluster."),
    click.option(
        "--lines/--no-lines",
        default=None,
        help="Go on inside every culprit, or inside none.  [default: inside the large ones]",
    ),
)


def names_a_diff(given: Mapping[str, Any]) -> bool:
    return given["staged"] or any(given.get(n) is not None for n in ("base", "target", "merge"))


def sides_from(given: Mapping[str, Any], repository: "Repository") -> "Sides":
    from git_diffbisect.commands.keeping import files_to_bring
    from git_diffbisect.diff import freeze
    from git_diffbisect.diff.branch import branch_if_clean
    from git_diffbisect.diff.sides import freeze_merge, with_files

    if given.get("merge") is not None:
        if given["base"] is not None or given["staged"]:
            raise Refusal("usage", "--merge names both sides of the diff; drop --base or --staged.")
        return freeze_merge(repository, given["target"] or "HEAD", given["merge"])
    sides = freeze(repository, given["base"], given["target"], given["staged"])
    if given["target"] is None:
        return sides if names_a_diff(given) else branch_if_clean(repository, sides, tell)
    command = given.get("command", ())
    if paths := files_to_bring(repository, sides, command, given["keep"], not given["no_keep"]):
        tell(f"Bringing along from your working tree: {listed(paths)}")
        return with_files(repository, sides, paths)
    return sides


def keeping_from(given: Mapping[str, Any], changes: "Changes") -> "Keeping":
    from git_diffbisect.commands.keeping import matching
    from git_diffbisect.commands.searches import Keeping

    return Keeping(matching(changes, given["keep"]), tests=not given["no_keep"])


def settings_from(given: Mapping[str, Any]) -> "Settings":
    """A person needs no reruns and cannot be traced, so `start` lacks those options."""
    from git_diffbisect.search.settings import Effort, Settings

    if given["minimal"] and given["fast"]:
        raise Refusal("usage", "--minimal and --fast ask for opposite things; drop one.")
    confidence = given.get("confidence")
    repeats = any(map(given.get, ("flaky", "slower", "metric")))
    if confidence and not repeats:
        raise Refusal(
            "usage", "--confidence applies only to a flaky failure or a number; add --flaky."
        )
    efforts = [effort for effort in Effort if given.get(effort)]
    return Settings(
        effort=efforts[0] if efforts else Effort.DEFAULT,
        confirm=given.get("confirm", 0),
        lines=given["lines"],
        confidence=(confidence or _DEFAULT_CONFIDENCE) if repeats else None,
        trace=not given.get("no_trace", True),
        focus=given.get("focus", True),
    )
