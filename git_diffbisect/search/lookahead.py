"""Guess which probes a search will want next, by replaying it on outcomes that it might get."""

import heapq
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

from git_diffbisect.search.model import Outcome, Probe, Search, Verdict
from git_diffbisect.search.parameters import BRANCHES_PER_PROBE, EVEN, MOST_GUESSES
from git_diffbisect.search.preconditions import PreconditionError

Known = Callable[[Probe], Outcome | None]

_GUESSES = {verdict: Outcome(verdict) for verdict in (Verdict.PASS, Verdict.FAIL)}


def is_guess(outcome: Outcome) -> bool:
    return outcome in _GUESSES.values()


def next_probe(search: Search, known: Known) -> Probe | None:
    """Feed a new search what is known. Returns the first probe that is not, or None at the end."""
    steps = search.steps()
    try:
        probe = next(steps)
        while outcome := known(probe):
            probe = steps.send(outcome)
    except StopIteration:
        return None
    return probe


def steps_left(search: Search, known: Known) -> int:
    """How many more probes a new search takes if each has its likelier outcome."""
    steps, guesses = search.steps(), 0
    with suppress(StopIteration, PreconditionError):
        probe = next(steps)
        while guesses < MOST_GUESSES:
            outcome = known(probe)
            guesses += outcome is None
            likelier = _GUESSES[Verdict.PASS if probe.pass_chance >= EVEN else Verdict.FAIL]
            probe = steps.send(outcome or likelier)
    return guesses


@dataclass
class _Branch:
    """The search as it would be after these guesses, and the probe that it would then want."""

    guessed: dict[Probe, Outcome]
    probe: Probe | None
    forks: dict[Verdict, "_Branch"] = field(default_factory=dict)


class Lookahead:
    """`known` may grow between two looks. Only the branches that it changes are then replayed."""

    def __init__(self, new_search: Callable[[], Search], known: Mapping[Probe, Outcome]) -> None:
        self._new_search, self._known = new_search, known
        self._start = _Branch({}, None)  # its one fork is the search with no guess

    def likeliest(self, wanted: int) -> Iterator[Probe]:
        """Up to `wanted` probes, by the chance that they will be needed. The first is sure."""
        found: set[Probe] = set()
        tiebreak = count()
        pending = [(-1.0, next(tiebreak), self._start, Verdict.PASS)]
        for _ in range(wanted * BRANCHES_PER_PROBE):
            if not pending or len(found) == wanted:
                return
            chance, _, parent, verdict = heapq.heappop(pending)
            branch = self._fork(parent, verdict)
            if (probe := branch.probe) is None:
                continue
            if probe not in found:
                found.add(probe)
                yield probe
            odds = {Verdict.PASS: probe.pass_chance, Verdict.FAIL: 1 - probe.pass_chance}
            for verdict, share in odds.items():
                heapq.heappush(pending, (chance * share, next(tiebreak), branch, verdict))

    def _fork(self, parent: _Branch, verdict: Verdict) -> _Branch:
        branch = parent.forks.get(verdict)
        if branch is None or branch.probe in self._known:
            guessed = parent.guessed | {parent.probe: _GUESSES[verdict]} if parent.probe else {}
            branch = parent.forks[verdict] = _Branch(guessed, self._replay(guessed))
        return branch

    def _replay(self, guessed: Mapping[Probe, Outcome]) -> Probe | None:
        """Guessing stops at the preconditions' end, for their output shapes all that follows."""
        try:
            probe = next_probe(self._new_search(), {**self._known, **guessed}.get)
        except PreconditionError:
            return None
        is_past_them = probe and not probe.purpose.is_precondition
        return None if is_past_them and any(p.purpose.is_precondition for p in guessed) else probe
