"""A runner reports each test, and runs a focus, however its Python is started."""

import sys
from dataclasses import astuple
from pathlib import Path

import pytest
from worktree.kit import UNITTESTS

from git_diffbisect.ecosystems import runners
from git_diffbisect.failure import results

pytestmark = pytest.mark.slow

_NO_VENV = Path(sys.base_prefix, "bin/python3")


@pytest.mark.parametrize(
    "python", ["python", "PYTHONPATH=src python", _NO_VENV, f"PYTHONPATH=src {_NO_VENV}"]
)
def test_results_and_focus(repo, prober, python):
    repo.commit({"test_it.py": UNITTESTS, "notes.txt": "BUG"})
    script = f"{python} -m unittest"
    probe = prober(repo, script=script)
    results = tuple(sorted(probe.run(script, reads_tests=True).results, key=lambda r: r.passed))
    assert [result.passed for result in results] == [False, True]
    focused = probe.run(script, reads_tests=True, focus=(results[1].test,))
    assert (focused.code, focused.results) == (0, results[1:])


def test_the_users_own_site_packages_still_load(repo, prober):
    version = "{}.{}".format(*sys.version_info)
    packages = Path.home() / f".local/lib/python{version}/site-packages"
    repo.commit({f"{packages}/usercustomize.py": "print(1)", f"{packages}/mine.py": "print(2)"})
    script = f"PYTHONPATH=src {_NO_VENV} -c 'import mine'"
    assert prober(repo, script=script)(script) == "1\n2"


def test_a_report_that_the_command_writes_is_read(repo, prober):
    repo.commit({".gitignore": "out\n"})
    repo.write({"out/old.tap": "1..1\nok 1 - old\n"})
    run = prober(repo).run("printf '1..1\\nnot ok 1 - new\\n' >out/new.tap", reads_tests=True)
    assert {result.test.suite for result in run.results} == {"out/new.tap"}


def test_the_root_is_cut_only_from_the_start_of_a_path_in_a_result(repo, prober, monkeypatch):
    def collect(plan, output):
        text = f"{plan.root}/src{repo.root}/a"
        return [results.Result(results.Test("r", text, text, "s", 2, text), False, text, True)]

    repo.commit({"a": ""})
    monkeypatch.setattr(runners, "collect", collect)
    text = f"src{repo.root}/a"
    run = prober(repo).run(f"echo $PWD/{text}", reads_tests=True)
    assert run.output == f"{text}\n"
    assert astuple(run.results[0]) == (("r", text, text, "s", 2, text), False, text, True)
