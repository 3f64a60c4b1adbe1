"""The time of a search on 16 slots of a Dask cluster against one, and the rounds at more slots.

python -m benchmarks.cluster [--hunks 1024] [--sleep 5] [--positions 1] [--only-rounds]

The scheduler and four workers are processes on loopback. Their start is not timed, as a cluster
is there before the search. All else is: connecting, shipping, worktrees and clearing up.
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path
from statistics import mean

from distributed import LocalCluster

from benchmarks.rounds import simulate
from benchmarks.sleepers import conclude, timed_pairs
from git_diffbisect.subset import Subset

_TARGET = 2.5
_WORKERS, _THREADS = 4, 4
_SIMULATED_SLOTS = (1, 4, 16, 64, 256)
_SIMULATED_POSITIONS = 4


def measure(folder: Path, hunks: int, sleep: float, positions: int) -> int:
    slots = _WORKERS * _THREADS
    print(f"{hunks:,} hunks, a test of {sleep} s, 1 slot against {slots}")
    with LocalCluster(
        n_workers=_WORKERS,
        threads_per_worker=_THREADS,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        local_directory=str(folder),
    ) as cluster:
        on_dask = "--backend=dask", f"--scheduler={cluster.scheduler_address}"
        pairs = timed_pairs(folder, hunks, sleep, positions, slots, *on_dask)
    return conclude(pairs, _TARGET)


def print_rounds(hunks: int) -> None:
    print(f"Simulated: {hunks:,} hunks, means of {_SIMULATED_POSITIONS} positions")
    print("culprits  slots  rounds  most  probes  planning per round")
    for count in (1, 2):
        chance = random.Random(0)
        bugs = [Subset.of(chance.sample(range(hunks), count)) for _ in range(_SIMULATED_POSITIONS)]
        for slots in _SIMULATED_SLOTS:
            searches = [simulate(hunks, culprits, slots) for culprits in bugs]
            rounds = [each.rounds for each in searches]
            probes = mean(each.probes for each in searches)
            planning = sum(each.planning for each in searches) / sum(rounds)
            print(
                f"{count:8} {slots:6} {mean(rounds):7.1f} {max(rounds):5} {probes:7.0f} "
                f"{planning * 1000:16.0f} ms",
                flush=True,
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hunks", type=int, default=1024)
    parser.add_argument("--sleep", type=float, default=5.0)
    parser.add_argument("--positions", type=int, default=1)
    parser.add_argument("--only-rounds", action="store_true")
    options = parser.parse_args()
    missed = 0
    if not options.only_rounds:
        with tempfile.TemporaryDirectory() as folder:
            missed = measure(Path(folder), options.hunks, options.sleep, options.positions)
    print_rounds(options.hunks)
    return missed


if __name__ == "__main__":
    sys.exit(main())
