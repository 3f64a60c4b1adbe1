"""The finding as a decision record, ready for the end of a commit message."""

import os
import secrets
import shlex
import string
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from git_diffbisect.errors import Refusal
from git_diffbisect.history.records.syntax import PATH_KEY
from git_diffbisect.report import wording
from git_diffbisect.report.model import Hunk, Report
from git_diffbisect.report.numbers import levels
from git_diffbisect.subset import Subset
from git_diffbisect.text import counted, listed, printable, without_escapes

MAX_DESCRIBED = 3  # culprits of one cause; more are only named
MAX_CODE_LENGTH = 60
MAX_TEXT_LENGTH = 200
ID_LENGTH = 8


def as_trailers(report: Report) -> str:
    if report.is_fix:
        raise Refusal("no-culprits", "The last search found a fix, so it ruled no change out.")
    if not report.culprits:
        raise Refusal(
            "no-culprits",
            "The last search confirmed no culprit, so there is nothing to record; "
            "`git diffbisect show` tells how to finish it.",
        )
    paths = dict.fromkeys(hunk.path for hunk in report.named(report.culprits))
    name = "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(ID_LENGTH))
    return "\n".join(
        [
            *(f"Ruled-out: {statement}" for statement in _ruled_out(report)),
            f"Verified: {_verified(report)}",
            *(f"{PATH_KEY}: {quote(os.fsencode(path))}" for path in paths),
            f"Record-Id: r-{name}",
        ]
    )


def _ruled_out(report: Report) -> Iterator[str]:
    causes = [(cause.culprits & report.culprits, cause.summary) for cause in report.causes]
    causes.append((report.culprits - Subset.union(culprits for culprits, _ in causes), ""))
    for culprits, summary in causes:
        if culprits:
            # The first bar divides the value, and the format has no escape for it.
            change = _change(report, report.named(culprits)).replace("|", "¦")
            failure = _one_line(summary, MAX_TEXT_LENGTH)
            effect = f"{report.words.does} {_test(report)}"
            yield f"{change} | {effect}{f': {failure}' if failure else ''}"


def _change(report: Report, hunks: Sequence[Hunk]) -> str:
    if len(hunks) > MAX_DESCRIBED:
        return f"the changes at {_places(hunks)}"
    return " together with ".join(_edit(report, hunk) for hunk in hunks)


def _edit(report: Report, hunk: Hunk) -> str:
    """Hunk ids mean nothing after the search, so the change is told by its code."""
    place = _places([hunk])
    diff = report.diffs.get(hunk.id)
    if diff is None:
        return f"the change at {place}"
    if diff.note:
        return f"{place} ({_one_line(diff.note, MAX_TEXT_LENGTH)})"
    old, new = (
        _one_line(" ".join(line.text for line in diff.lines if line.sign == sign), MAX_CODE_LENGTH)
        for sign in "-+"
    )
    if old == new:
        return f"the change at {place}"
    if old and new:
        return f"`{new}` in place of `{old}` at {place}"
    return f"adding `{new}` at {place}" if new else f"removing `{old}` at {place}"


def _verified(report: Report) -> str:
    places = _places(report.named(report.culprits))
    if figures := levels(report):
        measured = f"{_test(report)} was measured on {wording.compared(report)}"
        return f"{measured}, and with only {places} reverted. {figures}"
    runs = f" ({counted(report.passes, 'run')})" if report.passes else ""
    return (
        f"{_test(report)} fails on {wording.compared(report)}, "
        f"and passes with only {places} reverted{runs}"
    )


def _test(report: Report) -> str:
    command = _one_line(shlex.join(report.command), MAX_TEXT_LENGTH)
    return f"`{command}`" if command else "the manual test"


def _places(hunks: Sequence[Hunk]) -> str:
    return printable(listed([wording.place(hunk) for hunk in hunks]))


def _one_line(text: str, length: int) -> str:
    line = printable(" ".join(without_escapes(text).split()))
    return line if len(line) <= length else line[: length - 3] + "..."
