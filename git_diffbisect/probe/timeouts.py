"""How long a probe may take. A partial diff can loop for ever, so there is always a limit."""

from git_diffbisect.search.model import Probe, Purpose
from git_diffbisect.worktree.job import Run

_FACTOR = 5  # room for a busy machine, and for a rebuild that the first runs did not need
_MARGIN = 10.0
_MARGIN_FOR_FULL = 60.0  # a failing test often waits out a timeout of its own


class Timeouts:
    def __init__(self, given: float | None) -> None:
        self._given = given
        self._slowest: float | None = None

    def learn(self, probe: Probe, run: Run) -> None:
        if probe.purpose.is_precondition:
            self._slowest = max(self._slowest or 0.0, run.seconds)

    def limit(self, probe: Probe) -> float | None:
        if self._given is not None:
            return self._given
        if self._slowest is None or probe.purpose is Purpose.BASE:
            return None
        margin = _MARGIN_FOR_FULL if probe.purpose is Purpose.FULL else _MARGIN
        return _FACTOR * self._slowest + margin
