"""Shrink a failing project to a small reproduction, and say what came of it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from git_diffbisect.commands.keeping import scripts_run_by
from git_diffbisect.commands.refusals import FailedStart, refusal_for
from git_diffbisect.ecosystems.packages import is_lockfile
from git_diffbisect.errors import ExitCode, Refusal
from git_diffbisect.files import Mode
from git_diffbisect.git import GitError, split_nul
from git_diffbisect.probe.driver import Observer
from git_diffbisect.reduce.passes import ReductionOptions
from git_diffbisect.reduce.payload import check_destination
from git_diffbisect.reduce.record import Holdout, ReductionRecord, Size, report_path
from git_diffbisect.reduce.reduction import Reduction
from git_diffbisect.reduce.source import FrozenFolder, freeze_folder, private_repository
from git_diffbisect.search.model import Probe, Stop
from git_diffbisect.search.preconditions import PreconditionError
from git_diffbisect.text import counted, listed
from git_diffbisect.worktree.job import Notify, Recipe

# Opens a display of progress. It is given the way to describe a probe.
ShowProgress = Callable[[Callable[[Probe], str]], AbstractContextManager[Observer]]

_STOPS: dict[str, str] = {
    Stop.PROBES: "the budget of runs is spent. Go on with --resume and a larger --max-probes.",
    Stop.DURATION: "the time is up. Go on with --resume and a longer --max-duration.",
    Stop.INTERRUPT: "it was interrupted. Go on with --resume.",
    Stop.DISAGREEMENT: (
        "smaller ones did not fail every time in a fresh copy. Try again with --fresh, or accept "
        "a flaky payload with --holdout-runs N."
    ),
}


def reduce_folder(options: ReductionOptions, notify: Notify, progress: ShowProgress) -> ExitCode:
    check_destination(options.source, options.output, options.probing.resume)
    with private_repository(options.source, notify) as repository:
        frozen = freeze_folder(repository, options.ignore)
        _check_text_files(frozen, options.text_files)
        protected = _protected_files(frozen, options.keep, options.probing.recipe)
        if not frozen.files:
            raise Refusal("empty-source", "The source holds no file that is not ignored.")
        reduction = Reduction(frozen, options, protected)
        try:
            with progress(reduction.current.describe) as observer:
                record = reduction.run(observer)
        except PreconditionError as error:
            run, where = reduction.run_of(error.probe), "in a copy of the source"
            doubts = ["It must start in another folder: here it starts at the root of SOURCE."]
            program = options.probing.recipe.command[0]
            start = FailedStart(error, run, program, doubts, where, "--holdout-runs N")
            raise refusal_for(start) from None
    for line in _summary(record, options.output):
        notify(line)
    if record.stop is Stop.INTERRUPT:
        return ExitCode.INTERRUPTED
    is_uncertified = record.holdout and not record.holdout.certified
    return ExitCode.RESIDUE if record.stop or is_uncertified else ExitCode.DONE


def _protected_files(
    frozen: FrozenFolder, pathspecs: Sequence[str], recipe: Recipe
) -> frozenset[str]:
    """What --keep names, and the scripts that are run: reduced, they would only print the error."""
    repository = frozen.project.repository
    commands = [recipe.command, *(("sh", "-c", s) for s in (recipe.setup, recipe.build) if s)]
    protected: set[str] = set()
    for command in commands:
        protected |= scripts_run_by(
            command,
            str(repository.root),
            "",
            lambda p: frozen.files[p].data if p in frozen.files else b"",
        )
    for pathspec in pathspecs:
        # What git config gives is meant for any project, and need not match in this one.
        check = [] if pathspec.startswith(":/") else ["--error-unmatch"]
        try:
            protected.update(split_nul(repository.run("ls-files", "-z", *check, "--", pathspec)))
        except GitError as error:
            message = (
                f"--keep {pathspec} matches no file that can be exported; give it from SOURCE."
            )
            raise Refusal("usage", message) from error
    return frozenset(protected & frozen.files.keys())


def _check_text_files(frozen: FrozenFolder, paths: Sequence[str]) -> None:
    for path in paths:
        if path not in frozen.files or frozen.files[path].mode is Mode.SYMLINK:
            raise Refusal(
                "usage", f"--text-file {path} is no regular file in SOURCE, or is ignored."
            )
        if is_lockfile(path):
            raise Refusal("usage", f"--text-file {path} is a lockfile, and those are never edited.")


def _summary(record: ReductionRecord, output: Path) -> Iterator[str]:
    yield f"Before: {_size(record.before)}"
    yield f"After:  {_size(record.after)}, in {counted(record.probes, 'run')}"
    yield f"It failed again in a fresh copy: {record.oracle.summary}"
    if not record.after.files:
        yield "No file is needed for that. If it is too wide a failure, narrow it with --match."
    if record.borrowed:
        yield f"Served the probes, but not exported: {listed(record.borrowed)}"
    if record.lost_modules:
        yield (
            f"The payload imports {listed(record.lost_modules)}, which it no longer holds. If an "
            "installed copy failed in place of yours, uninstall that or add --keep."
        )
    if record.holdout:
        yield _certificate(record.holdout)
    if record.stop:
        yield f"This is only the best tree so far: {_STOPS[record.stop]}"
    yield f"Report: {report_path(output)}"


def _size(size: Size) -> str:
    return f"{counted(size.files, 'file')}, {counted(size.bytes, 'byte')}"


def _certificate(holdout: Holdout) -> str:
    bound = int(holdout.lower_bound * 1000) / 1000  # never rounded up
    seen = (
        f"it failed in {holdout.failures} of {counted(holdout.runs, 'holdout run')}, so with "
        f"{holdout.confidence:.0%} confidence at a rate of at least {bound}"
    )
    if holdout.certified:
        return f"Certified: {seen}."
    return f"Not certified: {seen}, short of {holdout.min_rate:g}. More runs tighten the bound."
