"""A manual search: its terms and a person's answers, kept in a journal like any other."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from git_diffbisect.commands.question import Keeping, Question
from git_diffbisect.diff import Changes, Sides, Source
from git_diffbisect.errors import Refusal
from git_diffbisect.git import Repository
from git_diffbisect.probe.journal import Identity, Journal
from git_diffbisect.probe.tally import Tally
from git_diffbisect.report.build import build_report
from git_diffbisect.report.model import Report
from git_diffbisect.search.lookahead import next_probe, steps_left
from git_diffbisect.search.model import Outcome, Probe, Verdict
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


@dataclass(frozen=True)
class Terms:
    sides: Sides
    keep: Keeping
    settings: Settings
    recipe: Recipe

    def identity(self) -> Identity:
        recipe = self.recipe
        return {
            "sides": asdict(self.sides),
            "keep": [list(self.keep.named), self.keep.tests],
            "effort": self.settings.effort,
            "lines": self.settings.lines,
            "ignored": [recipe.link, recipe.without, recipe.max_copy],
        }

    @classmethod
    def of(cls, stored: Identity) -> "Terms":
        (named, tests), (link, without, max_copy) = stored["keep"], stored["ignored"]
        return cls(
            Sides(**stored["sides"] | {"source": Source(stored["sides"]["source"])}),
            Keeping(Subset.of(named), tests),
            Settings(Effort(stored["effort"]), confirm=0, lines=stored["lines"]),
            Recipe((), link=tuple(link), without=tuple(without), max_copy=max_copy),
        )


def journal_folder(repository: Repository) -> Path:
    return repository.state_dir / "manual"


class Inquiry:
    """Nothing but the answers is stored. Where the search stands follows from replaying them."""

    def __init__(self, journal: Journal, changes: Changes, terms: Terms) -> None:
        self.changes, self.terms = changes, terms
        self._journal = journal
        self._question = Question(changes, terms.keep, terms.settings)

    @property
    def answers(self) -> dict[Probe, Outcome]:
        return {probe: _OUTCOMES[run.code] for probe, run in self._journal.runs.items()}

    def waiting_for(self) -> Probe | None:
        return next_probe(self._question.investigation(), self.answers)

    def steps_left(self) -> int:
        return steps_left(self._question.investigation(), self.answers)

    def asked(self) -> list[tuple[Probe, Verdict]]:
        search = self._question.investigation()
        next_probe(search, self.answers)
        return [(e.probe, e.outcome.verdict) for e in search.log() if not e.memoized]

    def answer(self, verdict: Verdict) -> None:
        probe = self.waiting_for()
        if probe is None:
            raise Refusal(
                "search-finished",
                "This search has finished: `git diffbisect status` has its result, `undo` takes "
                "back the last answer, and `start` begins another.",
            )
        try:
            answers = self.answers | {probe: _OUTCOMES[_CODES[verdict]]}
            next_probe(self._question.investigation(), answers)
        except PreconditionError as error:
            raise _cannot_start(error, verdict) from None
        self._journal.record(probe, Run(Ending.EXITED, _CODES[verdict], 0.0))

    def undo(self) -> None:
        if not self._journal.runs:
            raise Refusal("nothing-to-undo", "No answer has been given yet.")
        self._journal.rewind(len(self._journal.runs) - 1)

    def report(self) -> Report:
        search = self._question.investigation()
        next_probe(search, self.answers)
        tally = Tally(len(self.answers))
        facts = {"name": "manual"}
        return build_report(
            self.changes, search.finding(), search.log(), tally, (), facts, lambda _: None
        )


@contextmanager
def open_inquiry(repository: Repository) -> Iterator[Inquiry]:
    if not journal_folder(repository).exists():
        raise Refusal(
            "no-search", "No manual search is under way; begin one with `git diffbisect start`."
        )
    with ExitStack() as stack:
        try:
            journal = stack.enter_context(closing(Journal(journal_folder(repository))))
            terms = Terms.of(journal.identity)
        except Refusal as refusal:
            raise _damaged() if refusal.code == "damaged-journal" else refusal from None
        except (FileNotFoundError, KeyError, TypeError, ValueError) as error:
            raise _damaged() from error
        if any(run.code not in _OUTCOMES for run in journal.runs.values()):
            raise _damaged()
        if not repository.resolve(f"{terms.sides.full_commit}^{{commit}}"):
            raise Refusal(
                "search-lost",
                "git has pruned the changes that the manual search was about; "
                "run `git diffbisect reset` and start again.",
            )
        changes = stack.enter_context(closing(Changes(repository, terms.sides)))
        yield Inquiry(journal, changes, terms)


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
