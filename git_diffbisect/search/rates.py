"""How much a run of passes proves when the failure shows only some of the time."""

from dataclasses import dataclass
from math import ceil, exp, lgamma, log

from git_diffbisect.search.parameters import RAREST_RATE


def runs_to_rule_out(confidence: float) -> int:
    """How often full must pass before even a rare failure is taken to be absent."""
    return ceil(log(1 - confidence) / log(1 - RAREST_RATE))


@dataclass(frozen=True)
class Rate:
    """What runs of failing candidates have shown of the failure's rate, from a uniform prior."""

    fails: int
    passes: int

    def chance_of(self, passes: int) -> float:
        """That a failing candidate would pass this many times in a row."""
        a, b = self.fails + 1, self.passes + 1
        return exp(lgamma(b + passes) - lgamma(b) + lgamma(a + b) - lgamma(a + b + passes))

    def confidence_after(self, passes: int) -> float:
        """That a candidate with only passes is cured, had the odds been even before."""
        return 1 / (1 + self.chance_of(passes))
