"""Make an example of the docs: `python -m benchmarks.example {refactoring,feature} [DEST]`.

It searches the example with the `git diffbisect` and the `pytest` that PATH gives, and prints the
progress and the report. With DEST, it only leaves the dirty repository there.

The refactoring, of the README, splits and reformats a module, and changes a comparison on the way.
The feature, of docs/search.md, adds currencies and their tests, and breaks the rounding of tax.
"""

import argparse
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from benchmarks.corpus.programs import NO_GIT_CONFIG, commit_all, plain_git


def make_repository(root: Path, example: str) -> None:
    root.mkdir(parents=True)
    plain_git("init", "-q", "-b", "main", cwd=root)
    _write_side(root, example, left_out="+")
    commit_all(root, "Write the library")
    _write_side(root, example, left_out="-")


def _write_side(root: Path, example: str, left_out: str) -> None:
    """`=== PATH` starts a file. As in a diff, a line's first character says which side has it."""
    project = Path(__file__).with_name(f"{example}.txt")
    for section in project.read_text(encoding="utf-8").split("=== ")[1:]:
        name, *lines = section.splitlines()
        if text := "".join(f"{line[1:]}\n" for line in lines if not line.startswith(left_out)):
            (root / name).parent.mkdir(exist_ok=True)
            (root / name).write_text(text, encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("example", choices=["refactoring", "feature"])
    parser.add_argument("dest", nargs="?", type=Path, metavar="DEST")
    given = parser.parse_args()
    if dest := given.dest:
        if dest.exists():
            parser.error(f"{dest} already exists; name a new folder")
        make_repository(dest, given.example)
        return 0
    search_path = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
    env = os.environ | NO_GIT_CONFIG | {"PATH": search_path}
    with tempfile.TemporaryDirectory() as folder:
        make_repository(root := Path(folder, given.example), given.example)
        return subprocess.call(["git", "diffbisect", "--", "pytest"], cwd=root, env=env)


if __name__ == "__main__":
    sys.exit(main())
