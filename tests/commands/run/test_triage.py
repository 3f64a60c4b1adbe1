"""Which of the failing tests did the changes break?"""

import json

import pytest
from support import valid

PYTEST = ("--", "python", "-m", "pytest", "-q")
OLD = "import shop\n\ndef test_fee():\n    assert shop.FEE == 5\n\ndef test_red():\n    assert 0\n"
FLAKY = """import os

def test_flaky():
    if not os.path.exists(os.environ["MARK"]):
        open(os.environ["MARK"], "w").close()
        assert 0
"""


@pytest.fixture
def shop(repo, aside, monkeypatch):
    monkeypatch.setenv("MARK", str(aside / "mark"))
    repo.commit(
        {".gitignore": "__pycache__\n.*_cache\n", "shop.py": "FEE = 5\n", "test_old.py": OLD}
    )
    return repo


def triage(repo, *arguments):
    done = repo.diffbisect("triage", "--json", *arguments)
    result = valid(json.loads(done.stdout))
    assert result["probes"]["run"] <= 6
    names = {key: value for key, value in result["tests"].items() if value}
    return done.returncode, {key: [n.split("::")[-1] for n in names[key]] for key in names}


def test_all_four_kinds_are_told_apart_in_six_runs(shop):
    shop.commit({"test_flaky.py": FLAKY})
    new = "import shop\n\ndef test_new():\n    assert shop.TAX\n"
    shop.write({"shop.py": "FEE = 6\n", "test_new.py": new})
    assert triage(shop, *PYTEST) == (
        3,
        {
            "broken": ["test_fee"],
            "alreadyFailing": ["test_red"],
            "new": ["test_new"],
            "neverPassed": ["test_new"],
            "flaky": ["test_flaky"],
        },
    )


def test_an_old_failure_alone_is_exit_0(shop):
    shop.write({"shop.py": "FEE = 2 + 3\n"})
    assert triage(shop, *PYTEST) == (0, {"alreadyFailing": ["test_red"]})


def test_a_test_behind_an_early_stop_is_found(shop):
    shop.commit({"test_a.py": "def test_first():\n    assert 0\n"})
    shop.write({"shop.py": "FEE = 6\n"})
    assert triage(shop, *PYTEST, "-x")[1]["broken"] == ["test_fee"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("5", (3, {"broken": ["the command"]})),
        ("7", (0, {"alreadyFailing": ["the command"]})),
        ("6", (0, {})),
    ],
)
def test_a_command_with_no_results_is_sorted_as_a_whole(shop, pattern, expected):
    shop.write({"shop.py": "FEE = 6\n"})
    assert triage(shop, "--", "grep", pattern, "shop.py") == expected


def test_text_and_markdown_agree_and_the_last_result_stays(shop, tmp_path):
    shop.write({"shop.py": "FEE = 6\n"})
    text = shop.diffbisect("triage", "--markdown", tmp_path / "page.md", *PYTEST).stdout
    assert text.startswith(
        "The changes broke 1 test.\n\nBroken by the changes:\n  test_old.py::test_fee"
    )
    assert (
        "#### Already failing on base\n\n- `test_old.py::test_red`"
        in (tmp_path / "page.md").read_text()
    )
    assert "No search has finished" in shop.diffbisect("show").stderr
