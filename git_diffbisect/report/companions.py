"""Choose the hunks that a reader needs to see beside the culprits of a cause."""

import re
from collections.abc import Mapping
from itertools import islice

from git_diffbisect.diff import Changes
from git_diffbisect.diff.merging import MergeSide
from git_diffbisect.hints.sources import Sources
from git_diffbisect.search.model import Cause, Finding
from git_diffbisect.subset import EMPTY, Subset

MAX_COMPANIONS = 10


def companions(
    changes: Changes, finding: Finding, cause: Cause, by_side: Mapping[MergeSide, Subset]
) -> Subset:
    """The witness's other hunks, or of a large witness those that the failure points to."""
    others = cause.witness - finding.revert
    is_everything = cause.witness | finding.kept == changes.everything
    if is_everything and not (by_side or cause.witness_minimal):
        return EMPTY  # no smaller witness was found, so its hunks say nothing
    if len(cause.witness) > MAX_COMPANIONS:
        names = _error_names(cause) if by_side or not is_everything else set()
        others = _changing(changes, names, others)
    culprits = Subset.of(map(changes.whole, cause.culprits))
    for own in by_side.values():
        across = cause.witness - own
        if culprits & own and across and len(across) <= MAX_COMPANIONS:
            others = across - finding.revert  # the rest is the culprits' own side
        if cause.witness <= own:  # so it can clash only with what was kept of the other side
            kept, names = finding.kept - own, _error_names(cause) | _functions(changes, cause)
            others |= _changing(changes, names, kept) | _in_failure(changes, cause, kept) or kept
    return Subset.of(islice(others, MAX_COMPANIONS))


def _error_names(cause: Cause) -> set[bytes]:
    words = re.findall(r"\w+", "".join(cause.failure.names[:1]) if cause.failure else "")
    return {word.encode() for word in words[-1:]}


def _functions(changes: Changes, cause: Cause) -> set[bytes]:
    """The old and new names of the functions that the culprits lie in."""
    sources, culprits = Sources(changes), changes.in_order(cause.culprits)
    found = (side.function(region) for side in (sources.old, sources.new) for region in culprits)
    return {name for function in found if function for name in function.path[-1:]}


def _changing(changes: Changes, names: set[bytes], regions: Subset) -> Subset:
    """The regions that add or remove one of these names."""

    def differs(index: int) -> bool:
        texts = changes.text(changes[index])
        removed, added = (names.intersection(re.findall(rb"\w+", b"".join(t))) for t in texts)
        return removed != added

    return Subset.of(filter(differs, regions)) if names else EMPTY


def _in_failure(changes: Changes, cause: Cause, regions: Subset) -> Subset:
    """The regions in the files that the failure names."""
    paths = {place.path for place in (cause.failure.places if cause.failure else ())}
    paths |= {test.suite for test in cause.tests}
    return Subset.of(index for index in regions if changes[index].path in paths)
