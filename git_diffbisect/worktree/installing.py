"""Have a package manager write a candidate's lockfile and install it, in one worktree."""

import re
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from git_diffbisect.ecosystems.projects import PackageProject, key
from git_diffbisect.ecosystems.upgrades import Installation, Workplace
from git_diffbisect.errors import Refusal, RuntimeFault
from git_diffbisect.files import Overlay
from git_diffbisect.text import listed
from git_diffbisect.worktree.isolation import Isolation
from git_diffbisect.worktree.job import Ending, Job
from git_diffbisect.worktree.process import Finished

_LIMIT_SECONDS = 1800.0
_NOT_FOUND = 127
_UNREACHABLE = re.compile(
    rb"ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|ENETUNREACH|ECONNRESET|NewConnectionError"
    rb"|[Cc]onnection refused|[Nn]etwork is unreachable|dns error|no such host|dial tcp"
    rb"|[Cc]ould(n't| not) (resolve host|connect|reach host|fetch specs)|name resolution"
    rb"|All attempts to connect|trouble with your network"
)
_WAY_OUT = "To search without it, add --no-install."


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
        overlay, text = dict(job.overlay), job.packages.text
        try:
            for project, reverted in job.packages.reverted.items():
                files = project.draft(reverted, text)
                if project.needs_locking(files) and (reverted or job.packages.installs):
                    if key(files) not in project.written:
                        written = self._lock(project, reverted, text, overlay, cancel)
                        project.written[key(files)] = written
                    files = project.written[key(files)]
                    overlay |= project.as_overlay(files, text)
                    self._isolation.lay(overlay, clean=False)
                if job.packages.installs:
                    self._install(project, files, cancel)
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

    def _lock(
        self,
        project: PackageProject,
        reverted: frozenset[str],
        text: Overlay,
        overlay: Overlay,
        cancel: threading.Event,
    ) -> Mapping[str, bytes]:
        """A package that cannot have the version of one side gets that of the other."""
        turned: set[str] = set()
        settled: set[str] = set()
        while True:
            draft = project.draft(reverted ^ turned, text)
            self._isolation.lay({**overlay, **project.as_overlay(draft, text)}, clean=False)
            self._installed.pop(project, None)  # some managers install as they lock
            finished = self._run(project, project.manager.lock, cancel)
            self._require(finished)
            files = {path: self._read(project, path, cancel) for path in draft}
            if hosts := project.foreign_hosts(files):
                raise _rejected(f"The lockfile would name {listed(sorted(hosts))}.")
            misfits = re.findall(project.manager.misfit, finished.output.decode(errors="replace"))
            # A package that fits at neither version did not fit on base or on full.
            strays = project.strays(files) | (
                project.names.intersection(misfits) - turned - settled
            )
            still = turned.intersection(misfits) - settled
            if not (strays or still):
                return files
            if still:
                turned, settled = turned - still, settled | still
                continue
            if strays <= turned:
                raise _rejected(f"Neither version fits of {listed(sorted(strays))}.")
            turned |= strays

    def _install(
        self, project: PackageProject, files: Mapping[str, bytes], cancel: threading.Event
    ) -> None:
        if not project.manager.install or self._installed.get(project) == key(files):
            return
        self._installed.pop(project, None)
        finished = self._apply(project, project.manager.install, files, cancel)
        is_end = project.is_base(files) or project.is_full(files)
        if is_end and finished.ending is Ending.EXITED and finished.code:
            side = "the base" if project.is_base(files) else "the failing side"
            raise Refusal(
                "install-failed",
                f"{project.manager.program} cannot install the packages of {side}. Give your own "
                f"install command with --build. {_WAY_OUT}",
                finished.output.decode(errors="replace"),
            )
        self._require(finished)
        self._installed[project] = key(files)

    def _apply(
        self,
        project: PackageProject,
        step: Callable[[Workplace], Installation],
        files: Mapping[str, bytes],
        cancel: threading.Event,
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
