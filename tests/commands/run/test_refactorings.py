"""A slip inside a refactoring is named, and the refactoring stays."""

import json
import subprocess
import sys

import pytest
from support import culprit_paths, needs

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


def test_the_rest_of_the_refactoring_is_not_shown_as_a_witness(moved):
    moved.search(*CHECK)
    assert "in the witness" not in moved.diffbisect("show").stdout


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


def test_a_fix_inside_a_refactoring_is_written_into_base(repo, tmp_path):
    broken, patch = FEES.replace(">= 50", "> 50"), tmp_path / "fix.patch"
    repo.commit({"util.py": broken, "check.py": "import util\n\nassert util.fee5(50) == 0\n"})
    fees = FEES.replace("total", "amount").replace("    ", "  ")
    repo.write({"util.py": "from fees import *\n", "fees.py": fees})
    result = json.loads(repo.diffbisect("fix", "--json", "--patch", patch, *CHECK).stdout)
    (culprit,) = result["culprits"]
    assert all(culprit not in run["off"] for run in result["log"] if run["verdict"] == "PASS")
    text = repo.diffbisect("show").stdout
    assert text.index("-     if total > 50:") < text.index("+     if total >= 50:")
    repo.git("checkout", "util.py")
    repo.git("apply", patch)
    assert (repo.root / "util.py").read_text() == FEES


def test_a_person_is_asked_about_pieces_too(moved):
    moved.diffbisect("start", "--lines")
    while (state := json.loads(moved.diffbisect("status", "--json").stdout)).get("worktree"):
        tried = subprocess.run(CHECK[1:], cwd=state["worktree"], capture_output=True, check=False)
        moved.diffbisect("bad" if tried.returncode else "good")
    assert [(c["path"], c["newLines"]) for c in state["culpritDetails"]] == [("fees.py", 1)]


@needs("node")
def test_a_slip_that_uses_up_the_memory_is_a_failure(repo):
    code = "const all = [];\nfor (let n = 0; n < 3; n += 1) all.push([n]);\n"
    repo.commit({"main.js": code})
    repo.write({"main.js": code.replace("n += 1", "n -= 1"), "notes.txt": "new\n"})
    assert culprit_paths(repo.search("--", "node", "--max-old-space-size=16", "main.js")) == [
        "main.js"
    ]


@needs("javac")
@pytest.mark.slow
def test_a_field_that_was_pulled_up_goes_back_and_the_sorting_stays(repo):
    def child(fields, start, order):
        methods = "".join(f"  int m{n}() {{\n    return {n};\n  }}\n" for n in order)
        constructor = f"  B(int size) {{\n    {start};\n  }}\n"
        return f"class B extends A {{\n{fields}{constructor}{methods}}}\n"

    field, other = "  final int size;\n", "  int other;\n"
    old = child(field, "this.size = size", range(9))
    repo.commit(
        {"A.java": f"class A {{\n{other}}}\n", "B.java": old, "T.java": "class T extends A {}\n"}
    )
    constructor = "  A(int size) {\n    this.size = size;\n  }\n"
    new = child("", "super(size)", reversed(range(9)))
    repo.write({"A.java": f"class A {{\n{other}{field}{constructor}}}\n", "B.java": new})
    repo.search("--lines", "--", "javac", "-J-XX:TieredStopAtLevel=1", "A.java", "B.java", "T.java")
    repo.diffbisect("revert")
    assert (repo.root / "A.java").read_text() == f"class A {{\n{other}}}\n"
    assert (repo.root / "B.java").read_text() == child(
        field, "this.size = size", reversed(range(9))
    )
