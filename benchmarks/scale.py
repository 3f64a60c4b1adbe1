"""The tool's own time and memory as a diff grows: `python -m benchmarks.scale`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median_low

HUNKS_A_FILE = 30
SIZES = (3_000, 30_000)
ROUNDS = 3
# Runs the search in this process and reports its peak memory, which the probes must not add to.
MEASURED = """
import atexit, resource, sys
from git_diffbisect.cli.main import main
atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, file=sys.stderr))
main()
"""
CHECK = """\
import importlib, pathlib
for path in sorted(pathlib.Path().glob("m*.py")):
    module = importlib.import_module(path.stem)
    if any(getattr(module, f"f{n}")(1) != 2 for n in range(%d)):
        raise SystemExit(1)
"""
# A developer's runs leave bytecode, and probes must then take the stale files out.
ENV = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
COMMANDS = {
    "silent, no trace": ["sh", "-c", "! grep -q 'x - 1' m*.py"],
    "traced, every hunk runs": [sys.executable, "check.py"],
}


def write(root: Path, hunks: int, body: str, broken: int = -1) -> None:
    for file in range(hunks // HUNKS_A_FILE):
        bodies = (
            "x - 1" if file * HUNKS_A_FILE + n == broken else body for n in range(HUNKS_A_FILE)
        )
        functions = (f"def f{n}(x):\n    return {text}\n" for n, text in enumerate(bodies))
        (root / f"m{file:04}.py").write_text("\n\n".join(functions))


def measure(hunks: int, command: list[str]) -> tuple[int, float, float]:
    """Runs, seconds outside the command, and peak MB."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        write(root, hunks, "x + 1")
        (root / "check.py").write_text(CHECK % HUNKS_A_FILE)
        (root / ".gitignore").write_text("__pycache__\n")
        identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
        for args in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Base"]):
            subprocess.run(["git", *args], cwd=root, check=True)
        write(root, hunks, "1 + x", broken := hunks * 5 // 7)
        subprocess.run(command, cwd=root, env=ENV, check=False)
        started = time.monotonic()
        tool = [sys.executable, "-c", MEASURED, "--json", "--", *command]
        done = subprocess.run(tool, cwd=root, env=ENV, capture_output=True, check=True)
        elapsed = time.monotonic() - started
        assert json.loads(done.stdout)["culprits"] == [f"H{broken + 1}"]
        (journal,) = root.glob(".git/diffbisect/runs/*/journal.jsonl")
        runs = [json.loads(line).get("seconds", 0) for line in journal.read_text().splitlines()[1:]]
        return len(runs), elapsed - sum(runs), int(done.stderr.split()[-1]) / 1000


def main() -> None:
    print("| Command | Hunks | Runs | Own time | Against 3,000 | Peak memory |")
    print("|---|--:|--:|--:|--:|--:|")
    for label, command in COMMANDS.items():
        rounds = [[measure(hunks, command) for hunks in SIZES] for _ in range(ROUNDS)]
        rows = [median_low(sized) for sized in zip(*rounds, strict=True)]
        for hunks, (runs, seconds, memory) in zip(SIZES, rows, strict=True):
            growth = seconds / rows[0][1]
            costs = f"{seconds:.1f} s | {growth:.1f} | {memory:.0f} MB"
            print(f"| {label} | {hunks:,} | {runs} | {costs} |")


if __name__ == "__main__":
    main()
