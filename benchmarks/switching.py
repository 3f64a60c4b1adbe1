"""The time between two probes, against `git worktree add` plus `remove` in the same repository.

python -m benchmarks.switching [--files 20000] [--rounds 3]

The time runs from the end of one test command to the start of the next in a real search, so it
includes ending the processes, the journal, the choice of the next probe and undoing the last.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_FILES_PER_FOLDER = 20
_CHANGED_FILES = 40
_TARGET = 15
# It leaves an ignored file and an untracked one, as tests do.
_TEST = """\
started=$EPOCHREALTIME
echo >>build.log; echo >litter
! grep -q BUG "$1"; verdict=$?
echo $started $EPOCHREALTIME >>"$2"; exit $verdict
"""
_ENV = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "LC_NUMERIC": "C"}


def run(root: Path, *command: str | Path) -> None:
    subprocess.run(command, cwd=root, env=_ENV, check=True, capture_output=True)


def make_repository(root: Path, files: int) -> Path:
    """Returns the file with the bug."""
    chance = random.Random(0)
    paths = []
    for number in range(files):
        folder = number // _FILES_PER_FOLDER
        path = root / f"part{folder % 30}/folder{folder}/file{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{chance.random()}\n" for _ in range(50)))
        paths.append(path)
    (root / ".gitignore").write_text("*.log\n")
    run(root, "git", "init")
    run(root, "git", "add", "-A")
    identity = "-c", "user.name=Bench", "-c", "user.email=b@example.invalid"
    run(root, "git", *identity, "-c", "gc.auto=0", "commit", "-qm1")
    run(root, "git", "gc")
    culprit, *bystanders = chance.sample(paths, _CHANGED_FILES)
    for path in bystanders:
        path.write_text(path.read_text() + "new\n")
    culprit.write_text(culprit.read_text() + "BUG\n")
    return culprit.relative_to(root)


def add_and_remove(root: Path) -> float:
    started = time.monotonic()
    run(root, "git", "worktree", "add", "--detach", "../plain")
    run(root, "git", "worktree", "remove", "../plain")
    return time.monotonic() - started


def gaps_between_probes(root: Path, culprit: Path) -> list[float]:
    log = root.parent / "times"  # probes write it, so it is linked
    log.write_text("")
    test = "bash", "-c", _TEST, "-", culprit, log
    run(root, sys.executable, "-m", "git_diffbisect", "--link", log, "--", *test)
    times = list(map(float, log.read_text().split()))
    return [start - end for end, start in zip(times[1::2], times[2::2], strict=False)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    plain, gaps = [], []
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "repo")
        culprit = make_repository(root, options.files)
        for _ in range(options.rounds):
            plain.append(add_and_remove(root))
            gaps += gaps_between_probes(root, culprit)
    baseline, median, mean = (
        statistics.median(plain),
        statistics.median(gaps),
        statistics.mean(gaps),
    )
    print(f"{options.files:,} files, {_CHANGED_FILES} changed, {len(gaps)} switches")
    print(f"git worktree add + remove   {baseline * 1000:6.0f} ms (least {min(plain) * 1000:.0f})")
    print(
        f"between two probes, median  {median * 1000:6.0f} ms, {baseline / median:.0f} times less"
    )
    print(f"between two probes, mean    {mean * 1000:6.0f} ms, {baseline / mean:.0f} times less")
    return int(baseline / median < _TARGET)


if __name__ == "__main__":
    sys.exit(main())
