"""What the benchmarks of parallel probes share: a diff of many hunks, and a test that sleeps."""

import json
import os
import random
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

_HUNKS_PER_FILE = 32
_ENV = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}


@dataclass(frozen=True)
class Timed:
    seconds: float
    result: dict


def make_diff(root: Path, hunks: int, culprit: int) -> None:
    """`culprit` counts from 0. Nothing tells it from the other hunks but the test's verdict."""

    def write(word: str, marked: str) -> None:
        for first in range(0, hunks, _HUNKS_PER_FILE):
            numbers = range(first, min(first + _HUNKS_PER_FILE, hunks))
            entries = (f"{marked if n == culprit else word} {n}\n--\n" for n in numbers)
            (root / f"{first:06}.txt").write_text("".join(entries))

    root.mkdir()
    write("old", "old")
    identity = "-c", "user.name=Bench", "-c", "user.email=b@example.invalid"
    for step in (("init",), ("add", "-A"), (*identity, "commit", "-m1")):
        subprocess.run(["git", *step], cwd=root, env=_ENV, check=True, capture_output=True)
    write("new", "BUG")


def search(root: Path, sleep: float, *options: str) -> Timed:
    """The whole command, from its start to its exit."""
    test = "--", "sh", "-c", f"sleep {sleep}; ! grep -q BUG *.txt"
    command = sys.executable, "-m", "git_diffbisect", "--json", *options, *test
    started = time.monotonic()
    done = subprocess.run(command, cwd=root, env=_ENV, capture_output=True, check=False)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return Timed(time.monotonic() - started, json.loads(done.stdout))


def compare(culprit: int, one: Timed, many: Timed) -> None:
    """Print a row. A quicker search counts only if it is the same search."""
    if many.result["log"] != one.result["log"] or many.result["culprits"] != [f"H{culprit + 1}"]:
        sys.exit(f"The searches for H{culprit + 1} differ.")
    probes = many.result["probes"]
    print(
        f"H{culprit + 1:<5} {one.seconds:5.1f} s against {many.seconds:5.1f} s: "
        f"{one.seconds / many.seconds:.2f} times "
        f"({probes['run']} probes, {probes['speculative']} more on a guess)",
        flush=True,
    )


def timed_pairs(
    folder: Path, hunks: int, sleep: float, positions: int, jobs: int, *options: str
) -> list[tuple[Timed, Timed]]:
    """For each of some positions of the culprit, a search with one job and one with several."""
    pairs = []
    for culprit in sorted(random.Random(0).sample(range(hunks), positions)):
        root = folder / str(culprit)
        make_diff(root, hunks, culprit)
        one, many = (search(root, sleep, *options, f"--jobs={n}") for n in (1, jobs))
        compare(culprit, one, many)
        pairs.append((one, many))
    return pairs


def conclude(pairs: list[tuple[Timed, Timed]], target: float) -> int:
    ratio = sum(one.seconds for one, _ in pairs) / sum(many.seconds for _, many in pairs)
    load = f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"
    print(f"In all {ratio:.2f} times faster (target {target}; {load})")
    return int(ratio < target)
