"""A case: a range of a project's commits, the older fixes that are reversed, and the labels."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from benchmarks.scoring import Place, case_file, places_of
from git_diffbisect.errors import Refusal

OWN_CASES = Path(__file__).with_name("cases")


@dataclass(frozen=True)
class Fix:
    """A commit whose change to one file is taken out of the head again."""

    commit: str
    path: str
    lines: tuple[int, ...]  # if it no longer applies: the first and last line that it is in head


@dataclass(frozen=True)
class Case:
    folder: Path
    language: str
    source: str
    base: str
    head: str
    fixes: tuple[Fix, ...]
    adapt: str
    prepare: str
    command: str
    check: str
    places: tuple[Place, ...]
    revert_lines: int
    causes: int

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def typed(self) -> str:
        """The command as it is typed after `git diffbisect --`."""
        needs_shell = re.search(r"[;&|*$]", self.command)
        return f"sh -c {shlex.quote(self.command)}" if needs_shell else self.command


def load(folder: Path) -> Case:
    with case_file(folder, "benchmarks/suites/README.md") as spec:
        return Case(
            folder=folder.absolute(),
            language=spec["language"],
            source=spec["source"],
            base=spec["base"],
            head=spec["head"],
            fixes=tuple(
                Fix(fix["commit"], fix["path"], tuple(fix.get("lines", ())))
                for fix in spec.get("reversed", [])
            ),
            adapt=spec.get("adapt", ""),
            prepare=spec.get("prepare", ""),
            command=spec["command"],
            check=spec.get("check", spec["command"]),
            places=places_of(spec["places"]),
            revert_lines=spec["revert_lines"],
            causes=spec.get("causes", 1),
        )


def select(folder: Path, only: str) -> list[Case]:
    """The cases whose name holds one of the texts in `only`, which commas separate."""
    found = [file.parent for file in sorted(folder.glob("*/case.toml"))]
    cases = [load(case) for case in found if any(text in case.name for text in only.split(","))]
    if not cases:
        raise Refusal("no-cases", f"No case in {folder} matches; change --only or --cases.")
    return cases
