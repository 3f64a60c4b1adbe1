"""Have a package manager write a candidate's lockfile and install it, in one worktree."""

import re
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from git_diffbisect.ecosystems.projects import Contents, PackageProject, key
from git_diffbisect.ecosystems.upgrades import Installation, Versions, Workplace
from git_diffbisect.errors import Refusal, RuntimeFault
from git_diffbisect.files import Overlay
from git_diffbisect.text import listed
from git_diffbisect.worktree.isolation import Isolation
from git_diffbisect.worktree.job import Ending, Job, PackageWork
from git_diffbisect.worktree.process import Finished

_LIMIT_SECONDS = 1800.0
_NOT_FOUND = 127
_UNREACHABLE = re.compile(
    rb"ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|ENETUNREACH|ECONNRESET|NewConnectionError"
    rb"|[Cc]onnection refused|[Nn]etwork is unreachable|dns error|no such host|dial tcp"
    rb"|[Cc]ould(n't| not) (resolve host|connect|reach host|fetch specs)|name resolution"
    rb"|All attempts to connect|trouble with your network"
    rb"|50[234]:? \(?(Bad Gateway|Service Unavailable|Gateway Time)|FETCH_50[234]|too many 50[234]"
)
_WAY_OUT = "To search without it, add --no-install."

_Step = Callable[[Workplace], Installation]


class Launcher(Protocol):
    def __call__(
        self,
        command: Sequence[str],
        cancel: threading.Event,
        timeout: float | None = None,
        added: Mapping[str, str] | None = None,
    ) -> Finished: ...


class NotInstalledError(Exception):
    def __init__(self, finished: Finished) -> None:
        self.finished = finished


class Installer:
    """`env` holds the worktree's variables, and gets those that lead to what is installed."""

    def __init__(
        self, isolation: Isolation, launch: Launcher, env: dict[str, str], home: Path
    ) -> None:
        self._isolation, self._launch, self._env, self._home = isolation, launch, env, home
        self._installed: dict[PackageProject, str] = {}  # the key of the files, where it is known
        self._users: dict[PackageProject, Versions] = {}  # what was there before the first install
        self._overrules: dict[PackageProject, bool] = {}
        self._laid: Overlay = {}

    def prepare(self, job: Job, cancel: threading.Event) -> Finished | None:
        """Follows the laying of the job's candidate. Returns how it went, if it went wrong."""
        if job.clean:
            self._installed.clear()
        if job.packages is None:
            return None
        self._laid = job.overlay
        try:
            for project in job.packages.reverted if job.packages.installs else ():
                if project not in self._users:
                    self._users[project] = self._list(project, cancel)
            files = self._write_lockfiles(job.packages, cancel)
            if job.packages.installs:
                self._install_all(job, job.packages.text, files, cancel)
        except NotInstalledError as error:
            return error.finished
        return None

    def finish(self, job: Job, cancel: threading.Event) -> Finished | None:
        """Follows the build. Returns how it went, if no test is to follow."""
        if not (job.packages and job.packages.afterwards):
            return None
        project, step = job.packages.afterwards
        finished = self._run(project, self._command(step, self._place(project, {})), cancel)
        if finished.ending is Ending.EXITED and finished.code:
            return replace(finished, ending=Ending.NOT_INSTALLED)
        return None if finished.succeeded and not job.packages.is_all else finished

    def _write_lockfiles(
        self, work: PackageWork, cancel: threading.Event
    ) -> dict[PackageProject, Contents]:
        found = {}
        for project, reverted in work.reverted.items():
            files = project.draft(reverted, work.text)
            if project.needs_locking(files) and (reverted or work.installs):
                if not (written := project.written.of(files)):
                    written = self._lock(project, reverted, work.text, cancel)
                    project.written.add(files, written)
                files = written
                self._lay(project.as_overlay(files, work.text))
            if reverted and reverted <= project.as_on_full(files):
                holders = sorted(project.requirers(reverted) & project.names - reverted)
                raise _rejected(
                    f"{listed(sorted(reverted))} cannot go back without "
                    f"{listed(holders) if holders else 'other packages'}."
                )
            found[project] = files
        return found

    def _lock(
        self,
        project: PackageProject,
        reverted: frozenset[str],
        text: Overlay,
        cancel: threading.Event,
    ) -> Contents:
        """A package that cannot have the version of one side gets that of the other."""
        turned: set[str] = set()
        hopeless: set[str] = set()  # they fit at neither version, so not on base or full either
        while True:
            draft = project.draft(reverted ^ turned, text)
            self._lay(project.as_overlay(draft, text))
            self._installed.pop(project, None)  # some managers install as they lock
            finished = self._manage(project, project.manager.lock, draft, cancel)
            self._require(finished)
            files = {path: self._read(project, path, cancel) for path in draft}
            if hosts := project.foreign_hosts(files):
                raise _rejected(f"The lockfile would name {listed(sorted(hosts))}.")
            named = re.findall(
                project.manager.unsatisfied_pattern, finished.output.decode(errors="replace")
            )
            unsatisfied = project.names.intersection(named) - hopeless
            strays = project.strays(files) | unsatisfied
            if not strays:
                return files
            if turned & unsatisfied:
                turned, hopeless = turned - unsatisfied, hopeless | turned & unsatisfied
            elif strays <= turned:
                raise _rejected(f"Neither version fits of {listed(sorted(strays))}.")
            else:
                turned |= strays

    def _install_all(
        self,
        job: Job,
        text: Overlay,
        files: Mapping[PackageProject, Contents],
        cancel: threading.Event,
    ) -> None:
        """A candidate that gets a clean state more than once is installed only the first time."""
        keys = {project: key(files[project]) for project in files}
        # An install can build the project's own code, so that is part of the name.
        sources = {path: file.data if file else b"\0" for path, file in text.items()}
        name = key(sources | {p: c for each in files.values() for p, c in each.items()})
        if job.clean and self._isolation.restore(name):
            self._installed = keys
            return
        for project in files:
            if project.manager.install and self._installed.get(project) != keys[project]:
                self._installed.pop(project, None)
                self._install(project, project.manager.install, files[project], cancel)
                self._installed[project] = keys[project]
        if job.clean:
            self._isolation.save(name)

    def _install(
        self, project: PackageProject, step: _Step, files: Contents, cancel: threading.Event
    ) -> None:
        command = self._command(step, self._place(project, files))
        finished = self._manage(project, command, files, cancel)
        side = project.side_with(files)
        if side and finished.ending is Ending.EXITED and finished.code:
            raise Refusal(
                "install-failed",
                f"{project.manager.program} cannot install the packages of {side}. Give your own "
                f"install command with --build. {_WAY_OUT}",
                finished.output.decode(errors="replace"),
            )
        self._require(finished)
        if names := project.left_behind(files, self._list(project, cancel)):
            raise _rejected(f"{project.manager.program} left {listed(names)} at another version.")

    def _manage(
        self,
        project: PackageProject,
        command: Sequence[str],
        files: Contents,
        cancel: threading.Event,
    ) -> Finished:
        """Lock or install. An objection that base or full meets too, the user has overruled."""
        manager, place = project.manager, self._place(project, files)
        command = (*command, *manager.options(place))

        def objects(finished: Finished) -> bool:
            output = finished.output.decode(errors="replace")
            return not finished.succeeded and bool(re.search(manager.objection, output))

        def objects_to(side: Contents) -> bool:
            self._isolation.lay({**self._laid, **project.as_overlay(side, {})}, clean=False)
            finished = self._run(project, command, cancel)
            if finished.ending is not Ending.EXITED:
                self._require(finished)
            return objects(finished)

        finished = self._run(project, command, cancel)
        if not objects(finished):
            return finished
        if project not in self._overrules:
            sides = project.sides.values()
            self._overrules[project] = files in sides or any(map(objects_to, sides))
            self._lay({})
        if self._overrules[project]:
            return self._run(project, (*command, manager.overruling(place.lockfile)), cancel)
        return finished

    def _lay(self, files: Overlay) -> None:
        self._laid = {**self._laid, **files}
        self._isolation.lay(self._laid, clean=False)

    def _list(self, project: PackageProject, cancel: threading.Event) -> Versions:
        """The packages that the test would get now."""
        found: dict[str, frozenset[str]] = {}
        if step := project.manager.listing:
            file, command = self._home / "written", self._command(step, self._place(project, {}))
            to_file = ("sh", "-c", '"$@" >"$0" 2>/dev/null || :', str(file))
            self._require(self._run(project, (*to_file, *command), cancel))
            for name, version in re.findall(r"(?m)^(\S+) (\S+)$", file.read_text("latin-1")):
                found[name] = found.get(name, frozenset()) | {version}
        return found

    def _place(self, project: PackageProject, files: Contents) -> Workplace:
        site, users = replace(self._isolation.site, env=self._env), self._users.get(project, {})
        folder = site.root / project.root
        return Workplace(site, folder, project.own_manifests, *project.lockfiles(files), users)

    def _command(self, step: _Step, place: Workplace) -> Sequence[str]:
        installation = step(place)
        self._env |= installation.env
        return installation.command

    def _run(
        self, project: PackageProject, command: Sequence[str], cancel: threading.Event
    ) -> Finished:
        folder, program = self._isolation.site.root / project.root, project.manager.program
        in_folder = ("sh", "-c", 'cd "$0" && exec "$@"', str(folder), *command)
        finished = self._launch(in_folder, cancel, _LIMIT_SECONDS)
        output = finished.output.decode(errors="replace")
        if finished.ending is Ending.EXITED and finished.code == _NOT_FOUND:
            message = f"{program}, or a program that it runs, is not on your PATH. {_WAY_OUT}"
            raise Refusal("manager-not-found", message, output)
        is_cancelled = finished.ending is Ending.CANCELLED
        if not (finished.succeeded or is_cancelled) and _UNREACHABLE.search(finished.output):
            raise RuntimeFault(
                "registry-unreachable",
                f"{program} cannot reach its registry; once it can, add --resume. {_WAY_OUT}",
                output,
            )
        return finished

    def _read(self, project: PackageProject, path: str, cancel: threading.Event) -> bytes:
        """Only a command sees the files as the package manager left them."""
        copy, root = self._home / "written", self._isolation.site.root
        self._require(self._launch(("cp", str(root / path), str(copy)), cancel))
        return project.in_own_style(path, copy.read_bytes())

    def _require(self, finished: Finished) -> None:
        if finished.ending in (Ending.CANCELLED, Ending.LOST):
            raise NotInstalledError(finished)
        if not finished.succeeded:
            code = finished.code or 1
            raise NotInstalledError(replace(finished, ending=Ending.NOT_INSTALLED, code=code))


def _rejected(reason: str) -> NotInstalledError:
    return NotInstalledError(Finished(Ending.NOT_INSTALLED, 1, 0.0, f"{reason}\n".encode()))
