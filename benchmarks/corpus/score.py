"""Score one bisector on one case.

Nothing that a tool says about itself is trusted: test runs are counted by a wrapper, and its
answer is applied to a fresh copy of the broken tree and tested there.
"""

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
from benchmarks.scoring import Score, bisection_runs, changed_lines, touches_a_place

_CHECK_SECONDS = 30


@dataclass(frozen=True)
class Row(Score):
    tool: str


def score(case: Case, tool: str, flags: list[str], timeout: int) -> Row:
    if tool in PEERS:
        peer_program()  # installing it is not part of its time
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryDirectory() as aside:
        scratch = Path(name)
        repo = build(case, scratch / "repo")
        copy = Path(shutil.copytree(repo, scratch / "copy", symlinks=True))
        plain_git("add", "-A", cwd=copy)  # the copy's index now holds the broken tree
        hunk_count = len(hunks(copy, "--cached"))
        job = Job(case, repo, copy, Path(aside, "runs"), flags, timeout)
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
            bisection=bisection_runs(case.causes, hunk_count),
            seconds=round(seconds, 1),
            on_target=touches_a_place(case.places, copy),
            passes=_passes(case, copy),
            lines=changed_lines(copy),
            reference_lines=case.revert_lines,
        )


def _passes(case: Case, tree: Path) -> bool:
    try:
        done = subprocess.run(
            case.command, cwd=tree, capture_output=True, check=False, timeout=_CHECK_SECONDS
        )
    except subprocess.TimeoutExpired:
        return False
    return not done.returncode
