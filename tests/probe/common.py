"""What the tests of every backend share."""

import json
import subprocess
import time

from notes import edit_notes

CHECK = "! grep -q BUG notes.txt"


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def essence(result):
    """All that must not depend on where the probes ran, or how many at once."""
    keys = ("status", "regions", "culprits", "causes", "alternatives", "cluster", "kept", "log")
    return {key: result[key] for key in keys} | {"run": result["probes"]["run"]}


def two_hunks(repo, ignored=None):
    """The shortest search there is. The second hunk is the culprit."""
    repo.write({".gitignore": "".join(f"/{path.split('/')[0]}\n" for path in ignored or {})})
    edit_notes(repo, {2: "BUG"}, count=2)
    repo.write(ignored or {})


def finish(process, exits):
    """The JSON result of a search that `probes.kit.start` began."""
    try:
        output, _ = process.communicate(timeout=120)
    except subprocess.TimeoutExpired:
        process.kill()
        raise
    assert process.returncode == exits, output
    return json.loads(output)


def reduced(repo, output, *args):
    """The payload's files, and the report."""
    done = repo.diffbisect("reduce", ".", "--output", output, *args)
    assert done.returncode == 0, done.stderr
    files = {path.name: path.read_bytes() for path in output.iterdir()}
    return files, json.loads((output.with_suffix(".diffbisect") / "report.json").read_text())
