"""How soon a search answers after a slow suite has failed: `python -m benchmarks.first_answer`.

A library of 32 functions has all of them changed, and one broken. One file holds a quick test for
each, and another a test that waits 40 s. The suite is run once, and then searched. Times are given
in runs of the suite. jest and vitest come from `.ci/install-tools`.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.corpus.programs import plain_git

FUNCTIONS, BROKEN, SECONDS = 32, 21, 40
_WAITS = (
    f"test('waits', () => new Promise((end) => setTimeout(end, {SECONDS}000)), {2 * SECONDS}000);"
)
_COMMANDS = {
    "pytest": (sys.executable, "-m", "pytest"),
    "jest": ("jest",),
    "vitest": ("vitest", "run", "--globals"),
}


def _files(runner: str, is_full: bool) -> dict[str, str]:
    numbers = range(FUNCTIONS)
    values = [f"{n + (n == BROKEN)} + x" if is_full else f"x + {n}" for n in numbers]
    if runner == "pytest":
        tests = (f"def test_{n}():\n    assert lib.f{n}(1) == {n + 1}\n" for n in numbers)
        return {
            "lib.py": "".join(f"def f{n}(x):\n    return {values[n]}\n\n\n" for n in numbers),
            "test_lib.py": "\n".join(["import lib", *tests]),
            "test_slow.py": f"import time\ndef test_waits():\n    time.sleep({SECONDS})\n",
        }
    is_jest = runner == "jest"
    head = "exports.f{} = function" if is_jest else "export function f{}"
    load = "const lib = require('./lib.js');" if is_jest else "import * as lib from './lib.js';"
    checks = (f"test('f{n}', () => expect(lib.f{n}(1)).toBe({n + 1}));" for n in numbers)
    return {
        "package.json": "{}",
        "lib.js": "".join(
            f"{head.format(n)}(x) {{\n  return {values[n]};\n}}\n\n" for n in numbers
        ),
        "lib.test.js": "\n".join([load, *checks]),
        "slow.test.js": _WAITS,
    }


def _measure(root: Path, runner: str) -> str:
    def write(is_full: bool) -> None:
        for name, text in _files(runner, is_full).items():
            (root / name).write_text(text)

    write(is_full=False)
    (root / ".gitignore").write_text("node_modules\n__pycache__\n")
    identity = "-c", "user.name=Bench", "-c", "user.email=b@example.invalid"
    for step in (("init",), ("add", "-A"), (*identity, "commit", "-m1")):
        plain_git(*step, cwd=root)
    write(is_full=True)
    start = time.monotonic()
    subprocess.run(_COMMANDS[runner], cwd=root, capture_output=True, check=False)
    suite, start = time.monotonic() - start, time.monotonic()
    search = [sys.executable, "-m", "git_diffbisect", "--", *_COMMANDS[runner]]
    with subprocess.Popen(
        search, cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as run:
        assert run.stderr
        answers = [
            time.monotonic() for line in run.stderr if line.endswith(b"  H%d\n" % (BROKEN + 1))
        ]
    if run.returncode or not answers:
        raise SystemExit(f"The search under {runner} missed the culprit.")
    first, end = ((moment - start) / suite for moment in (answers[0], time.monotonic()))
    return (
        f"{runner}: a suite of {suite:.0f} s, the first answer at {first:.2f}, the end at {end:.2f}"
    )


def main() -> None:
    for runner in sys.argv[1:] or _COMMANDS:
        if shutil.which(_COMMANDS[runner][0]):
            with tempfile.TemporaryDirectory() as name:
                print(_measure(Path(name), runner), flush=True)


if __name__ == "__main__":
    main()
