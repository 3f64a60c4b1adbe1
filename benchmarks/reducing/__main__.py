"""python -m benchmarks.reducing [--shrinkray VENV] [--budget 500] [--keep DIR]

Each of four packages has a script that fails deep inside it. The figure is the bytes that are left
after 100 runs and after the budget. Neither tool has finished by then, so this compares progress.

Shrink Ray is told the error line, and runs without its language model and its checks for flakiness.
If it crashes, it is restarted from its best tree. To make its VENV:

    python3.12 -m venv VENV
    VENV/bin/pip install --prefer-binary shrinkray tree-sitter-python
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.reducing import contest, needle
from benchmarks.reducing.cases import CASES, Case

_MOST_RUNS = 35
_POSITIONS = (0, 33, 99, 100, 150, 199)
_CHECKPOINTS = (100, 250)


def find_needles(folder: Path) -> bool:
    print(f"One needed file among {needle.FILES}, in at most {_MOST_RUNS} runs")
    worst = 0
    for layout in needle.LAYOUTS:
        runs = [needle.runs_to_find(layout, n, folder / f"{layout}-{n}") for n in _POSITIONS]
        print(f"  {layout:<12}{min(runs)} to {max(runs)} runs", flush=True)
        worst = max(worst, *runs)
    return worst <= _MOST_RUNS


def compete(case: Case, folder: Path, budget: int, shrinkray: Path | None) -> bool:
    ours = contest.with_diffbisect(case, folder / "diffbisect", budget)
    runs = len(ours.sizes)
    payload = ours.sizes[-1]  # the last run is that of the payload in a fresh copy
    assert payload, "the payload does not pass the test that Shrink Ray is held to"
    theirs = shrinkray and contest.with_shrinkray(
        case, folder / "shrinkray", runs, shrinkray.absolute() / "bin/python"
    )
    print(f"{case.title}, {ours.best(1):,} bytes\n  {'runs':>6}{'reduce':>10}{'Shrink Ray':>12}")
    for spent, size in [*((n, ours.best(n)) for n in _CHECKPOINTS if n < runs), (runs, payload)]:
        print(f"  {spent:>6}{size:>10,}{f'{theirs.best(spent):,}' if theirs else '-':>12}")
    if theirs and theirs.crashes:
        print(f"  Restarts of Shrink Ray after it crashed: {theirs.crashes}")
    return not theirs or payload <= theirs.best(runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shrinkray", type=Path, metavar="VENV", help="the venv that has it")
    parser.add_argument("--budget", type=int, default=500, help="runs for each package")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the payloads there")
    parser.add_argument("--only", choices=["needle", *(case.package for case in CASES)])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (given.keep or Path(scratch)).resolve()
        met = [find_needles(folder / "needle")] if given.only in (None, "needle") else []
        for case in (case for case in CASES if given.only in (None, case.package)):
            met.append(compete(case, folder / case.package, given.budget, given.shrinkray))
    if not given.shrinkray:
        print("Without --shrinkray, the payloads were compared with nothing.")
    print("No target was missed." if all(met) else "A target was missed.")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
