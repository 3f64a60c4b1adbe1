"""Find a real slowdown: `wcswidth` takes longer in wcwidth 0.2.9 than in 0.2.8.

Run it with `python -m benchmarks.slowdown`, on a quiet machine. It prints the report of
`git diffbisect --slower`. Any arguments, after --, replace that option.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.corpus.build import build
from benchmarks.corpus.case import Case

WORKLOAD = """import time

import wcwidth

wcwidth.wcswidth("hello world" * 200_000)
print("took", time.process_time())
"""


@click.command()
@click.argument("flags", nargs=-1)
def slowdown(flags: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        workload = Path(folder, "workload.py")
        workload.write_text(WORKLOAD)
        case = Case("wcwidth", "pypi", "wcwidth", "0.2.8", "0.2.9", workload, (), 0, 1)
        search = [sys.executable, "-m", "git_diffbisect", *(flags or ["--slower"])]
        repo = build(case, Path(folder, "repo"))
        sys.exit(subprocess.run([*search, "--", *case.command], cwd=repo, check=False).returncode)


if __name__ == "__main__":
    slowdown()
