"""Try the search's parameters on recorded probes: `python -m benchmarks.recorded [score|fit]`.

Each corpus case keeps one journal of every probe that any search has asked for. A probe is run
only the first time that it is wanted, so most experiments run no test.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from math import log

import click

from benchmarks.corpus.build import build
from benchmarks.corpus.case import Case, select
from benchmarks.corpus.programs import CACHE, main
from benchmarks.scoring import bisection_runs, is_small
from benchmarks.silent import is_within_bounds
from git_diffbisect.commands.searches import Keeping, Searches
from git_diffbisect.diff import Changes, freeze
from git_diffbisect.git import Repository
from git_diffbisect.probe.driver import Candidates, Driver
from git_diffbisect.probe.options import Budget, Probing
from git_diffbisect.probe.session import probing
from git_diffbisect.search.investigation import Investigation
from git_diffbisect.search.model import Outcome, Probe, Steps
from git_diffbisect.search.parameters import Parameters
from git_diffbisect.search.settings import Settings
from git_diffbisect.subset import EMPTY
from git_diffbisect.worktree.job import Project, Recipe

_MOST_RUNS = 150  # a search that takes more is a miss
_STEPS = (1.6, 1 / 1.6)


class _Quiet:
    def note(self, message: str) -> None: ...

    def waiting(self, probe: Probe) -> None: ...

    def answered(self, probe: Probe, outcome: Outcome, seconds: float) -> None: ...


@dataclass
class _Limited:
    search: Investigation
    runs: int = 0

    def steps(self) -> Steps[None]:
        steps = self.search.steps()
        probe: Probe | None = next(steps)
        while probe and self.runs < _MOST_RUNS:
            self.runs += 1
            try:
                probe = steps.send((yield probe))
            except StopIteration:
                probe = None


@dataclass(frozen=True)
class Recording:
    case: Case
    changes: Changes
    searches: Searches
    driver: Driver

    def search(self, settings: Settings) -> _Limited:
        guide_for = partial(self.searches.guide_for, EMPTY, False)
        search = _Limited(Investigation(self.searches.problem, settings, guide_for))
        return self.driver.drive(lambda: search)[0]

    def score(self, settings: Settings) -> tuple[int, float, bool]:
        """The runs, their ratio to a perfect bisection, and whether the case is solved."""
        searched = self.search(settings)
        culprits = self.changes.in_order(searched.search.finding().culprits)
        spans = [(region.path, *self.changes.spans(region)) for region in culprits]
        is_on_target = any(
            path == place.path and new.start <= place.last and new.stop + 1 >= place.first
            for path, _, new in spans
            for place in self.case.places
        )
        lines = sum(len(old) + len(new) for _, old, new in spans)
        is_solved = is_on_target and is_small(lines, self.case.revert_lines)
        bisection = bisection_runs(self.case.causes, len(self.changes.regions))
        return searched.runs, searched.runs / bisection, is_solved


@contextmanager
def recording(case: Case) -> Iterator[Recording]:
    root = CACHE / "recorded" / case.name
    repository = Repository.discover(root if root.exists() else build(case, root))
    with closing(Changes(repository, freeze(repository))) as changes:
        candidates = Candidates(
            lambda probe: changes.overlay(probe.off), changes.paths, changes.changed_paths, changes
        )
        options = Probing(Recipe(tuple(case.command)), budget=Budget(10**9), resume=True)
        project = Project(repository, changes.sides.full_commit)
        journals = repository.state_dir / "runs"
        with probing(project, candidates, options, {}, journals, _Quiet()) as session:
            searches = Searches(changes, Keeping(), Settings(), case.command)
            yield Recording(case, changes, searches, session.driver)


def _cost(recordings: Sequence[Recording], parameters: Parameters) -> float:
    """Runs count by their logarithm, so that one long search does not decide. A miss doubles."""
    scores = [
        one.score(Settings(trace=trace, parameters=parameters))
        for one in recordings
        for trace in (True, False)
    ]
    return sum(log(runs * (2 - is_solved)) for runs, _, is_solved in scores) / len(scores)


@click.group()
def recorded() -> None: ...


@recorded.command()
@click.option("--cases", "sets", multiple=True, default=["cases"])
@click.option("--only", default="")
def score(sets: list[str], only: str) -> None:
    """The runs of each case, traced and untraced."""
    for case in select(sets, only):
        with recording(case) as one:
            scores = (one.score(Settings(trace=trace)) for trace in (True, False))
            cells = (f"{runs:5}{ratio:6.2f}{'' if ok else ' miss':5}" for runs, ratio, ok in scores)
            click.echo(f"{case.name:36}{''.join(cells)}")


@recorded.command()
def fit() -> None:
    """Change one parameter at a time, for as long as that saves over a hundredth of the runs."""
    with ExitStack() as stack:
        recordings = [stack.enter_context(recording(c)) for c in select(["cases", "more"], "")]
        best, start = Parameters(), None
        least = _cost(recordings, best)
        while best != start:
            start = best
            for name, value in asdict(start).items():
                tried = (type(value)(round(value * step, 4)) for step in _STEPS)
                for trial in (replace(best, **{name: each}) for each in tried):
                    is_allowed = max(trial.first_guess, trial.hidden_error) < 1
                    if is_allowed and is_within_bounds(trial):
                        cost = _cost(recordings, trial)
                        click.echo(f"{name} = {getattr(trial, name)}: {cost - least:+.3f}")
                        best, least = (trial, cost) if cost < least - 0.01 else (best, least)
        click.echo(best)


if __name__ == "__main__":
    main(recorded)
