"""Kill searches at random moments: nothing of the user's may change, and each must resume.

python -m benchmarks.killing [--kills 200] [--seed 0]
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_SIGNALS = (signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT)
_ANSWER = ("status", "culprits", "causes", "alternatives", "cluster", "log")
# It litters, damages a tracked file and leaves a child, so that there is something to clear.
_TEST = """\
echo >>"$RUNS"
sleep 600 &
mktemp >litter; echo more >>deps/0; echo more >>same/0
! (grep -q BUG notes/3 && grep -q BUG notes/17)
"""


class Trial:
    def __init__(self, folder: Path) -> None:
        # Probes could not write to the checkout's parent.
        self.root, self._temporary = folder / "work/repo", folder / "tmp"
        self._runs = folder / "runs"
        self._temporary.mkdir()
        self._env = os.environ | {
            "GIT_CONFIG_GLOBAL": os.devnull,
            "TMPDIR": str(self._temporary),
            "RUNS": str(self._runs),
        }
        self._write({f"{name}/{n}": "old\n" for name in ("same", "deps") for n in range(100)})
        self._write({f"notes/{n}": "old\n" for n in range(24)} | {".gitignore": "deps\n"})
        self._git("init", "-q")
        self._git("add", "-A")
        self._git("-c", "user.name=Bench", "-c", "user.email=b@example.invalid", "commit", "-m1")
        self._write({f"notes/{n}": "BUG\n" if n in (3, 17) else "new\n" for n in range(25)})
        self._git("add", "notes/3")
        self._state = self._users_state()
        self._worktrees = self._git("worktree", "list", "--porcelain")
        started = time.monotonic()
        self._answer = self._finish()
        assert self._answer[0] == "complete", self._answer
        self.seconds = time.monotonic() - started
        self._probes = self._runs.stat().st_size

    def kill(self, number: int, delay: float, jobs: int) -> bool:
        """False if the search ended first."""
        subprocess.run(["rm", "-rf", self._runs, self.root / ".git/diffbisect/runs"], check=True)
        with self._start(f"--jobs={jobs}") as process:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=delay)
                return False
            process.send_signal(number)
            process.communicate()
            return process.returncode != 0

    def faults(self, jobs: int) -> Iterator[str]:
        if self._users_state() != self._state:
            yield "the kill changed the tree, the index or a ref"
        if self._finish("--resume") != self._answer:
            yield "the resumed search gave another answer"
        if jobs == 1 and self._runs.stat().st_size > self._probes + 1:
            yield "more than the probe in flight was repeated"
        if self._users_state() != self._state:
            yield "the resumed search changed the tree, the index or a ref"
        if self._git("worktree", "list", "--porcelain") != self._worktrees:
            yield "a worktree is still listed"
        places = self._temporary, self.root / ".git/worktrees", self.root / ".git/diffbisect/leases"
        yield from (f"{path} was left" for place in places for path in place.glob("*"))
        for process in psutil.process_iter(["environ", "cmdline"]):
            if (process.info["environ"] or {}).get("RUNS") == str(self._runs):
                yield f"{process.info['cmdline']} is still running"

    def _start(self, *options: str) -> "subprocess.Popen[bytes]":
        program = [sys.executable, "-m", "git_diffbisect", "--json"]
        return subprocess.Popen(
            [*program, *options, "--", "sh", "-c", _TEST],
            cwd=self.root,
            env=self._env,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # A shell starts a background job with SIGINT ignored, and children inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def _finish(self, *options: str) -> list[object]:
        result = json.loads(self._start(*options).communicate()[0] or "{}")
        return [result.get(key) for key in _ANSWER]

    def _users_state(self) -> object:
        files = [path for path in self.root.rglob("*") if ".git" not in path.parts]
        files += [self.root / ".git" / name for name in ("index", "HEAD", "config")]
        contents = {path: path.is_file() and path.read_bytes() for path in files}
        return contents, self._git("for-each-ref"), list(self.root.glob(".git/*.lock"))

    def _write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def _git(self, *args: str) -> bytes:
        return subprocess.check_output(["git", *args], cwd=self.root, env=self._env)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    sound = 0
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(Path(folder))
        for kill in range(1, options.kills + 1):
            number, jobs = chance.choice(_SIGNALS), chance.choice((1, 1, 3))
            delay = chance.uniform(0, trial.seconds)
            while not trial.kill(number, delay, jobs):
                delay *= 0.8
            faults = list(trial.faults(jobs))
            sound += not faults
            for fault in faults:
                print(f"kill {kill}, {number.name} at {delay:.3f} s with {jobs} jobs: {fault}")
    print(f"{sound} of {options.kills} killed runs changed nothing, resumed and left nothing.")
    return int(sound < options.kills)


if __name__ == "__main__":
    sys.exit(main())
