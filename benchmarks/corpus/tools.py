"""Start each bisector on a case, and revert what it names in a copy of the broken tree."""

import contextlib
import json
import os
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from benchmarks.corpus.case import Case
from benchmarks.corpus.programs import CACHE, NO_GIT_CONFIG, hunks, plain_git, run
from git_diffbisect.git import GitError, unlocated_environment
from git_diffbisect.text import printable, tail
from git_diffbisect.worktree.process import MARK, end_marked

_PEER_VERSION = "0.1.0"
_COUNTING = 'echo >>"$0"; exec "$@"'
# Exit 125 unless the error line is the one that the full diff gives.
_SAME_FAILURE = """echo >>"$0"; out=$("$@" 2>&1) && exit 0
line=$(printf '%s\\n' "$out" | grep -E '^[A-Za-z_.]*(Error|Exception)' | tail -n 1)
[ -e "$0.line" ] || printf %s "$line" >"$0.line"
[ "$line" = "$(cat "$0.line")" ] && exit 1; exit 125"""


@dataclass(frozen=True)
class Job:
    case: Case
    repo: Path  # the tool runs here
    copy: Path  # the tool's answer is reverted here
    counter: Path  # grows by one byte with each test run
    flags: list[str]
    timeout: int

    def launch(self, argv: list[str | Path], wrapper: str = _COUNTING) -> None:
        test = ["sh", "-c", wrapper, str(self.counter), *self.case.command]
        search_path = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
        mark = str(self.repo)
        done = subprocess.run(
            ["timeout", "-k", "10", str(self.timeout), *argv, *self.flags, "--", *test],
            cwd=self.repo,
            env=unlocated_environment() | NO_GIT_CONFIG | {"PATH": search_path, MARK: mark},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        end_marked(mark)  # a check left looping would slow every later case
        if not self.counter.stat().st_size:  # a mistyped flag must not look like a plain miss
            print(f"{self.case.name}: the tool never ran the check", file=sys.stderr)
            for line in tail(os.fsdecode(done.stderr)):
                print(f"  | {printable(line)}", file=sys.stderr)


def _diffbisect(job: Job, options: tuple[str, ...] = (), subcommand: str = "run") -> None:
    patch = job.counter.with_suffix(".patch")
    job.launch(["git", "diffbisect", subcommand, "--patch", patch, *options])
    with contextlib.suppress(GitError):  # no patch, or one that does not apply, is a miss
        plain_git("apply", patch, cwd=job.copy)


def _fix(job: Job) -> None:
    """The sides are swapped: the bad release is base, and the patch is a fix from the good one."""
    plain_git("add", "-A", cwd=job.repo)
    plain_git("commit", "-q", "-m", "The bad release", cwd=job.repo)
    _diffbisect(job, ("--base", "HEAD", "--target", "HEAD^"), "fix")


@cache
def peer_program() -> Path:
    """commit-delta, installed once in an environment of its own."""
    environment = CACHE.absolute() / f"commit-delta-{_PEER_VERSION}"
    program = environment / "bin" / "commit-delta"
    if not program.exists():
        run(sys.executable, "-m", "venv", environment)
        run(environment / "bin" / "pip", "install", "-q", f"commit-delta=={_PEER_VERSION}")
    return program


def _commit_delta(job: Job, wrapper: str = _COUNTING) -> None:
    report = job.counter.with_suffix(".json")
    job.launch([peer_program(), "--json", report], wrapper)
    named = json.loads(report.read_bytes())["minimal"] if report.exists() else []
    for path in {hunk["path"] for hunk in named}:
        _revert(job.copy, path, [hunk["hunk_index"] for hunk in named if hunk["path"] == path])


def _revert(repo: Path, path: str, hunk_numbers: list[int]) -> None:
    file = repo / path
    try:
        before = plain_git("show", f"HEAD:{path}", cwd=repo).splitlines(keepends=True)
    except GitError:  # the bad release added it
        file.unlink()
        return
    after = file.read_bytes().splitlines(keepends=True) if file.exists() else []
    changes = hunks(repo, "--cached", "--", path)
    for number in sorted(hunk_numbers, reverse=True):
        hunk = changes[number - 1]
        # An empty side is numbered by the line before it.
        old, new = hunk.old_start - bool(hunk.old_lines), hunk.new_start - bool(hunk.new_lines)
        after[new : new + hunk.new_lines] = before[old : old + hunk.old_lines]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(b"".join(after))


PEERS: dict[str, Callable[[Job], None]] = {
    "commit-delta": _commit_delta,
    "commit-delta+wrapper": partial(_commit_delta, wrapper=_SAME_FAILURE),
}
TOOLS: dict[str, Callable[[Job], None]] = {
    "diffbisect": _diffbisect,
    "no-trace": partial(_diffbisect, options=("--no-trace",)),
    "exit-code-only": partial(_diffbisect, options=("--exit-code-only",)),
    "fix": _fix,
    **PEERS,
}
