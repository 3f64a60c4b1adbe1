"""Run a search: answer its probes in order, while spare slots run the ones it may want next."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from git_diffbisect.diff import Changes
from git_diffbisect.errors import RuntimeFault
from git_diffbisect.files import Overlay
from git_diffbisect.probe import records
from git_diffbisect.probe.backend import Backend
from git_diffbisect.probe.journal import Journal
from git_diffbisect.probe.marking import Marking
from git_diffbisect.probe.options import Probing
from git_diffbisect.probe.running import RunningProbes
from git_diffbisect.probe.spare_time import SpareTime
from git_diffbisect.probe.timeouts import Timeouts
from git_diffbisect.probe.verdicts import Judge
from git_diffbisect.search.criteria import judged
from git_diffbisect.search.lookahead import Lookahead
from git_diffbisect.search.model import Outcome, Probe, Search, Stop
from git_diffbisect.worktree.job import Ending, Job, PackageWork, Run

S = TypeVar("S", bound=Search)

_LENIENCY = 2  # a probe that is under way keeps its slot down to this many times the slots' rank
_OUTCOMES = 2  # of a probe, after each of which the next choice is made in spare time


@dataclass(frozen=True)
class Candidates:
    """How to turn a search's probes into files."""

    overlay: Callable[[Probe], Overlay]
    paths: frozenset[str]  # all that any candidate holds
    traced_paths: frozenset[str] = frozenset()  # those whose executed lines are wanted
    changes: Changes | None = None  # the diff, if they are subsets of its hunks
    packages: Callable[[Probe], PackageWork | None] = lambda probe: None


@dataclass(frozen=True)
class Tally:
    """How many times the command ran."""

    run: int  # by the serial search, whatever --jobs is
    speculative: int = 0  # started ahead of need, and never needed
    resumed: int = 0  # of `run`: taken from the journal
    seconds: float = 0.0


class Observer(Protocol):
    """Hears of the serial search alone, whatever runs beside it."""

    def note(self, message: str) -> None: ...

    def waiting(self, probe: Probe) -> None: ...

    def answered(self, probe: Probe, outcome: Outcome, seconds: float) -> None: ...


class _StoppedError(Exception):
    def __init__(self, stop: Stop) -> None:
        self.stop = stop


class Driver:
    def __init__(
        self,
        backend: Backend,
        journal: Journal,
        judge: Judge,
        candidates: Candidates,
        options: Probing,
        observer: Observer,
    ) -> None:
        self.journal = journal
        self._slots = backend.slots
        self._probes = RunningProbes(backend)
        self._judge = judge
        self._candidates = candidates
        self._marking = Marking(candidates.changes)
        self._budget = options.budget
        self._timeouts = Timeouts(options.timeout)
        self._observer = observer
        self._started = time.monotonic()
        self._interrupted = False
        self._stored = records.by_candidate(journal.runs, candidates.changes)
        self._resumed_files: dict[Probe, str] = {}
        self._runs: dict[Probe, Run] = {}
        self._outcomes: dict[Probe, Outcome] = {}
        self._aborts: dict[Probe, RuntimeFault] = {}  # raised only if the search gets there
        self._answered = self._resumed = 0
        alignment = candidates.changes and candidates.changes.alignment
        # Work beside a probe would change what that probe measures.
        is_idle = alignment and not options.oracle.measures
        self._spare = SpareTime(alignment.prepare()) if alignment and is_idle else None

    def drive(self, new_search: Callable[[], S]) -> tuple[S, Stop | None]:
        """Returns the search, done or stopped. `new_search` must give an equal one each time."""
        search = new_search()
        steps = search.steps()
        try:
            with suppress(StopIteration):
                probe = next(steps)
                while True:
                    probe = steps.send(self._answer(probe, new_search))
        except _StoppedError as stopped:
            return search, stopped.stop
        return search, None

    def interrupt(self) -> None:
        """Safe in a signal handler."""
        self._interrupted = True
        self._probes.wake()

    def close(self) -> None:
        self._probes.close()

    def run_of(self, probe: Probe) -> Run:
        return self._runs[probe]

    def output_of(self, probe: Probe) -> Path:
        name = self._resumed_files.get(probe) or records.output_file(probe)
        return self.journal.folder / "output" / name

    def tally(self) -> Tally:
        speculative = self._probes.launched - (self._answered - self._resumed)
        return Tally(
            run=self._answered,
            speculative=speculative if self._slots > 1 else 0,
            resumed=self._resumed,
            seconds=time.monotonic() - self._started,
        )

    def _answer(self, probe: Probe, new_search: Callable[[], Search]) -> Outcome:
        for remark in filter(None, probe.remark.split("\n")):
            self._observer.note(remark)
        if self._resume(probe):
            self._resumed += 1
        elif self._answered - self._resumed >= self._budget.probes:
            raise _StoppedError(Stop.PROBES)
        elif probe not in self._runs:
            self._observer.waiting(probe)
            self._await(probe, new_search)
        self._judge_once(probe)
        if probe in self._aborts:
            raise self._aborts[probe]
        self._answered += 1
        self._timeouts.learn(probe, self._runs[probe])
        shown = judged(probe.criterion, self._outcomes[probe])
        self._observer.answered(probe, shown, self._runs[probe].seconds)
        return self._outcomes[probe]

    def _resume(self, probe: Probe) -> bool:
        """Whether a run from before --resume answers this probe."""
        lines = self._stored.get((probe.off, probe.name), [])
        if probe not in self._runs and (line := records.take(lines, probe)):
            self._runs[probe], self._resumed_files[probe] = line.run(), line.file()
        return probe in self._resumed_files

    def _await(self, probe: Probe, new_search: Callable[[], Search]) -> None:
        since, lookahead = time.monotonic(), Lookahead(new_search, self._outcomes)
        if self._spare:  # with more slots, `_steer` looks ahead
            self._spare.begin(lookahead.likeliest(1 + _OUTCOMES if self._slots == 1 else 0))
        while probe not in self._runs:
            if self._interrupted:
                raise _StoppedError(Stop.INTERRUPT)
            remaining = _left(self._budget.seconds, self._started)
            if remaining == 0:
                raise _StoppedError(Stop.DURATION)
            self._steer(probe, lookahead)
            running = self._probes.running.get(probe)
            # A precondition that started beside full did so before there was a limit to give it.
            is_unlimited = running and running.job.timeout is None
            limit = self._timeouts.limits(probe).total if is_unlimited else None
            grace = _left(limit, since)
            if running and limit and grace == 0:
                running.cancel.set()
                self._accept(probe, Run(Ending.TIMED_OUT, None, limit))
                return
            pause = self._spare.step(running.future.done) if self._spare and running else None
            limits = (remaining, grace, pause)
            self._probes.wait(min((t for t in limits if t is not None), default=None))
            for done, run in self._probes.finished():
                if run.ending is not Ending.CANCELLED and done not in self._runs:
                    self._accept(done, run)

    def _steer(self, probe: Probe, lookahead: Lookahead) -> None:
        """Start `probe`, and then the likeliest others. End those that have become unlikely."""
        probes = self._probes
        self._launch(probe)
        unwanted = probes.running.keys() - {probe}
        # With no slot for it, what runs was guessed for branches that the search did not take.
        if (awaited := probes.running.get(probe)) and self._slots > 1:
            affordable = self._budget.probes - (self._answered - self._resumed)
            room = min(self._slots, 2 ** min(affordable, self._slots) - 1)
            for rank, other in enumerate(lookahead.likeliest(_LENIENCY * room)):
                if awaited.future.done() or self._interrupted:
                    return
                unwanted.discard(other)
                if rank < room:
                    self._launch(other)
                if rank + 1 >= room and not unwanted:
                    break
        for other in unwanted:
            probes.running[other].cancel.set()

    def _launch(self, probe: Probe) -> None:
        if self._resume(probe) or probe in self._runs:
            self._judge_once(probe)
        elif self._probes.free_slots and probe not in self._probes.running:
            self._probes.launch(probe, self._job(probe))

    def _job(self, probe: Probe) -> Job:
        limits = self._timeouts.limits(probe)
        return Job(
            overlay={**self._candidates.overlay(probe), **self._marking.overlay(probe)},
            output=self.output_of(probe),
            timeout=limits.total,
            silence=limits.silence,
            repetition=limits.repetition,
            reads_tests=probe.criterion is not None,
            focus=probe.focus,
            forgiving=probe.is_forgiving,
            seed=probe.seed,
            in_copy=probe.in_copy,
            clean=probe.clean,
            trace=self._candidates.traced_paths if probe.traced else None,
            packages=self._candidates.packages(probe),
        )

    def _accept(self, probe: Probe, run: Run) -> None:
        run = self._runs[probe] = self._marking.read(probe, run)
        self._judge_once(probe)
        # --resume makes a run again if it aborted, or met a limit that may since have been raised.
        if probe in self._outcomes and run.ending not in (Ending.LOST, Ending.SETUP_FAILED):
            self.journal.record(probe, run, self._candidates.changes)

    def _judge_once(self, probe: Probe) -> None:
        if probe not in self._outcomes and probe not in self._aborts:
            try:
                run = self._runs[probe]
                outcome = self._judge.outcome(run, self.output_of(probe), probe)
                self._outcomes[probe] = self._marking.checked(probe, run, outcome)
            except RuntimeFault as abort:
                self._aborts[probe] = abort


def _left(allowed: float | None, since: float) -> float | None:
    return None if allowed is None else max(0.0, allowed - (time.monotonic() - since))
