"""A project under one of the runners on PATH, run as a probe runs it."""

import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import Repo, needs

from git_diffbisect.ecosystems import coverage, runners
from git_diffbisect.ecosystems.output.reader import FailureReader
from git_diffbisect.failure.results import Result
from git_diffbisect.trace import Trace

# What a test file starts with, so that one text serves every runner.
HEADERS = {
    "mocha": "const assert = require('assert');",
    "jest": "const assert = require('assert'), before = beforeAll, after = afterAll;",
    "vitest": "import assert from 'assert'; "
    "import { describe, it, beforeAll as before, afterAll as after, beforeEach } from 'vitest';",
    "node": "const assert = require('assert'); "
    "const { describe, it, before, after, beforeEach } = require('node:test');",
}


def commands(*texts):
    return [pytest.param(text, marks=needs(text.split()[0]), id=text) for text in texts]


@dataclass
class Ran:
    code: int
    output: str
    results: list[Result]
    trace: Trace | None

    @property
    def verdicts(self):
        """A test that has several results has passed if all of them say so."""
        ordered = sorted(self.results, key=lambda result: not result.passed)
        return {(result.test.suite, result.test.name): result.passed for result in ordered}


class Project:
    def __init__(self, tmp_path, command, files):
        self.root, self.command = tmp_path / "a project", command
        self.runner = command.split()[0]
        self.header = HEADERS[self.runner]
        self.write({"package.json": "{}", **files})
        tools = Path(shutil.which(self.runner)).parent.parent
        if tools.name == "node_modules":
            (self.root / "node_modules").mkdir()
            for package in tools.glob("[!.]*"):  # not the caches, which are each project's own
                (self.root / "node_modules" / package.name).symlink_to(package)

    def write(self, files):
        headed = {
            name: f"{self.header}\n{text}" if ".test." in name else text
            for name, text in files.items()
        }
        Repo(self.root).write(headed)

    def run(self, focus=None, traced=(), command=None, env=None):
        folder = Path(tempfile.mkdtemp(prefix='a "probe" é'))
        env = os.environ | (env or {})
        recording = coverage.Recording(self.root, folder / "trace", frozenset(traced), env)
        env = env | (coverage.prepare(recording) if traced else {})
        plan = runners.Plan(self.root, self.root, folder, env, focus and tuple(focus), list)
        done = subprocess.run(
            command or self.command,
            shell=True,
            cwd=self.root,
            env=env | runners.prepare(plan),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        print(done.stdout)
        results = runners.collect(plan, done.stdout)
        return Ran(done.returncode, done.stdout, results, coverage.collect(recording))

    def failure(self, ran, name):
        result = next(r for r in ran.results if r.test.name == name and not r.passed)
        paths = [str(path.relative_to(self.root)) for path in self.root.rglob("*.*")]
        details = result.details.replace("%20", " ").replace(f"{self.root}/", "")
        return FailureReader(paths, "").read_test(Result(result.test, False, details))
