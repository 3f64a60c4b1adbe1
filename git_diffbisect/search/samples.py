"""The numbers that runs have given, and how far they can be trusted."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, log1p, sqrt
from statistics import NormalDist, fmean, stdev

from git_diffbisect.subset import Subset

_TRIMMED = 6  # of this many values, the highest and the lowest are taken for accidents


@dataclass(frozen=True)
class Level:
    """What one candidate measures."""

    mean: float
    spread: float  # the standard deviation of its runs
    runs: int


@dataclass(frozen=True)
class Share:
    """What a culprit adds to the candidate in which the others are reverted."""

    culprit: Subset
    cost: float
    fraction: float  # of the difference between base and full


@dataclass(frozen=True)
class Metric:
    base: Level
    full: Level
    reverted: Level | None
    threshold: float  # a candidate fails if it lies on full's side of this
    shares: tuple[Share, ...] = ()


@dataclass(frozen=True)
class Noise:
    """The variance of one run, pooled over all candidates."""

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

    def __init__(self) -> None:
        self._values: dict[Subset, list[float]] = defaultdict(list)
        self._means: dict[Subset, float] = {}
        self._noises: dict[Subset, Noise] = {}

    def add(self, off: Subset, value: float) -> None:
        values = self._values[off]
        values.append(value)
        self._means[off] = fmean(_middle(values))
        if len(values) > 1:
            self._noises[off] = _noise(values)

    def count(self, off: Subset) -> int:
        return len(self._values.get(off, ()))

    def mean(self, off: Subset) -> float:
        return self._means[off]

    def level(self, off: Subset) -> Level:
        values = self._values[off]
        return Level(self.mean(off), stdev(values) if len(values) > 1 else 0.0, len(values))

    def variance(self, off: Subset) -> float:
        """Of one run. A candidate whose runs disagree is trusted less than the others."""
        return max(self.noise().variance, self._noises[off].variance if off in self._noises else 0)

    def noise(self) -> Noise:
        freedom = sum(noise.freedom for noise in self._noises.values())
        total = sum(noise.variance * noise.freedom for noise in self._noises.values())
        return Noise(total / freedom, freedom) if freedom else Noise(inf, 1)


def _middle(values: Sequence[float]) -> list[float]:
    cut = len(values) // _TRIMMED
    return sorted(values)[cut : len(values) - cut]


def _noise(values: Sequence[float]) -> Noise:
    middle = _middle(values)
    clamped = [min(max(value, middle[0]), middle[-1]) for value in values]
    squares = stdev(clamped) ** 2 * (len(values) - 1)
    return Noise(squares * len(values) / (len(middle) * (len(middle) - 1)), len(middle) - 1)
