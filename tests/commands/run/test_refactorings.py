"""A slip inside a refactoring is named, and the refactoring stays."""

import sys

import pytest

FEES = "".join(
    f'def fee{n}(total):\n    """Band {n}."""\n    if total >= {n}0:\n        return 0\n'
    f"    return {n}\n\n\n"
    for n in range(1, 9)
)
CHECK = ("--", sys.executable, "-B", "check.py")


@pytest.fixture
def moved(repo):
    name = "def name():\n    return 'shop'\n"
    shop = "from util import fee5\n\n\ndef price(total):\n    return total + fee5(total)\n"
    check = "from shop import price\n\nassert price(50) == 50\n"
    repo.commit({"util.py": FEES + name, "shop.py": shop, "check.py": check})
    fees = FEES.replace("total", "amount").replace(">= 50", "> 50")
    repo.write({"util.py": name, "fees.py": fees, "shop.py": shop.replace("util", "fees")})
    return repo


def test_the_slip_is_shown_beside_its_old_self(moved, tmp_path):
    result = moved.search(*CHECK)
    (culprit,) = result["culpritDetails"]
    assert (culprit["path"], culprit["newStart"], culprit["ran"]) == ("fees.py", 31, [31])
    assert culprit["movedFrom"] == {"path": "util.py", "line": 31}
    assert result["probes"]["run"] <= 7
    pages = tmp_path / "page.md", tmp_path / "page.html"
    text = moved.diffbisect("show", "--markdown", pages[0], "--html", pages[1]).stdout
    assert text.index("-     if amount >= 50:") < text.index("+     if amount > 50:")
    assert all("moved from util.py:31" in t for t in (text, *(p.read_text() for p in pages)))
    moved.diffbisect("revert")
    assert (moved.root / "fees.py").read_text() == FEES.replace("total", "amount")


def test_resuming_and_running_ahead_change_nothing(moved):
    log = moved.search(*CHECK)["log"]
    resumed = moved.search("--resume", *CHECK)
    assert (resumed["log"], resumed["probes"]["resumed"]) == (log, resumed["probes"]["run"])
    assert moved.search("--jobs", 3, *CHECK)["log"] == log


def test_no_lines_keeps_whole_hunks(moved):
    culprits = moved.search("--no-lines", *CHECK)["culprits"]
    assert len(culprits) > 1
    assert not any("." in name for name in culprits)


def test_of_new_code_the_lines_that_ran_are_shown(repo):
    check = "import os\nif os.path.exists('new.py'):\n    import new\n    assert not new.fee5(50)\n"
    repo.commit({"check.py": check})
    repo.write({"new.py": FEES.replace(">= 50", "> 50")})
    text = repo.diffbisect(*CHECK).stdout
    assert "Look here first; no more is proven." in text
    assert "if total > 50:" in text
    assert "if total >= 40:" not in text
