"""A folder to reduce, and the command line around it."""

import json
import os
import signal
import subprocess
from functools import partial

from support import Repo

DIVISION = {
    "check.py": "import calc\n\ncalc.mean([])\n",
    "calc.py": (
        '"""Sums."""\nimport os\n\n\ndef spare():\n    return os.sep\n\n\n'
        "def mean(values):\n    # no guard\n    return sum(values) / len(values)\n"
    ),
    "docs/guide.md": "A guide.\n",
    "other.py": "print('other')\n",
}
REDUCED_DIVISION = {
    "check.py": DIVISION["check.py"],
    "calc.py": "def mean(values):\n    return sum(values) / len(values)\n",
}


class Project:
    def __init__(self, home):
        self.home, self.source, self.payload = home, home / "source", home / "payload"
        self.report_path = home / "payload.diffbisect/report.json"
        self.source.mkdir()

    def write(self, files):
        Repo(self.source).write(files)
        return self

    def cli(self, *args, exits=0, env=None):
        done = Repo(self.home).diffbisect(*args, env=env)
        assert done.returncode == exits, done.stderr
        assert "Traceback" not in "".join(
            line for line in done.stderr.splitlines() if not line.startswith("  |")
        )
        return done

    def reduce(self, *args, **options):
        return self.cli("reduce", "source", "--output", "payload", *args, **options)

    def start(self, *args):
        command = ["git-diffbisect", "reduce", "source", "--output", "payload", *args]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        # A background job hands down an ignored SIGINT.
        heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        return subprocess.Popen(command, cwd=self.home, text=True, preexec_fn=heed, **pipes)

    def replay(self, *args, **options):
        return self.cli(
            "report", "replay", self.report_path, "--payload", self.payload, *args, **options
        )

    @property
    def left(self):
        return texts_in(self.payload)

    @property
    def report(self):
        return json.loads(self.report_path.read_text())

    def edit_report(self, **changes):
        self.report_path.write_text(json.dumps(self.report | changes))


def texts_in(folder):
    return {
        str(path.relative_to(folder)): os.fsdecode(path.read_bytes())
        for path in folder.rglob("*")
        if path.is_file()
    }


def snapshot(folder):
    """Every entry with its mode, time and bytes, .git included."""
    return {
        path: (path.lstat().st_mode, path.lstat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in (folder, *folder.rglob("*"))
    }


def numbered(count):
    return {f"file{number:03}.txt": f"{number}\n" for number in range(count)}


def needing(*paths):
    """A silent shell command that fails for as long as all of these exist."""
    return "! { " + " && ".join(f"test -f {path}" for path in paths) + "; }"
