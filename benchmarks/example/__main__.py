"""Make the example of the README and docs/search.md: `python -m benchmarks.example [DEST]`.

It searches the example with the `git diffbisect` and the `pytest` that PATH gives, and prints the
progress and the report. With DEST, it only leaves the dirty repository there.

The uncommitted change adds currencies and their tests, and on the way breaks the rounding of tax.
"""

import argparse
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from benchmarks.corpus.programs import NO_GIT_CONFIG, commit_all, plain_git

# `=== PATH` starts a file. As in a diff, a line's first character says which side has it.
_PROJECT = Path(__file__).with_name("project.txt")


def make_repository(root: Path) -> None:
    root.mkdir(parents=True)
    plain_git("init", "-q", "-b", "main", cwd=root)
    _write_side(root, left_out="+")
    commit_all(root, "Print invoices")
    _write_side(root, left_out="-")


def _write_side(root: Path, left_out: str) -> None:
    for section in _PROJECT.read_text(encoding="utf-8").split("=== ")[1:]:
        name, *lines = section.splitlines()
        if text := "".join(f"{line[1:]}\n" for line in lines if not line.startswith(left_out)):
            (root / name).parent.mkdir(exist_ok=True)
            (root / name).write_text(text, encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dest", nargs="?", type=Path, metavar="DEST")
    if dest := parser.parse_args().dest:
        if dest.exists():
            parser.error(f"{dest} already exists; name a new folder")
        make_repository(dest)
        return 0
    search_path = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
    env = os.environ | NO_GIT_CONFIG | {"PATH": search_path}
    with tempfile.TemporaryDirectory() as folder:
        make_repository(root := Path(folder, "invoices"))
        return subprocess.call(["git", "diffbisect", "--", "pytest"], cwd=root, env=env)


if __name__ == "__main__":
    sys.exit(main())
