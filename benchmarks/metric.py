"""How often `--metric` is right, and in how many runs, on seeded numbers and with no hints.

Run it with `python -m benchmarks.metric`. Each search has 256 hunks. A run gives 100, plus the cost
of each applied hunk, plus normal noise with a standard deviation of 1. Under load, all that is
multiplied by a factor from 1 to 2, which is drawn anew every 15 runs or so.
"""

import random
from contextlib import suppress
from dataclasses import dataclass
from statistics import median

import click

from git_diffbisect.measure.measuring import Measuring
from git_diffbisect.measure.sampler import NoDifferenceError
from git_diffbisect.search.guide import Guide
from git_diffbisect.search.model import Outcome, Verdict
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.subset import EMPTY, Subset

HUNKS, BUDGET = 256, 500


@dataclass(frozen=True)
class Scenario:
    steps: tuple[float, ...]  # the costs of the culprits
    disturbed: float = 0.0  # how often a run takes 20 more
    load_changes: float = 0.0  # how often the load does


SCENARIOS = {
    "One culprit, a step of 3": Scenario((3,)),
    "No difference": Scenario(()),
    "Two culprits, steps of 14 and 6": Scenario((14, 6)),
    "A step of 10, one run in 30 disturbed": Scenario((10,), disturbed=1 / 30),
    "A step of 30, under load": Scenario((30,), load_changes=1 / 15),
    "No difference, under load": Scenario((), load_changes=1 / 15),
}


def simulate(scenario: Scenario, seed: int) -> tuple[Subset, Subset, int]:
    """The true culprits, those that were named, and the number of runs."""
    generator, steps, load = random.Random(seed), scenario.steps, 1.0
    costs = dict(zip(generator.sample(range(HUNKS), len(steps)), steps, strict=True))
    problem = Problem(Subset.span(range(HUNKS)))
    search = Measuring(problem, Settings(confidence=0.99), lambda ends: Guide())
    probes, named = search.steps(), EMPTY
    with suppress(NoDifferenceError):
        with suppress(StopIteration):
            probe = next(probes)
            for _ in range(BUDGET):
                cost = sum(cost for hunk, cost in costs.items() if hunk not in probe.off)
                noise = generator.gauss(0, 1) + 20 * (generator.random() < scenario.disturbed)
                if scenario.load_changes and generator.random() < scenario.load_changes:
                    load = generator.uniform(1, 2)
                probe = probes.send(Outcome(Verdict.PASS, 0, value=(100 + cost + noise) * load))
        named = search.finding().culprits
    return Subset.of(costs), named, len(search.log())


@click.command()
@click.option("--seeds", default=100, show_default=True)
@click.option("--only", default="", help="Only the scenarios whose name holds this text.")
def main(seeds: int, only: str) -> None:
    click.echo("| Scenario | Right | Names an innocent hunk | Median runs | Most runs |")
    click.echo("|---|--:|--:|--:|--:|")
    for name, scenario in SCENARIOS.items():
        if only in name:
            results = [simulate(scenario, seed) for seed in range(seeds)]
            right = sum(named == truth for truth, named, _ in results)
            wrong = sum(bool(named - truth) for truth, named, _ in results)
            runs = [runs for *_, runs in results]
            click.echo(f"| {name} | {right}/{seeds} | {wrong} | {median(runs):g} | {max(runs)} |")


if __name__ == "__main__":
    main()
