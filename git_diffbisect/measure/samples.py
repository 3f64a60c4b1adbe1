"""The numbers that runs have given, and how far they can be trusted."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum, inf, log1p, sqrt
from statistics import NormalDist, fmean, stdev
from typing import NamedTuple

from git_diffbisect.measure.metric import Level
from git_diffbisect.subset import Subset

_TRIMMED = 6  # of this many values, the highest and the lowest are taken for accidents


class Sample(NamedTuple):
    run: int  # its place in the search's log
    off: Subset
    value: float


@dataclass(frozen=True)
class Noise:
    """The variance of one run."""

    variance: float
    freedom: int  # its degrees of freedom

    def chance_of(self, difference: float, *runs: int) -> float:
        """That noise alone sets two means this far apart in the positive direction."""
        if not self.variance:
            return float(difference <= 0)
        squared = difference**2 / (self.variance * sum(1 / count for count in runs))
        # Wallace's normal approximation of Student's t.
        n = self.freedom
        z = (8 * n + 1) / (8 * n + 3) * sqrt(n * log1p(squared / n))
        return NormalDist().cdf(-z if difference > 0 else z)


class Samples:
    """Means are trimmed and the variance is Yuen's, so that one disturbed run misleads neither."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self._samples = samples
        self._values: dict[Subset, list[float]] = defaultdict(list)
        for sample in samples:
            self._values[sample.off].append(sample.value)

    def since(self, run: int) -> "Samples":
        return Samples([sample for sample in self._samples if sample.run >= run])

    def count(self, off: Subset) -> int:
        return len(self._values.get(off, ()))

    def mean(self, off: Subset) -> float:
        return fmean(_middle(self._values[off]))

    def level(self, off: Subset) -> Level:
        values = self._values[off]
        return Level(self.mean(off), stdev(values) if len(values) > 1 else 0.0, len(values))

    def noise(self, *candidates: Subset) -> Noise:
        """Pooled over these candidates, or else over all."""
        repeated = (off for off in candidates or self._values if self.count(off) > 1)
        noises = [_noise(self._values[off]) for off in repeated]
        freedom = sum(noise.freedom for noise in noises)
        total = sum(noise.variance * noise.freedom for noise in noises)
        return Noise(total / freedom, freedom) if freedom else Noise(inf, 1)


def _middle(values: Sequence[float]) -> list[float]:
    cut = len(values) // _TRIMMED
    return sorted(values)[cut : len(values) - cut]


def _noise(values: Sequence[float]) -> Noise:
    middle = _middle(values)
    # From the lowest, so that equal values have no variance at all, whatever the rounding.
    clamped = [min(max(value, middle[0]), middle[-1]) - middle[0] for value in values]
    centre = fmean(clamped)
    squares = fsum((value - centre) ** 2 for value in clamped)
    return Noise(squares * len(values) / (len(middle) * (len(middle) - 1)), len(middle) - 1)
