"""What following single tests saves, with real pytest: `python -m benchmarks.focus`.

Every function of a small library is changed, and a few are broken. Each test calls all of them and
checks one, so neither a trace nor a name tells which hunk broke it.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.corpus.programs import NO_GIT_CONFIG, plain_git

_HUNKS = 128
_CAUSES = 5
_MOST_SUITE_RUNS = 3
_MOST_PROBES = 20
_PYTEST = sys.executable, "-m", "pytest", "-q"

_TESTS = f"""\
import time

import library
import pytest


@pytest.mark.parametrize("n", range({_HUNKS}))
def test_value(n):
    values = [function() for function in vars(library).values() if callable(function)]
    assert values[n] == n


def test_slow():
    time.sleep({{seconds}})
"""


def make_project(root: Path, broken: list[int], seconds: float) -> None:
    def write(body: str) -> None:
        functions = (
            f"def f{n}():\n    {body.format(n, int(n in broken))}\n" for n in range(_HUNKS)
        )
        (root / "library.py").write_text("\n\n".join(functions))

    root.mkdir()
    (root / "test_library.py").write_text(_TESTS.format(seconds=seconds))
    (root / ".gitignore").write_text("__pycache__\n")
    write("return {}")
    identity = "-c", "user.name=Bench", "-c", "user.email=b@example.invalid"
    for step in (("init",), ("add", "-A"), (*identity, "commit", "-m1")):
        plain_git(*step, cwd=root)
    write("return {} + {}")


def timed(root: Path, *command: str) -> tuple[subprocess.CompletedProcess[bytes], float]:
    env = os.environ | NO_GIT_CONFIG
    started = time.monotonic()
    done = subprocess.run(command, cwd=root, env=env, capture_output=True, check=False)
    return done, time.monotonic() - started


def search(root: Path, broken: list[int]) -> tuple[int, int, float]:
    """The probes, those of them that ran every test, and the time. A wrong answer ends the run."""
    done, seconds = timed(root, sys.executable, "-m", "git_diffbisect", "--json", "--", *_PYTEST)
    result = json.loads(done.stdout or "{}")
    if done.returncode or result["culprits"] != [f"H{n + 1}" for n in broken]:
        sys.exit(f"{done.stderr.decode()}The answer is wrong: {result.get('culprits')}")
    whole = sum(not (probe["memoized"] or probe.get("focused")) for probe in result["log"])
    return result["probes"]["run"], whole, seconds


def slow_suite(root: Path, broken: list[int], seconds: float) -> bool:
    make_project(root, broken, seconds)
    _, suite_seconds = timed(root, *_PYTEST)
    probes, whole, search_seconds = search(root, broken)
    cost = search_seconds / suite_seconds
    print(
        f"A suite of {suite_seconds:.1f} s: the search took {search_seconds:.1f} s, or {cost:.2f} "
        f"suite runs (target {_MOST_SUITE_RUNS}), in {probes} probes, {whole} of them whole",
        flush=True,
    )
    return cost <= _MOST_SUITE_RUNS


def many_causes(root: Path, broken: list[int]) -> bool:
    make_project(root, broken, 0)
    probes, whole, _ = search(root, broken)
    print(
        f"{len(broken)} causes among {_HUNKS} hunks: {probes} probes (target {_MOST_PROBES}), "
        f"{whole} of them whole",
        flush=True,
    )
    return probes <= _MOST_PROBES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="of the slow test")
    parser.add_argument("--positions", type=int, default=3, help="placings of the five causes")
    options = parser.parse_args()
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        met = [slow_suite(Path(folder, "slow"), [chance.randrange(_HUNKS)], options.seconds)]
        for position in range(options.positions):
            broken = sorted(chance.sample(range(_HUNKS), _CAUSES))
            met.append(many_causes(Path(folder, str(position)), broken))
    print(f"Load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
