"""What each isolation costs, side by side.

python -m benchmarks.isolation [--files 50000] [--home-files 500000] [--rounds 3] [--no-build]

The first table times a search with and without a large node_modules and a full home folder. The
second counts the C files that the probes of a generated CMake project compile, in a checkout that
has been built.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.corpus.programs import commit_all

_ISOLATIONS = ("overlay", "copy")
_FILES_PER_PACKAGE = 10
_FILES_PER_FOLDER = 100
_CHANGED_FILES = 16
_ALLOWED_DELAY = 1.0  # seconds that the user's files may add before an overlay's first probe
_TEST = (
    'started=$EPOCHREALTIME; ! grep -q BUG *.txt; verdict=$?; echo $started $EPOCHREALTIME >>"$0"; '
    "exit $verdict"
)
_CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.13)
project(sum C)
file(GLOB sources *.c)
add_executable(check ${sources})
"""
_BUILD_AND_TEST = "cmake --build build && build/check"
_ENV = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "LC_NUMERIC": "C"}


def run(root: Path, *command: str | Path) -> bytes:
    return subprocess.run(command, cwd=root, env=_ENV, check=True, capture_output=True).stdout


def search(root: Path, isolation: str, *command: str | Path) -> Path:
    """Returns the folder of the probes' output."""
    options = ("--json", "--isolation", isolation, "--")
    result = json.loads(run(root, sys.executable, "-m", "git_diffbisect", *options, *command))
    return root / result["outputFolder"]


def make_repository(root: Path, ignored_files: int) -> None:
    root.mkdir()
    (root / ".gitignore").write_text("node_modules\n")
    notes = [root / f"{number}.txt" for number in range(_CHANGED_FILES)]
    for path in notes:
        path.write_text("old\n")
    run(root, "git", "init")
    commit_all(root, "Base")
    for path in notes:
        path.write_text("BUG\n" if path == notes[5] else "new\n")
    for number in range(ignored_files):
        path = root / f"node_modules/package{number // _FILES_PER_PACKAGE}/file{number}.js"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"exports.value = {number};\n" * 20)


def timed(root: Path, isolation: str) -> tuple[float, float, float]:
    """Seconds until the first probe, between two probes, and in all."""
    with tempfile.NamedTemporaryFile("r") as log:
        began = time.time()
        search(root, isolation, "bash", "-c", _TEST, log.name)
        ended, times = time.time(), list(map(float, log.read().split()))
    gaps = [start - end for end, start in zip(times[1::2], times[2::2], strict=False)]
    return times[0] - began, statistics.median(gaps), ended - began


def fill_home(home: Path, files: int) -> None:
    for first in range(0, files, _FILES_PER_FOLDER):
        number = first // _FILES_PER_FOLDER
        (folder := home / f"{'.' * (number % 2)}top{number % 100}/{number}").mkdir(parents=True)
        (folder / "0").touch()
        for name in range(1, _FILES_PER_FOLDER):  # links are much faster to make
            os.link(f"{folder}/0", f"{folder}/{name}")


def start_table(files: int, home_files: int, rounds: int, isolations: Sequence[str]) -> bool:
    """Whether the target is met."""
    print(
        "| Ignored files | Files in home | Isolation | Until the first probe | Between two probes "
        "| In all |\n|--:|--:|---|--:|--:|--:|"
    )
    delays = []
    for ignored, in_home in dict.fromkeys(((0, 0), (files, 0), (0, home_files))):
        with tempfile.TemporaryDirectory() as home:
            _ENV["HOME"] = home
            make_repository(root := Path(home, "repo"), ignored)
            fill_home(Path(home), in_home)
            for isolation in isolations:
                figures = zip(*(timed(root, isolation) for _ in range(rounds)), strict=True)
                first, gap, total = map(statistics.median, figures)
                delays += [first] * (isolation == "overlay")
                times = f"{first:.2f} s | {gap * 1000:.0f} ms | {total:.2f} s"
                print(f"| {ignored:,} | {in_home:,} | {isolation} | {times} |", flush=True)
    return max(delays) - delays[0] <= _ALLOWED_DELAY


def make_c_project(root: Path) -> None:
    """Every function is changed, and one is broken. The build folder is that of full."""
    numbers = range(_CHANGED_FILES)
    root.mkdir()
    (root / ".gitignore").write_text("/build\n")
    (root / "CMakeLists.txt").write_text(_CMAKE_LISTS)
    declarations = "".join(f"int f{n}(void);\n" for n in numbers)
    calls = " + ".join(f"f{n}()" for n in numbers)
    (root / "main.c").write_text(f"{declarations}int main(void) {{ return {calls}; }}\n")
    for n in numbers:
        (root / f"f{n}.c").write_text(f"int f{n}(void) {{ return 0; }}\n")
    run(root, "git", "init")
    commit_all(root, "Base")
    for n in numbers:
        (root / f"f{n}.c").write_text(f"int f{n}(void) {{ return 0 + {int(n == 5)}; }}\n")
    run(root, "cmake", "-B", "build")
    run(root, "cmake", "--build", "build")


def build_table(folder: Path) -> bool:
    """Whether, under overlays, full compiles nothing and the one-line revert only its own file."""
    print("\n| Isolation | Files compiled for full | For the confirmed revert | In all | Time |")
    print("|---|--:|--:|--:|--:|")
    ends = {}
    for isolation in _ISOLATIONS:
        make_c_project(root := folder / isolation)
        began = time.monotonic()
        logs = sorted(
            search(root, isolation, "sh", "-c", _BUILD_AND_TEST).iterdir(), key=os.path.getmtime
        )
        seconds = time.monotonic() - began
        compiled = [log.read_bytes().count(b"Building C object") for log in logs]
        ends[isolation] = compiled[0], compiled[-1]
        print(
            f"| {isolation} | {compiled[0]} | {compiled[-1]} | {sum(compiled)} | {seconds:.0f} s |"
        )
    return ends["overlay"] == (0, 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--home-files", type=int, default=500_000)
    parser.add_argument("--no-copy", action="store_true", help="time only overlays")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-build", action="store_true", help="leave out the second table")
    options = parser.parse_args()
    isolations = ("overlay",) if options.no_copy else _ISOLATIONS
    met = [start_table(options.files, options.home_files, options.rounds, isolations)]
    if not options.no_build:
        with tempfile.TemporaryDirectory() as folder:
            _ENV["HOME"] = folder
            met.append(build_table(Path(folder)))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
