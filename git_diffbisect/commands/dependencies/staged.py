"""Give each probe the package manager's work, and notice when the search needs more of it."""

from dataclasses import replace

from git_diffbisect.commands.dependencies.packages import Packages, Stage
from git_diffbisect.commands.searches import Searches
from git_diffbisect.search.model import (
    Finding,
    LogEntry,
    Outcome,
    Probe,
    Purpose,
    Steps,
    Stop,
    Verdict,
    relayed,
)
from git_diffbisect.search.preconditions import PreconditionError
from git_diffbisect.search.shortcuts import Reason, Shortcut, Shortcuts
from git_diffbisect.subset import EMPTY


class StagedSearch:
    def __init__(self, packages: Packages, searches: Searches, shortcuts: Shortcuts) -> None:
        self._packages, self._shortcuts = packages, shortcuts
        stage = self._stage = packages.stage(shortcuts)
        effective = packages.effective(stage)
        self._search = searches.investigation(shortcuts, effective, stage is Stage.INSTALLED)
        self._runs: dict[Probe, Probe] = {}  # for each of the search's probes, the one that ran
        self._outcomes: list[Outcome] = []
        self._announced: set[str] = {Stage.AS_IS}

    def steps(self) -> Steps[None]:
        try:
            yield from relayed(self._search.steps(), self._answer)
        except PreconditionError as error:
            error.probe = self._runs[error.probe]
            raise
        packages = self._packages
        if self._stage is Stage.INSTALLED and not self._has_failed_when_installed():
            self._shortcuts.contradict(Reason.NO_FAILURE_AFTER_INSTALL)
        can_lock = self._stage is Stage.AS_IS and self._shortcuts.takes(Shortcut.DRAFT_LOCKFILES)
        if can_lock and packages.is_mixed(packages.changes.switched(self.finding().revert)):
            self._shortcuts.contradict(Reason.LOCKFILE_IS_A_DRAFT)

    def finding(self, stop: Stop | None = None) -> Finding:
        return self._search.finding(stop)

    def log(self) -> list[LogEntry]:
        return [
            replace(
                entry,
                probe=replace(entry.probe, name=self._runs.get(entry.probe, entry.probe).name),
            )
            for entry in self._search.log()
        ]

    def _answer(self, probe: Probe) -> Steps[Outcome]:
        if probe.purpose is Purpose.BASE and self._is_base_foregone():
            self._shortcuts.contradict(Reason.PACKAGES_HIDE_THE_CHANGE)
        stage = self._stage_of(probe)
        if (
            probe.wants_own_packages
            and stage is not Stage.INSTALLED
            and self._packages.can_install()
        ):
            outcome = yield from self._run(probe, Stage.INSTALLED)
            if outcome.verdict is not Verdict.UNRESOLVED:
                return outcome
        outcome = yield from self._run(probe, stage)
        if self._stage is Stage.AS_IS:
            self._check_as_is(probe, outcome)
        return outcome

    def _run(self, probe: Probe, stage: Stage) -> Steps[Outcome]:
        run = self._runs[probe] = replace(probe, name=stage.value)
        if stage not in self._announced:
            self._announced.add(stage)
            announcement = self._packages.announcement(stage, stage is not self._stage)
            run = replace(run, remark=f"{run.remark}\n{announcement}")
        self._outcomes.append((yield run))
        return self._outcomes[-1]

    def _stage_of(self, probe: Probe) -> Stage:
        """The first runs of full have the user's own packages, and so were made in any stage."""
        if self._stage is Stage.LOCKED and not self._packages.is_mixed(probe.off):
            return Stage.AS_IS
        is_opening = not probe.off and Stage.INSTALLED not in self._announced
        if is_opening and self._shortcuts.takes(Shortcut.INSTALLED_FOR_FULL):
            return Stage.AS_IS
        return self._stage

    def _is_base_foregone(self) -> bool:
        """Whether base must fail as full did: only packages differ, and the test ran one."""
        changes = self._packages.changes
        if self._stage is not Stage.AS_IS or changes.dependencies != changes.everything:
            return False
        names = {upgrade.package for upgrade in changes.upgrades(changes.dependencies)}
        traces = [outcome.trace for outcome in self._outcomes if outcome.trace]
        return any(names & t.packages and not changes.changed_paths & t.used for t in traces)

    def _check_as_is(self, probe: Probe, outcome: Outcome) -> None:
        changes, moved = self._packages.changes, self._packages.changes.switched(probe.off)
        base_failed = moved == changes.everything and outcome.verdict is Verdict.FAIL
        if base_failed and _signature(outcome) == _signature(self._outcomes[0]):
            self._shortcuts.contradict(Reason.PACKAGES_HIDE_THE_CHANGE)
        # A run that gave a number has no verdict yet.
        has_passed = outcome.verdict is Verdict.PASS and outcome.value is None
        if has_passed and EMPTY < moved <= changes.dependencies:
            self._shortcuts.contradict(Reason.LOCKFILE_IS_A_DRAFT)

    def _has_failed_when_installed(self) -> bool:
        return any(
            entry.probe.name and entry.probe.purpose is not Purpose.BASE and not entry.other_failure
            for entry in self.log()
            if entry.outcome.verdict is Verdict.FAIL
        )


def _signature(outcome: Outcome) -> object:
    failed = set(outcome.tests.failed) if outcome.tests else None
    return outcome.exit_code, outcome.failure and outcome.failure.summary, failed
