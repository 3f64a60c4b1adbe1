"""Find a real slowdown: `wcswidth` takes longer in wcwidth 0.2.9 than in 0.2.8.

Run it with `python -m benchmarks.slowdown`. It prints the report of `git diffbisect --slower`, and
fails unless the culprits all lie in that function, whose `for` loop became a `while` loop.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.corpus.build import build
from benchmarks.corpus.case import Case
from benchmarks.corpus.programs import run
from benchmarks.scoring import Place

WORKLOAD = 'import wcwidth\n\nwcwidth.wcswidth("hello world" * 200_000)\n'
LOOP = Place("wcwidth/wcwidth.py", 177, 194)
PROGRAM = sys.executable, "-m", "git_diffbisect"


@click.command()
def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        workload = Path(folder, "workload.py")
        workload.write_text(WORKLOAD)
        case = Case("wcwidth", "pypi", "wcwidth", "0.2.8", "0.2.9", workload, (LOOP,), 0, 1)
        repo = build(case, Path(folder, "repo"))
        search = subprocess.run([*PROGRAM, "--slower", "--", *case.command], cwd=repo, check=False)
        if search.returncode:
            sys.exit("Missed: the search confirmed no culprit.")
        culprits = json.loads(run(*PROGRAM, "show", "--json", cwd=repo))["culpritDetails"]
    for hunk in culprits:
        if hunk["path"] != LOOP.path or not LOOP.first <= hunk["newStart"] <= LOOP.last:
            sys.exit(f"Missed: {hunk['id']} lies outside the loop.")
    click.echo("\nFound: every culprit lies in the loop.")


if __name__ == "__main__":
    main()
