"""Run a command as a probe does, with no search around it."""

import os
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from git_diffbisect.ecosystems import coverage, runners
from git_diffbisect.ecosystems.output.reader import FailureReader


@dataclass
class Probed:
    exit_code: int
    output: str
    results: list
    reader: FailureReader
    trace: object
    is_shuffled: bool

    @property
    def outcomes(self):
        return {str(result.test): result.passed for result in self.results}

    @property
    def verdicts(self):
        """Sorted, with a test that was reported twice in it twice."""
        return sorted(f"{'ok' if r.passed else 'FAIL'} {r.test}" for r in self.results)

    @property
    def outcomes_by_suite(self):
        """A test that has several results has passed if all of them say so."""
        ordered = sorted(self.results, key=lambda result: not result.passed)
        return {(result.test.suite, result.test.name): result.passed for result in ordered}

    def result(self, name):
        """A failed one, if there are several."""
        return min((r for r in self.results if str(r.test) == name), key=lambda r: r.passed)

    def focus(self, *names):
        return tuple(self.result(name).test for name in names)

    def failure(self, name):
        return self.reader.read_test(self.result(name))


def probe(repo, command, focus=None, env=None, prefix="plan", traced=(), **wishes):
    root = repo.root

    def times():
        return {path: path.stat().st_mtime_ns for path in root.rglob("*") if path.is_file()}

    def written():
        new = (path for path, time in times().items() if before.get(path) != time)
        return {path: str(path.relative_to(root)) for path in new}

    def from_root(text):
        return text.replace(f"{quote(str(root))}/", "").replace(f"{root}/", "")

    before, env = times(), os.environ | (env or {})
    folder = Path(tempfile.mkdtemp(prefix=prefix))
    recording = coverage.Recording(root, folder / "trace", frozenset(traced), env)
    env = env | (coverage.prepare(recording) if traced else {})
    plan = runners.Plan(
        root, root, folder, root.parent, env, focus and tuple(focus), written, **wishes
    )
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
    print(output)
    results = [
        replace(result, details=from_root(result.details))
        for result in runners.collect(plan, output)
    ]
    reader = FailureReader([str(path.relative_to(root)) for path in before], "")
    trace, is_shuffled = coverage.collect(recording), (folder / runners.SHUFFLED).exists()
    return Probed(done.returncode, from_root(output), results, reader, trace, is_shuffled)
