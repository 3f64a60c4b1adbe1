"""A case: two releases of a project, the scripts that make its suite run, and the labels."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from benchmarks.scoring import Place, case_file, places_of
from git_diffbisect.errors import Refusal

OWN_CASES = Path(__file__).with_name("cases")
# The form of a release that holds its tests, by registry.
_FORMS = {"pypi": "sdist", "npm": "npm", "debian": "debian"}


@dataclass(frozen=True)
class Case:
    folder: Path
    language: str
    form: str
    package: str
    versions: dict[str, str]  # by the variable that names the release in a script
    adapt: str
    change: str
    prepare: str
    command: str
    check: str
    tests: tuple[str, ...]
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
        later = {"LATER": spec["later"]} if "later" in spec else {}
        return Case(
            folder=folder.absolute(),
            language=spec["language"],
            form=_FORMS[spec["registry"]],
            package=spec["package"],
            versions={"BASE": spec["base"], "FULL": spec["full"], **later},
            adapt=spec.get("adapt", ""),
            change=spec.get("change", ""),
            prepare=spec.get("prepare", ""),
            command=spec["command"],
            check=spec.get("check", spec["command"]),
            tests=tuple(spec["tests"]),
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
