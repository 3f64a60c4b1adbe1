"""How often a flaky reproduction fails at the least, judged by runs that were held out."""

from math import exp, fsum, lgamma, log, log1p

from git_diffbisect.reduce.record import Holdout

CONFIDENCE = 0.95
_HALVINGS = 50


def certify(failures: int, runs: int, min_rate: float, confidence: float = CONFIDENCE) -> Holdout:
    bound = lower_bound(failures, runs, confidence)
    return Holdout(runs, failures, min_rate, confidence, bound, certified=bound >= min_rate)


def lower_bound(failures: int, runs: int, confidence: float = CONFIDENCE) -> float:
    """The exact one-sided (Clopper-Pearson) bound on the rate of failure.

    At any lower rate, the chance of so many failures would be under 1 - `confidence`.
    """
    if failures == 0:
        return 0.0
    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        rate = (low + high) / 2
        if _chance_of_at_least(failures, runs, rate) < 1 - confidence:
            low = rate
        else:
            high = rate
    return low


def _chance_of_at_least(failures: int, runs: int, rate: float) -> float:
    # In logarithms, because the binomial coefficient overflows a float from about 1,000 runs.
    return fsum(
        exp(
            lgamma(runs + 1)
            - lgamma(count + 1)
            - lgamma(runs - count + 1)
            + count * log(rate)
            + (runs - count) * log1p(-rate)
        )
        for count in range(failures, runs + 1)
    )
