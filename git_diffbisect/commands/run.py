"""Bisect a diff with a command as the oracle."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from git_diffbisect.commands import refusals
from git_diffbisect.commands.dependencies.packages import Packages
from git_diffbisect.commands.dependencies.staged import StagedSearch
from git_diffbisect.commands.questions.question import Question
from git_diffbisect.commands.searches import Keeping, Searches
from git_diffbisect.diff import Changes, Sides, Source
from git_diffbisect.diff.cutting import TooManyRegionsError
from git_diffbisect.diff.sides import unseen_edits
from git_diffbisect.ecosystems.records import UsersCheckout, failed_in, last_failed
from git_diffbisect.errors import Refusal
from git_diffbisect.failure.results import Test
from git_diffbisect.files import Overlay
from git_diffbisect.git import Repository
from git_diffbisect.git.status import GitStatus
from git_diffbisect.hints import Reading
from git_diffbisect.hints.lcov import read_lcov
from git_diffbisect.probe.driver import Candidates, Observer
from git_diffbisect.probe.options import Probing
from git_diffbisect.probe.session import probing
from git_diffbisect.report.build import build_report
from git_diffbisect.report.model import Report
from git_diffbisect.search.ladder import Ladder
from git_diffbisect.search.model import Outcome, Probe, Stop
from git_diffbisect.search.preconditions import (
    AlreadyFailingError,
    NotRebuiltError,
    PreconditionError,
)
from git_diffbisect.search.settings import Settings
from git_diffbisect.search.shortcuts import ALWAYS_TAKEN, Shortcut, Shortcuts
from git_diffbisect.subset import Subset
from git_diffbisect.worktree.diagnosis import likely_reasons, prebuilt_sources
from git_diffbisect.worktree.job import Notify, PackageWork, Project
from git_diffbisect.worktree.listeners import Listeners

T = TypeVar("T")


@dataclass(frozen=True)
class Request:
    question: Question
    keep: Keeping
    settings: Settings
    probing: Probing
    coverage: Path | None = None
    answers: Mapping[Subset, Outcome] | None = None  # a manual search's, when this finishes one
    packages: PackageWork | None = None  # for every probe, in a search inside a package
    failed: Path | None = None  # a report of a run on full


def bisect(changes: Changes, request: Request, observer: Observer) -> tuple[Report, Stop | None]:
    repository, sides, options = changes.repository, changes.sides, request.probing
    question, command = request.question, options.recipe.command
    lcov = request.coverage
    coverage = read_lcov(lcov, repository, changes.paths) if lcov else None
    settings = replace(
        request.settings,
        trace=request.settings.trace and not options.oracle.exit_code_only,
        reads_tests=not (options.oracle.exit_code_only or options.oracle.is_explicit),
        hang_can_fail=options.timeout is not None and not options.oracle.is_explicit,
    )
    prebuilt = prebuilt_sources(repository, options.recipe, changes.changed_paths)
    if prebuilt:
        observer.note(refusals.may_need_build(prebuilt))
    searches = Searches(
        changes,
        request.keep,
        settings,
        command,
        Reading.CLUES_ONLY if options.oracle.is_explicit else Reading.SIGNATURES,
        coverage,
        request.answers,
        partial(question.search, changes),
        prebuilt,
        _recorded(changes, request, settings),
    )
    project, packages = _project(changes), Packages(changes, options.recipe)
    candidates = Candidates(
        partial(_files_of, changes),
        changes.paths,
        changes.changed_paths,
        changes,
        lambda probe: request.packages or packages.work(probe),
    )
    subject = {"base tree": sides.base_tree, "failing tree": sides.full_tree}
    subject["question"] = question.asked
    journals = repository.state_dir / ("runs-inside" if request.packages else "runs")
    listeners = Listeners(repository.root)
    with probing(project, candidates, options, subject, journals, observer) as session:
        driver, isolation = session.driver, session.backend["isolation"]
        packages.keep_lockfiles_in(driver.journal.folder / "lockfiles")
        taken = ALWAYS_TAKEN | packages.shortcuts()
        if (isolation, options.recipe.isolation) == ("overlay", "auto"):
            taken |= {Shortcut.OVERLAYS}
        attempt = partial(StagedSearch, packages, searches)
        try:
            search, stop = driver.drive(lambda: Ladder(attempt, Shortcuts(taken)))
        except NotRebuiltError as error:
            driver.journal.rewind(0)
            raise refusals.not_rebuilt(prebuilt, driver.run_of(error.probe)) from None
        except PreconditionError as error:
            redirection = question.redirection(error, driver, searches.problem)
            driver.journal.rewind(0)  # once the cause is fixed, these verdicts are stale
            if redirection:
                raise redirection from None
            run, servers = driver.run_of(error.probe), listeners.involved()
            isolation = "copy" if error.probe.in_copy else isolation
            doubts = [
                *map(refusals.outside_server, servers),
                *likely_reasons(project, options.recipe, isolation, run),
                *packages.doubts(error.probe),
                *unseen_edits(repository, sides),
            ]
            is_in_doubt = servers and isinstance(error, AlreadyFailingError)
            refusal = refusals.alike_through_servers if is_in_doubt else question.refusal
            raise refusal(refusals.FailedStart(error, run, command[0], doubts)) from None
        finding, log, facts = search.finding(stop), search.log(), session.backend
    for announcement in search.announcements():
        observer.note(announcement)
    if search.shortcuts.gave_up(Shortcut.OVERLAYS):
        facts = {**facts, "isolation": "copy"}
    report = build_report(
        changes, finding, log, driver.tally(), command, facts, driver.output_of, question.asked
    )
    report = question.completed(report, changes, searches.problem, finding)
    return packages.completed(report, log), finding.stop


def search_one_commit(
    repository: Repository,
    question: Question,
    sides: Sides,
    search: Callable[[Sides], T],
    tell: Notify,
) -> T:
    """A merge is searched with both of its sides, as long as the command passes where they fork."""
    if (widened := question.widened(repository, sides)).parents:
        tell("That commit is a merge, so searching both of its sides, from their merge base.")
        with suppress(refusals.BaseRefusal, TooManyRegionsError):
            return search(widened)
        tell("The search cannot start from the merge base, so starting from the first parent.")
    return search(sides)


def _recorded(changes: Changes, request: Request, settings: Settings) -> list[Test]:
    """The tests that failed in the user's own run. A report that they name is always checked."""
    repository, report = changes.repository, request.failed
    is_wanted = report or settings.can_start_from_record
    if not (request.question.builds_on_earlier_runs and is_wanted) or request.packages:
        return []
    checkout = UsersCheckout(repository.root, repository.prefix, changes.paths)
    tests = failed_in(report, checkout) if report else last_failed(checkout)
    if tests is None:
        raise Refusal(
            "bad-report",
            f"{report} holds no test in JUnit XML or TAP; have the runner write one of those.",
        )
    return tests


def _files_of(changes: Changes, probe: Probe) -> Overlay:
    return (
        changes.overlay_at(probe.commit, probe.kept) if probe.commit else changes.overlay(probe.off)
    )


def _project(changes: Changes) -> Project:
    repository, sides, full = changes.repository, changes.sides, changes.sides.full_commit
    is_snapshot = sides.source is not Source.COMMIT or sides.tip is not None
    if sides.source.has_commits:
        status = GitStatus.committed(repository, full, f"{full}^" if is_snapshot else full)
    else:
        is_staged = sides.source is Source.INDEX
        status = GitStatus.uncommitted(repository, full, sides.hidden_edits, is_staged)
    return Project(repository, full, is_snapshot, status=status)
