"""How many times the command ran."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tally:
    run: int  # by the serial search, whatever --jobs is
    speculative: int = 0  # started ahead of need, and never needed
    resumed: int = 0  # of `run`: taken from the journal
    seconds: float = 0.0
