"""Search upgrades with the other hunks, and run a package manager only once that is needed."""

import os
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

from git_diffbisect.commands.question import DiffSearch, Question
from git_diffbisect.diff import Changes
from git_diffbisect.ecosystems.environment import is_marked
from git_diffbisect.ecosystems.packages import installed_folders, is_lockfile
from git_diffbisect.ecosystems.projects import PackageProject, WrittenFiles, find_projects
from git_diffbisect.errors import Refusal
from git_diffbisect.git import Repository
from git_diffbisect.probe import journal
from git_diffbisect.probe.options import Probing
from git_diffbisect.report.model import Dependencies, LoggedProbe, Report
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
from git_diffbisect.subset import EMPTY, Subset
from git_diffbisect.text import listed, shell_word
from git_diffbisect.worktree.job import PackageWork, Recipe


class Stage(StrEnum):
    """What is done about packages before a probe. It is also the name of such a probe."""

    AS_IS = ""
    LOCKED = "locked"  # the lockfile is written, and the user's own command installs it
    INSTALLED = "installed"


def can_cut_by_package(repository: Repository, options: Probing) -> bool:
    """Only probes on this machine install, and a first release's search goes on as it began."""
    is_old = options.resume and journal.latest_is_by_position(repository.state_dir / "runs")
    return options.placement.backend == "host" and not is_old


class Packages:
    """The upgrades of one diff, and what may be done about them."""

    def __init__(self, changes: Changes, recipe: Recipe, is_fix: bool = False) -> None:
        self.changes, self._recipe, self.is_fix = changes, recipe, is_fix
        self.projects = [each for each in changes.packages if isinstance(each, PackageProject)]
        # Where lockfiles are searched as text, the user is still told that packages differ.
        self._found = self.projects or find_projects(changes.repository, changes.sides)
        self.paths = {path for project in self._found for path in project.changed}
        self._by_user = list(filter(self._is_installed_by_user, self.projects))
        self.installable = [
            project
            for project in self.projects
            if project.manager.install and not (recipe.build or self._by_user)
        ]
        self.first_stage = Stage.LOCKED if self._by_user else Stage.AS_IS

    def keep_lockfiles_in(self, folder: Path) -> None:
        for project in self.projects:
            project.written = WrittenFiles(folder)

    def effective(self, stage: Stage) -> Subset:
        """The upgrades whose reverting changes what the test runs."""
        return self._regions({p: p.names for p in self.projects if stage or not p.manager.install})

    def work(self, probe: Probe) -> PackageWork | None:
        return self.work_for(probe.off, probe.name == Stage.INSTALLED) if probe.name else None

    def work_for(self, off: Subset, installs: bool) -> PackageWork:
        upgrades = self.changes.upgrades(off)
        reverted = {project: project.packages(upgrades) for project in self.projects}
        return PackageWork(reverted, self.changes.overlay_of_text(off), installs)

    def mirrored(self, regions: Subset) -> Subset:
        """From what a candidate reverts to how it differs from the failing side, or back."""
        return self.changes.complement(regions) if self.is_fix else regions

    def is_mixed(self, off: Subset) -> bool:
        """Whether the candidate needs a lockfile that neither side has."""
        work = self.work_for(off, installs=False)
        return any(
            reverted and project.needs_locking(project.draft(reverted, work.text))
            for project, reverted in work.reverted.items()
        )

    def can_lock(self) -> bool:
        programs = [project.manager.program for project in self.projects if project.manager.lock]
        return bool(programs) and all(map(shutil.which, programs))

    def forecast(self) -> list[str]:
        """For --dry-run."""
        lines = (self._install_line(project, "") for project in self.installable)
        start = "Would install in a worktree, if your packages cannot tell base from full"
        return [f"{start}: {line}" for line in lines]

    def announcement(self, stage: Stage) -> str:
        programs = listed(sorted({project.manager.program for project in self.projects}))
        if stage is Stage.LOCKED:
            return (
                f"Running {programs} in a worktree, to write a lockfile for each mixture of old "
                "and new packages. --no-install turns that off."
            )
        self.refuse_shared_packages()
        commands = listed([f"`{self._install_line(project, '')}`" for project in self.installable])
        return (
            "Your installed packages cannot tell base from full, so each probe now installs its "
            f"own in a worktree, as {commands} would. --no-install turns that off."
        )

    def refuse_shared_packages(self) -> None:
        folders = [name.split("/")[0] for p in self.projects for name in p.manager.vendored]
        for path in self._recipe.link:
            is_installed = not set(path.split("/")).isdisjoint((*installed_folders(), *folders))
            if is_installed or is_marked(self.changes.repository.root / path):
                raise Refusal(
                    "linked-packages",
                    f"Packages must be installed to tell base from full, but --link {path} would "
                    "let that change yours. Drop --link, or add --no-install.",
                )

    def completed(self, report: Report, revert: Subset, stage: Stage) -> Report:
        """The report, with what the package manager made of the candidates that it names."""
        changes, prefix = self.changes, self.changes.repository.prefix
        touched = [p for p in self.projects if p.packages(changes.upgrades(revert))]
        along = changes.dependencies - revert - self._as_on_full(revert)
        # Of a lockfile that cannot be read, nothing is known but that it changed.
        unread = any(map(is_lockfile, changes.changed_paths - self.paths))
        has_users = bool(self._not_installed(stage is Stage.INSTALLED))
        facts = Dependencies(
            install=" && ".join(self._install_line(project, prefix) for project in touched),
            moved_along=() if self.is_fix else tuple(changes.upgrades(along)),
            base_had_new_packages=has_users or (unread and not self._recipe.build),
        )
        log = tuple(map(self._as_tested, report.log)) if stage else report.log
        return replace(report, dependencies=facts, log=log)

    def _as_tested(self, probe: LoggedProbe) -> LoggedProbe:
        """Without the packages that the manager would not revert."""
        if probe.verdict is Verdict.UNRESOLVED:
            return probe
        return replace(probe, off=probe.off - self._as_on_full(probe.off))

    def _as_on_full(self, off: Subset) -> Subset:
        """The upgrades that a candidate really has. A manager keeps those that others pin."""
        if not off & self.changes.dependencies:
            return self.changes.dependencies
        contents = {path: file.data for path, file in self.changes.overlay(off).items() if file}
        return self._regions({project: project.as_on_full(contents) for project in self.projects})

    def _regions(self, packages: Mapping[PackageProject, Collection[str]]) -> Subset:
        upgrades = {u for p, names in packages.items() for u in p.upgrades if u.package in names}
        return Subset.of(
            i for i in self.changes.dependencies if self.changes[i].upgrade in upgrades
        )

    def doubts(self, probe: Probe) -> list[str]:
        """For a refusal that this probe explains."""
        if probe.name == Stage.INSTALLED and probe.purpose is Purpose.FULL:
            return [
                "Your installed packages are not those of the failing side, if it fails for you."
            ]
        remedy = "add to --build" if self._recipe.build else "add --build"
        return [
            f"The packages in {project.lock_path or project.manifests[0]} differ, but every probe "
            f"had those that you have installed. To find out whether they matter, {remedy} "
            f"{shell_word(self._install_line(project, self.changes.repository.prefix))}."
            for project in self._not_installed(probe.name == Stage.INSTALLED)
        ]

    def _not_installed(self, is_installing: bool) -> list[PackageProject]:
        """The projects in which base had the user's packages."""
        return [
            project
            for project in self._found
            if project.manager.install
            and not (is_installing or self._is_installed_by_user(project))
        ]

    def _is_installed_by_user(self, project: PackageProject) -> bool:
        lines = "\n".join([" ".join(self._recipe.command), self._recipe.build or ""])
        return bool(re.search(project.manager.installs, lines))

    def _install_line(self, project: PackageProject, start: str) -> str:
        line = project.manager.frozen(project.own_manifests)
        folder = os.path.relpath(f"/{project.root}", f"/{start}")
        return line if folder == "." else f"(cd {shell_word(folder)} && {line})"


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
                probe, self._is_announced = replace(probe, remark=" ".join(remarks).strip()), True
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
