"""A slip in one package of a turbo workspace: `python -m benchmarks.workspace`.

Each of 10 packages has a quick test and one that waits 5 s, and the diff edits them all. The figure
is the search's time over that of `turbo test` with turbo's cache off. It needs `.ci/install-tools`.
"""

import json
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

PACKAGES = 10
SECONDS = 5
_TEST = """const assert = require('assert');
const {{ test }} = require('node:test');

test('adds', () => assert.equal(require('./add')(2, 3), 5));
test('waits', () => new Promise((resolve) => setTimeout(resolve, {milliseconds})));
"""


def workspace_files(names: Sequence[str], seconds: float) -> dict[str, str]:
    root = {"name": "root", "packageManager": "npm@10.0.0", "workspaces": ["packages/*"]}
    files = {
        ".gitignore": "node_modules\n.turbo\n.nx\n",
        "package.json": json.dumps(root),
        "turbo.json": json.dumps({"tasks": {"test": {}}}),
    }
    for name in names:
        manifest = {"name": name, "version": "1.0.0", "scripts": {"test": "node --test"}}
        files[f"packages/{name}/package.json"] = json.dumps(manifest)
        files[f"packages/{name}/add.js"] = "module.exports = (a, b) => a + b;\n"
        files[f"packages/{name}/add.test.js"] = _TEST.format(milliseconds=seconds * 1000)
    return files


def main() -> None:
    with tempfile.TemporaryDirectory() as name:

        def timed(line: str) -> float:
            start = time.monotonic()
            quiet = "export TURBO_TELEMETRY_DISABLED=1 TURBO_NO_UPDATE_NOTIFIER=1"
            subprocess.run(
                f"{quiet}; {line}", shell=True, cwd=name, check=True, capture_output=True
            )
            return time.monotonic() - start

        for path, text in workspace_files([f"p{n}" for n in range(PACKAGES)], SECONDS).items():
            Path(name, path).parent.mkdir(parents=True, exist_ok=True)
            Path(name, path).write_text(text)
        identity = "-c user.name=Benchmark -c user.email=benchmark@example.invalid"
        timed(f"npm install --offline && git init -q && git add . && git {identity} commit -m Base")
        for number in range(PACKAGES):
            Path(name, f"packages/p{number}/add.js").write_text(
                "module.exports = (a, b) => b + a;\n"
            )
        suite = timed("turbo test --force")
        Path(name, "packages/p6/add.js").write_text("module.exports = (a, b) => b - a;\n")
        search = timed("git diffbisect -- turbo test")
        print(f"The suite takes {suite:.1f} s, and the search {search / suite:.2f} times that.")


if __name__ == "__main__":
    main()
