"""Give both reducers one case, and count their runs with the same wrapper."""

import os
import signal
import subprocess
import sys
import time
import venv
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from benchmarks.reducing.cases import Case

# It logs a line for each run: the package's size if the error showed, and otherwise a dash.
# A parser that has lost a line often loops, so a run gets one second of processor time.
_WRAPPER = """\
#!/bin/sh
{prelude}
output=$(ulimit -t 1; {python} -B repro.py 2>&1); code=$?
if [ $code = 1 ] && printf '%s\\n' "$output" | grep -qxF -- {error}
then find {package} -type f -exec cat {{}} + | wc -c >>{log}; interesting=0
else echo - >>{log}; interesting=1
fi
{ending}
"""
# Without its checks for flakiness, it has every run to reduce with.
_SHRINKRAY = (
    *("--no-llm", "--no-history", "--assume-deterministic", "--parallelism=1", "--ui=basic"),
    *("--input-type=arg", "--memory-limit=2G", "--timeout=20"),
)

_STARTER = Path(__file__).with_name("offline_shrinkray.py")
_MOST_CRASHES = 20


@dataclass(frozen=True)
class Course:
    """What each run saw: the size of a package that failed as it should, or None."""

    sizes: list[int | None]
    crashes: int = 0  # of the reducer

    @classmethod
    def read(cls, log: Path) -> "Course":
        lines = log.read_text().split() if log.exists() else []
        return cls([None if line == "-" else int(line) for line in lines])

    def best(self, runs: int) -> int:
        return min(size for size in self.sizes[:runs] if size is not None)


def reduce(source: Path, output: Path, *arguments: str | Path) -> None:
    command = [sys.executable, "-m", "git_diffbisect", "reduce", source, "--output", output]
    env = os.environ | {"XDG_CACHE_HOME": str(output.parent / "cache")}
    with output.with_suffix(".stderr").open("w") as log:
        code = subprocess.call([*command, *arguments], env=env, stdout=log, stderr=log)
    if code not in (0, 3):
        raise RuntimeError(output.with_suffix(".stderr").read_text()[-2000:])


def with_diffbisect(case: Case, folder: Path, budget: int) -> Course:
    """It is told nothing, and learns the failure from the script's output."""
    wrapper = _prepare(case, folder, "", "printf '%s\\n' \"$output\"; exit $code")
    (folder / "source/repro.py").write_text(case.script)
    options = f"--max-probes={budget}", "--keep=repro.py"
    reduce(folder / "source", folder / "payload", *options, "--", wrapper)
    return Course.read(folder / "log")


def with_shrinkray(case: Case, folder: Path, budget: int, python: Path) -> Course:
    """The script is handed to each run, so that Shrink Ray spends none on it."""
    prelude = f'cd "$1" && printf %s {quote(case.script)} >repro.py'
    wrapper = _prepare(case, folder, prelude, "exit $interesting")
    crashes = 0
    # It rewrites the source as it goes, so after a crash it takes up from its best tree.
    while (
        _run_shrinkray(
            [python, _STARTER, *_SHRINKRAY, f"--seed={crashes}", wrapper], folder, budget
        )
        > 0
    ):
        if (crashes := crashes + 1) > _MOST_CRASHES:
            raise RuntimeError((folder / "stderr").read_text()[-2000:])
    return Course(Course.read(folder / "log").sizes, crashes)


def _run_shrinkray(command: list[str | Path], folder: Path, budget: int) -> int:
    with (folder / "stderr").open("w") as log:
        process = subprocess.Popen(
            [*command, folder / "source"],
            cwd=folder,
            env=os.environ | {"TMPDIR": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            process_group=0,
        )
    try:
        while process.poll() is None and len(Course.read(folder / "log").sizes) < budget:
            time.sleep(0.5)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    return process.wait()


def _prepare(case: Case, folder: Path, prelude: str, ending: str) -> Path:
    case.copy_to(folder / "source")
    venv.create(folder / "bare", symlinks=True)  # no installed copy can stand in for the package
    places = {"python": folder / "bare/bin/python", "log": folder / "log", "error": case.error}
    quoted = {name: quote(str(value)) for name, value in places.items()}
    wrapper = folder / "wrapper"
    wrapper.write_text(
        _WRAPPER.format(prelude=prelude, ending=ending, package=case.package, **quoted)
    )
    wrapper.chmod(0o755)
    return wrapper
