"""What goes into a payload, where it may be written, and that SOURCE is only read."""

import os

import pytest
from reduce.harness import DIVISION, REDUCED_DIVISION, needing, numbered, snapshot
from support import Repo

pytestmark = pytest.mark.slow

VANDAL = "python check.py; code=$?; rm -rf ./*; echo >litter; exit $code"


@pytest.mark.parametrize("place", ["plain", "repository", "subfolder"])
def test_the_source_is_never_changed(project, place):
    project.write(DIVISION)
    if place != "plain":
        repo = Repo(project.source if place == "repository" else project.home)
        repo.git("init", "-q")
        repo.commit()
        project.write({"untracked": "", "other.py": "edited\n"})
    watched = [project.source, project.home / ".git"] if place == "subfolder" else [project.source]
    before = list(map(snapshot, watched))
    project.reduce("--command", VANDAL)
    assert list(map(snapshot, watched)) == before
    assert project.left == REDUCED_DIVISION


def test_stdout_is_the_path_and_the_report_has_the_facts(project):
    project.write(DIVISION)
    done = Repo(project.source).diffbisect(
        "reduce", "--output=../payload", "--", "python", "check.py"
    )
    before, after = (sum(map(len, files.values())) for files in (DIVISION, REDUCED_DIVISION))
    assert done.stdout == f"{project.payload}\n"
    assert f"Before: 4 files, {before} bytes\nAfter:  2 files, {after} bytes" in done.stderr
    report = project.report
    assert (report["status"], report["backend"]) == (
        "complete",
        {"name": "host", "isolation": "copy"},
    )
    assert (report["before"], report["after"]["bytes"]) == ({"files": 4, "bytes": before}, after)
    busy = {
        entry["name"] for entry in report["passes"] if entry["attempts"] >= entry["accepted"] > 0
    }
    assert busy == {"files", "source"}
    assert report["cacheHits"] > 0
    assert sorted(os.listdir(project.home)) == ["payload", "payload.diffbisect", "source"]


@pytest.mark.parametrize("folders", [1, 20])
def test_one_needed_file_among_200_takes_at_most_35_runs(project, folders):
    project.write({f"d{n % folders}/{name}": "x" for n, name in enumerate(numbered(200))})
    needed = f"d{137 % folders}/file137.txt"
    project.reduce("--command", f"echo >>{project.home}/runs; {needing(needed)}")
    assert list(project.left) == [needed]
    assert project.report["probes"] == len((project.home / "runs").read_text()) <= 35


def test_a_trace_finds_the_used_files_in_one_step(project):
    project.write(numbered(200) | {"check.py": "int(open('file137.txt').read() + 'x')\n"})
    project.reduce("--", "python", "check.py")
    assert sorted(project.left) == ["check.py", "file137.txt"]
    assert project.report["probes"] <= 8 + 5  # and the reruns of the payload


def test_ignored_files_serve_the_probes_and_are_not_exported(project):
    lent = {".env": "KEY=1\n", "node_modules/m/i.js": "", "build/x": "", "big.dat": ""}
    project.write(lent | {".gitignore": "build/\n", "a": "", "b": ""})
    done = project.reduce("--ignore", "*.dat", "--command", needing("a", *lent))
    assert list(project.left) == ["a"]
    assert "not exported: .env, big.dat, build and node_modules" in done.stderr
    assert "Lacks:" in project.replay("--yes", exits=1).stdout
    Repo(project.payload).write(lent)
    project.replay("--yes")


def test_kept_files_are_neither_removed_nor_edited(project):
    project.write(DIVISION).reduce("--keep", "docs", "--keep", "calc.*", "--", "python", "check.py")
    assert project.left == {path: text for path, text in DIVISION.items() if path != "other.py"}


def test_modes_links_and_odd_names_survive(project):
    odd = os.fsdecode(b"-a b\n\xff*")
    project.write({"tool": "#!/bin/sh\ncat link ./-a*; exit 1\n", odd: "x", "target": "y", "z": ""})
    (project.source / "tool").chmod(0o755)
    (project.source / "link").symlink_to("target")
    project.reduce("--", "./tool")
    assert sorted(project.left) == [odd, "link", "target", "tool"]
    assert os.readlink(project.payload / "link") == "target"
    project.cli("report", "validate", project.report_path, "--payload", project.payload)
    project.replay("--yes")


def test_variables_reach_the_command_and_only_their_names_are_saved(project):
    project.write({"a": "", "b": ""})
    command = 'test -f a && echo "error: bad key $KEY" && exit 1; exit 0'
    project.reduce("--env", "KEY=hunter22", "--command", command)
    assert project.report["environment"] == ["KEY"]
    assert project.report["oracle"]["outputs"] == ["error: bad key $KEY\n"]
    assert "hunter22" not in project.report_path.read_text()
    assert "--env NAME=VALUE" in project.replay("--yes", exits=2).stderr
    project.replay("--yes", "--env", "KEY=another-key")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_text_file_loses_lines(project, ending):
    lines = [f"line {number}{ending}" for number in range(60)]
    project.write({"input": "".join(lines), "other": "x\ny\n"})
    command = "! { grep -q 'line 17' input && grep -q 'line 42' input && grep -q x other; }"
    project.reduce("--text-file", "input", "--match", "^", "--command", command)
    assert project.left == {"input": lines[17] + lines[42], "other": "x\ny\n"}


def test_lines_that_can_only_go_together_do(project):
    check = "import json\nassert 1 not in json.load(open('input'))\n"
    project.write({"input": "[\n[\n],\n1\n]\n", "check.py": check})
    project.reduce("--text-file", "input", "--", "python", "check.py")
    assert project.left["input"] == "[\n1\n]\n"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--output", "source/out"], "inside"),
        (["--output", "alias/out"], "inside"),
        (["--output", "source"], "inside"),
        (["--output", "taken"], "exists"),
        (["--output", "taken", "--resume"], "exists"),
        (["--output", "dangling"], "exists"),
        (["--output", "taken/mine/out"], "cannot be made"),
        (["--keep", "missing"], "matches no file"),
        (["--text-file", "missing"], "no regular file"),
        (["--text-file", "Cargo.lock"], "lockfile"),
        (["--min-holdout-rate", "0.5"], "--holdout-runs"),
        (["--semantic-reducer", "http"], "--semantic-endpoint"),
        (["--semantic-model", "m"], "--semantic-reducer http"),
        (["--env", "NOT_SET_ANYWHERE"], "NAME=VALUE"),
    ],
)
def test_a_bad_request_is_refused_before_the_first_probe(project, options, words):
    project.write({"Cargo.lock": ""})
    Repo(project.home).write({"taken/mine": "precious"})
    (project.home / "alias").symlink_to("source")
    (project.home / "dangling").symlink_to("nowhere")
    done = project.reduce(*options, "--command", f"touch {project.home}/ran; exit 1", exits=2)
    assert words in done.stderr
    assert sorted(os.listdir(project.home)) == ["alias", "dangling", "source", "taken"]
    assert (project.home / "taken/mine").read_text() == "precious"
