"""Write captured/TOOL.txt again: `python tests/ecosystems/output/recapture.py [TOOL...]`.

Every program named in projects.py must be on PATH, and JUnit 4 with Hamcrest on CLASSPATH.
Maven runs offline, so what the pom names must be in its local repository.
A state in which a tool finds nothing wrong is left out.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from projects import PROJECTS, STATES

# Where the tools are installed is no part of their format.
INSTALLED = re.compile(r"(?:\.\./)*[\w./-]*/(?=lib/python3|node_modules/)")


def capture(project, state):
    files = dict(project.files)
    for old, new in STATES[state]:
        files[project.library] = files[project.library].replace(old, new)
    if state == "moved":
        for path in (project.library, project.test):
            files[path] = "\n\n\n" + files[path]
    with tempfile.TemporaryDirectory() as folder:
        for path, text in files.items():
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_text(text)
        done = subprocess.run(
            project.command,
            shell=True,
            cwd=folder,
            env=os.environ | {"CLASSPATH": f".:{os.environ.get('CLASSPATH', '')}"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    output = INSTALLED.sub("/usr/", done.stdout.replace(f"{folder}/", "").replace(folder, "."))
    return f"@@@ {state} exits {done.returncode}\n{output.rstrip()}\n" if done.returncode else ""


if __name__ == "__main__":
    for tool in sys.argv[1:] or PROJECTS:
        captured = "".join(capture(PROJECTS[tool], state) for state in STATES)
        Path(__file__).with_name("captured").joinpath(f"{tool}.txt").write_text(captured)
