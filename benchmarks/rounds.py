"""Count the rounds of a search: its real steps and looking ahead, with tests that take no time.

In a round, every slot runs one probe, and all end together.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass

from git_diffbisect.search.guide import Guide
from git_diffbisect.search.investigation import Investigation
from git_diffbisect.search.lookahead import Lookahead
from git_diffbisect.search.model import Outcome, Probe, Search, Verdict
from git_diffbisect.search.settings import Problem, Settings
from git_diffbisect.subset import Subset


@dataclass(frozen=True)
class Simulated:
    rounds: int
    probes: int
    planning: float  # seconds of processor time


def simulate(hunks: int, culprits: Subset, slots: int) -> Simulated:
    """Each culprit makes the test fail by itself."""
    problem, guide = Problem(Subset.span(range(hunks))), Guide()
    return _play(lambda: Investigation(problem, Settings(), lambda _: guide), culprits, slots)


def _play(new_search: Callable[[], Search], culprits: Subset, slots: int) -> Simulated:
    known: dict[Probe, Outcome] = {}
    lookahead = Lookahead(new_search, known)
    rounds, started = 0, time.process_time()
    while probes := list(lookahead.likeliest(slots)):
        rounds += 1
        for probe in probes:
            known[probe] = Outcome(Verdict.PASS if culprits <= probe.off else Verdict.FAIL)
    return Simulated(rounds, len(known), time.process_time() - started)
