"""Decide what a failure says about the one that is being searched for."""

from collections import Counter
from collections.abc import Container, Sequence
from enum import Enum, auto

from git_diffbisect.failure.loose import is_verdict
from git_diffbisect.failure.model import Failure, Fault
from git_diffbisect.failure.order import Order, is_steady, order, stands_below
from git_diffbisect.failure.reruns import Reruns


class Likeness(Enum):
    SAME = auto()  # the reference failure is still there, perhaps among others
    LATER = auto()  # it is at least partly cured, and what fails now it hid or failed beside it
    CHANGED = auto()  # the same check fails in another way, or there is no telling
    OTHER = auto()  # plainly another failure


class Comparison:
    """`moving` are the paths whose line numbers differ between candidates.

    `reruns` are failures of one candidate: whatever differs between them is noise.
    """

    def __init__(self, moving: Container[str], reruns: Sequence[Failure] = ()) -> None:
        self._moving = moving
        self._variants = tuple(reruns)
        self._reruns = Reruns(reruns)

    def __call__(self, reference: Failure, seen: Failure) -> Likeness:
        if reference in self._variants and any(
            self._compare(variant, seen) is Likeness.SAME for variant in self._variants
        ):
            return Likeness.SAME
        return self._compare(reference, seen)

    def _compare(self, reference: Failure, seen: Failure) -> Likeness:
        if reference.launched and not seen.launched:
            return Likeness.OTHER
        if reference.faults and seen.faults:
            return self._by_faults(reference, seen)
        if reference.broken and not seen.broken and any(f.is_assertion for f in seen.faults):
            return Likeness.LATER
        if reference.faults or reference.broken != seen.broken:
            return Likeness.OTHER
        return self._by_complaints(reference, seen)

    def _by_faults(self, reference: Failure, seen: Failure) -> Likeness:
        before, now = _by_identity(reference.faults), _by_identity(seen.faults)
        flaky = self._reruns.flaky_tests
        if any(fault.test not in flaky for fault in reference.faults):
            before = {key: fault for key, fault in before.items() if fault.test not in flaky}
            now = {key: fault for key, fault in now.items() if fault.test not in flaky}
        further = seen.tests_run > reference.tests_run
        kept = {key: self._pair(before[key], now[key], further) for key in before if key in now}
        gone = [fault for key, fault in before.items() if key not in now]
        new = [fault for key, fault in now.items() if key not in before]
        likenesses = set(kept.values())

        if not gone and likenesses == {Likeness.SAME}:
            return Likeness.SAME
        if Likeness.OTHER in likenesses or any(fault.broken for fault in new):
            return Likeness.OTHER
        if new:
            cured = bool(gone) and self._were_hidden(new, gone, reference, further and not kept)
        elif gone:
            cured = bool(kept) and self._were_reached(gone, reference, seen)
        else:
            cured = Likeness.CHANGED not in likenesses
        if cured and (not seen.broken or (reference.broken and not new)):
            return Likeness.LATER
        return Likeness.CHANGED if kept else Likeness.OTHER

    def _pair(self, reference: Fault, seen: Fault, further: bool) -> Likeness:
        """Two faults of one test, or of a script."""
        alike = self._reruns.same_message(reference, seen)
        if reference.broken and alike:
            return Likeness.SAME  # a missing name is one fault, whichever line meets it first
        if seen.broken:
            return Likeness.OTHER
        match order(reference, seen, self._moving):
            case Order.EARLIER:
                return Likeness.OTHER
            case Order.LATER:
                return Likeness.LATER
            case _ if reference.broken and seen.is_assertion:
                return Likeness.LATER
            case Order.SAME:
                return Likeness.SAME if alike else Likeness.CHANGED
            case _ if further and not reference.test:
                return Likeness.LATER
            case Order.APART:
                return Likeness.CHANGED
            case _:  # a stack that was cut short seems to start in another script
                return Likeness.SAME if alike and not seen.is_assertion else Likeness.OTHER

    def _were_hidden(
        self, new: Sequence[Fault], gone: Sequence[Fault], reference: Failure, further: bool
    ) -> bool:
        """Whether the reference never got to the tests that fail now, as against passing them."""
        if further or any(fault.unbuilt or (fault.broken and not fault.test) for fault in gone):
            return True
        return reference.halted and all(stands_below(gone[-1], f, self._moving) for f in new)

    def _were_reached(self, gone: Sequence[Fault], reference: Failure, seen: Failure) -> bool:
        """Whether tests left the report by passing, and not because the run ended before them."""
        if seen.halted and not reference.halted:
            return False
        # A candidate with fewer tests runs fewer.
        return seen.tests_run >= reference.tests_run or all(
            fault.unbuilt or any(not is_steady(frame, self._moving) for frame in fault.frames[:1])
            for fault in gone
        )

    def _by_complaints(self, reference: Failure, seen: Failure) -> Likeness:
        """The reference's format is unknown, so only lines that read like errors are evidence."""
        before = self._reruns.steady_complaints(reference)
        now = self._reruns.steady_complaints(seen)
        gone, new = before - now, now - before
        if not gone and (before or not (new or seen.faults)):
            return Likeness.SAME
        if seen.faults or (seen.broken and new):
            return Likeness.OTHER
        if now and not new:
            cured = any(map(is_verdict, gone)) and seen.tests_run >= reference.tests_run - len(gone)
            return Likeness.LATER if cured else Likeness.SAME
        if gone == before and seen.tests_run > reference.tests_run and any(map(is_verdict, gone)):
            return Likeness.OTHER if seen.broken else Likeness.LATER
        return Likeness.CHANGED


def _by_identity(faults: Sequence[Fault]) -> dict[tuple[str, int], Fault]:
    """A test is known by its name, and a compiler's error by its file and wording."""
    counts: Counter[str] = Counter()
    known = {}
    for fault in faults:
        name = fault.test
        if fault.unbuilt and not name:
            name = " ".join([*(frame.path for frame in fault.frames[-1:]), fault.message])
        counts[name] += 1
        known[name, counts[name]] = fault
    return known
