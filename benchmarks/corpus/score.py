"""Score one bisector on one case.

Nothing that a tool says about itself is trusted: test runs are counted by a wrapper, and its
answer is applied to a fresh copy of the broken tree and tested there.
"""

import math
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.corpus.build import build
from benchmarks.corpus.case import Case
from benchmarks.corpus.programs import hunks, plain_git
from benchmarks.corpus.tools import PEERS, TOOLS, Job, peer_program

_CHECK_SECONDS = 30


@dataclass(frozen=True)
class Row:
    tool: str
    case: str
    hunks: int
    runs: int
    bisection: int  # runs that a perfect binary search would need
    seconds: float
    passes: bool
    on_target: bool
    lines: int
    reference_lines: int

    @property
    def solved(self) -> bool:
        return self.passes and self.on_target and self.lines <= 2 * self.reference_lines + 10

    @property
    def ratio(self) -> float:
        return self.runs / self.bisection


def score(case: Case, tool: str, flags: list[str], timeout: int) -> Row:
    if tool in PEERS:
        peer_program()  # installing it is not part of its time
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        repo = build(case, scratch / "repo")
        copy = Path(shutil.copytree(repo, scratch / "copy", symlinks=True))
        plain_git("add", "-A", cwd=copy)  # the copy's index now holds the broken tree
        hunk_count = len(hunks(copy, "--cached"))
        job = Job(case, repo, copy, scratch / "runs", flags, timeout)
        job.counter.touch()

        started = time.monotonic()
        TOOLS[tool](job)
        seconds = time.monotonic() - started

        plain_git("add", "--intent-to-add", "--ignore-removal", ".", cwd=copy)
        return Row(
            tool=tool,
            case=case.name,
            hunks=hunk_count,
            runs=job.counter.stat().st_size,
            bisection=case.causes * math.ceil(math.log2(hunk_count)) + 3,
            seconds=round(seconds, 1),
            on_target=_touches_a_place(case, copy),
            passes=_passes(case, copy),
            lines=sum(hunk.old_lines + hunk.new_lines for hunk in hunks(copy)),
            reference_lines=case.revert_lines,
        )


def _touches_a_place(case: Case, reverted: Path) -> bool:
    # The old side of this diff is the bad release. An insertion touches both of its neighbours.
    return any(
        hunk.old_start <= place.last
        and hunk.old_start + (hunk.old_lines - 1 if hunk.old_lines else 1) >= place.first
        for place in case.places
        for hunk in hunks(reverted, "--", place.path)
    )


def _passes(case: Case, tree: Path) -> bool:
    try:
        done = subprocess.run(
            case.command, cwd=tree, capture_output=True, check=False, timeout=_CHECK_SECONDS
        )
    except subprocess.TimeoutExpired:
        return False
    return not done.returncode
