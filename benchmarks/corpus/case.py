"""A case: two releases of a package, a check that tells them apart, and the labels."""

import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.scoring import Place, case_file, places_of
from git_diffbisect.errors import Refusal

SETS = ("cases", "more", "held-out")


@dataclass(frozen=True)
class Case:
    name: str
    registry: str
    package: str
    good: str
    bad: str
    check: Path
    places: tuple[Place, ...]
    revert_lines: int
    causes: int

    @property
    def command(self) -> list[str]:
        return [sys.executable if self.registry == "pypi" else "node", self.check.name]


def load(folder: Path) -> Case:
    with case_file(folder, "benchmarks/corpus/README.md") as spec:
        (check,) = folder.glob("check.*")
        return Case(
            name=folder.name,
            registry=spec["registry"],
            package=spec["package"],
            good=spec["good"],
            bad=spec["bad"],
            check=check,
            places=places_of(spec.get("places", [])),
            revert_lines=spec.get("revert_lines", 0),
            causes=spec.get("causes", 1),
        )


def select(sets: list[str], only: str) -> list[Case]:
    """The cases whose name holds `only`. A set is one of SETS, or any folder of cases."""
    cases = []
    for name in sets:
        folder = Path(__file__).parent / name if name in SETS else Path(name)
        files = sorted(folder.glob("*/case.toml"))
        if not files:
            raise Refusal(
                "no-cases", f"{name} holds no case; name {', '.join(SETS)} or a folder of cases."
            )
        cases += [load(file.parent) for file in files if only in file.parent.name]
    if not cases:
        raise Refusal("no-cases", f"No case's name holds {only!r}; change --only or --cases.")
    return cases
