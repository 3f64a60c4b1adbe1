"""Tell the user which of a reduction's failures are not the one that it keeps."""

from dataclasses import dataclass, replace

from git_diffbisect.probe.driver import Observer
from git_diffbisect.reduce.baseline import summary_of
from git_diffbisect.reduce.rounds import IsSame
from git_diffbisect.search.model import Outcome, Probe, Verdict


@dataclass
class Commentary:
    observer: Observer
    is_same: IsSame | None = None  # until the failure is learned

    def note(self, message: str) -> None:
        self.observer.note(message)

    def waiting(self, probe: Probe) -> None:
        self.observer.waiting(probe)

    def answered(self, probe: Probe, outcome: Outcome, seconds: float) -> None:
        if outcome.verdict is Verdict.FAIL and self.is_same and not self.is_same(outcome):
            outcome = replace(outcome, reason=f"another failure: {summary_of(outcome)}")
        self.observer.answered(probe, outcome, seconds)
