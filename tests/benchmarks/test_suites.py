"""The scorer of whole suites, on a project whose history is three commits."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def prices(tax, tip):
    return {"prices.sh": f"tax={tax}\n\n\ntip={tip}\n"}


@pytest.fixture
def case(repo, tmp_path):
    test = {"test.sh": ". ./prices.sh; [ $tax = 7 ]\n"}
    repo.commit(prices(0, 1) | test)
    repo.commit(prices(7, 1) | {"docs/guide.md": "old\n"}, "Fix the tax")
    repo.commit(prices(7, 2) | {"docs/guide.md": "new\n"})
    fix, head = repo.git("rev-parse", "HEAD^", "HEAD").split()
    file = tmp_path / "cases/shop/case.toml"
    file.parent.mkdir(parents=True)
    file.write_text(f"""
        source = "{repo.root}"
        base = "{fix}"
        head = "{head}"
        language = "shell"
        adapt = "rm -r docs"
        command = "sh test.sh"
        revert_lines = 2
        reversed = [{{commit = "{fix}", path = "prices.sh"}}]
        places = [{{path = "prices.sh", lines = [1, 1]}}]
    """)
    return file


def scorer(case, *args):
    command = [sys.executable, "-m", "benchmarks.suites", *args, "--cases", case.parents[1]]
    return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)


@pytest.mark.parametrize(("place", "solved"), [("[1, 1]", True), ("[4, 4]", False)])
def test_a_case_is_built_from_its_source_and_scored(case, tmp_path, place, solved):
    case.write_text(case.read_text().replace("[1, 1]", place))
    done = scorer(case, "--json", tmp_path / "rows.json")
    assert done.returncode == 0, done.stderr
    (row,) = json.loads((tmp_path / "rows.json").read_text())
    assert (row["hunks"], row["lines"], row["passes"], row["solved"]) == (2, 2, True, solved)


def test_an_unsound_case_is_named(case):
    assert scorer(case, "verify").stdout == "shop: sound\n"
    case.write_text(case.read_text().replace("sh test.sh", "true"))
    done = scorer(case, "verify")
    assert (done.returncode, done.stdout) == (1, "shop: full passes\n")
