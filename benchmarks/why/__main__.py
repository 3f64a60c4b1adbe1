"""Compare `why` with `git log` on a repository, or on a generated history.

The history has 550 commits and 1,000 paths, with 878 pairs of a path and an active record. Recall
is the share of those pairs whose id is shown, with 24 characters of a statement. "Retired" counts
superseded or expired records that are shown, and "stray" those shown for the wrong path. Under the
budget of 800 tokens, `git log` is cut to 3,200 characters.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.why.generate import generate
from benchmarks.why.key import answer_key, git
from benchmarks.why.score import CHARACTERS_PER_TOKEN, score

PATHS_PER_CALL = 1_000
TIMED_PATHS = 5


def why(root: Path, paths: Sequence[str], budget: int) -> dict[str, str]:
    texts = {}
    for start in range(0, len(paths), PATHS_PER_CALL):
        command = [sys.executable, "-m", "git_diffbisect", "why", "--json", f"--budget={budget}"]
        some = paths[start : start + PATHS_PER_CALL]
        done = subprocess.run([*command, "--", *some], cwd=root, capture_output=True, check=True)
        texts |= {entry["path"]: entry["text"] for entry in json.loads(done.stdout)["paths"]}
    return texts


def git_log(root: Path, paths: Sequence[str], *options: str) -> dict[str, str]:
    return {path: git(root, "--literal-pathspecs", "log", *options, "--", path) for path in paths}


def compare(root: Path, budget: int) -> None:
    key = answer_key(root)
    paths = list(key)
    start = time.perf_counter()
    rows = {f"why, {budget} tokens": why(root, paths, budget)}
    ours = time.perf_counter() - start
    rows["why, no limit"] = why(root, paths, 0)
    seconds = []
    for options in ((), ("--follow", "--notes=commitlore")):
        start = time.perf_counter()
        logs = git_log(root, paths, *options)
        seconds.append(time.perf_counter() - start)
        name = " ".join(["git log", *options])
        limit = budget * CHARACTERS_PER_TOKEN or None
        rows[f"{name}, {budget} tokens"] = {path: log[:limit] for path, log in logs.items()}
        rows[f"{name}, no limit"] = logs

    scores = {name: score(key, texts) for name, texts in rows.items()}
    active = sorted(sum(not record.is_retired for record in some) for some in key.values())
    pairs = scores["why, no limit"].pairs
    print(f"{len(paths):,} paths, {pairs:,} active (path, record) pairs with a statement.")
    print(f"Active records a path: median {statistics.median(active):g}, most {active[-5:]}.\n")
    if pairs:
        print("| Tool | Recall | Statements whole | Retired | Stray | Tokens | Most for a path |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        for name, s in scores.items():
            shares = f"{s.delivered / s.pairs:.1%} | {s.whole / s.statements:.1%}"
            counts = f"{s.retired:,} | {s.strays:,} | {s.tokens:,} | {s.most_tokens:,}"
            print(f"| {name} | {shares} | {counts} |")
    print(f"\nAll paths: why {ours:.2f} s, a git log for each {seconds[0]:.2f} s", end=" ")
    print(f"(ratio {ours / seconds[0]:.2f}).")


def time_single_paths(root: Path) -> None:
    paths = git(root, "ls-files", "-z").split("\0")[:-1]
    ours, theirs, processor = [], [], []
    for path in paths[:: max(1, len(paths) // TIMED_PATHS)]:
        start, used = time.perf_counter(), _children_seconds()
        why(root, [path], 800)
        middle = time.perf_counter()
        processor.append(_children_seconds() - used)
        git_log(root, [path], "--follow", "--notes=commitlore")
        ours.append(middle - start)
        theirs.append(time.perf_counter() - middle)
    median, baseline = statistics.median(ours), statistics.median(theirs)
    print(f"One path: why {median:.2f} s (slowest of {len(ours)}: {max(ours):.2f} s),", end=" ")
    print(f"git log --follow {baseline:.2f} s (ratio {median / baseline:.2f}).")
    print(f"Processor time of why, git's included: {statistics.median(processor):.2f} s.")


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.why")
    parser.add_argument("--repo", type=Path, help="a repository, in place of a generated one")
    parser.add_argument("--commits", type=int, default=550, help="of the generated history")
    parser.add_argument("--files", type=int, default=1_000, help="of the generated history")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--budget", type=int, default=800)
    parser.add_argument("--speed", action="store_true", help="only time single paths")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="why-benchmark-") as folder:
        if not options.repo:
            generate(Path(folder), options.commits, options.files, options.seed)
        try:
            root = Path(git(options.repo or Path(folder), "rev-parse", "--show-toplevel")[:-1])
            commits = int(git(root, "rev-list", "--count", "HEAD", "--"))
        except (OSError, subprocess.CalledProcessError):
            parser.error(f"{options.repo} is not a git checkout with commits")
        print(f"{commits:,} commits.")
        if not options.speed:
            compare(root, options.budget)
        time_single_paths(root)


if __name__ == "__main__":
    main()
