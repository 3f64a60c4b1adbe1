"""Have a package manager write a candidate's lockfile and install it, in one worktree."""

import re
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from git_diffbisect.ecosystems.projects import Contents, PackageProject, key
from git_diffbisect.ecosystems.upgrades import Installation, Workplace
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

    def prepare(self, job: Job, cancel: threading.Event) -> Finished | None:
        """Follows the laying of the job's candidate. Returns how it went, if it went wrong."""
        if job.clean:
            self._installed.clear()
        if job.packages is None:
            return None
        try:
            files = self._write_lockfiles(job, job.packages, cancel)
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
        finished = self._apply(project, step, project.draft(frozenset(), {}), cancel)
        if finished.ending is Ending.EXITED and finished.code:
            return replace(finished, ending=Ending.NOT_INSTALLED)
        return None if finished.succeeded and not job.packages.is_all else finished

    def _write_lockfiles(
        self, job: Job, work: PackageWork, cancel: threading.Event
    ) -> dict[PackageProject, Contents]:
        overlay, found = dict(job.overlay), {}
        for project, reverted in work.reverted.items():
            files = project.draft(reverted, work.text)
            if project.needs_locking(files) and (reverted or work.installs):
                if not (written := project.written.of(files)):
                    written = self._lock(project, reverted, work.text, overlay, cancel)
                    project.written.add(files, written)
                files = written
                overlay |= project.as_overlay(files, work.text)
                self._isolation.lay(overlay, clean=False)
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
        overlay: Overlay,
        cancel: threading.Event,
    ) -> Contents:
        """A package that cannot have the version of one side gets that of the other."""
        turned: set[str] = set()
        hopeless: set[str] = set()  # they fit at neither version, so not on base or full either
        while True:
            draft = project.draft(reverted ^ turned, text)
            self._isolation.lay({**overlay, **project.as_overlay(draft, text)}, clean=False)
            self._installed.pop(project, None)  # some managers install as they lock
            finished = self._run(project, project.manager.lock, cancel)
            self._require(finished)
            files = {path: self._read(project, path, cancel) for path in draft}
            if hosts := project.foreign_hosts(files):
                raise _rejected(f"The lockfile would name {listed(sorted(hosts))}.")
            named = re.findall(project.manager.misfit, finished.output.decode(errors="replace"))
            misfits = project.names.intersection(named) - hopeless
            strays = project.strays(files) | misfits
            if not strays:
                return files
            if turned & misfits:
                turned, hopeless = turned - misfits, hopeless | turned & misfits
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
        finished = self._apply(project, step, files, cancel)
        side = project.side_with(files)
        if side and finished.ending is Ending.EXITED and finished.code:
            raise Refusal(
                "install-failed",
                f"{project.manager.program} cannot install the packages of {side}. Give your own "
                f"install command with --build. {_WAY_OUT}",
                finished.output.decode(errors="replace"),
            )
        self._require(finished)

    def _apply(
        self, project: PackageProject, step: _Step, files: Contents, cancel: threading.Event
    ) -> Finished:
        site = replace(self._isolation.site, env=self._env)
        lockfile = files.get(project.lock_path, b"").decode(errors="replace")
        installation = step(
            Workplace(site, site.root / project.root, project.own_manifests, lockfile)
        )
        self._env |= installation.env
        return self._run(project, installation.command, cancel)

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
