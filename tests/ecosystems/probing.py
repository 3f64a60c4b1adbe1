"""Run a real command as a probe does, and read each test's result."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from git_diffbisect.ecosystems import runners
from git_diffbisect.ecosystems.output.reader import FailureReader


@dataclass
class Probed:
    code: int
    output: str
    results: list
    reader: FailureReader

    @property
    def verdicts(self):
        """Sorted, with a test that was reported twice in it twice."""
        return sorted(f"{'ok' if r.passed else 'FAIL'} {r.test}" for r in self.results)

    def tests(self, *names):
        return tuple(self._result(name).test for name in names)

    def failure(self, name):
        return self.reader.read_test(self._result(name))

    def _result(self, name):
        return next(result for result in self.results if str(result.test) == name)


def probe(repo, command, focus=None, **variables):
    env = os.environ | variables
    folder = Path(tempfile.mkdtemp(prefix="a folder "))
    plan = runners.Plan(repo.root, repo.root, folder, env, focus, list)
    done = subprocess.run(
        command,
        shell=True,
        cwd=repo.root,
        env=env | runners.prepare(plan),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    results = [
        runners.Result(result.test, result.passed, result.details.replace(f"{repo.root}/", ""))
        for result in runners.collect(plan, done.stdout)
    ]
    reader = FailureReader(repo.git("ls-files", "-co").split("\n"), "")
    return Probed(done.returncode, done.stdout.replace(f"{repo.root}/", ""), results, reader)
