"""What a finished reduction tells the user."""

from collections.abc import Iterator
from pathlib import Path

from git_diffbisect.reduce.record import Holdout, Record, Size, report_path
from git_diffbisect.search.model import Stop
from git_diffbisect.text import counted, listed

_STOPS: dict[str, str] = {
    Stop.PROBES: "the budget of runs is spent. Go on with --resume and a larger --max-probes.",
    Stop.DURATION: "the time is up. Go on with --resume and a longer --max-duration.",
    Stop.INTERRUPT: "it was interrupted. Go on with --resume.",
    Stop.DISAGREEMENT: "smaller ones did not fail in a fresh copy. Try again with --fresh.",
}


def summarize(record: Record, output: Path) -> Iterator[str]:
    yield f"Before: {_size(record.before)}"
    yield f"After:  {_size(record.after)}, in {counted(record.probes, 'run')}"
    yield f"It failed again in a fresh copy: {record.oracle.summary}"
    if not record.after.files:
        yield "No file is needed for that. If it is too wide a failure, narrow it with --match."
    if record.borrowed:
        yield f"Served the probes, but not exported: {listed(record.borrowed)}"
    if record.lost_modules:
        yield (
            f"The payload imports {listed(record.lost_modules)}, which it no longer holds. If an "
            "installed copy failed in place of yours, uninstall that or add --keep."
        )
    if record.holdout:
        yield _certificate(record.holdout)
    if record.stop:
        yield f"This is only the best tree so far: {_STOPS[record.stop]}"
    yield f"Report: {report_path(output)}"


def _size(size: Size) -> str:
    return f"{counted(size.files, 'file')}, {counted(size.bytes, 'byte')}"


def _certificate(holdout: Holdout) -> str:
    bound = int(holdout.lower_bound * 1000) / 1000  # never rounded up
    seen = (
        f"it failed in {holdout.failures} of {counted(holdout.runs, 'holdout run')}, so with "
        f"{holdout.confidence:.0%} confidence at a rate of at least {bound}"
    )
    if holdout.certified:
        return f"Certified: {seen}."
    return f"Not certified: {seen}, short of {holdout.min_rate:g}. More runs tighten the bound."
