"""The sentences of a report, worded once for the terminal and the page."""

import os
import shlex
from collections.abc import Sequence

from git_diffbisect.diff.sides import Source
from git_diffbisect.report.model import Breakage, Hunk, Report
from git_diffbisect.search.model import Stop
from git_diffbisect.subset import Subset
from git_diffbisect.text import counted

MAX_LISTED = 6
MAX_COMMAND_LENGTH = 60

# Why the search stopped, and what to add to the same command in order to go on.
_STOPS = {
    Stop.PROBES: (
        "The search used up its budget of test runs.",
        "run it again with --resume and a larger --max-probes",
    ),
    Stop.DURATION: (
        "The search ran out of time.",
        "run it again with --resume and a longer --max-duration",
    ),
    Stop.INTERRUPT: ("The search was interrupted.", "run it again with --resume"),
    Stop.FAST: ("The one pass of --fast ended here.", "run it again without --fast"),
    Stop.UNRESOLVED: (
        "The smaller reverts could not be tested.",
        "see why in the probes' output; if they timed out, run it again with a longer --timeout",
    ),
    Stop.DISAGREEMENT: (
        "The same code both passed and failed, so the test may be flaky.",
        "run it again with --flaky",
    ),
}


def headline(report: Report) -> str:
    total = counted(len(report.regions), "hunk")
    if report.culprits:
        found = counted(len(report.culprits), "culprit")
        them = "it" if len(report.culprits) == 1 else "them"
        return f"Found {found} among {total}: {_verdict(report)} with {them} reverted."
    if report.cluster:
        size = counted(len(report.cluster), "suspect")
        return f"No culprit is confirmed. A cluster of {size} is left, out of {total}."
    return f"No result: the search stopped before any revert among {total} was shown to pass."


def _verdict(report: Report) -> str:
    command = shlex.join(report.command)
    if not command:
        return "you found it good"
    return f"`{command}` passes" if len(command) <= MAX_COMMAND_LENGTH else "the test passes"


def stopped(report: Report) -> str:
    if report.stop is None:
        return ""
    why, _ = _STOPS[report.stop]
    if report.culprits:
        return f"{why} The revert holds, but the search had more to check."
    return f"{why} Some of these may be innocent." if len(report.cluster) > 1 else why


def way_on(report: Report) -> str:
    """How to finish a search that stopped early."""
    if report.stop is None:
        return ""
    if not report.command:
        return "To narrow it down, take back a skip or a doubtful answer: git diffbisect undo"
    return f"To finish the search, {_STOPS[report.stop][1]}."


def witness(report: Report, cause: Breakage) -> str:
    names = listed(report.ids(cause.witness))
    if not cause.witness:
        return ""
    if len(cause.witness) == 1:
        return f"{names} alone is enough to make base fail."
    if cause.witness_minimal:
        return f"{names} make base fail together, and each of them is needed."
    hint = " (--minimal finds out)" if report.command else ""
    if len(cause.witness | report.kept) == len(report.regions):
        return f"Less than the whole diff may be enough to make base fail{hint}."
    return f"{names} make base fail together; not all of them may be needed{hint}."


def alternatives(report: Report) -> str:
    choices = ["+".join(_shortened(report.ids(choice))) for choice in report.alternatives]
    if not choices:
        return ""
    if len(choices) == 1:
        return f"Reverting only {choices[0]} also passes."
    any_one = "either one" if len(choices) == 2 else "any one"
    return f"Reverting {any_one} is enough: {listed(choices, 'or')}."


def never_passed(report: Report, folder: str = "") -> str:
    if not report.never_passed:
        return ""
    return (
        f"This test never passed: {_paths(report, report.never_passed, folder)}. Only reverting "
        "the test itself helps, so it is wrong, or it expects code that is not written yet."
    )


def kept(report: Report, folder: str = "") -> str:
    if not report.kept:
        return ""
    return f"Kept applied in every probe: {_paths(report, report.kept, folder)}."


def evidence(report: Report) -> str:
    if not report.suspects or not report.passes:
        return ""
    times = {1: "once", 2: "twice"}.get(report.passes, f"{report.passes:,} times")
    label = "Confirmed" if report.culprits else "Seen"
    sure = ""
    if report.confidence is not None:
        # Rounded down, and never to certainty.
        sure = f", with {min(int(report.confidence * 1000 + 1e-9), 999) / 10:g}% confidence"
    return f"{label}: passed {times} with {reverted(report)} reverted{sure}."


def reverted(report: Report) -> str:
    """What the revert takes out."""
    if report.cluster:
        return "the whole cluster"
    return "the culprit" if len(report.culprits) == 1 else "the culprits"


def effort(report: Report) -> str:
    tally = report.tally
    if not report.command:
        return f"{counted(tally.run, 'answer')}."
    minutes, seconds = divmod(round(tally.seconds), 60)
    time = f"{minutes} min {seconds} s" if minutes else f"{tally.seconds:.1f} s"
    extras = [
        f"{tally.resumed:,} resumed" if tally.resumed else "",
        f"{tally.speculative:,} more run ahead" if tally.speculative else "",
    ]
    aside = f" ({', '.join(filter(None, extras))})" if any(extras) else ""
    backend = report.backend.get("name", "host")
    where = "" if backend == "host" else f", on {backend}"
    return f"{counted(tally.run, 'test run')}{aside} in {time}{where}."


def compared(report: Report) -> str:
    sides = report.sides
    full = {Source.WORKING_TREE: "the working tree", Source.INDEX: "the index"}
    base = sides.base_commit[:10] if sides.base_commit else "the empty tree"
    return f"{full.get(sides.source, sides.full_commit[:10])} against {base}"


def place(hunk: Hunk, folder: str = "") -> str:
    """path:line, as seen from the user's folder."""
    path = relative(hunk.path, folder)
    return f"{path}:{hunk.line}" if hunk.line else path


def relative(path: str, folder: str) -> str:
    return os.path.relpath(f"/{path}", f"/{folder}")


def listed(names: Sequence[str], conjunction: str = "and") -> str:
    *first, last = _shortened(names) or [""]
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def _shortened(names: Sequence[str]) -> list[str]:
    if len(names) <= MAX_LISTED:
        return list(names)
    return [*names[: MAX_LISTED - 1], f"{len(names) - MAX_LISTED + 1:,} more"]


def _paths(report: Report, subset: Subset, folder: str) -> str:
    paths = dict.fromkeys(hunk.path for hunk in report.named(subset))
    return listed([relative(path, folder) for path in paths])
