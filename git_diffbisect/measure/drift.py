"""Correct measurements for a machine whose speed changes during the search.

Base and full are the same programs throughout, so each of their runs tells how slow the machine
was at that moment. A run is corrected by those of them that were made just before and after it.
"""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, median

from git_diffbisect.measure.samples import Sample, Samples
from git_diffbisect.subset import EMPTY, Subset

_REACH = 2  # a run tells the machine's speed for this many runs before and after it
_FEWEST_PAIRS = 3
_WORTHWHILE = 0.6  # the most that may be left of the variance, to begin correcting


def without_drift(
    samples: Sequence[Sample], base: Subset, was_drifting: bool
) -> list[Sample] | None:
    """The samples at the machine's average speed, less those made far from any of base or full.

    None unless the runs of base, and those of full, agree better that way. Correcting costs runs,
    so it takes a clear gain to begin.
    """
    ends = [sample for sample in samples if sample.off in (base, EMPTY)]
    pairs = [{a.off: a.value, b.off: b.value} for a, b in pairwise(ends) if a.off != b.off]
    if len(pairs) < _FEWEST_PAIRS or any(sample.value <= 0 for sample in samples):
        return None
    raw, ratio = Samples(ends), median(pair[EMPTY] / pair[base] for pair in pairs)
    usual = {base: raw.mean(base), EMPTY: raw.mean(base) * ratio}
    slowness = {end.run: end.value / usual[end.off] for end in ends}
    corrected = []
    for run, off, value in samples:
        around = range(run - _REACH, run + _REACH + 1)
        if near := [slowness[other] for other in around if other in slowness and other != run]:
            corrected.append(Sample(run, off, value / fmean(near)))
    variance = Samples(corrected).noise(base, EMPTY).variance
    return (
        corrected
        if variance < (1 if was_drifting else _WORTHWHILE) * raw.noise().variance
        else None
    )
