"""The one loop that starts a search again: after each contradiction, with one short cut fewer.

A new attempt asks for many of the same probes. It is given their outcomes, so only the others run.
"""

from collections.abc import Callable
from dataclasses import replace

from git_diffbisect.search.lookahead import is_guess
from git_diffbisect.search.model import (
    DiffSearch,
    Finding,
    LogEntry,
    Outcome,
    Probe,
    Purpose,
    Steps,
    Stop,
    Verdict,
    relayed,
)
from git_diffbisect.search.preconditions import PreconditionError
from git_diffbisect.search.shortcuts import ContradictionError, Shortcut, Shortcuts, Step
from git_diffbisect.text import listed, printable

# A package manager is announced before it runs, by the code that runs it.
_ANNOUNCEMENTS = {
    Shortcut.SINGLE_TESTS: "Running the whole file of {}, since the result differs alone.",
    Shortcut.FOCUS: "Running all tests with {}, since the result depends on others.",
    Shortcut.FULL_NAMES: "Going by the enclosing test of {}, since such names come and go.",
    Shortcut.ONE_RUN: "Leaving out {} as flaky: the same code both passed and failed.",
    Shortcut.ONE_ORDER: "The failure shows only in some orders, so every probe uses one of those.",
    Shortcut.TEST_RESULTS: "Single tests gave no verdict, so the exit code now decides.",
    Shortcut.SIGNATURES: "Smaller reverts fail in other ways, so any failure now counts.",
    Shortcut.WARM_PROBES: "A probe left files that changed a later verdict, so each now starts "
    "from clean state.",
    Shortcut.OVERLAYS: "The command behaves otherwise under overlays, which cut it off from "
    "daemons and from sudo. Going on with --isolation copy.",
}
# After these, what an earlier attempt saw pass may not pass.
_DISCREDITING = {Shortcut.WARM_PROBES, Shortcut.OVERLAYS, Shortcut.KEPT_TESTS, Shortcut.ONE_ORDER}
_DISCREDITING |= {Shortcut.INSTALLED_PACKAGES, Shortcut.EARLIER_VERDICTS}


class Ladder:
    def __init__(self, new_attempt: Callable[[Shortcuts], DiffSearch], start: Shortcuts) -> None:
        self.shortcuts, self._new_attempt = start, new_attempt
        self._attempt = new_attempt(start)
        self._outcomes: dict[Probe, Outcome] = {}
        self._runs: dict[Probe, Probe] = {}  # for each probe of this attempt, the one that ran
        self._earlier: dict[Probe, LogEntry] = {}
        self._best = Finding()  # of the earlier attempts
        self._announced: set[str] = set()
        self._has_unknown_state = False  # an earlier attempt left it, so this one cannot know

    def steps(self) -> Steps[None]:
        refusals: list[PreconditionError] = []
        while True:
            try:
                return (yield from relayed(self._attempt.steps(), self._answer))
            except ContradictionError as seen:
                if isinstance(seen, PreconditionError):
                    seen.probe = self._runs.get(seen.probe, seen.probe)
                    refusals.append(seen)
                if any(map(is_guess, self._outcomes.values())):
                    return None  # no copy is made, and no package manager runs, on a guess
                if not (lower := self.shortcuts.after(seen)):
                    raise _most_informative(refusals) from None
                self._step_down(lower)

    def finding(self, stop: Stop | None = None) -> Finding:
        found, best = self._attempt.finding(stop), self._best
        is_worse = not found.revert or len(best.revert) < len(found.revert)
        if found.stop and not found.culprits and best.revert and is_worse:
            return replace(best, stop=found.stop)
        return found

    def log(self) -> list[LogEntry]:
        """A run that several attempts used stands once, as the last of them judged it."""
        earlier, later = dict(self._earlier), []
        for entry in self._attempt.log():
            run = self._runs.get(entry.probe, entry.probe)
            entry = replace(entry, probe=replace(run, purpose=entry.probe.purpose))
            if run in earlier and not entry.memoized:
                earlier[run] = entry
            else:
                later.append(entry)
        return [*earlier.values(), *later]

    def announcements(self) -> list[str]:
        """Of the steps that stand, and that the user has not been told of."""
        told = (text for step in self.shortcuts.steps for text in _told(step, self.shortcuts))
        new = [text for text in dict.fromkeys(told) if text not in self._announced]
        self._announced.update(new)
        return new

    def _step_down(self, lower: Shortcuts) -> None:
        given_up = lower.steps[-1].given_up
        self._earlier = {entry.probe: entry for entry in self.log() if not entry.memoized}
        found = self.finding(Stop.UNRESOLVED)
        self._best = Finding() if given_up & _DISCREDITING else found.unconfirmed()
        self.shortcuts = lower
        if given_up != {Shortcut.EARLIER_VERDICTS}:  # that search goes on with its measurements
            self._attempt, self._runs = self._new_attempt(lower), {}
            self._has_unknown_state = any(seen.left_state for seen in self._outcomes.values())

    def _answer(self, probe: Probe) -> Steps[Outcome]:
        shortcuts = self.shortcuts
        wants_copy = probe.in_copy or shortcuts.gave_up(Shortcut.OVERLAYS)
        run = replace(
            probe,
            in_copy=wants_copy and Shortcut.OVERLAYS in shortcuts.available,
            seed=1 + shortcuts.times(Shortcut.ONE_ORDER),
        )
        if run not in self._outcomes and self._has_unknown_state:
            run = replace(run, clean=True)
        if run not in self._outcomes:
            # Only a search that gets this far shows that its steps changed the outcome.
            is_under_way = probe.purpose in (Purpose.NARROW, Purpose.WITNESS)
            remarks = [*(self.announcements() if is_under_way else ()), probe.remark]
            self._outcomes[run] = yield replace(run, remark="\n".join(filter(None, remarks)))
        self._runs[probe] = run
        self._has_unknown_state &= not self._outcomes[run].left_state
        return self._outcomes[run]


def _most_informative(refusals: list[PreconditionError]) -> PreconditionError:
    """A step that changed nothing, or after which nothing would run, only hides the real cause."""
    last = refusals[-1]
    is_void = last.outcome.verdict is Verdict.UNRESOLVED
    return next(each for each in refusals if is_void or type(each) is type(last))


def _told(step: Step, shortcuts: Shortcuts) -> list[str]:
    subjects = step.subjects
    if Shortcut.ONE_RUN not in step.given_up:  # flakiness explains all that was seen of a test
        subjects -= {each for each in subjects if shortcuts.gave_up(Shortcut.ONE_RUN, each)}
    if step.subjects and not subjects:
        return []
    names = printable(listed(sorted(map(str, subjects)), most=3))
    return [text.format(names) for each, text in _ANNOUNCEMENTS.items() if each in step.given_up]
