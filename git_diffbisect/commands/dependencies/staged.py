"""Run a package manager only once the probes show that it is needed."""

from collections.abc import Sequence
from dataclasses import replace

from git_diffbisect.commands.dependencies.packages import Packages, Stage
from git_diffbisect.commands.question import DiffSearch, Question
from git_diffbisect.search.lookahead import is_guess
from git_diffbisect.search.model import (
    Finding,
    LogEntry,
    Outcome,
    Probe,
    Purpose,
    Steps,
    Stop,
    Verdict,
)
from git_diffbisect.search.preconditions import (
    BaseDoesNotPassError,
    FullDoesNotFailError,
    PreconditionError,
)
from git_diffbisect.subset import EMPTY


class StagedSearch:
    """An investigation that starts over in a later stage when the present one proves too little.

    The runs that would be the same in the later stage are not made again. Among them are those of
    full with the user's own packages, as long as some other probe fails with installed ones.
    """

    def __init__(self, packages: Packages, question: Question) -> None:
        self.stage = packages.first_stage
        self._packages, self._question = packages, question
        self._investigation = self._new_investigation()
        self._outcomes: dict[Probe, Outcome] = {}
        self._earlier: list[LogEntry] = []
        self._has_full_installed = not packages.is_fix  # the user, until shown otherwise
        self._is_announced = False

    def steps(self) -> Steps[None]:
        while stage := (yield from self._attempt()):
            self._earlier = self.log()
            if stage is self.stage:
                self._has_full_installed = False
            self.stage = stage
            self._investigation = self._new_investigation()

    def _new_investigation(self) -> DiffSearch:
        effective = self._packages.effective(self.stage)
        return self._question.investigation(effective, self.stage is Stage.INSTALLED)

    def finding(self, stop: Stop | None = None) -> Finding:
        return self._investigation.finding(stop)

    def log(self) -> list[LogEntry]:
        made = {entry.probe for entry in self._earlier}
        log = list(self._earlier)
        for entry in self._investigation.log():
            probe = self.as_run(entry.probe)
            log.append(replace(entry, probe=probe, memoized=entry.memoized or probe in made))
        return log

    def as_run(self, probe: Probe) -> Probe:
        """The run that answers one of the investigation's probes."""
        if self.stage is Stage.INSTALLED:
            is_same = self._has_full_installed and not probe.off and probe in self._outcomes
        else:
            is_same = self.stage is Stage.AS_IS or not self._packages.is_mixed(probe.off)
        return probe if is_same else replace(probe, name=self.stage.value)

    def _attempt(self) -> Steps[Stage | None]:
        """Returns the stage in which to start over, if any."""
        steps = self._investigation.steps()
        try:
            probe = next(steps)
            while True:
                if probe.purpose is Purpose.BASE and self._can_install() and self._is_foregone():
                    return Stage.INSTALLED
                outcome = yield from self._answer(self.as_run(probe))
                last, probe = probe, steps.send(outcome)
                if stage := self._stage_after(last, outcome):
                    return stage
        except StopIteration:
            return self._stage_after_finding()
        except PreconditionError as error:
            passes = (
                isinstance(error, FullDoesNotFailError) and error.outcome.verdict is Verdict.PASS
            )
            if self._can_install() and (passes or isinstance(error, BaseDoesNotPassError)):
                self._has_full_installed &= not passes
                return Stage.INSTALLED
            error.probe = self.as_run(error.probe)
            raise

    def _answer(self, probe: Probe) -> Steps[Outcome]:
        if probe not in self._outcomes:
            if probe.name and not self._is_announced:
                remarks = probe.remark, self._packages.announcement(self.stage)
                probe, self._is_announced = replace(probe, remark="\n".join(remarks).strip()), True
            self._outcomes[probe] = yield probe
        return self._outcomes[probe]

    def _is_undecided(self) -> bool:
        """Looking ahead guesses outcomes, and no package manager may run on a guess."""
        return self.stage is Stage.AS_IS and not any(map(is_guess, self._outcomes.values()))

    def _can_install(self) -> bool:
        return bool(self._packages.installable) and self._is_undecided()

    def _is_foregone(self) -> bool:
        """Whether base must fail as full did: only packages differ, and the test ran one."""
        changes = self._packages.changes
        names = {upgrade.package for upgrade in changes.upgrades(changes.dependencies)}
        traces = [outcome.trace for outcome in self._outcomes.values() if outcome.trace]
        return changes.dependencies == changes.everything and any(
            names & trace.packages and not changes.changed_paths & trace.used for trace in traces
        )

    def _stage_after(self, probe: Probe, outcome: Outcome) -> Stage | None:
        changes, moved = self._packages.changes, self._packages.mirrored(probe.off)
        if moved == changes.everything and self._can_install():
            full = next(iter(self._outcomes.values()))
            if outcome.verdict is Verdict.FAIL and _signature(outcome) == _signature(full):
                return Stage.INSTALLED
        # A run that gave a number has no verdict yet.
        has_passed = outcome.verdict is Verdict.PASS and outcome.value is None
        is_cured = has_passed and EMPTY < moved <= changes.dependencies
        can_lock = is_cured and self._is_undecided() and self._packages.can_lock()
        return Stage.LOCKED if can_lock else None

    def _stage_after_finding(self) -> Stage | None:
        if not self._packages.projects or any(map(is_guess, self._outcomes.values())):
            return None
        if self.stage is Stage.AS_IS:
            is_draft = self._packages.is_mixed(self._packages.mirrored(self.finding().revert))
            return Stage.LOCKED if is_draft and self._packages.can_lock() else None
        if self.stage is Stage.INSTALLED and self._has_full_installed and not _fails(self.log()):
            return Stage.INSTALLED
        return None


def _signature(outcome: Outcome) -> object:
    failed = set(outcome.tests.failed) if outcome.tests else None
    return outcome.exit_code, outcome.failure and outcome.failure.summary, failed


def _fails(log: Sequence[LogEntry]) -> bool:
    """Whether the failure was seen with packages that were installed for it."""
    return any(
        entry.probe.name and entry.probe.purpose is not Purpose.BASE and not entry.other_failure
        for entry in log
        if entry.outcome.verdict is Verdict.FAIL
    )
