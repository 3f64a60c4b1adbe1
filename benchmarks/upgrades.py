"""Score the search on grouped dependency upgrades, made from the corpus.

Each case becomes a project that depends on its package. One commit upgrades that together with 8 to
13 others, and the cases take turns among the package managers. A case is solved if the installed
packages are untouched, and if after the patch a frozen install succeeds, the check passes, and only
the guilty package is back at its old version. uv and pnpm must be on PATH.

The test and the package managers write their own calls to one file, and the figures count those.
They leave out what --inside adds.

    python -m benchmarks.upgrades [--cases SET] [--only TEXT] [-- --inside]
"""

import json
import re
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from benchmarks.corpus.case import Case, select
from benchmarks.corpus.programs import run

# Upgraded beside the culprit, for the sake of their own dependencies.
BYSTANDERS = {
    "npm": {"express": ("4.17.1", "4.21.2"), "yargs": ("16.2.0", "17.7.2")},
    "pypi": {"requests": ("2.31.0", "2.32.3"), "jinja2": ("3.0.3", "3.1.4")},
}
VERSIONS = """import importlib.metadata as m, json, sys
print(json.dumps({name: m.version(name) for name in sys.argv[1:]}))"""
LOCKS = re.compile(r"(?m)^(uv lock|npm install .*--package-lock-only|pnpm .*--lockfile-only)")
INSTALLS = re.compile(r"(?m)^(uv sync|npm install .*--no-save|pnpm .* --frozen|\S+ Using pip )")


@dataclass(frozen=True)
class Manager:
    name: str
    lock: str  # writes the lockfile from the manifest
    install: str  # installs exactly the lockfile, and fails if the manifest disagrees
    runner: str
    lock_only: bool = False  # the manifest allows any version: only the lockfile changes


NPM = ("npm install --package-lock-only --no-audit", "npm ci --no-audit", "node")
UV = ("uv lock", "uv sync --locked", "uv run python")
PIP = "python3 -m venv .venv && .venv/bin/pip install -q -r requirements.txt"
MANAGERS = {
    "npm": [
        Manager("npm", *NPM),
        Manager("pnpm", "pnpm install --lockfile-only", "pnpm install --frozen-lockfile", "node"),
        Manager("npm-lock", *NPM, lock_only=True),
    ],
    "pypi": [
        Manager("uv", *UV),
        Manager("pip", "true", PIP, "python"),
        Manager("uv-lock", *UV, lock_only=True),
    ],
}


@dataclass(frozen=True)
class Row:
    case: str
    manager: str
    upgrades: int
    runs: int
    installs: int
    locks: int  # runs of a package manager that only write a lockfile
    seconds: float
    solved: bool
    inside: bool  # a hunk that --inside names touches the case's places


def sh(line: str, repo: Path) -> subprocess.CompletedProcess[str]:
    activated = f'export VIRTUAL_ENV="$PWD/.venv" PATH="$PWD/.venv/bin:$PATH"; {line}'
    return subprocess.run(
        activated if (repo / "requirements.txt").exists() else line,
        shell=True,
        cwd=repo,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )


def write_manifest(repo: Path, manager: Manager, versions: dict[str, str]) -> None:
    """An empty version allows any."""
    specs = [
        f"{name}=={version}" if version else name for name, version in sorted(versions.items())
    ]
    if manager.runner == "node":
        wanted = {name: version or "*" for name, version in sorted(versions.items())}
        manifest = {"name": "shop", "private": True, "dependencies": wanted}
        (repo / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
    elif manager.name == "pip":
        (repo / "requirements.txt").write_text("\n".join(specs) + "\n")
    else:
        head = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\n'
        (repo / "pyproject.toml").write_text(
            f"{head}dependencies = {json.dumps(specs, indent=4)}\n"
        )


def build(case: Case, manager: Manager, pairs: dict[str, tuple[str, str]], repo: Path) -> None:
    """Two commits: the old versions, then the new ones, which are also installed."""
    repo.mkdir(parents=True)
    run("git", "init", "-q", "-b", "main", cwd=repo)
    run("git", "config", "user.name", "Corpus", cwd=repo)
    run("git", "config", "user.email", "corpus@example.invalid", cwd=repo)
    (repo / ".gitignore").write_text("node_modules/\n.venv/\n__pycache__/\n")
    check = case.check.read_text()
    if case.registry == "npm":
        check = check.replace("'./", f"'./node_modules/{case.package}/")
    (repo / case.check.name).write_text(check)
    for side in (0, 1):
        write_manifest(repo, manager, {name: pair[side] for name, pair in pairs.items()})
        run("sh", "-c", manager.lock, cwd=repo)
        if manager.lock_only:
            write_manifest(repo, manager, dict.fromkeys(pairs, ""))
            run("sh", "-c", manager.lock, cwd=repo)
        run("git", "add", "-A", cwd=repo)
        run("git", "commit", "-qm", ("Add the shop", "Upgrade everything")[side], cwd=repo)
    run("sh", "-c", manager.install, cwd=repo)


def installed(repo: Path, manager: Manager, names: list[str]) -> dict[str, str]:
    if manager.runner != "node":
        return json.loads(run(repo / ".venv/bin/python", "-c", VERSIONS, *names))
    manifests = {name: repo / "node_modules" / name / "package.json" for name in names}
    return {name: json.loads(path.read_text())["version"] for name, path in manifests.items()}


def touches(case: Case, inside: dict[str, Any]) -> bool:
    """A file that is added, deleted or renamed is touched in every line."""
    return any(
        place.path in (region["path"], region.get("oldPath"))
        and (
            region["kind"] != "region"
            or place.first - max(region["newLines"], 2) < region["newStart"] <= place.last
        )
        for region in inside.get("regions", ())
        if region["id"] in inside["culprits"]
        for place in case.places
    )


def spying(calls: Path) -> str:
    """Shell variables with which each call of a package manager is added to this file."""
    (folder := calls.with_name("bin")).mkdir()
    for program in ("npm", "pnpm", "uv"):
        spy = f'#!/bin/sh\necho "{program} $*" >>{calls}\nexec {shutil.which(program)} "$@"\n'
        (folder / program).write_text(spy)
        (folder / program).chmod(0o755)
    return f'PATH="{folder}:$PATH" PIP_LOG={calls}'


def score(case: Case, manager: Manager, pairs: dict[str, tuple[str, str]], flags: str) -> Row:
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryDirectory() as aside:
        repo, calls, patch = Path(name, "repo"), Path(aside, "calls"), Path(name, "patch")
        build(case, manager, pairs, repo)
        test = f"{manager.runner} {case.check.name}"
        if not sh(test, repo).returncode:
            raise click.ClickException(f"{case.name} does not fail here")
        before = installed(repo, manager, list(pairs))
        search = f"{spying(calls)} git diffbisect --target 'HEAD^!' --json --patch {patch} {flags}"
        started = time.monotonic()
        result = json.loads(sh(f"{search} -- sh -c 'echo TEST >>{calls}; {test}'", repo).stdout)
        seconds = time.monotonic() - started
        solved = (
            patch.exists()
            and installed(repo, manager, list(pairs)) == before
            and not sh(f"git apply {patch} && {manager.install} && {test}", repo).returncode
            and installed(repo, manager, list(pairs)) == {**before, case.package: case.good}
        )
        inside = result.get("inside", {})
        before_runs = re.split(r"(?m)^TEST$", calls.read_text())[: -1 - inside.get("runs", 0)]
        counts = (len(each.findall("".join(before_runs))) for each in (INSTALLS, LOCKS))
        return Row(
            case.name,
            manager.name,
            len(pairs),
            len(before_runs),
            *counts,
            seconds,
            solved,
            touches(case, inside),
        )


@click.command(help=__doc__)
@click.option("--cases", "case_set", default="cases", help="A set of the corpus, or a folder.")
@click.option("--only", default="", help="The cases whose name holds one of these: a,b.")
@click.argument("flags", nargs=-1)
def main(case_set: str, only: str, flags: tuple[str, ...]) -> None:
    shared, cases, rows = select(["cases"], ""), select([case_set], ""), []
    for case in cases:
        if not any(text in case.name for text in only.split(",")):
            continue
        turn = [other for other in cases if other.registry == case.registry].index(case)
        pairs = BYSTANDERS[case.registry] | {
            c.package: (c.good, c.bad) for c in [*shared, case] if c.registry == case.registry
        }
        row = score(case, MANAGERS[case.registry][turn % 3], pairs, shlex.join(flags))
        rows.append(row)
        click.echo(
            f"{row.case:34}{row.manager:9}{row.upgrades:3} upgrades{row.runs:4} runs"
            f"{row.installs:4} installs{row.locks:4} locks{row.seconds:7.1f} s"
            f"{'  inside' * row.inside}{'  MISSED' * (not row.solved)}"
        )
    if not rows:
        raise click.UsageError(f"No case's name holds {only!r}.")
    click.echo(
        f"solved {sum(row.solved for row in rows)}/{len(rows)}; "
        f"inside {sum(row.inside for row in rows)}; "
        f"median runs {statistics.median(row.runs for row in rows):g}, "
        f"installs {statistics.median(row.installs for row in rows):g}, "
        f"locks {statistics.median(row.locks for row in rows):g}"
    )


if __name__ == "__main__":
    main()
