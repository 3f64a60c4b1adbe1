"""Whether `--merge` shows both ends of a clash between two branches that each pass.

Run it with `python -m benchmarks.merges`. Each seed generates a project of 24 functions in 6 files,
and each branch rewrites 6 of them harmlessly. One branch also renames a function or changes its
default, and the other adds a call that relies on it. The report must show the definition and the
new call, each with its diff, its side and its commit.
"""

import json
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from statistics import median

import click

from benchmarks.corpus.programs import plain_git

FUNCTIONS, FILES, REWRITES, OLD_CALLERS = 24, 6, 6, 2


@dataclass(frozen=True)
class Language:
    suffix: str
    command: tuple[str, ...]
    header: str
    function: str
    call: str
    check: str  # a file, which expects the sum of all functions
    files: dict[str, str] = field(default_factory=dict)


LANGUAGES = {
    "Python": Language(
        "py",
        (sys.executable, "check.py"),
        "".join(f"import part{n}\n" for n in range(FILES)),
        "\n\ndef {name}(x, scale={default}):\n    # Scale it.\n    y = {product}\n"
        "    # Add the rest.\n    return y + {rest}\n",
        "part{file}.{name}({arguments})",
        "\nassert {total} == {expected}\n",
    ),
    "C++": Language(
        "h",
        ("sh", "-c", "c++ -x c++ check.h -o check && ./check"),
        "#pragma once\n",
        "\ninline int {name}(int x, int scale = {default}) {{\n  // Scale it.\n"
        "  int y = {product};\n  // Add the rest.\n  return y + {rest};\n}}\n",
        "{name}({arguments})",
        "".join(f'#include "part{n}.h"\n' for n in range(FILES))
        + "int main() {{ return {total} != {expected}; }}\n",
        {".gitignore": "/check\n"},
    ),
}


@dataclass(frozen=True)
class Function:
    name: str
    default: int = 1
    product: str = "x * scale"
    calls: tuple[int, str] | None = None  # a function, and the arguments that make it return 1


def write(root: Path, language: Language, functions: list[Function]) -> None:
    def call(number: int, arguments: str) -> str:
        file, name = number * FILES // FUNCTIONS, functions[number].name
        return language.call.format(file=file, name=name, arguments=arguments)

    files = {f"part{n}.{language.suffix}": language.header for n in range(FILES)}
    for number, function in enumerate(functions):
        rest = f"{call(*function.calls)} - 1" if function.calls else "0"
        text = language.function.format(**vars(function), rest=rest)
        files[f"part{number * FILES // FUNCTIONS}.{language.suffix}"] += text
    called = range(FUNCTIONS // FILES, FUNCTIONS)  # the first file is used only through the others
    total = " + ".join(call(number, "1, 1") for number in called)
    check = language.check.format(total=total, expected=len(called))
    files[f"check.{language.suffix}"] = language.header.replace("#pragma once\n", "") + check
    for name, text in (files | language.files).items():
        (root / name).write_text(text)


def build(root: Path, language: Language, is_rename: bool, seed: int) -> dict[str, tuple[str, str]]:
    """Returns each side's end of the clash: the text of its new line, and its commit."""
    generator = random.Random(seed)
    target = generator.randrange(FUNCTIONS // FILES)
    caller, *others = generator.sample(range(FUNCTIONS // FILES, FUNCTIONS), 1 + OLD_CALLERS)
    base = [Function(f"step{number}") for number in range(FUNCTIONS)]
    for number in others:
        base[number] = replace(base[number], calls=(target, "1, 1"))
    changed = Function("renamed") if is_rename else replace(base[target], default=2)
    edits = [
        (target, changed, language.function.format(**vars(changed), rest=0).split("\n")),
        (caller, replace(base[caller], calls=(target, "1")), [f"step{target}(1) - 1"]),
    ]
    generator.shuffle(edits)
    free = [number for number in range(FUNCTIONS) if number not in (target, caller)]
    generator.shuffle(free)

    def commit(functions: list[Function]) -> str:
        write(root, language, functions)
        plain_git("add", "-A", cwd=root)
        plain_git("-c", "user.name=A", "-c", "user.email=a@b.c", "commit", "-qmEdit", cwd=root)
        return plain_git("rev-parse", "HEAD", cwd=root).decode().strip()

    plain_git("init", "-q", cwd=root)
    fork, ends = commit(base), {}
    for side, (number, function, lines) in zip(("theirs", "ours"), edits, strict=True):
        plain_git("switch", "-qc", side, fork, cwd=root)
        functions = list(base)
        for step in range(2):
            for rewritten in (free.pop() for _ in range(REWRITES // 2)):
                functions[rewritten] = replace(functions[rewritten], product="scale * x")
            commit(functions)
            if step == 0:
                functions[number] = function
                ends[side] = next(filter(None, lines)), commit(functions)
    return ends


def score(language: Language, is_rename: bool, seed: int) -> tuple[bool, int]:
    with tempfile.TemporaryDirectory() as folder:
        ends = build(Path(folder), language, is_rename, seed)

        def diffbisect(*args: str) -> str:
            program = sys.executable, "-m", "git_diffbisect"
            done = subprocess.run([*program, *args], cwd=folder, capture_output=True, check=False)
            return (done.stdout or done.stderr).decode()

        report = diffbisect("--merge", "theirs", "--", *language.command)
        runs = json.loads(diffbisect("show", "--json")).get("probes", {}).get("run", 0)

    def is_shown(side: str, line: str, commit: str) -> bool:
        return any(
            f"from {side}" in block
            and f"written in {commit[:10]}" in block
            and any(" + " in row[:10] and line in row for row in block.split("\n"))
            for block in report.split("\n\n")
        )

    has_both = all(is_shown(side, *end) for side, end in ends.items())
    if not (is_right := has_both and "Each side passes by itself" in report):
        click.echo(f"Seed {seed} was missed:\n{report}", err=True)
    return is_right, runs


@click.command()
@click.option("--seeds", default=10, show_default=True, help="For each language and kind of clash.")
def main(seeds: int) -> None:
    click.echo("| Language | Clash | Both ends shown | Median runs |\n|---|---|--:|--:|")
    for (name, language), is_rename in product(LANGUAGES.items(), (True, False)):
        results = [score(language, is_rename, seed) for seed in range(seeds)]
        clash = "A rename against a new call" if is_rename else "A default against a new call"
        shown, runs = sum(right for right, _ in results), median(runs for _, runs in results)
        click.echo(f"| {name} | {clash} | {shown}/{seeds} | {runs:g} |")


if __name__ == "__main__":
    main()
