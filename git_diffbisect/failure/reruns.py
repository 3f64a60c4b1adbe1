"""Learn what is noise from failures of one and the same candidate."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from git_diffbisect.failure.model import Failure, Fault
from git_diffbisect.failure.noise import Template

_MOST_TEMPLATES = 50


class Reruns:
    def __init__(self, failures: Sequence[Failure]) -> None:
        tests = [{fault.test for fault in failure.faults} for failure in failures]
        complaints = [set(failure.complaints) for failure in failures]
        self._flaky_tests = _in_some_but_not_all(tests) - {""}
        self._stray_complaints = _in_some_but_not_all(complaints)
        self._messages: dict[tuple[str, str], list[Template]] = defaultdict(list)
        self._complaints: list[Template] = []
        for one, other in pairwise(failures):
            self._learn_messages(one, other)
            self._learn_complaints(one, other)

    def without_flaky(self, faults: Sequence[Fault]) -> tuple[Fault, ...]:
        return tuple(fault for fault in faults if fault.test not in self._flaky_tests)

    def same_message(self, one: Fault, other: Fault) -> bool:
        if one.abridged or other.abridged:
            shorter, longer = sorted(map(_opening, (one, other)), key=len)
            return longer.startswith(shorter)
        if one.kind != other.kind:
            return False
        return one.message == other.message or any(
            template.fits(one.message) and template.fits(other.message)
            for template in self._messages.get((one.test, one.kind), ())
        )

    def steady_complaints(self, failure: Failure) -> set[str]:
        """The complaints, each with a changing part in the form that all its wordings share."""
        steady = set()
        for line in failure.complaints:
            if template := next((t for t in self._complaints if t.fits(line)), None):
                steady.add("".join(template.pieces))
            elif line not in self._stray_complaints:
                steady.add(line)
        return steady

    def _learn_messages(self, one: Failure, other: Failure) -> None:
        messages = {(fault.test, fault.kind): fault.message for fault in one.faults}
        for fault in other.faults:
            key = fault.test, fault.kind
            if not fault.unbuilt and messages.get(key, fault.message) != fault.message:
                self._messages[key].append(Template.between(messages[key], fault.message))

    def _learn_complaints(self, one: Failure, other: Failure) -> None:
        ours = [line for line in one.complaints if line not in other.complaints]
        theirs = [line for line in other.complaints if line not in one.complaints]
        pairs = zip(ours[:_MOST_TEMPLATES], theirs, strict=False)
        templates = (Template.between(*pair) for pair in pairs)
        self._complaints += [template for template in templates if template.has_words]


def _opening(fault: Fault) -> str:
    """The first line, less a last word that was cut in two."""
    headline = f"{fault.kind} {fault.message}".partition("\n")[0].strip()
    return headline.rpartition(" ")[0] if headline.endswith("...") else headline


def _in_some_but_not_all(sets: Sequence[set[str]]) -> set[str]:
    return set.union(*sets) - set.intersection(*sets) if sets else set()
