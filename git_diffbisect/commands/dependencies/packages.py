"""What a package manager does for each probe, and what the user is told of it."""

import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

from git_diffbisect.diff import Changes
from git_diffbisect.ecosystems.environment import is_marked
from git_diffbisect.ecosystems.packages import installed_folders
from git_diffbisect.ecosystems.projects import (
    PackageProject,
    WrittenFiles,
    find_projects,
    unread_files,
)
from git_diffbisect.errors import Refusal
from git_diffbisect.git import Repository
from git_diffbisect.probe import journal
from git_diffbisect.probe.options import Probing
from git_diffbisect.report.model import Dependencies, LoggedProbe, Report
from git_diffbisect.search.model import LogEntry, Probe, Purpose, Verdict
from git_diffbisect.search.shortcuts import Shortcut, Shortcuts
from git_diffbisect.subset import Subset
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

    def __init__(self, changes: Changes, recipe: Recipe) -> None:
        self.changes, self._recipe = changes, recipe
        self.projects = [each for each in changes.packages if isinstance(each, PackageProject)]
        # Where lockfiles are searched as text, the user is still told that packages differ.
        self._found = self.projects or find_projects(changes.repository, changes.sides)
        self._by_user = list(filter(self._is_installed_by_user, self.projects))
        self.installable = [
            project
            for project in self.projects
            if project.manager.install and not (recipe.build or self._by_user)
        ]

    def keep_lockfiles_in(self, folder: Path) -> None:
        for project in self.projects:
            project.written = WrittenFiles(folder)

    def shortcuts(self) -> set[Shortcut]:
        """Those that a search of this diff takes."""
        if self._by_user:
            return set()
        taken = {Shortcut.DRAFT_LOCKFILES} if self.can_lock() else set()
        taken |= {Shortcut.INSTALLED_PACKAGES} if self.installable else set()
        # The user has installed the failing side's packages, unless that side is base.
        is_installed = self.installable and not self.changes.onto_base
        return taken | ({Shortcut.INSTALLED_FOR_FULL} if is_installed else set())

    def stage(self, shortcuts: Shortcuts) -> Stage:
        if shortcuts.gave_up(Shortcut.INSTALLED_PACKAGES):
            return Stage.INSTALLED
        is_locked = self._by_user or shortcuts.gave_up(Shortcut.DRAFT_LOCKFILES)
        return Stage.LOCKED if is_locked else Stage.AS_IS

    def effective(self, stage: Stage) -> Subset:
        """The upgrades whose reverting changes what the test runs."""
        return self._regions({p: p.names for p in self.projects if stage or not p.manager.install})

    def work(self, probe: Probe) -> PackageWork | None:
        return self.work_for(probe.off, probe.name == Stage.INSTALLED) if probe.name else None

    def work_for(self, off: Subset, installs: bool) -> PackageWork:
        upgrades = self.changes.upgrades(off)
        reverted = {project: project.packages(upgrades) for project in self.projects}
        return PackageWork(reverted, self.changes.overlay_of_text(off), installs)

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

    def can_install(self) -> bool:
        programs = [project.manager.program for project in self.installable]
        return bool(programs) and all(map(shutil.which, programs)) and not self._shared_folder()

    def forecast(self) -> list[str]:
        """For --dry-run."""
        lines = (self._install_line(project, "") for project in self.installable)
        start = "Would install in a worktree, if your packages cannot tell base from full"
        return [f"{start}: {line}" for line in lines]

    def announcement(self, stage: Stage, is_for_one_probe: bool) -> str:
        programs = listed(sorted({project.manager.program for project in self.projects}))
        if stage is Stage.LOCKED:
            return (
                f"Running {programs} in a worktree, to write a lockfile for each mixture of old "
                "and new packages. --no-install turns that off."
            )
        self.refuse_shared_packages()
        commands = listed([f"`{self._install_line(project, '')}`" for project in self.installable])
        why = "Your installed packages cannot tell base from full, so each probe installs its own"
        if is_for_one_probe:
            why = "Your installed packages may be why they fail, so base installs its own"
        return f"{why} in a worktree, as {commands} would. --no-install turns that off."

    def refuse_shared_packages(self) -> None:
        if path := self._shared_folder():
            raise Refusal(
                "linked-packages",
                f"Packages must be installed to tell base from full, but --link {path} would "
                "let that change yours. Drop --link, or add --no-install.",
            )

    def _shared_folder(self) -> str | None:
        folders = [name.split("/")[0] for p in self.projects for name in p.manager.vendored]
        for path in self._recipe.link:
            is_installed = not set(path.split("/")).isdisjoint((*installed_folders(), *folders))
            if is_installed or is_marked(self.changes.repository.root / path):
                return path
        return None

    def completed(self, report: Report, log: Sequence[LogEntry]) -> Report:
        """The report, with what the package manager made of the candidates that it names."""
        changes, prefix, revert = self.changes, self.changes.repository.prefix, report.suspects
        stages = {e.probe.name for e in log if e.outcome.verdict is not Verdict.UNRESOLVED}
        touched = [p for p in self.projects if p.packages(changes.upgrades(revert))]
        along = changes.dependencies - revert - self._as_on_full(revert)
        facts = Dependencies(
            install=" && ".join(self._install_line(project, prefix) for project in touched),
            moved_along=() if changes.onto_base else tuple(changes.upgrades(along)),
            base_had_new_packages=any(self._why_base_had_new(Stage.INSTALLED in stages)),
        )
        logged = tuple(map(self._as_tested, report.log)) if any(stages) else report.log
        return replace(report, dependencies=facts, log=logged)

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
        return list(self._why_base_had_new(probe.name == Stage.INSTALLED))

    def _why_base_had_new(self, is_installing: bool) -> Iterator[str]:
        """The ways in which base may have run with the failing side's packages."""
        changes, build = self.changes, self._recipe.build

        def not_installed(path: str, line: str) -> str:
            return (
                f"The packages in {path} differ, but every probe had those that you have "
                f"installed. To find out whether they matter, {'add to' if build else 'add'} "
                f"--build {shell_word(line)}."
            )

        for project in (each for each in self._found if each.manager.install):
            if not (is_installing or self._is_installed_by_user(project)):
                line = self._install_line(project, changes.repository.prefix)
                yield not_installed(project.lock_path or project.manifests[0], line)
            elif ranges := [f"{each.package} {each.old}" for each in project.ranges()]:
                yield (
                    f"Base has no lockfile, so {listed(ranges)} may have given it the new "
                    "version. To find out, install the old one and run the command yourself."
                )
        others = changes.changed_paths.difference(*(each.changed for each in self._found))
        for path in [] if build else unread_files(changes.repository, changes.sides, others)[:1]:
            yield not_installed(path, "YOUR INSTALL COMMAND")

    def _is_installed_by_user(self, project: PackageProject) -> bool:
        lines = "\n".join([" ".join(self._recipe.command), self._recipe.build or ""])
        return bool(re.search(project.manager.installs, lines))

    def _install_line(self, project: PackageProject, start: str) -> str:
        line = project.manager.frozen(project.own_manifests)
        folder = os.path.relpath(f"/{project.root}", f"/{start}")
        return line if folder == "." else f"(cd {shell_word(folder)} && {line})"
