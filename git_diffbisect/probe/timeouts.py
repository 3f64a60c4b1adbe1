"""How long a probe may take. A partial diff can loop for ever, so there is always a limit."""

from dataclasses import dataclass

from git_diffbisect.search.model import Probe, Purpose
from git_diffbisect.subset import Subset
from git_diffbisect.worktree.job import Ending, Run

_FACTOR = 5  # room for a busy machine, and for a rebuild that the first runs did not need
# Seconds beyond that.
_MARGIN = 10.0
_MARGIN_FOR_FULL = 60.0  # a failing test often waits out a timeout of its own
_MARGIN_FOR_UNKNOWN = 600.0  # a passing run can take far longer than one that fails at once
_SILENCE_OF_FIRST = 120.0  # then base is run, to tell a hang from a slow and quiet command
_SILENCE_OF_NEW_TESTS = 20.0  # on base, one of them may loop for ever
_TOTAL_FOR_UNKNOWN = 3600.0
_REPETITION = 120.0
_REPETITION_AGAIN = 30.0  # the same candidate has timed out before
_REPETITION_FOR_UNKNOWN = 1800.0  # no run has ended yet, so the repeats may be a sign of life


@dataclass(frozen=True)
class Limits:
    """In seconds. With no `total`, that of every process holds: `LONGEST_SECONDS`."""

    total: float | None = None
    silence: float | None = None
    repetition: float | None = None


class Timeouts:
    def __init__(self, given: float | None) -> None:
        self._given = given
        self._slowest: dict[bool, float] = {}  # by whether the run was focused
        self._timed_out: set[Subset] = set()

    def learn(self, probe: Probe, run: Run) -> None:
        is_reference = probe.purpose not in (Purpose.NARROW, Purpose.WITNESS)
        if run.ending is Ending.TIMED_OUT:
            self._timed_out.add(probe.off)
        elif is_reference:
            is_focused = bool(probe.focus)
            self._slowest[is_focused] = max(self._slowest.get(is_focused, 0.0), run.seconds)

    def limits(self, probe: Probe) -> Limits:
        if self._given is not None:
            return Limits(self._given)
        if not self._slowest:
            is_first = probe.purpose is Purpose.FULL and not (probe.attempt or probe.name)
            if is_first:
                return Limits(silence=_SILENCE_OF_FIRST, repetition=_REPETITION)
            return Limits(repetition=_REPETITION_FOR_UNKNOWN)
        slowest = max(self._slowest.values())
        # Even a focused probe may have to build all that the first run did.
        usual = max(_FACTOR * self._slowest.get(bool(probe.focus), slowest), 2 * slowest)
        repetition = usual + (_REPETITION_AGAIN if probe.off in self._timed_out else _REPETITION)
        is_first_whole = not probe.focus and False not in self._slowest
        if probe.is_unlike_earlier or is_first_whole:
            return Limits(usual + _TOTAL_FOR_UNKNOWN, usual + _MARGIN_FOR_UNKNOWN, repetition)
        if probe.purpose is Purpose.BASE:
            return Limits(usual + _MARGIN_FOR_UNKNOWN, usual + _SILENCE_OF_NEW_TESTS, repetition)
        is_rerun = probe.purpose in (Purpose.FULL, Purpose.CONFIRM)
        return Limits(usual + (_MARGIN_FOR_FULL if is_rerun else _MARGIN))
