"""Runs needed with no evidence, against simulated bugs: `python -m benchmarks.silent`."""

import random
from collections.abc import Callable
from contextlib import suppress
from itertools import combinations
from statistics import mean

from git_diffbisect.search.guide import Guide
from git_diffbisect.search.investigation import Investigation
from git_diffbisect.search.model import Outcome, Verdict
from git_diffbisect.search.parameters import Parameters
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.subset import Subset


def search(
    size: int, bug: Subset, shows: Callable[[], bool], settings: Settings
) -> tuple[int, bool]:
    """The runs, and whether the answer was right. The bug needs all of its hunks."""
    problem = Problem(Subset.span(range(size)))
    investigation = Investigation(problem, settings, lambda ends: Guide())
    steps, runs = investigation.steps(), 0
    with suppress(StopIteration):
        probe = next(steps)
        while True:
            runs += 1
            fails = not probe.off & bug and shows()
            probe = steps.send(Outcome(Verdict.FAIL if fails else Verdict.PASS))
    return runs, investigation.finding().culprits == bug


def steady(size: int, *bug: int, parameters: Parameters | None = None) -> tuple[int, bool]:
    settings = Settings(parameters=parameters or Parameters())
    return search(size, Subset.of(bug), lambda: True, settings)


def is_within_bounds(parameters: Parameters) -> bool:
    """With no evidence, the search must stay close to a plain binary one."""
    singles = (steady(1024, at, parameters=parameters)[0] for at in (0, 683, 1023))
    pairs = (steady(9, *two, parameters=parameters)[0] for two in combinations(range(9), 2))
    return max(*singles, *pairs) <= 16


def flaky(size: int, seed: int) -> tuple[int, bool]:
    chance = random.Random(seed)
    bug = Subset.of([chance.randrange(size)])
    return search(size, bug, lambda: chance.random() < 0.5, Settings(confidence=0.99))


def main() -> None:
    rows = {
        "One culprit among 1,024, at every position": [steady(1024, at) for at in range(1024)],
        "Two among 9 that fail only together, every pair": [
            steady(9, *pair) for pair in combinations(range(9), 2)
        ],
        "One among 64 that shows half of the time, `--flaky`": [flaky(64, s) for s in range(100)],
    }
    print("| Bug | Right | Mean runs | Most runs |\n|---|--:|--:|--:|")
    for label, results in rows.items():
        runs, right = zip(*results, strict=True)
        print(f"| {label} | {sum(right):,} of {len(right):,} | {mean(runs):.1f} | {max(runs)} |")


if __name__ == "__main__":
    main()
