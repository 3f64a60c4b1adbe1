"""Decide what a failure says about the one that is being searched for."""

from collections import defaultdict, deque
from collections.abc import Callable, Container, Hashable, Sequence
from enum import Enum, auto

from git_diffbisect.failure.model import Failure, Fault, is_verdict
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
        before, now = reference.faults, seen.faults
        if steady := self._reruns.without_flaky(before):
            before, now = steady, self._reruns.without_flaky(now)
        kept, gone, new = _matched(before, now)
        further = seen.tests_run > reference.tests_run
        likenesses = {self._pair(one, other, further) for one, other in kept}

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
            case _ if reference.broken and (seen.is_assertion or len(seen.frames) == 1):
                return Likeness.LATER  # the code fits now, and the test itself objects
            case Order.SAME if _is_another_crash(reference, seen):
                return Likeness.OTHER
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


def _is_another_crash(reference: Fault, seen: Fault) -> bool:
    """The code under test raised something else, so the check may never have been reached."""
    return seen.kind != reference.kind and not seen.is_assertion and len(seen.frames) > 1


def _matched(
    before: Sequence[Fault], now: Sequence[Fault]
) -> tuple[list[tuple[Fault, Fault]], list[Fault], list[Fault]]:
    """The faults that both have, in pairs, then those that are gone and those that are new."""
    kept, gone, new = _paired(before, now, lambda fault: (_identity(fault), fault.message))
    # Of a test that reports several faults and still has one, the others came or went.
    settled = {_identity(fault) for fault, _ in kept}
    altered, gone, new = _paired(
        gone, new, lambda fault: id(fault) if _identity(fault) in settled else _identity(fault)
    )
    return kept + altered, gone, new


def _paired(
    before: Sequence[Fault], now: Sequence[Fault], key: Callable[[Fault], Hashable]
) -> tuple[list[tuple[Fault, Fault]], list[Fault], list[Fault]]:
    waiting = defaultdict[Hashable, deque[Fault]](deque)
    for fault in now:
        waiting[key(fault)].append(fault)
    pairs, gone = [], []
    for fault in before:
        if partners := waiting[key(fault)]:
            pairs.append((fault, partners.popleft()))
        else:
            gone.append(fault)
    return pairs, gone, [fault for faults in waiting.values() for fault in faults]


def _identity(fault: Fault) -> str:
    """A test is known by its name, and a compiler's error by its file and wording."""
    if fault.test or not fault.unbuilt:
        return fault.test
    return " ".join([*(frame.path for frame in fault.frames[-1:]), fault.message])
