"""The report for a terminal: the answer first, the next command last, and short at any size."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from git_diffbisect.git import Repository
from git_diffbisect.report import numbers, wording
from git_diffbisect.report.advice import Advice
from git_diffbisect.report.leftovers import leftovers
from git_diffbisect.report.model import Diff, Hunk, Line, Report
from git_diffbisect.text import counted, listed, printable, without_escapes

MAX_DIFFS = 6
MAX_COMPANION_DIFFS = 3
MAX_PLACES = 10
MAX_CAUSES = 5
MAX_COMMITS = 3
MAX_RECORD_PATHS = 3
MAX_WIDTH = 160
LINES_FOR_DIFFS = 30  # shared by all that are shown

_LINE_STYLES: dict[str, dict[str, Any]] = {
    "-": {"fg": "red"},
    "+": {"fg": "green"},
    " ": {},
    "\\": {"dim": True},
}


def as_text(repository: Repository, report: Report, advice: Advice) -> str:
    """With colour codes, which `click.echo` drops where they are not wanted."""
    folder, install = repository.prefix, report.dependencies.install
    paragraphs = [
        [
            _say(wording.headline(report), bold=True),
            *(_say(line, fg="yellow") for line in (wording.stopped(report), *leftovers(report))),
        ],
        [_say(numbers.levels(report))],
        *_suspects(report, folder),
        list(_inside(report)),
        [*_causes(report), _say(wording.alternatives(report)), _say(wording.moved_along(report))],
        *_companions(report, folder),
        [
            _say(wording.unproven(report)),
            _say(wording.sides_alone(report), bold=True),
            _say(wording.only_tests(report, folder), fg="yellow"),
            _say(wording.set_apart(report, folder), fg="yellow"),
        ],
        *_records(report),
        [
            _say(wording.evidence(report)),
            _say(wording.kept(report, folder)),
            _say(wording.from_record(report)),
            _say(wording.misled(report)),
            _say(f"{wording.effort(report)} {_outputs(repository, report)}".strip(), dim=True),
            *map(_say, advice.notes),
        ],
        [
            _say(advice.failure_purpose),
            _say(advice.failure_command and f"  {advice.failure_command}", bold=True),
        ],
        [_say(wording.way_on(report), bold=True)],
        [_say(advice.purpose), _say(advice.command and f"  {advice.command}", bold=True)],
        [_say(install and "Then install it:"), _say(install and f"  {install}", bold=True)],
    ]
    blocks = ("\n".join(filter(None, lines)) for lines in paragraphs)
    return "\n\n".join(filter(None, blocks))


def _say(text: str, **style: Any) -> str:
    """Every word of the report passes through here, so none can steer the terminal."""
    return click.style(printable(text), **style) if text and style else printable(text)


def _clipped(text: str) -> str:
    return text if len(text) <= MAX_WIDTH else text[: MAX_WIDTH - 3] + "..."


def _suspects(report: Report, folder: str) -> Iterator[list[str]]:
    hunks = report.named(report.blamed)
    if report.cluster and len(hunks) > MAX_DIFFS:
        yield list(_by_file(hunks, folder))
        return
    shown = [hunk for hunk in hunks[:MAX_DIFFS] if hunk.id in report.diffs]
    for hunk in shown:
        diff, room = report.diffs[hunk.id], max(3, LINES_FOR_DIFFS // (2 * len(shown)))
        ran = Diff("", diff.where_to_look, 0, len(diff.where_to_look))
        yield [
            _heading(report, hunk, folder),
            _say(f"  {wording.where_to_look(diff)}" if ran.lines else ""),
            *(_diff(ran, 2 * room, 0) if ran.lines else _diff(diff, room, 2 * (len(shown) < 4))),
            *_commits(report, "written in", hunk.commits),
            *_commits(report, "replaces lines from", diff.replaces),
        ]
    rest = [hunk for hunk in hunks if hunk not in shown]
    yield [_heading(report, hunk, folder) for hunk in rest[:MAX_PLACES]] + [
        _more(len(rest) - MAX_PLACES, report.words.hunk)
    ]


def _companions(report: Report, folder: str) -> Iterator[list[str]]:
    hunks = list(dict.fromkeys(h for c in report.causes[:MAX_CAUSES] for h in report.companions(c)))
    for hunk in hunks[:MAX_COMPANION_DIFFS]:
        yield [
            _heading(report, hunk, folder, wording.role(report, hunk)),
            *_diff(report.diffs[hunk.id], 5, 0),
            *_commits(report, "written in", hunk.commits),
        ]
    rest = hunks[MAX_COMPANION_DIFFS:]
    yield [_heading(report, h, folder, wording.role(report, h)) for h in rest[:MAX_PLACES]] + [
        _more(len(rest) - MAX_PLACES, "hunk")
    ]


def _inside(report: Report) -> Iterator[str]:
    yield _say(wording.inside(report), bold=True)
    if found := report.inside:
        hunks = [hunk for hunk in found.hunks if hunk.id in found.diffs]
        for hunk in hunks[:MAX_DIFFS]:
            diff = found.diffs[hunk.id]
            yield f"{_say(wording.place(hunk), fg='cyan', bold=True)}  {_say(diff.note)}".rstrip()
            yield from _diff(diff, max(3, LINES_FOR_DIFFS // (2 * len(hunks))), 2)
        yield _more(len(found.culprits) - MAX_DIFFS, "culprit")


def _heading(report: Report, hunk: Hunk, folder: str, role: str = "") -> str:
    diff, role = report.diffs.get(hunk.id), "suspect" if report.cluster else role
    facts = numbers.share(report, hunk), wording.origin(report, hunk)
    labels = [hunk.id, role, *facts, diff.note if diff else ""]
    place = _say(wording.place(hunk, folder), fg="cyan", bold=True)
    if hunk.upgrade:
        upgrade = _say(labels.pop() or str(hunk.upgrade), bold=True)
        place = f"{upgrade}  {place}"
    return f"{place}  {_say(', '.join(filter(None, labels)), dim=True)}"


def _by_file(hunks: Sequence[Hunk], folder: str) -> Iterator[str]:
    sizes = Counter(hunk.path for hunk in hunks)
    for path, size in sizes.most_common(MAX_PLACES):
        first = next(hunk for hunk in hunks if hunk.path == path)
        yield f"  {_say(wording.place(first, folder), fg='cyan')}  {counted(size, 'suspect')}"
    yield _more(len(sizes) - MAX_PLACES, "file")


def _more(number: int, noun: str) -> str:
    if number <= 0:
        return ""
    more = counted(number, f"more {noun}")
    return _say(f"  ... and {more}; `git diffbisect show --json` lists all", dim=True)


def _diff(diff: Diff, lines_a_side: int, context: int) -> Iterator[str]:
    width = max((len(str(line.number)) for line in diff.lines if line.number), default=0)

    def row(line: Line) -> str:
        number = line.number if line.sign in "+ " else ""
        text = _clipped(f"{line.sign} {line.text}")
        return f"{_say(f'  {number:>{width}}', dim=True)} {_say(text, **_LINE_STYLES[line.sign])}"

    for position, (sign, group) in enumerate(groupby(diff.lines, lambda line: line.sign)):
        lines = list(group)
        if sign == " ":
            yield from map(row, lines[:context] if position else lines[::-1][:context][::-1])
            continue
        total = {"-": diff.removed, "+": diff.added}.get(sign, 1)
        room = total if total <= lines_a_side + 1 else lines_a_side
        yield from map(row, lines[:room])
        if total > room:
            verb = "removed" if sign == "-" else "added"
            yield _say(f"  {'':{width}} ... {total - room:,} more lines {verb}", dim=True)


def _commits(report: Report, label: str, ids: Sequence[str]) -> Iterator[str]:
    for commit in (report.commits[name] for name in ids[:MAX_COMMITS]):
        about = _say(f"{_clipped(commit.subject)} ({_clipped(commit.author)}, {commit.date})")
        yield f"  {label} {_say(commit.id[:10], fg='yellow')} {about}"
    if len(ids) > MAX_COMMITS:
        yield _say(f"  ... and {counted(len(ids) - MAX_COMMITS, 'more commit')}", dim=True)


def _causes(report: Report) -> Iterator[str]:
    several, one = len(report.causes) > 1, f"{report.words.cause}:"
    if several:
        yield _say(f"{len(report.causes):,} independent causes:", bold=True)
    for number, cause in enumerate(report.causes[:MAX_CAUSES], 1):
        label = f"{number}. {listed(report.ids(cause.culprits))}:" if several else one
        summary = _clipped(without_escapes(cause.summary))
        values = (f"  {_clipped(line)}" for line in cause.values)
        details = *values, wording.broke(report, cause), wording.witness(report, cause)
        first, *rest = filter(None, [summary, *details, " "])
        yield f"{_say(label, bold=True)} {_say(first)}"
        yield from (_say(f"   {line}") for line in rest[:-1])
    yield _more(len(report.causes) - MAX_CAUSES, "cause")


def _records(report: Report) -> Iterator[list[str]]:
    for text in list(report.records.values())[:MAX_RECORD_PATHS]:
        yield [_say(line) for line in text.split("\n")]
    if len(report.records) > MAX_RECORD_PATHS:
        yield [_say("More culprits' paths have records: git diffbisect why", dim=True)]


def _outputs(repository: Repository, report: Report) -> str:
    if not report.output_folder or not os.path.isdir(report.output_folder):
        return ""
    folder = Path(report.output_folder)
    if folder.is_relative_to(repository.root):
        folder = Path(os.path.relpath(folder, repository.root / repository.prefix))
    return f"Their output is in {folder}"
