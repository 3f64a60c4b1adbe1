"""Run a command as a probe does, with no search around it."""

import os
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from git_diffbisect.ecosystems import runners
from git_diffbisect.ecosystems.output.reader import FailureReader


@dataclass
class Probed:
    exit_code: int
    output: str
    results: list
    reader: FailureReader

    @property
    def outcomes(self):
        return {str(result.test): result.passed for result in self.results}

    @property
    def verdicts(self):
        """Sorted, with a test that was reported twice in it twice."""
        return sorted(f"{'ok' if r.passed else 'FAIL'} {r.test}" for r in self.results)

    def result(self, name):
        return next(result for result in self.results if str(result.test) == name)

    def focus(self, *names):
        return tuple(self.result(name).test for name in names)

    def failure(self, name):
        return self.reader.read_test(self.result(name))


def probe(repo, command, focus=None, env=None, prefix="plan"):
    root = repo.root

    def times():
        return {path: path.stat().st_mtime_ns for path in root.rglob("*") if path.is_file()}

    def written():
        return [path for path, time in times().items() if before.get(path) != time]

    before, env = times(), os.environ | (env or {})
    plan = runners.Plan(root, root, Path(tempfile.mkdtemp(prefix=prefix)), env, focus, written)
    done = subprocess.run(
        command,
        shell=True,
        cwd=root,
        env=env | runners.prepare(plan),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=300,
    )
    output = done.stdout.decode(errors="replace")
    results = [
        replace(result, details=result.details.replace(f"{root}/", ""))
        for result in runners.collect(plan, output)
    ]
    reader = FailureReader([str(path.relative_to(root)) for path in before], "")
    return Probed(done.returncode, output.replace(f"{root}/", ""), results, reader)
