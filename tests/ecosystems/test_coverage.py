"""What the tracers record of a real run, read back from its journal."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from notes import NO_BUG
from support import culprit_paths, needs
from worktree.kit import culprit_lines, journal

pytestmark = pytest.mark.slow

_PYENV = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
_PYTHON = """\
LIMIT = 1


def used(x):
    if x:
        return 1
    return 1


def idle():
    return 1
"""
_SCRIPT = """\
const limit = 1; // 🙂

function used(x) {
  if (x) {
    return 1;
  }
  return 1;
}

function idle() {
  return 1;
}
"""


def python(version):
    candidates = [
        *_PYENV.glob(f"versions/{version}.*/bin/python"),
        shutil.which(f"python{version}"),
    ]
    for program in filter(None, candidates):
        if not subprocess.run([program, "-V"], capture_output=True).returncode:
            return program
    return pytest.skip(f"needs Python {version}")


def trace_of_full(repo):
    (trace,) = [run["trace"] for run in journal(repo) if run.get("traced") and not run["off"]]
    return trace


def change(repo, name, text, others):
    repo.commit({name: text, **others})
    repo.write({name: text.replace("1", "2")})


def assert_python_trace(repo, result):
    trace = trace_of_full(repo)
    assert result["regions"][int(result["culprits"][0][1:]) - 1]["newStart"] == 6
    assert trace["lines"]["lib.py"] == [1, 4, 5, 6, 10]
    assert trace["importLines"]["lib.py"] == [1, 4, 10]
    return trace


@pytest.mark.parametrize("version", ["3.8", "3.11", "3.12", "3.13"])
def test_python_in_a_thread_of_a_child_that_never_exits_cleanly(repo, version):
    main = (
        "import concurrent.futures, os, lib\nopen('data').close()\n"
        "os._exit(concurrent.futures.ThreadPoolExecutor().submit(lib.used, True).result() - 1)\n"
    )
    parent = "import subprocess, sys; sys.exit(subprocess.call([sys.executable, 'main.py']))"
    change(repo, "lib.py", _PYTHON, {"main.py": main, "data": "", "unused.py": ""})
    trace = assert_python_trace(repo, repo.search("--", python(version), "-c", parent))
    assert {"data", "lib.py", "main.py"} == set(trace["used"]) & {*os.listdir(repo.root)}


def test_pytest(repo):
    test = "import lib\n\ndef test():\n    assert lib.used(True) == 1\n"
    change(repo, "lib.py", _PYTHON, {"test_lib.py": test})
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert_python_trace(repo, repo.search("--", sys.executable, "-m", "pytest", env=env))


def test_a_test_that_fails_under_a_tracer_is_run_without(repo):
    change(repo, "lib.py", _PYTHON, {})
    test = "import sys, lib; assert not sys.gettrace(); assert lib.used(True) == 1"
    assert repo.search("--", python("3.11"), "-c", test)["culprits"] == ["H2"]


def test_no_trace(repo):
    change(repo, "lib.py", _PYTHON, {})
    repo.search("--no-trace", "--", sys.executable, "-c", "import lib; exit(lib.used(1) - 1)")
    assert not any(run.get("trace") for run in journal(repo))


@needs("node")
@pytest.mark.parametrize("saved", ["plain", "crlf and bom"])
@pytest.mark.parametrize(
    ("name", "export", "load"),
    [
        ("lib.cjs", "exports.used = used;", "const { used } = require('./lib.cjs');"),
        ("lib.mjs", "export { used };", "import { used } from './lib.mjs';"),
    ],
)
def test_node(repo, name, export, load, saved):
    text = f"{_SCRIPT}{export}\n"
    text = text if saved == "plain" else "\ufeff" + text.replace("\n", "\r\n")
    main = name.replace("lib", "main")
    change(repo, name, text, {main: f"{load} process.exit(used(true) - 1);"})
    assert repo.search("--", "node", main)["culprits"] == ["H2"]
    trace = trace_of_full(repo)
    assert {1, 4, 5, 7, 11} & set(trace["lines"][name]) == {1, 4, 5}
    assert trace["importLines"][name] == [1, 13]


@pytest.fixture
def many(repo):
    def files(word):
        return {f"src/file{n}.c": f"{word}\n" for n in range(32)}

    repo.commit(files("old") | {"notes.txt": ""})
    repo.write(files("new") | {"src/file20.c": "BUG\n"})
    return repo


@pytest.mark.parametrize(
    ("start", "place", "newline"), [("", "", "\n"), ("\ufeff", "C:\\ci\\job\\", "\r\n")]
)
def test_lcov_leads_the_search(many, tmp_path, start, place, newline):
    records = (f"SF:{place}src/file{n}.c\nDA:1,{int(n == 20)}\nend_of_record\n" for n in range(32))
    report = tmp_path / "lcov.info"
    report.write_bytes((start + "".join(records).replace("\n", newline)).encode())
    command = "--", "sh", "-c", "! grep -rq BUG src"
    led, blind = many.search("--coverage", report, *command), many.search(*command)
    assert culprit_paths(led) == ["src/file20.c"]
    assert culprit_lines(many, blind) == ["BUG"]
    assert led["probes"]["run"] < blind["probes"]["run"]


def test_a_report_that_is_not_lcov_is_refused(many, tmp_path):
    (tmp_path / "coverage.xml").write_text("<coverage/>")
    error = many.search("--coverage", tmp_path / "coverage.xml", "--", *NO_BUG, exits=2)["error"]
    assert error["code"] == "bad-coverage"
