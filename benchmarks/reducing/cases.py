"""Installed packages, each with a script that fails deep inside it."""

import importlib.metadata
import importlib.util
import shutil
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Case:
    distribution: str
    package: str
    script: str
    error: str  # a whole line of the script's traceback

    @property
    def title(self) -> str:
        return f"{self.distribution} {importlib.metadata.version(self.distribution)}"

    def copy_to(self, folder: Path) -> None:
        """The package's Python files, as they are installed beside this benchmark."""
        spec = importlib.util.find_spec(self.package)
        assert spec and spec.origin, f"{self.distribution} is not installed"
        installed = Path(spec.origin).parent
        for path in installed.rglob("*.py"):
            copy = folder / self.package / path.relative_to(installed)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)


CASES = (
    Case(
        "packaging",
        "packaging",
        'from packaging.requirements import Requirement\n\nRequirement("requests>=2.0.*")\n',
        "packaging.requirements.InvalidRequirement: "
        ".* suffix can only be used with `==` or `!=` operators",
    ),
    Case(
        "tomlkit",
        "tomlkit",
        'import tomlkit\n\ntomlkit.parse("[a]\\nb = 1\\n[a]\\nb = 2\\n")\n',
        'tomlkit.exceptions.ParseError: Key "a" already exists. at line 4 col 0',
    ),
    Case(
        "PyYAML",
        "yaml",
        'import yaml\n\nyaml.safe_load("released: 2024-02-30")\n',
        "ValueError: day is out of range for month",
    ),
    Case(
        "click",
        "click",
        "import click\n\n"
        'option = click.Option(["--jobs"], type=click.IntRange(1, 8))\n'
        'click.Command("build", params=[option]).main(["--jobs", "9"], standalone_mode=False)\n',
        "click.exceptions.BadParameter: 9 is not in the range 1<=x<=8.",
    ),
)
