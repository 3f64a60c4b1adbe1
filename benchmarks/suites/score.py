"""Score the search on one case. Its answer is applied, and tested with the whole suite."""

import contextlib
import json
import os
import shlex
import subprocess
import sysconfig
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.corpus.programs import NO_GIT_CONFIG, hunks, plain_git
from benchmarks.scoring import Score, bisection_runs, changed_lines, touches_a_place
from benchmarks.suites.build import build, check_out, index_tree
from benchmarks.suites.case import Case
from git_diffbisect.errors import Refusal
from git_diffbisect.git import GitError, unlocated_environment


@dataclass(frozen=True)
class Row(Score):
    language: str
    status: str
    whole_runs: int  # like `runs`, as the search reports them
    suite_seconds: float
    test_lines: int  # of test code, which `lines` leaves out

    @property
    def solved(self) -> bool:
        return self.status == "complete" and not self.test_lines and super().solved

    @property
    def cost(self) -> float:
        """The time of the search, in runs of the suite."""
        return self.seconds / self.suite_seconds

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {"cost": self.cost}


def score(case: Case, flags: list[str], timeout: int) -> Row:
    repo = build(case)
    if _passes(case.check, repo, timeout):
        raise Refusal("bad-case", f"The suite of {case.name} does not fail on this machine.")
    hunk_count, full = len(hunks(repo, "--cached")), index_tree(repo)
    patch = repo.with_name("revert.patch")
    patch.unlink(missing_ok=True)
    started = time.monotonic()
    _passes(case.command, repo, timeout)  # timed warm, as a developer's second run would be
    suite_seconds = time.monotonic() - started

    options = shlex.join(["--json", "--patch", str(patch), *flags])
    done, seconds = _timed(f"git diffbisect {options} -- {case.typed}", repo, timeout)
    result = json.loads(done.stdout or '{"status": "no output"}')
    repo.with_name("report.json").write_text(json.dumps(result, indent=1))
    probes = [probe for probe in result.get("log", []) if not probe["memoized"]]

    with contextlib.suppress(GitError):  # no patch, or one that does not apply, is a miss
        plain_git("apply", "--index", patch, cwd=repo)
    source = [".", *(f":(exclude){path}" for path in case.tests)]
    return Row(
        case=case.name,
        language=case.language,
        hunks=hunk_count,
        status=result.get("error", {}).get("code") or result.get("stop") or result["status"],
        runs=result.get("probes", {}).get("run", 0),
        whole_runs=sum(not probe.get("focused") for probe in probes),
        bisection=bisection_runs(case.causes, hunk_count),
        seconds=round(seconds, 2),
        suite_seconds=round(suite_seconds, 3),
        passes=_passes(case.check, repo, timeout),
        on_target=touches_a_place(case.places, repo, "--cached", full),
        lines=changed_lines(repo, "--cached", full, "--", *source),
        test_lines=changed_lines(repo, "--cached", full, "--", *case.tests),
        reference_lines=case.revert_lines,
    )


def defects(case: Case, timeout: int) -> list[str]:
    """What makes the case unsound on this machine."""
    repo = build(case)
    found = ["full passes"] if _passes(case.check, repo, timeout) else []
    check_out(repo, "HEAD")
    return found if _passes(case.check, repo, timeout) else [*found, "base fails"]


def _passes(command: str, repo: Path, timeout: int) -> bool:
    # Python may take stale bytecode for a file's new content.
    listing = "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "*.pyc", ":!.venv"
    for stale in plain_git(*listing, cwd=repo).split(b"\0")[:-1]:
        (repo / os.fsdecode(stale)).unlink()
    done, _ = _timed(f"sh -c {shlex.quote(command)}", repo, timeout)
    return not done.returncode


def _timed(line: str, repo: Path, timeout: int) -> tuple[subprocess.CompletedProcess[bytes], float]:
    search_path = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
    env = unlocated_environment() | NO_GIT_CONFIG | {"PATH": search_path}
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # a developer's runs have their bytecode
    started = time.monotonic()
    done = subprocess.run(
        f"timeout -k 10 {timeout} {line}",
        shell=True,
        cwd=repo,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    return done, time.monotonic() - started
