"""Guess which probes a search will want next, by replaying it on outcomes that it might get."""

import heapq
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count

from git_diffbisect.search.model import Outcome, Probe, Search, Verdict
from git_diffbisect.search.preconditions import PreconditionError

_GUESSES = {verdict: Outcome(verdict) for verdict in (Verdict.PASS, Verdict.FAIL)}
_MAX_GUESSES = 99
_REPLAYS_PER_PROBE = 4  # branches often meet in the same probe, or end


def next_probe(search: Search, known: Mapping[Probe, Outcome]) -> Probe | None:
    """Feed a new search what is known. Returns the first probe that is not, or None at the end."""
    steps = search.steps()
    try:
        probe = next(steps)
        while probe in known:
            probe = steps.send(known[probe])
    except StopIteration:
        return None
    return probe


def steps_left(search: Search, known: Mapping[Probe, Outcome]) -> int:
    """How many more probes a new search takes if each has its likelier outcome."""
    steps, guesses = search.steps(), 0
    with suppress(StopIteration, PreconditionError):
        probe = next(steps)
        while guesses < _MAX_GUESSES:
            guesses += probe not in known
            likelier = _GUESSES[Verdict.PASS if probe.pass_chance >= 0.5 else Verdict.FAIL]
            probe = steps.send(known.get(probe, likelier))
    return guesses


def likeliest(
    new_search: Callable[[], Search], known: Mapping[Probe, Outcome], wanted: int
) -> list[Probe]:
    """Up to `wanted` probes, in order of the chance that they will be needed. The first is sure.

    Guessing stops at the preconditions' end, for their output shapes all that follows.
    """
    found: dict[Probe, None] = {}
    tiebreak = count()
    branches: list[tuple[float, int, dict[Probe, Outcome]]] = [(-1.0, next(tiebreak), {})]
    for _ in range(wanted * _REPLAYS_PER_PROBE):
        if not branches or len(found) == wanted:
            break
        chance, _, guessed = heapq.heappop(branches)
        try:
            probe = next_probe(new_search(), {**known, **guessed})
        except PreconditionError:
            continue
        if probe is None:
            continue
        if not probe.purpose.is_precondition and any(p.purpose.is_precondition for p in guessed):
            continue
        found[probe] = None
        odds = {Verdict.PASS: probe.pass_chance, Verdict.FAIL: 1 - probe.pass_chance}
        for verdict, share in odds.items():
            branch = guessed | {probe: _GUESSES[verdict]}
            heapq.heappush(branches, (chance * share, next(tiebreak), branch))
    return list(found)
