"""A project under one of the runners on PATH, run as a probe runs it."""

import shutil
from pathlib import Path

import pytest
from ecosystems.one_probe import probe
from support import Repo, needs

# What a test file starts with, so that one text serves every runner.
HEADERS = {
    "mocha": "const assert = require('assert');",
    "jest": "const assert = require('assert'), before = beforeAll, after = afterAll;",
    "vitest": "import assert from 'assert'; "
    "import { describe, it, beforeAll as before, afterAll as after, beforeEach } from 'vitest';",
    "node": "const assert = require('assert'); "
    "const { describe, it, before, after, beforeEach } = require('node:test');",
    "tape": "const test = require('tape');",
}


def commands(*texts):
    return [pytest.param(text, marks=needs(text.split()[0]), id=text) for text in texts]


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

    def run(self, focus=None, traced=(), command=None, env=None, **wishes):
        return probe(self, command or self.command, focus, env, 'a "probe" é', traced, **wishes)
