"""What each command of a manual search does."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from git_diffbisect.bisection.question import Question
from git_diffbisect.bisection.wording import describe
from git_diffbisect.changes import Changes
from git_diffbisect.errors import Refusal
from git_diffbisect.git import Repository
from git_diffbisect.manual.inquiry import Inquiry, Terms, journal_folder, open_inquiry
from git_diffbisect.manual.workshop import Workshop
from git_diffbisect.probe.backend import Notify
from git_diffbisect.probe.journal import Journal
from git_diffbisect.report.model import Report
from git_diffbisect.report.store import save_last
from git_diffbisect.search.model import Outcome, Purpose
from git_diffbisect.subset import Subset
from git_diffbisect.workspace.disk import remove


@dataclass(frozen=True)
class Waiting:
    worktree: Path
    venv: str | None
    candidate: str  # in words
    purpose: Purpose
    answers: int
    steps_left: int


def unfinished(repository: Repository) -> tuple[Terms, dict[Subset, Outcome]] | None:
    """The terms and answers of the search that is under way, if one is."""
    if not journal_folder(repository).exists():
        return None
    with open_inquiry(repository) as inquiry:
        answers = {probe.off: outcome for probe, outcome in inquiry.answers.items()}
        return (inquiry.terms, answers) if inquiry.waiting_for() else None


def begin(changes: Changes, terms: Terms, notify: Notify) -> None:
    repository = changes.repository
    if unfinished(repository):
        raise Refusal(
            "search-under-way",
            "A manual search is under way: see `git diffbisect status`, or drop it with "
            "`git diffbisect reset`.",
        )
    Question(changes, terms.keep, terms.settings)  # it refuses what cannot be searched
    end(repository, notify)
    with closing(Journal.create(journal_folder(repository), terms.identity())) as journal:
        try:
            advance(Inquiry(journal, changes, terms), notify)
        except BaseException:
            end(repository, notify)
            raise


def advance(inquiry: Inquiry, notify: Notify) -> Waiting | Report:
    """Lay out the next candidate, or conclude."""
    changes, repository = inquiry.changes, inquiry.changes.repository
    workshop = Workshop(repository, notify)
    probe = inquiry.waiting_for()
    if probe is None:
        report = inquiry.report()
        save_last(repository, report)
        if Path.cwd().is_relative_to(workshop.root):
            notify(f"Go back to {repository.root}; `git diffbisect reset` removes this worktree.")
        else:
            workshop.close()
        return report
    tree, words = changes.store(probe.off), describe(changes, probe)
    # As its parent, full is safe from `git gc` for as long as the worktree stands.
    workshop.lay(
        tree,
        lambda: repository.commit(tree, changes.sides.full_commit, message=words),
        inquiry.terms.recipe,
    )
    count = len(inquiry.answers)
    return Waiting(workshop.root, workshop.venv, words, probe.purpose, count, inquiry.steps_left())


def end(repository: Repository, notify: Notify) -> bool:
    """Whether there was a search to end."""
    existed = journal_folder(repository).exists()
    Workshop(repository, notify).close()
    remove(journal_folder(repository))
    return existed
