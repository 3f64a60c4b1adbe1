"""What each command of a manual search does."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from git_diffbisect.commands.manual.owner import stands_in
from git_diffbisect.commands.manual.search import ManualSearch, Terms, journal_folder, open_search
from git_diffbisect.commands.manual.worktree import ManualWorktree
from git_diffbisect.commands.questions.broke import Broke
from git_diffbisect.commands.searches import Searches
from git_diffbisect.diff import Changes, Sides, Source, freeze
from git_diffbisect.errors import Refusal
from git_diffbisect.git import Repository
from git_diffbisect.probe.journal import Journal
from git_diffbisect.report.model import Report
from git_diffbisect.report.store import save_last
from git_diffbisect.search.model import Outcome, Purpose, Verdict
from git_diffbisect.subset import Subset
from git_diffbisect.text import shell_word
from git_diffbisect.worktree.disk import remove
from git_diffbisect.worktree.job import Notify


@dataclass(frozen=True)
class Waiting:
    worktree: Path
    environment: str | None  # of packages, to be activated
    candidate: str  # in words
    purpose: Purpose
    answers: int
    steps_left: int


def unfinished(repository: Repository) -> tuple[Terms, dict[Subset, Outcome]] | None:
    """The terms and answers of the search that is under way, if one is."""
    if not journal_folder(repository).exists() or _finish_mark(repository).exists():
        return None
    with open_search(repository) as search:
        return (search.terms, search.answers) if search.waiting_for() else None


def as_they_are_now(repository: Repository, sides: Sides) -> Sides:
    """The same base, against the working tree or the index as it is now."""
    if sides.source is Source.COMMIT:
        return sides
    return freeze(repository, sides.base_commit, staged=sides.source is Source.INDEX)


def begin(changes: Changes, terms: Terms, notify: Notify) -> None:
    repository = changes.repository
    if unfinished(repository):
        raise Refusal(
            "search-under-way",
            "A manual search is under way: see `git diffbisect status`, or drop it with "
            "`git diffbisect reset`.",
        )
    Searches(changes, terms.keep, terms.settings)  # it refuses what cannot be searched
    worktree = ManualWorktree(repository, notify)
    was_inside = stands_in(worktree.root)
    _clear(repository, worktree)
    with closing(Journal.create(journal_folder(repository), terms.identity(changes))) as journal:
        try:
            advance(ManualSearch(journal, changes, terms), notify)
        except BaseException:
            _clear(repository, worktree)
            raise
    if was_inside:
        worktree.lead_back()


def answer(search: ManualSearch, verdict: Verdict, notify: Notify) -> None:
    """A verdict counts only if the worktree held its candidate. A deleted one is taken on trust."""
    worktree, probe = ManualWorktree(search.changes.repository, notify), search.waiting_for()
    if probe and worktree.root.exists() and not worktree.holds(search.changes.store(probe.off)):
        advance(search, notify)
        raise Refusal(
            "stale-worktree",
            "The worktree did not hold this step's candidate, so this answer was not recorded. "
            "Now it does: try it, and answer again.",
        )
    search.answer(verdict)


def advance(search: ManualSearch, notify: Notify) -> Waiting | Report:
    """Lay out the next candidate, or conclude."""
    changes, repository = search.changes, search.changes.repository
    worktree = ManualWorktree(repository, notify)
    probe = search.waiting_for()
    if probe is None:
        report = search.report()
        save_last(repository, report)
        _finish_mark(repository).touch()
        _close_unless_in_use(repository, worktree, notify)
        return report
    _finish_mark(repository).unlink(missing_ok=True)
    tree, words = changes.store(probe.off), Broke().describe(changes, probe)
    # As its parent, full is safe from `git gc` for as long as the worktree stands.
    worktree.lay(
        tree,
        lambda: repository.commit(tree, changes.sides.full_commit, message=words),
        search.terms.recipe,
    )
    count = len(search.answers)
    return Waiting(
        worktree.root, worktree.environment, words, probe.purpose, count, search.steps_left()
    )


def end(repository: Repository, notify: Notify) -> None:
    """A command has finished the search."""
    _close_unless_in_use(repository, ManualWorktree(repository, notify), notify)
    remove(journal_folder(repository))


def abandon(repository: Repository, notify: Notify) -> bool:
    """Whether there was anything to clear."""
    worktree = ManualWorktree(repository, notify)
    existed = journal_folder(repository).exists() or worktree.root.exists()
    was_inside, was_active = stands_in(worktree.root), worktree.is_environment_active
    _clear(repository, worktree)
    if was_inside:
        notify(f"The worktree that you are in is gone: {_way_home(repository)}")
    if was_active:
        notify("The Python environment that you activated is gone: deactivate")
    return existed


def _clear(repository: Repository, worktree: ManualWorktree) -> None:
    worktree.close()
    remove(journal_folder(repository))


def _close_unless_in_use(repository: Repository, worktree: ManualWorktree, notify: Notify) -> None:
    if stands_in(worktree.root):
        notify(f"This worktree stays until `git diffbisect reset`. Now: {_way_home(repository)}")
    elif worktree.is_environment_active:
        notify("The worktree's Python environment stays until `git diffbisect reset`: deactivate")
    else:
        worktree.close()


def _way_home(repository: Repository) -> str:
    return f"cd {shell_word(str(repository.root / repository.prefix))}"


def _finish_mark(repository: Repository) -> Path:
    """Spares `run` the replay of a search that is over, whose changes git may have pruned."""
    return journal_folder(repository) / "finished"
