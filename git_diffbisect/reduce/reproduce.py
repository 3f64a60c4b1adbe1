"""Run a payload in a fresh copy, which shares nothing with the worktrees that shrank it."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import exp, fsum, lgamma, log, log1p
from pathlib import Path

from git_diffbisect.files import File
from git_diffbisect.git import Repository, join_nul
from git_diffbisect.probe.driver import Candidates, Observer
from git_diffbisect.probe.options import Budget, Probing
from git_diffbisect.probe.session import probing
from git_diffbisect.reduce.failure import IsSame, RepeatedRuns
from git_diffbisect.reduce.payload import write_files
from git_diffbisect.reduce.record import Holdout
from git_diffbisect.search.model import Outcome
from git_diffbisect.worktree.job import Project, Run

PAYLOAD = "payload"  # the name by which these probes know their tree
FLAKY_CHANCES = 20  # runs in which a flaky failure must show
_CONFIDENCE = 0.95
_HALVINGS = 50


@dataclass(frozen=True)
class Reproduction:
    runs: int
    failures: list[tuple[Run, Outcome]]  # those that were the failure
    last: Run


def reproduce(
    repository: Repository,
    files: Mapping[str, File],
    options: Probing,
    observer: Observer,
    is_same: IsSame,
    *,
    wanted: int,
    limit: int,
) -> Reproduction:
    """Run until `wanted` runs have failed or `limit` are made. `repository` lends ignored files."""
    options = replace(options, budget=Budget(limit), resume=False)
    options = replace(options, recipe=replace(options.recipe, fresh=True))
    with tempfile.TemporaryDirectory(dir=repository.git_dir) as name:
        scratch = Path(name)
        project = Project(repository, _commit(repository, files, scratch))
        candidates = Candidates(lambda _: {}, frozenset(files))
        with probing(project, candidates, options, {}, scratch / "runs", observer) as session:
            driver = session.driver
            reruns, stop = driver.drive(lambda: RepeatedRuns(PAYLOAD, is_same, wanted, limit))
    if stop:
        raise KeyboardInterrupt
    failures = [(driver.run_of(entry.probe), entry.outcome) for entry in reruns.failures]
    return Reproduction(len(reruns.runs), failures, driver.run_of(reruns.runs[-1].probe))


def _commit(repository: Repository, files: Mapping[str, File], scratch: Path) -> str:
    write_files(files, scratch / "files")
    copy, env = replace(repository, root=scratch / "files"), {"GIT_INDEX_FILE": f"{scratch}/index"}
    listing = join_nul(files)
    copy.run("update-index", "--add", "-z", "--stdin", stdin=listing, env=env)
    return repository.commit(copy.text("write-tree", env=env), message="Payload")


def certify(failures: int, runs: int, min_rate: float) -> Holdout:
    bound = lower_bound(failures, runs)
    return Holdout(runs, failures, min_rate, _CONFIDENCE, bound, certified=bound >= min_rate)


def lower_bound(failures: int, runs: int, confidence: float = _CONFIDENCE) -> float:
    """The exact one-sided (Clopper-Pearson) bound on the rate of failure.

    At any lower rate, the chance of so many failures would be under 1 - `confidence`.
    """
    if failures == 0:
        return 0.0
    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        rate = (low + high) / 2
        if _chance_of_at_least(failures, runs, rate) < 1 - confidence:
            low = rate
        else:
            high = rate
    return low


def _chance_of_at_least(failures: int, runs: int, rate: float) -> float:
    # In logarithms, because the binomial coefficient overflows a float from about 1,000 runs.
    return fsum(
        exp(
            lgamma(runs + 1)
            - lgamma(count + 1)
            - lgamma(runs - count + 1)
            + count * log(rate)
            + (runs - count) * log1p(-rate)
        )
        for count in range(failures, runs + 1)
    )
