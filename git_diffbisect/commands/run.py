"""Bisect a diff with a command as the oracle."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from git_diffbisect.commands.dependencies.packages import Packages
from git_diffbisect.commands.dependencies.staged import StagedSearch
from git_diffbisect.commands.fix import BaseCheck, Fixing
from git_diffbisect.commands.merge import Merge
from git_diffbisect.commands.question import Keeping, NewSearch, Question
from git_diffbisect.commands.refusals import fix_was_meant, may_need_build, not_rebuilt, refusal_of
from git_diffbisect.diff import Changes, Source
from git_diffbisect.diff.sides import unseen_edits
from git_diffbisect.ecosystems.records import UsersCheckout, failed_in, last_failed
from git_diffbisect.errors import Refusal, RuntimeFault
from git_diffbisect.failure.results import Test
from git_diffbisect.files import Overlay
from git_diffbisect.git.status import GitStatus
from git_diffbisect.hints import Reading
from git_diffbisect.hints.lcov import read_lcov
from git_diffbisect.measure.measuring import Measuring
from git_diffbisect.probe.driver import Candidates, Driver, Observer
from git_diffbisect.probe.options import Oracle, Probing
from git_diffbisect.probe.session import probing
from git_diffbisect.report.asked import Asked
from git_diffbisect.report.build import build_report
from git_diffbisect.report.model import Report
from git_diffbisect.search.ladder import Ladder
from git_diffbisect.search.model import Outcome, Probe, Stop, Verdict
from git_diffbisect.search.preconditions import NotRebuiltError, PreconditionError
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.search.shortcuts import ALWAYS_TAKEN, Shortcut, Shortcuts
from git_diffbisect.search.sorting import Sorting
from git_diffbisect.subset import Subset
from git_diffbisect.worktree.diagnosis import likely_reasons, prebuilt_sources
from git_diffbisect.worktree.job import PackageWork, Project
from git_diffbisect.worktree.listeners import Listeners


@dataclass(frozen=True)
class Request:
    keep: Keeping
    settings: Settings
    probing: Probing
    coverage: Path | None = None
    answers: Mapping[Subset, Outcome] | None = None  # a manual search's, when this finishes one
    asked: Asked = Asked.BROKE
    typed: tuple[str, ...] = ()  # the arguments after the subcommand, to suggest another with
    packages: PackageWork | None = None  # for every probe, in a search inside a package
    failed: Path | None = None  # a report of a run on full


def bisect(changes: Changes, request: Request, observer: Observer) -> tuple[Report, Stop | None]:
    repository, sides, options = changes.repository, changes.sides, request.probing
    command = options.recipe.command
    lcov = request.coverage
    coverage = read_lcov(lcov, repository, changes.paths) if lcov else None
    settings = replace(
        request.settings,
        trace=request.settings.trace and not options.oracle.exit_code_only,
        reads_tests=not (options.oracle.exit_code_only or options.oracle.is_explicit),
        hang_can_fail=options.timeout is not None and not options.oracle.is_explicit,
    )
    reading = _reading(options.oracle)
    merge, is_fix = Merge(changes), request.asked.base_fails
    if is_fix and not sides.base_commit:
        raise Refusal("usage", "A root commit has no base that could be fixed; name a later one.")
    searches: dict[Asked, NewSearch] = {
        Asked.BROKE: merge.new_search,
        Asked.FIXED: partial(Fixing, changes),
        Asked.WORSENED: Measuring,
        Asked.TRIAGE: Sorting,
    }
    prebuilt = prebuilt_sources(repository, options.recipe, changes.changed_paths)
    if prebuilt:
        observer.note(may_need_build(prebuilt))
    question = Question(
        changes,
        request.keep,
        settings,
        command,
        reading,
        coverage,
        request.answers,
        searches[request.asked],
        prebuilt,
        _recorded(changes, request),
    )
    project = _project(changes)
    packages = Packages(changes, options.recipe, is_fix)
    candidates = Candidates(
        partial(_files_of, changes),
        changes.paths,
        changes.changed_paths,
        changes,
        lambda probe: request.packages or packages.work(probe),
    )
    subject = {"base tree": sides.base_tree, "failing tree": sides.full_tree}
    subject["question"] = request.asked
    journals = repository.state_dir / ("runs-inside" if request.packages else "runs")
    listeners = Listeners(repository.root)
    with probing(project, candidates, options, subject, journals, observer) as session:
        driver, isolation = session.driver, session.backend["isolation"]
        packages.keep_lockfiles_in(driver.journal.folder / "lockfiles")
        taken = ALWAYS_TAKEN | packages.shortcuts()
        if (isolation, options.recipe.isolation) == ("overlay", "auto"):
            taken |= {Shortcut.OVERLAYS}
        attempt = partial(StagedSearch, packages, question)
        try:
            search, stop = driver.drive(lambda: Ladder(attempt, Shortcuts(taken)))
        except NotRebuiltError as error:
            driver.journal.rewind(0)
            raise not_rebuilt(prebuilt, driver.run_of(error.probe)) from None
        except PreconditionError as error:
            passes = request.asked is Asked.BROKE and error.outcome.verdict is Verdict.PASS
            is_fixed = passes and not error.probe.name and _base_fails(driver, question.problem)
            driver.journal.rewind(0)  # once the cause is fixed, these verdicts are stale
            if is_fixed:
                raise fix_was_meant(request.typed) from None
            run = driver.run_of(error.probe)
            isolation = "copy" if error.probe.in_copy else isolation
            doubts = likely_reasons(project, options.recipe, isolation, run)
            doubts += packages.doubts(error.probe)
            doubts += unseen_edits(repository, sides)
            raise refusal_of(error, run, options, doubts, listeners.involved(), is_fix) from None
        finding, log, facts = search.finding(stop), search.log(), session.backend
    for announcement in search.announcements():
        observer.note(announcement)
    if search.shortcuts.gave_up(Shortcut.OVERLAYS):
        facts = {**facts, "isolation": "copy"}
    report = build_report(
        changes, finding, log, driver.tally(), command, facts, driver.output_of, request.asked
    )
    report = replace(merge.with_verdicts(report), unit=options.oracle.unit)
    return packages.completed(report, log), finding.stop


def _recorded(changes: Changes, request: Request) -> list[Test]:
    """The tests that failed in the user's own run, which says nothing of another question."""
    repository, report = changes.repository, request.failed
    checkout = UsersCheckout(repository.root, repository.prefix, changes.paths)
    if request.asked is not Asked.BROKE or request.packages:
        return []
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


def _base_fails(driver: Driver, problem: Problem) -> bool:
    with suppress(RuntimeFault):  # a crash of base must not hide why the search cannot start
        return driver.drive(partial(BaseCheck, problem))[0].fails
    return False


def _reading(oracle: Oracle) -> Reading:
    return Reading.CLUES_ONLY if oracle.is_explicit else Reading.SIGNATURES
