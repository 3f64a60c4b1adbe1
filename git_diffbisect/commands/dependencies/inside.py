"""`--inside`: search the difference between the two versions of a guilty package.

Both versions are installed and copied out. Each is then added to the failing tree as tracked
files, which makes a new base and full, and every probe uses those files in the package's place.
"""

import os
import tempfile
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from pathlib import Path

from git_diffbisect.commands.dependencies.packages import Packages
from git_diffbisect.commands.refusals import BaseRefusal, StartRefusal
from git_diffbisect.commands.run import Request, bisect
from git_diffbisect.commands.searches import Keeping
from git_diffbisect.diff import Changes, Sides, Source, Upgrade
from git_diffbisect.ecosystems.upgrades import Installation, UnpackingStep, Workplace
from git_diffbisect.errors import DiffbisectError, Refusal
from git_diffbisect.files import Entry, Mode
from git_diffbisect.git.trees import write_tree
from git_diffbisect.hints.packages import is_named, words_in
from git_diffbisect.probe.backends import open_backend
from git_diffbisect.probe.driver import Observer
from git_diffbisect.report.model import Inside, Report
from git_diffbisect.report.wording import stopped
from git_diffbisect.subset import Subset
from git_diffbisect.worktree.ignored import IgnoredFiles
from git_diffbisect.worktree.job import Job, Notify, PackageWork, Project

# Where the package's files are tracked. Most runners look for no tests in a hidden folder.
FOLDER = ".diffbisect-inside/package"
_MOST_PACKAGES = 4

Progress = Callable[[Changes], AbstractContextManager[Observer]]


def with_inside(
    changes: Changes, request: Request, report: Report, notify: Notify, progress: Progress
) -> Report:
    """The report, with what was found in its first guilty package. That may be nothing.

    The fault may lie in a package that the guilty one pins, so those are tried after it.
    """
    guilty = report.culprits & changes.dependencies
    if not guilty or report.stop:
        return report
    cause = next((c.culprits for c in report.causes if c.culprits & guilty), report.culprits)
    # The search has shown which isolation works for this command.
    recipe = replace(request.probing.recipe, isolation=report.backend["isolation"])
    request = replace(request, probing=replace(request.probing, recipe=recipe, resume=False))
    # The other causes are fixed, so that only this one tells the two versions apart.
    fixed = changes.complement(report.culprits | report.kept)
    with_new, attempts = fixed if changes.onto_base else report.culprits - cause, []
    for upgrade in _suspects(changes.upgrades(cause), report)[:_MOST_PACKAGES]:
        notify(f"Going on inside {upgrade}.")
        try:
            search = _InsideSearch(changes, request, upgrade, notify)
            found = search.run(with_new | cause, with_new, progress)
        except DiffbisectError as error:
            attempts.append(Inside(upgrade.package, obstacle=_obstacle(error)))
        else:
            return replace(report, inside=found)
    return replace(report, inside=attempts[0])


def _obstacle(error: DiffbisectError) -> str:
    if isinstance(error, BaseRefusal):
        return "The test fails with its old files too."
    return error.headline if isinstance(error, StartRefusal) else error.message


def _suspects(guilty: list[Upgrade], report: Report) -> list[Upgrade]:
    """Of the packages that went back with the guilty ones, those on the stack come first."""
    words = words_in("\n".join(probe.output for probe in report.log if not probe.off))
    along = sorted(report.dependencies.moved_along, key=lambda each: not is_named(each, words))
    return guilty + along


class _InsideSearch:
    def __init__(
        self, changes: Changes, request: Request, upgrade: Upgrade, notify: Notify
    ) -> None:
        self._changes, self._request, self._upgrade = changes, request, upgrade
        self._notify = notify
        self._packages = Packages(changes, request.probing.recipe)
        self._packages.refuse_shared_packages()
        self._recipe = request.probing.recipe
        self._project = next(p for p in self._packages.projects if upgrade in p.upgrades)
        unpacking = self._project.manager.unpacking
        if not (unpacking and upgrade.old and upgrade.new):
            raise Refusal("usage", "--inside needs two versions of an npm or Python package.")
        self._unpacking, self._versions = unpacking, (upgrade.old, upgrade.new)

    def run(self, with_old: Subset, with_new: Subset, progress: Progress) -> Inside:
        """The two candidates differ in this package's cause alone."""
        repository, outer = self._changes.repository, self._request
        old, new = self._copy_versions(with_old, with_new)
        around = self._changes.store(with_new)
        base, full = (write_tree(repository, entries, around) for entries in (old, new))
        if base == full:
            raise Refusal("empty-diff", "The two versions have the same files.")
        parent, message = self._changes.sides.full_commit, "The package under test"
        old_commit, commit = (repository.commit(t, parent, message=message) for t in (base, full))
        work = self._work(with_new, self._unpacking.substitute, self._versions[1], FOLDER)
        request = Request(
            outer.question, Keeping(tests=False), outer.settings, outer.probing, packages=work
        )
        # A fix is written into base, which must then be a commit.
        sides = Sides(
            Source.INDEX, old_commit if self._changes.onto_base else None, base, commit, full
        )
        changes = outer.question.changes(repository, sides)
        with closing(changes), progress(changes) as observer:
            report, _ = bisect(changes, request, observer)
        hunks = tuple(
            replace(hunk, path=_own(hunk.path), old_path=hunk.old_path and _own(hunk.old_path))
            for hunk in report.hunks
        )
        culprits = tuple(report.ids(report.culprits))
        diffs = {name: diff for name, diff in report.diffs.items() if name in culprits}
        return Inside(
            self._upgrade.package, hunks, culprits, diffs, report.tally.run, stopped(report)
        )

    def _work(self, off: Subset, step: UnpackingStep, version: str, folder: str) -> PackageWork:
        def afterwards(place: Workplace) -> Installation:
            return step(place, self._upgrade.package, version, place.site.root / folder)

        work = self._packages.work_for(off, installs=bool(self._packages.installable))
        return replace(work, afterwards=(self._project, afterwards))

    def _copy_versions(self, *candidates: Subset) -> list[list[Entry]]:
        """The package's files as each of these candidates installs them."""
        repository, placement = self._changes.repository, self._request.probing.placement
        project = Project(repository, self._changes.sides.full_commit)
        ignored = IgnoredFiles.of(repository, self._recipe)
        backend, _ = open_backend(project, ignored, placement, self._notify)
        sides = []
        with closing(backend), tempfile.TemporaryDirectory() as name:
            for off, version in zip(candidates, self._versions, strict=True):
                folder = tempfile.mkdtemp(dir=name)
                work = replace(self._work(off, self._unpacking.copy, version, folder), is_all=True)
                job = Job(self._changes.overlay(off), Path(name, "output"), packages=work)
                backend.run(job, threading.Event())
                sides.append(self._stored(Path(folder)))
                if not sides[-1]:
                    raise Refusal(
                        "no-files", f"No installed files of version {version} were found."
                    )
        return sides

    def _stored(self, folder: Path) -> list[Entry]:
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        listing = b"".join(os.fsencode(path) + b"\n" for path in files)
        hashing = ("hash-object", "-w", "--no-filters", "--stdin-paths")
        return [
            Entry(
                f"{FOLDER}/{path.relative_to(folder)}",
                Mode.EXECUTABLE if os.access(path, os.X_OK) else Mode.REGULAR,
                object_id,
            )
            for path, object_id in zip(
                files, self._changes.repository.text(*hashing, stdin=listing).split(), strict=True
            )
        ]


def _own(path: str) -> str:
    return path.removeprefix(f"{FOLDER}/")
