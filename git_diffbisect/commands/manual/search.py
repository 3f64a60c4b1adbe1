"""A manual search: its terms and a person's answers, kept in a journal like any other."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import msgspec

from git_diffbisect.commands.searches import Keeping, Searches
from git_diffbisect.diff import Changes, Sides
from git_diffbisect.edits import SyntaxAlignment
from git_diffbisect.errors import Refusal
from git_diffbisect.git import Repository
from git_diffbisect.probe.driver import Tally
from git_diffbisect.probe.journal import DamagedJournalError, Identity, Journal
from git_diffbisect.probe.records import by_candidate
from git_diffbisect.report.build import build_report
from git_diffbisect.report.model import Report
from git_diffbisect.search.lookahead import next_probe, steps_left
from git_diffbisect.search.model import DiffSearch, Outcome, Probe, Verdict
from git_diffbisect.search.preconditions import BaseDoesNotPassError, PreconditionError
from git_diffbisect.search.settings import Effort, Settings
from git_diffbisect.subset import Subset
from git_diffbisect.worktree.job import Ending, Recipe, Run

# An answer is stored as the exit code that a command would have given.
_CODES = {Verdict.PASS: 0, Verdict.FAIL: 1, Verdict.UNRESOLVED: 125}
_OUTCOMES: Mapping[int | None, Outcome] = {
    0: Outcome(Verdict.PASS),
    1: Outcome(Verdict.FAIL),
    125: Outcome(Verdict.UNRESOLVED, reason="skipped"),
}
_MALFORMED = (msgspec.ValidationError, KeyError, TypeError, ValueError)


@dataclass(frozen=True)
class Terms:
    sides: Sides
    keep: Keeping
    settings: Settings
    recipe: Recipe

    def identity(self, changes: Changes) -> Identity:
        return {
            "sides": asdict(self.sides),
            "keptHunks": changes.naming.names(self.keep.named),
            "keepsTests": self.keep.tests,
            "effort": self.settings.effort,
            "lines": bool(self.settings.lines),
            "aligned": True,
            "link": self.recipe.link,
            "without": self.recipe.without,
            "maxCopy": self.recipe.max_copy,
        }

    @classmethod
    def of(cls, stored: Identity, changes: Changes) -> "Terms":
        if "keep" in stored:  # version 1
            (named, tests), (link, without, max_copy) = stored["keep"], stored["ignored"]
            keep = Keeping(Subset.of(named), tests)
        else:
            link, without, max_copy = stored["link"], stored["without"], stored["maxCopy"]
            keep = Keeping(changes.naming.named(stored["keptHunks"]), stored["keepsTests"])
        return cls(
            changes.sides,
            keep,
            Settings(Effort(stored["effort"]), confirm=0, lines=stored["lines"]),
            Recipe((), link=tuple(link), without=tuple(without), max_copy=max_copy),
        )


def journal_folder(repository: Repository) -> Path:
    return repository.state_dir / "manual"


class ManualSearch:
    """Nothing but the answers is stored. Where the search stands follows from replaying them."""

    def __init__(self, journal: Journal, changes: Changes, terms: Terms) -> None:
        self.changes, self.terms = changes, terms
        self._journal = journal
        settings = replace(terms.settings, base_first=True, lines=bool(terms.settings.lines))
        self._searches = Searches(changes, terms.keep, settings)

    @property
    def answers(self) -> dict[Subset, Outcome]:
        """By candidate, so that they hold in whatever order a search asks for them."""
        stored = by_candidate(self._journal.runs, self.changes)
        return {off: _OUTCOMES[lines[-1].code] for (off, _), lines in stored.items()}

    def waiting_for(self) -> Probe | None:
        return self._replay(self.answers)[1]

    def steps_left(self) -> int:
        answers = self.answers
        return steps_left(self._searches.investigation(), lambda probe: answers.get(probe.off))

    def asked(self) -> list[tuple[Probe, Verdict]]:
        log = self._replay(self.answers)[0].log()
        return [(entry.probe, entry.outcome.verdict) for entry in log if not entry.memoized]

    def answer(self, verdict: Verdict) -> None:
        probe = self.waiting_for()
        if probe is None:
            raise Refusal(
                "search-finished",
                "This search has finished: `git diffbisect status` has its result, `undo` takes "
                "back the last answer, and `start` begins another.",
            )
        try:
            self._replay(self.answers | {probe.off: _OUTCOMES[_CODES[verdict]]})
        except PreconditionError as error:
            raise _cannot_start(error, verdict) from None
        self._journal.record(probe, Run(Ending.EXITED, _CODES[verdict], 0.0), self.changes)

    def undo(self) -> None:
        if not self._journal.runs:
            raise Refusal("nothing-to-undo", "No answer has been given yet.")
        self._journal.rewind(len(self._journal.runs) - 1)

    def report(self) -> Report:
        search, _ = self._replay(self.answers)
        tally = Tally(len(self.answers))
        facts = {"name": "manual"}
        return build_report(
            self.changes, search.finding(), search.log(), tally, (), facts, lambda _: None
        )

    def _replay(self, answers: Mapping[Subset, Outcome]) -> tuple[DiffSearch, Probe | None]:
        search = self._searches.investigation()
        return search, next_probe(search, lambda probe: answers.get(probe.off))


@contextmanager
def open_search(repository: Repository) -> Iterator[ManualSearch]:
    if not journal_folder(repository).exists():
        raise Refusal(
            "no-search", "No manual search is under way; begin one with `git diffbisect start`."
        )
    with ExitStack() as stack:
        with _as_damaged():
            journal = stack.enter_context(closing(Journal(journal_folder(repository))))
            sides = msgspec.convert(journal.identity["sides"], Sides)
        if any(stored.line.code not in _OUTCOMES for stored in journal.runs):
            raise _damaged()
        if not repository.resolve(f"{sides.full_commit}^{{commit}}"):
            raise Refusal(
                "search-lost",
                "git has pruned the changes that the manual search was about; "
                "run `git diffbisect reset` and start again.",
            )
        # The stored answers of an earlier release are about single lines.
        align = SyntaxAlignment if journal.identity.get("aligned") else None
        changes = stack.enter_context(closing(Changes(repository, sides, align=align)))
        with _as_damaged():
            terms = Terms.of(journal.identity, changes)
        yield ManualSearch(journal, changes, terms)


@contextmanager
def _as_damaged() -> Iterator[None]:
    try:
        yield
    except (DamagedJournalError, FileNotFoundError, *_MALFORMED) as error:
        raise _damaged() from error


def _damaged() -> Refusal:
    return Refusal(
        "damaged-journal",
        "The manual search's journal is damaged; run `git diffbisect reset` and start again.",
    )


def _cannot_start(error: PreconditionError, verdict: Verdict) -> Refusal:
    if verdict is Verdict.UNRESOLVED:
        return Refusal(
            "base-does-not-pass"
            if isinstance(error, BaseDoesNotPassError)
            else "full-does-not-fail",
            "The search starts from this candidate, so it cannot be skipped. Get it to run in the "
            "worktree, or run `git diffbisect reset` and start again with another diff.",
        )
    if isinstance(error, BaseDoesNotPassError):
        return Refusal(
            "base-does-not-pass",
            "The search needs a base that is good, so this answer was not recorded. If it is "
            "right, run `git diffbisect reset` and start again with an older --base.",
        )
    return Refusal(
        "full-does-not-fail",
        "The search needs the bug to show with all the changes, so this answer was not recorded. "
        "Make sure that you tried the worktree, or run `git diffbisect reset`.",
    )
