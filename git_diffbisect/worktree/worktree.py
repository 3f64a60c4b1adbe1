"""One reusable worktree, and the running of a job in it."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from git_diffbisect.ecosystems import coverage, environment, runners
from git_diffbisect.ecosystems.environment import Site
from git_diffbisect.ecosystems.wrappers import loader_settings
from git_diffbisect.failure.results import Result
from git_diffbisect.text import relative_paths
from git_diffbisect.trace import Trace
from git_diffbisect.worktree.disk import let_clock_tick, remove, set_aside
from git_diffbisect.worktree.installing import Installer
from git_diffbisect.worktree.isolation import TRASH, Isolation
from git_diffbisect.worktree.job import Ending, Job, Recipe, Run
from git_diffbisect.worktree.lease import short_folder
from git_diffbisect.worktree.opened import OpenedFiles
from git_diffbisect.worktree.process import Finished, HeadAndTail, Launch, run_process

READ_HEAD_BYTES = 64 * 2**10
READ_TAIL_BYTES = 192 * 2**10
_BUILD_FACTOR, _BUILD_MARGIN = 10, 600.0  # a partial diff can make a build loop too

# Runs a launch in a container. It is given the worktree, and the one other folder that the command
# may write.
RunInContainer = Callable[[Launch, Site, Path, threading.Event], Finished]


class Worktree:
    """`home` holds all that belongs to it."""

    def __init__(
        self, isolation: Isolation, recipe: Recipe, home: Path, container: RunInContainer | None
    ) -> None:
        self.isolation, self.home = isolation, home
        self.is_sound = True  # false after a --setup that failed or was cut short
        self._recipe, self._container = recipe, container
        self._site = site = isolation.site
        self._prefix = site.usage.start.relative_to(site.usage.checkout)
        short = short_folder(home.parent)
        self._tmp = home / "tmp"
        if short and not site.is_private(short):
            self._tmp = short / f"tmp{home.name}"
        self._is_set_up = False
        self._slowest_build: float | None = None
        self._slowest_warm_up = 0.0
        self._env = command_environment(site)
        self._installer = Installer(isolation, self._launch, self._env, home)

    def run(self, job: Job, cancel: threading.Event) -> Run:
        is_first = not self._is_set_up
        if is_first and (failed := self._set_up(cancel)):
            return failed
        self.isolation.lay(job.overlay, clean=job.clean or is_first)
        self._offer_git()
        finished = self._installer.prepare(job, cancel)
        opened = OpenedFiles(self.isolation.checkout.root, job.trace or ())
        finished = finished or self._build(cancel)
        finished = finished or self._installer.finish(job, cancel)
        trace, results = None, tuple[Result, ...]()
        if finished is None and self._recipe.warms_up and job.trace is None:
            finished = self._warm_run(job, cancel)
        if finished is None:
            finished, trace, results = self._test(job, cancel)
            trace = opened.added_to(trace)
        output = self._placeless(finished.output)
        if finished.ending is not Ending.CANCELLED:
            job.output.write_bytes(output)
        text = bytes(HeadAndTail(READ_HEAD_BYTES, READ_TAIL_BYTES).add(output)).decode(
            errors="replace"
        )
        if self._recipe.fresh:  # it must go with our home
            set_aside(self._tmp, self.home / TRASH)
        left_state = not self._recipe.fresh and self.isolation.has_state()
        is_shuffled = (self.home / "plan" / runners.SHUFFLED).exists() and bool(results)
        ending, code, seconds = finished.ending, finished.code, finished.seconds
        return Run(ending, code, seconds, text, trace, results, left_state, is_shuffled)

    def _offer_git(self) -> None:
        if not self._container:  # the user's settings may hold secrets
            self.isolation.checkout.offer_git()

    def _set_up(self, cancel: threading.Event) -> Run | None:
        """How it went, if it went wrong."""
        if self._recipe.setup:
            self._offer_git()
            finished = self._launch(("sh", "-c", self._recipe.setup), cancel)
            if not finished.succeeded:
                self.is_sound = False
                ending = Ending.CANCELLED if cancel.is_set() else Ending.SETUP_FAILED
                output = self._placeless(finished.output).decode(errors="replace")
                return Run(ending, finished.code, finished.seconds, output, left_state=False)
        self.isolation.keep_as_start()
        self._is_set_up = True
        return None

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

    def _warm_run(self, job: Job, cancel: threading.Event) -> Finished:
        """The user's caches fit full alone, so any other candidate's first run is slower."""
        limit = job.timeout and job.timeout + 2 * self._slowest_warm_up
        first, *_ = self._test(replace(job, timeout=limit), cancel)
        if not first.succeeded:
            return first
        self._slowest_warm_up = max(self._slowest_warm_up, first.seconds)
        second, *_ = self._test(job, cancel)
        cannot_be_repeated = second.ending is Ending.EXITED and not second.succeeded
        return first if cannot_be_repeated else second

    def _test(
        self, job: Job, cancel: threading.Event
    ) -> tuple[Finished, Trace | None, tuple[Result, ...]]:
        folder, root = self._emptied(self.home / "plan"), self._site.root
        recording = coverage.Recording(root, folder / "trace", job.trace or frozenset(), self._env)
        env = {} if job.trace is None else coverage.prepare(recording)
        began = let_clock_tick(self.home / "began")
        plan = runners.Plan(
            root,
            root / self._prefix,
            folder,
            folder if self._container else self.home,
            self._env | env,
            job.focus,
            lambda: self.isolation.written(began),
            job.forgiving,
            job.seed,
            self.isolation.checkout.differences,
        )
        if job.reads_tests:
            env |= runners.prepare(plan)
        command = self._recipe.command
        finished = self._launch(command, cancel, job.timeout, env, job.silence, job.repetition)
        output = finished.output.decode(errors="replace")
        results = runners.collect(plan, output) if job.reads_tests else []
        trace = None if job.trace is None else coverage.collect(recording)
        return finished, trace, tuple(map(self._placeless_result, results))

    def _launch(
        self,
        command: Sequence[str],
        cancel: threading.Event,
        timeout: float | None = None,
        added: Mapping[str, str] | None = None,
        silence: float | None = None,
        repetition: float | None = None,
    ) -> Finished:
        site, start = self._site, self._site.root / self._prefix
        if not os.path.lexists(folder := self.isolation.checkout.root / self._prefix):
            folder.mkdir(parents=True)  # the candidate has no file there
        env = {**self._env, **(added or {})}
        command = [_moved_argument(site, argument) for argument in command]
        if command[:2] == ["sh", "-c"] and command[2:] and (exports := loader_settings(env)):
            command[2] = exports + command[2]
        launch = Launch(command, start, env, str(self.home), timeout, silence, repetition)
        if self._container:
            remove(self.home / TRASH)
            return self._container(launch, site, self.home / "plan", cancel)
        env |= {"TMPDIR": str(self._emptied(self._tmp)), "PWD": str(start)}
        env |= {name: self._env[name] for name in self._recipe.env.keys() & {"TMPDIR"}}
        launch = self.isolation.confined(replace(launch, env=env))
        with ThreadPoolExecutor(1) as meanwhile:
            meanwhile.submit(remove, self.home / TRASH)
            finished = run_process(launch, cancel)
        if finished.ending is Ending.EXITED:
            self.isolation.check_launch(finished.output)
        return finished

    def _emptied(self, folder: Path) -> Path:
        set_aside(folder, self.home / TRASH)
        folder.mkdir()
        return folder

    def _placeless_result(self, result: Result) -> Result:
        def placeless(text: str) -> str:
            return self._placeless(text.encode(errors="replace")).decode()

        test = result.test
        suite, name, enclosing = map(placeless, (test.suite, test.name, test.enclosing))
        test = replace(test, suite=suite, name=name, enclosing=enclosing)
        return replace(result, test=test, details=placeless(result.details))

    def _placeless(self, output: bytes) -> bytes:
        """The same text wherever the probe ran."""
        output = os.fsencode(relative_paths(str(self._site.root), os.fsdecode(output)))
        return output.replace(bytes(self._tmp), b"$TMPDIR").replace(bytes(self.home), b"$PROBE")


def command_environment(site: Site) -> dict[str, str]:
    """Have the ecosystems prepare a worktree, and return the variables of its commands."""
    env = environment.prepare(replace(site, env=site.usage.env))
    return {
        name: ":".join(_moved(site, part) for part in value.split(":"))
        for name, value in env.items()
    }


def _moved_argument(site: Site, argument: str) -> str:
    option, equals, value = argument.partition("=")
    is_option = option.startswith("-") and equals
    moved = f"{option}={_moved(site, value)}" if is_option else _moved(site, argument)
    return environment.repointed(moved, site.stand_ins, site.usage.start)


def _moved(site: Site, text: str) -> str:
    """An absolute path into the checkout or a folder with a stand-in, if we have its like."""
    if text.startswith("/"):
        for theirs, ours in (*site.stand_ins.items(), (site.usage.checkout, site.root)):
            if f"{text}/".startswith(f"{theirs}/"):
                moved = str(ours) + text.removeprefix(str(theirs))
                return moved if os.path.lexists(moved.partition("::")[0]) else text
    return text
