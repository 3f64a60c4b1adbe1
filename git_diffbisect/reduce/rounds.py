"""The small searches that a reduction is made of. Each can be replayed, so each can run ahead."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from git_diffbisect.reduce.tree import Tree
from git_diffbisect.search.model import Outcome, Probe, Purpose, Steps
from git_diffbisect.search.shedding import Shedding
from git_diffbisect.subset import EMPTY, Subset

IsSame = Callable[[Outcome], bool]


@dataclass
class Reruns:
    """Run one tree until `wanted` runs have failed, or `limit` runs are made."""

    first: Probe
    has_failed: IsSame
    wanted: int
    limit: int
    runs: list[tuple[Probe, Outcome]] = field(default_factory=list)

    @property
    def failures(self) -> list[tuple[Probe, Outcome]]:
        return [(probe, outcome) for probe, outcome in self.runs if self.has_failed(outcome)]

    def steps(self) -> Steps[None]:
        first = self.first
        while len(self.failures) < self.wanted and len(self.runs) < self.limit:
            attempt = first.attempt + len(self.runs)
            probe = replace(first, attempt=attempt, purpose=Purpose.FULL, pass_chance=0.05)
            self.runs.append((probe, (yield probe)))


@dataclass(frozen=True)
class Trial:
    """How the candidates of one round are made and judged."""

    candidate: Callable[[Subset], Tree | None]  # None: it is sure not to parse
    is_same: IsSame
    known: Mapping[str, bool]  # from earlier rounds, by a tree's name
    attempts: int  # a flaky failure gets several chances to show
    clean: bool


class Round:
    """Shed one lot of units."""

    def __init__(
        self, trial: Trial, count: int, need: float, is_enough: Callable[[Subset], bool]
    ) -> None:
        self.shedding = Shedding(count, self._holds, need, is_enough)
        self.learned: dict[str, bool] = {}
        self.accepted: list[Tree] = []
        self.cache_hits = 0
        self._trial = trial

    def steps(self) -> Steps[None]:
        return self.shedding.steps()

    def _holds(self, dropped: Subset, chance: float) -> Steps[bool]:
        trial = self._trial
        tree = trial.candidate(dropped)
        if tree is None:
            return False
        holds = self.learned.get(tree.name, trial.known.get(tree.name))
        if holds is None:
            holds = False
            for attempt in range(trial.attempts):
                probe = Probe(EMPTY, attempt, False, trial.clean, tree.name, pass_chance=1 - chance)
                if holds := trial.is_same((yield probe)):
                    break
            self.learned[tree.name] = holds
        else:
            self.cache_hits += 1
        if holds:
            self.accepted.append(tree)
        return holds
