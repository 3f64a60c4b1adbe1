"""A one-line bug amid refactorings that only build whole: `python -m benchmarks.refactors`.

Each seed makes a small program in which a function, a constant, a field and local variables may
be renamed and a parameter added, each through many hunks. The answer must be the bug's hunk alone.
"""

import argparse
import json
import math
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from string import Template

from benchmarks.corpus.programs import plain_git


@dataclass(frozen=True)
class Program:
    """In the texts, `~` is an unchanged line that keeps two hunks apart."""

    command: str
    comment: str
    library: tuple[str, str]  # a path and its text
    main: tuple[str, str]
    step: str
    parameter: str
    others: tuple[tuple[str, str], ...] = ()


PROGRAMS = {
    "python": Program(
        f"{sys.executable} main.py",
        "#",
        (
            "lib.py",
            "$constant = 3\n~\nclass Box:\n    $field = 5\n~\n"
            "def $function(x$parameter):\n~\n    return x * $factor\n",
        ),
        ("main.py", "import lib\n$steps\nassert $total == $expected\n"),
        "def step$n(x):\n    $local = lib.$function(x$argument)\n~\n    b = lib.$constant\n~\n"
        "    c = lib.Box().$field\n~\n    d = $value\n~\n    return $local + b + c + d\n",
        ", spare",
    ),
    "javascript": Program(
        "node main.js",
        "//",
        (
            "lib.js",
            "exports.$constant = 3;\n~\nexports.box = { $field: 5 };\n~\n"
            "exports.$function = function (x$parameter) {\n~\n  return x * $factor;\n};\n",
        ),
        (
            "main.js",
            "const lib = require('./lib');\n$steps\nrequire('assert').equal($total, $expected);\n",
        ),
        "function step$n(x) {\n  const $local = lib.$function(x$argument);\n~\n"
        "  const b = lib.$constant;\n~\n  const c = lib.box.$field;\n~\n  const d = $value;\n~\n"
        "  return $local + b + c + d;\n}\n",
        ", spare",
    ),
    "c": Program(
        "cc -Werror=implicit-function-declaration main.c -o $TMPDIR/app && $TMPDIR/app || exit 1",
        "//",
        (
            "lib.h",
            "#define $constant 3\n~\nstatic struct { int $field; } box = {5};\n~\n"
            "static int $function(int x$parameter) {\n~\n  return x * $factor;\n}\n",
        ),
        (
            "main.c",
            '#include <assert.h>\n#include "lib.h"\n$steps\n'
            "int main(void) { assert($total == $expected); }\n",
        ),
        "int step$n(int x) {\n  int $local = $function(x$argument);\n~\n  int b = $constant;\n~\n"
        "  int c = box.$field;\n~\n  int d = $value;\n~\n  return $local + b + c + d;\n}\n",
        ", int spare",
    ),
    "rust": Program(
        "rustc -Awarnings main.rs -o $TMPDIR/app && $TMPDIR/app",
        "//",
        (
            "lib.rs",
            "pub const $constant: i32 = 3;\n~\npub struct Crate { pub $field: i32 }\n~\n"
            "pub const BOX: Crate = Crate { $field: 5 };\n~\n"
            "pub fn $function(x: i32$parameter) -> i32 {\n~\n    x * $factor\n}\n",
        ),
        ("main.rs", "mod lib;\n$steps\nfn main() { assert_eq!($total, $expected); }\n"),
        "fn step$n(x: i32) -> i32 {\n    let $local = lib::$function(x$argument);\n~\n"
        "    let b = lib::$constant;\n~\n    let c = lib::BOX.$field;\n~\n    let d = $value;\n~\n"
        "    $local + b + c + d\n}\n",
        ", spare: i32",
    ),
    "go": Program(
        "go test",
        "//",
        (
            "lib.go",
            "package app\n~\nconst $constant = 3\n~\nvar box = struct{ $field int }{5}\n~\n"
            "func $function(x int$parameter) int {\n~\n\treturn x * $factor\n}\n",
        ),
        ("main.go", "package app\n$steps\nfunc right() bool { return $total == $expected }\n"),
        "func step$n(x int) int {\n\t$local := $function(x$argument)\n~\n\tb := $constant\n~\n"
        "\tc := box.$field\n~\n\td := $value\n~\n\treturn $local + b + c + d\n}\n",
        ", spare int",
        (
            ("go.mod", "module app\n"),
            (
                "main_test.go",
                'package app\nimport "testing"\n'
                'func TestTotal(t *testing.T) { if !right() { t.Fatal("wrong total") } }\n',
            ),
        ),
    ),
}
_BUG = "77"


def sources(program: Program, seed: int, is_new: bool) -> dict[str, str]:
    chance = random.Random(seed)
    count = chance.randrange(3, 14)
    bug = chance.randrange(count + 2)  # past the steps, it is in the function that they all call

    def either(old: str, new: str, odds: float = 0.5) -> str:
        return new if chance.random() < odds and is_new else old

    parameter = either("", program.parameter, 0.3)
    names = {
        "function": either("scale", "twice", 0.7),
        "constant": either("MARGIN", "PADDING"),
        "field": either("size", "width"),
        "parameter": parameter,
        "argument": parameter and ", 0",
        "factor": _BUG if is_new and bug >= count else "2",
        "total": " + ".join(f"step{n}(1)" for n in range(count)),
        "expected": str(count * 14),
    }
    steps = []
    for n in range(count):
        local, value = either("a", "scaled", 0.3), either("4", "2 + 2", 0.3)
        value = _BUG if is_new and n == bug else value
        steps.append(Template(program.step).substitute(names, n=n, local=local, value=value))
    return dict(program.others) | {
        path: Template(text).substitute(names, steps="".join(steps)).replace("~", program.comment)
        for path, text in (program.library, program.main)
    }


def search(root: Path, program: Program, seed: int, flags: list[str]) -> tuple[bool, int, int]:
    """Whether it named the bug alone, its runs, and those of a perfect binary search."""
    plain_git("init", "-q", cwd=root)
    for is_new in (False, True):
        plain_git("add", "-A", cwd=root)
        identity = "-c", "user.name=Bench", "-c", "user.email=bench@example.invalid"
        plain_git(*identity, "commit", "-q", "--allow-empty", "-m", "Step", cwd=root)
        for path, text in sources(program, seed, is_new).items():
            (root / path).write_text(text)
    tool = sys.executable, "-m", "git_diffbisect", "--json", "--no-keep", *flags
    done = subprocess.run([*tool, "--", "sh", "-c", program.command], cwd=root, capture_output=True)
    result = json.loads(done.stdout)
    assert result["status"] != "error", result["error"]
    named = [
        (root / region["path"]).read_text().splitlines()[region["newStart"] - 1]
        for region in result["regions"]
        if region["id"] in result["culprits"]
    ]
    bisection = math.ceil(math.log2(len(result["regions"]))) + 3
    return len(named) == 1 and _BUG in named[0], result["probes"]["run"], bisection


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--only", choices=PROGRAMS, action="append")
    parser.add_argument("flags", nargs="*", help="for git diffbisect, after --")
    given = parser.parse_args()
    print("| Language | Right | Median runs/bisection | Worst | Wrong seeds |")
    print("|---|--:|--:|--:|---|")
    for language in given.only or PROGRAMS:
        wrong, ratios = [], []
        for seed in range(given.seeds):
            with tempfile.TemporaryDirectory() as folder:
                right, runs, bisection = search(Path(folder), PROGRAMS[language], seed, given.flags)
            wrong += [] if right else [str(seed)]
            ratios.append(runs / bisection)
        score = f"{given.seeds - len(wrong)} of {given.seeds} | {median(ratios):.2f}"
        print(f"| {language} | {score} | {max(ratios):.2f} | {' '.join(wrong)} |", flush=True)


if __name__ == "__main__":
    main()
