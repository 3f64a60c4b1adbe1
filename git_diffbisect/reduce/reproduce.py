"""Run a set of files in a fresh copy, which shares nothing with the worktrees that shrank it."""

import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from git_diffbisect.files import File
from git_diffbisect.git import Repository
from git_diffbisect.probe.driver import Candidates, Observer
from git_diffbisect.probe.options import Budget, Probing
from git_diffbisect.probe.session import probing
from git_diffbisect.reduce.payload import write_files
from git_diffbisect.reduce.rounds import IsSame, Reruns
from git_diffbisect.search.model import Outcome, Probe
from git_diffbisect.subset import EMPTY
from git_diffbisect.worktree.job import Project, Run

FLAKY_CHANCES = 20  # runs in which a flaky failure must show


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
            reruns, stop = driver.drive(lambda: Reruns(Probe(EMPTY), is_same, wanted, limit))
    if stop:
        raise KeyboardInterrupt
    failures = [(driver.run_of(probe), outcome) for probe, outcome in reruns.failures]
    return Reproduction(len(reruns.runs), failures, driver.run_of(reruns.runs[-1][0]))


def _commit(repository: Repository, files: Mapping[str, File], scratch: Path) -> str:
    write_files(files, scratch / "files")
    copy, env = replace(repository, root=scratch / "files"), {"GIT_INDEX_FILE": f"{scratch}/index"}
    listing = os.fsencode("".join(f"{path}\0" for path in files))
    copy.run("update-index", "--add", "-z", "--stdin", stdin=listing, env=env)
    return repository.commit(copy.text("write-tree", env=env), message="Payload")
