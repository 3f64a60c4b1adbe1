"""A culprit in a long history, beside `git bisect run`: `python -m benchmarks.history`.

Each of 256 commits adds a step that finds the one before it by a computed name, and moves the entry
point on. So no hint sees that the hunks need each other. Each commit also rewrites one value, and
the guilty one gets its value wrong. The test runs all of it, and is untracked.
"""

import json
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

COMMITS = 256
SEEDS = 8
_FILES = 8
_MAIN = """import glob

LAST = {last}
TABLE = {{}}
for path in glob.glob("part*.py"):
    exec(compile(open(path).read(), path, "exec"), TABLE)


def total():
    if "step" + str(LAST + 1) in TABLE:
        raise LookupError("a step is left out")
    return TABLE["step" + str(LAST)]()
"""


@dataclass(frozen=True)
class History:
    guilty: str
    command: tuple[str, ...]


def _part(part: int, commits: int, done: int, guilty: int) -> str:
    blocks = []
    for n in range(1 + part, commits + 1, _FILES):
        value = f"{n + (n == guilty)} - {n} + 1" if n <= done else "1"
        blocks.append(f"# Value {n}\ndef value{n}():\n    return {value}\n\n\n# Step {n}\n")
        if n <= done:
            before = f'globals()["step" + str({n - 1})]()'
            blocks.append(f"def step{n}():\n    return {before} * value{n}()\n")
        blocks.append("\n\n")
    return "".join(blocks) + "def step0():\n    return 1\n"


def make_history(root: Path, commits: int, guilty: int) -> History:
    """In an empty repository. The first commit is tagged v1."""
    stream = []
    for done in range(commits + 1):
        parts = [(done - 1) % _FILES] if done else range(_FILES)
        files = {f"part{part}.py": _part(part, commits, done, guilty) for part in parts}
        files["main.py"] = _MAIN.format(last=done)
        stream.append(f"commit refs/heads/main\ncommitter B <b@example.invalid> {done + 1} +0000\n")
        stream.append(f"data <<END\nStep {done}\nEND\n")
        stream += (f"M 644 inline {p}\ndata {len(text)}\n{text}\n" for p, text in files.items())
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=root, input="".join(stream).encode(), check=True
    )
    script = f"git checkout -qf main && git tag v1 HEAD~{commits}"
    script += f" && git rev-parse HEAD~{commits - guilty}"
    found = subprocess.check_output(script, shell=True, cwd=root, text=True).strip()
    (root / "repro.py").write_text("import main\n\nassert main.total() == 1\n")
    return History(found, (sys.executable, "-B", "repro.py"))


def _runs(guilty: int) -> tuple[int, int]:
    """Ours, and those of `git bisect run`."""
    with tempfile.TemporaryDirectory() as name:

        def git(*arguments: str) -> str:
            return subprocess.run(
                ["git", *arguments], cwd=name, capture_output=True, text=True, check=True
            ).stdout

        git("init", "-qb", "main")
        history = make_history(Path(name), COMMITS, guilty)
        result = json.loads(
            git("diffbisect", "--json", "--target", "v1..HEAD", "--", *history.command)
        )
        if [culprit["commits"] for culprit in result["culpritDetails"]] != [[history.guilty]]:
            raise SystemExit(f"The search missed commit {guilty}.")
        git("bisect", "start", "HEAD", "v1")
        return result["probes"]["run"], git("bisect", "run", *history.command).count("running ")


def main() -> None:
    for guilty in sorted(random.Random(0).sample(range(1, COMMITS + 1), SEEDS)):
        ours, theirs = _runs(guilty)
        print(f"commit {guilty:3}: {ours} runs, git bisect {theirs}, {ours - theirs:+}")


if __name__ == "__main__":
    main()
