"""For runners that load no plugin: a script of the runner's name, first on PATH, that starts it.

Unlike a variable such as GOFLAGS, a wrapper neither replaces the settings in a user's Makefile nor
is replaced by them. It takes itself off PATH, so a runner that a test starts is left alone.
"""

import os
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from git_diffbisect.ecosystems.runners import Plan
from git_diffbisect.failure.results import Result
from git_diffbisect.text import without_escapes


def has_manifest(plan: Plan, name: str) -> bool:
    """Whether such a file is above the command's folder, or at most two levels below it."""
    above = (folder for folder in plan.start.parents if folder.is_relative_to(plan.root))
    below = (plan.start.glob(f"{'*/' * depth}{name}") for depth in range(3))
    return any((folder / name).is_file() for folder in above) or any(map(any, below))


def folder_of(plan: Plan) -> Path:
    return plan.folder / "wrappers"


def install(plan: Plan, scripts: Path, focus: list[str]) -> dict[str, str]:
    """Put each NAME.sh in `scripts` on PATH as NAME, and give it these lines to read as a focus."""
    folder = folder_of(plan)
    folder.mkdir(exist_ok=True)
    settings = f"forgiving={'yes' * plan.forgiving} seed={plan.seed}\n{loader_settings(plan.env)}"
    (folder / "wrappers.sh").write_text(settings + Path(__file__).with_suffix(".sh").read_text())
    for script in scripts.glob("*.sh"):
        shutil.copyfile(script, folder / script.stem).chmod(0o755)
        lines = "".join(f"{line}\n" for line in focus)
        (folder / f"{script.stem}.focus").write_bytes(os.fsencode(lines))
    path = plan.env.get("PATH", os.defpath)
    return {} if str(folder) in path.split(":") else {"PATH": f"{folder}:{path}"}


def loader_settings(env: Mapping[str, str]) -> str:
    """Shell code that brings back the variables that macOS takes away when it starts /bin/sh."""
    names = (name for name in env if name.startswith("DYLD_") and name.isidentifier())
    return "".join(f'[ "${{{n}+set}}" ] || export {n}={shlex.quote(env[n])}; ' for n in names)


def logs(plan: Plan, program: str) -> Iterator[Path]:
    """What `logged` kept, one file for each time that this wrapper started."""
    return iter(sorted(folder_of(plan).glob(f"{program}.*.log")))


def forgiven(log: Path, results: Iterable[Result]) -> Iterator[Result]:
    """The results of this log, marked if its wrapper called `forgive`."""
    is_forgiven = Path(f"{log}.forgiven").exists()
    return (replace(result, forgiven=is_forgiven and not result.passed) for result in results)


def lines_of(output: str | Path) -> list[str]:
    text = output if isinstance(output, str) else output.read_bytes().decode(errors="replace")
    return [line.rstrip() for line in without_escapes(text).split("\n")]
