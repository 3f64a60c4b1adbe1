"""While a probe runs, do what the choice of the next one will need."""

import time
from collections.abc import Callable, Iterator

_START = 0.15  # seconds into a probe; until then its thread is busy laying out files
_MOST_DELAY = 0.25  # seconds that a probe's result may wait for a guess, before guessing ends


class SpareTime:
    """Work is done a step at a time, and only fills caches. So any of it may be left undone."""

    def __init__(self, preparation: Iterator[object]) -> None:
        self._preparation = preparation
        self._guesses: Iterator[object] = iter(())
        self._may_guess = True
        self._began = 0.0

    def begin(self, guesses: Iterator[object]) -> None:
        """A probe has started. Each of the `guesses` is the choice after one of its outcomes."""
        self._guesses = guesses if self._may_guess else iter(())
        self._began = time.monotonic()

    def step(self, has_ended: Callable[[], bool]) -> float | None:
        """Returns the seconds until the next step, if there is one."""
        before = time.monotonic()
        if (left := self._began + _START - before) > 0:
            return left
        if next(self._guesses, None) is None:
            return None if next(self._preparation, None) is None else 0.0
        # A long search takes longer to replay than its probes take to run.
        self._may_guess &= not (has_ended() and time.monotonic() - before > _MOST_DELAY)
        return 0.0
