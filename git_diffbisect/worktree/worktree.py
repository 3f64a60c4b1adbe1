"""One reusable worktree, and the running of a job in it."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from git_diffbisect.ecosystems import coverage, runners
from git_diffbisect.errors import Refusal
from git_diffbisect.failure.results import Result
from git_diffbisect.files import Overlay
from git_diffbisect.git import Repository, git
from git_diffbisect.trace import Trace
from git_diffbisect.worktree.checkout import Checkout
from git_diffbisect.worktree.disk import remove
from git_diffbisect.worktree.job import Ending, Job, Project, Recipe, Run
from git_diffbisect.worktree.lease import exclusively
from git_diffbisect.worktree.luggage import Luggage
from git_diffbisect.worktree.process import Ends, Finished, Launch
from git_diffbisect.worktree.staleness import Staleness
from git_diffbisect.worktree.surroundings import Site, Surroundings

READ_HEAD_BYTES = 64 * 2**10
READ_TAIL_BYTES = 192 * 2**10
_BUILD_FACTOR, _BUILD_MARGIN = 10, 600.0  # a partial diff can make a build loop too

Surround = Callable[[Site, Recipe], Surroundings]


def add_worktree(repository: Repository, commit: str, root: Path) -> Repository:
    """Empty, so far: `git worktree add` would leave submodules out and keep sparse patterns."""
    with exclusively(repository):
        repository.run("worktree", "add", "--quiet", "--detach", "--no-checkout", root, commit)
    git_dir = Path(os.fsdecode(git("rev-parse", "--absolute-git-dir", cwd=root))[:-1])
    return Repository(root, git_dir, repository.common_dir, git_dir / "index")


class Worktree:
    def __init__(
        self, project: Project, recipe: Recipe, luggage: Luggage, home: Path, surround: Surround
    ) -> None:
        source = project.repository
        self.home = home
        self.root = home / "tree" / (source.root.name or "project")
        self.is_sound = True  # false after a --setup that was cut short
        self._is_used = False
        self._start = self.root / source.prefix
        self._recipe, self._luggage = recipe, luggage
        self._is_set_up = False
        self._slowest_build: float | None = None
        tree = add_worktree(source, project.commit, self.root)
        self._checkout = Checkout(tree, source, home / "git")
        self._checkout.welcome(luggage.paths)
        luggage.unpack(self.root, self._checkout.holds, luggage.paths)
        self._staleness = Staleness(self._checkout, self.root, luggage.paths)
        self._surroundings = surround(Site(source.root, self.root, home, luggage.venvs), recipe)

    def run(self, job: Job, cancel: threading.Event) -> Run:
        if not self._set_up(cancel):
            return Run(Ending.CANCELLED, None, 0.0)
        self.lay(job.overlay, clean=job.clean and self._is_used)
        self._is_used = True
        finished = self._build(cancel)
        trace, results = None, tuple[Result, ...]()
        if finished is None:
            finished, trace, results = self._test(job, cancel)
        output = self._placeless(finished.output)
        if finished.ending is not Ending.CANCELLED:
            job.output.write_bytes(output)
        text = bytes(Ends(READ_HEAD_BYTES, READ_TAIL_BYTES).add(output)).decode(errors="replace")
        return Run(finished.ending, finished.code, finished.seconds, text, trace, results)

    def _test(
        self, job: Job, cancel: threading.Event
    ) -> tuple[Finished, Trace | None, tuple[Result, ...]]:
        folder = self._surroundings.trace_folder
        remove(folder)
        folder.mkdir()
        given = {**self._surroundings.env, **self._recipe.env}
        recording = coverage.Recording(self.root, folder / "trace", job.trace or frozenset(), given)
        env = {} if job.trace is None else coverage.prepare(recording)
        began = (folder / "..").resolve() / "began"
        began.touch()
        plan = runners.Plan(
            self.root,
            self._start,
            folder,
            given | env,
            job.focus,
            lambda: _files_since(self.root, began.stat().st_mtime_ns),
        )
        if job.reads_tests:
            env |= runners.prepare(plan)
        finished = self._launch(self._recipe.command, cancel, job.timeout, env, job.silence)
        output = finished.output.decode(errors="replace")
        results = runners.collect(plan, output) if job.reads_tests else []
        trace = None if job.trace is None else coverage.collect(recording)
        return finished, trace, tuple(map(self._placeless_result, results))

    def _placeless_result(self, result: Result) -> Result:
        def placeless(text: str) -> str:
            return self._placeless(text.encode(errors="replace")).decode()

        test = replace(
            result.test, suite=placeless(result.test.suite), name=placeless(result.test.name)
        )
        return Result(test, result.passed, placeless(result.details))

    def lay(self, overlay: Overlay, *, clean: bool = False) -> None:
        checkout, luggage = self._checkout, self._luggage
        replaced = checkout.lay(overlay, clean=clean)
        if clean:
            luggage.discard_changes(self.root, checkout.holds)
            self._surroundings.renew()
        luggage.unpack(
            self.root, checkout.holds, luggage.paths if clean else luggage.around(replaced)
        )
        self._staleness.dispel(replaced, clean=clean)

    def _set_up(self, cancel: threading.Event) -> bool:
        if self._recipe.setup and not self._is_set_up:
            finished = self._launch(("sh", "-c", self._recipe.setup), cancel)
            if finished.ending is Ending.CANCELLED:
                self.is_sound = False
                return False
            if not finished.succeeded:
                raise Refusal(
                    "setup-failed",
                    "--setup failed in a worktree that holds all the changes; mend it, or if "
                    "that is the failure to search for, make it part of the command.",
                    self._placeless(finished.output).decode(errors="replace"),
                )
            self._checkout.welcome_all()
            self._is_set_up = True
        return True

    def _build(self, cancel: threading.Event) -> Finished | None:
        """How it went, if it went wrong."""
        if not self._recipe.build:
            return None
        limit = self._slowest_build and _BUILD_FACTOR * self._slowest_build + _BUILD_MARGIN
        built = self._launch(("sh", "-c", self._recipe.build), cancel, limit)
        if built.succeeded:
            self._slowest_build = max(self._slowest_build or 0.0, built.seconds)
            return None
        if built.ending in (Ending.CANCELLED, Ending.LOST):
            return built
        return replace(built, ending=Ending.BUILD_FAILED, code=built.code or 1)

    def _launch(
        self,
        command: Sequence[str],
        cancel: threading.Event,
        timeout: float | None = None,
        env: Mapping[str, str] | None = None,
        silence: float | None = None,
    ) -> Finished:
        if not os.path.lexists(self._start):  # the candidate may have no file there
            self._start.mkdir(parents=True)
        mark = str(self.home)
        launch = Launch(
            command, self._start, {**self._recipe.env, **(env or {})}, mark, timeout, silence
        )
        return self._surroundings.run(launch, cancel)

    def _placeless(self, output: bytes) -> bytes:
        """The same text wherever the probe ran."""
        root, home = bytes(self.root), bytes(self.home)
        names = (root + b"/", b""), (root, b"."), (home + b"/tmp", b"$TMPDIR"), (home, b"$PROBE")
        for place, name in names:
            output = output.replace(place, name)
        return output


def _files_since(root: Path, time_ns: int) -> Iterator[Path]:
    for folder, _, names in os.walk(root):
        paths = (Path(folder, name) for name in names)
        yield from (path for path in paths if path.lstat().st_mtime_ns >= time_ns)
