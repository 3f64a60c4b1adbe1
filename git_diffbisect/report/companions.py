"""Choose the hunks that a reader needs to see beside the culprits of a cause."""

import re
from collections.abc import Mapping
from itertools import islice

from git_diffbisect.diff import Changes
from git_diffbisect.diff.merging import MergeSide
from git_diffbisect.search.model import Cause, Finding
from git_diffbisect.subset import EMPTY, Subset

MAX_COMPANIONS = 10


def companions(
    changes: Changes, finding: Finding, cause: Cause, by_side: Mapping[MergeSide, Subset]
) -> Subset:
    """The witness's other hunks, or of a large witness those that the failure points to."""
    others = cause.witness - finding.revert
    if len(cause.witness) > MAX_COMPANIONS:
        is_everything = cause.witness | finding.kept == changes.everything
        others = _named_by(changes, cause, others) if by_side or not is_everything else EMPTY
    for own in by_side.values():
        if cause.witness <= own:  # so it can clash only with what was kept of the other side
            tests = finding.kept - own
            others |= _named_by(changes, cause, tests) or _run_by(changes, cause, tests)
    return Subset.of(islice(others, MAX_COMPANIONS))


def _named_by(changes: Changes, cause: Cause, regions: Subset) -> Subset:
    """The regions that add or remove the name which the error is about."""
    names = re.findall(r"\w+", "".join(cause.failure.names[:1]) if cause.failure else "")
    if not names:
        return EMPTY
    word = re.compile(rb"\b%s\b" % names[-1].encode())

    def differs(index: int) -> bool:
        removed, added = (any(map(word.search, lines)) for lines in changes.text(changes[index]))
        return removed != added

    return Subset.of(filter(differs, regions))


def _run_by(changes: Changes, cause: Cause, regions: Subset) -> Subset:
    """The regions in the files that failed, or all of them if the output names none."""
    paths = {place.path for place in (cause.failure.places if cause.failure else ())}
    paths |= {test.suite for test in cause.tests}
    return Subset.of(index for index in regions if changes[index].path in paths) or regions
