"""`git diffbisect fix`: base fails and full passes."""

import json
import subprocess
import sys

import pytest
from notes import NO_BUG, notes, shell
from support import culprit_paths, valid

pytestmark = pytest.mark.slow

OLD = '''"""Prices."""

RATE = 1


def unused():
    return 0


def price(amount):
    return int(amount)
'''
NEW = (
    OLD.replace('."""\n', '."""\nfrom helpers import nearest\n')
    .replace("return 0", "return None")
    .replace("int(amount)", "nearest(amount)")
)
HELPERS = "def nearest(amount):\n    return round(amount)\n"
CHECK = "from shop import price\n\nassert price(1.9) == 2\n"


def fix(repo, *args, exits=0):
    done = repo.diffbisect("fix", "--json", *args)
    assert done.returncode == exits, done.stderr
    return valid(json.loads(done.stdout))


def fixed_notes(repo):
    repo.commit({"notes.txt": notes({6: "BUG"})})
    repo.write({"notes.txt": notes(word="new")})


def test_a_backport_has_its_helper_and_import_and_applies_to_base(repo, tmp_path):
    old = repo.commit({"shop.py": OLD, "notes.txt": notes()})
    helper = repo.commit({"helpers.py": HELPERS, "notes.txt": notes(word="new")})
    mend = repo.commit({"shop.py": NEW, "test_shop.py": CHECK}, "Round prices")
    before, patch = repo.state(), tmp_path / "fix.patch"
    command = sys.executable, "-B", "test_shop.py"
    result = fix(repo, "--target", f"{old}..main", "--patch", patch, "--", *command)
    assert repo.state() == before
    assert result["question"] == "fixed"
    assert culprit_paths(result) == ["helpers.py", "shop.py", "shop.py"]
    commits = [r["commits"] for r in result["regions"] if r["id"] in result["culprits"]]
    assert commits == [[helper], [mend], [mend]]
    assert (len(result["kept"]), result["log"][0]["purpose"]) == (1, "base")
    shown = repo.diffbisect("show").stdout
    assert "+     return nearest(amount)" in shown
    assert "Round prices" in shown
    for text in (shown, repo.diffbisect("show", "--html", "-").stdout.partition("<header>")[2]):
        assert "evert" not in text.partition("<script>")[0]
    subprocess.run(result["next"], shell=True, cwd=repo.root, check=True)
    assert (repo.root / "shop.py").read_text() == NEW.replace("None", "0")
    repo.write({"test_shop.py": CHECK})
    subprocess.run(command, cwd=repo.root, check=True)


def test_the_stash_entry_holds_the_fix_and_revert_refuses(repo):
    fixed_notes(repo)
    assert fix(repo, "--stash", "--", *NO_BUG)["culprits"] == ["H6"]
    assert repo.diffbisect("revert").returncode == 2
    repo.git("checkout", "notes.txt")
    repo.git("stash", "apply")
    assert (repo.root / "notes.txt").read_text() == notes({6: "new"})


def test_lines_and_jobs_give_the_one_line_that_fixes(repo, tmp_path):
    repo.commit({"notes.txt": "a 1\nBUG 2\nc 3\n--\nold\n"})
    repo.write({"notes.txt": "A 1\nB 2\nC 3\n--\nnew\n"})
    serial = fix(repo, "--lines", "--", *NO_BUG)
    result = fix(repo, "--lines", "--jobs", 3, "--patch", tmp_path / "p", "--", *NO_BUG)
    assert (result["culprits"], result["log"]) == (["H1.2"], serial["log"])
    assert repo.diffbisect("show", "--html", "-").returncode == 0
    repo.git("checkout", "notes.txt")
    repo.git("apply", tmp_path / "p")
    assert (repo.root / "notes.txt").read_text() == "a 1\nB 2\nc 3\n--\nold\n"


def test_a_changed_test_is_the_fix_where_base_passes_with_it(repo):
    repo.commit({"test_it.sh": "exit 1\n", "notes.txt": notes()})
    repo.write({"test_it.sh": "exit 0\n", "notes.txt": notes(word="new")})
    assert culprit_paths(fix(repo, "--", "sh", "test_it.sh")) == ["test_it.sh"]
    assert "The test was changed, and not the code" in repo.diffbisect("show").stdout


def test_a_suite_ignores_what_fails_on_both_sides(repo):
    tests = "import shop\n\ndef test_price():\n    assert shop.price(1.9) == 2\n"
    tests += "\ndef test_never():\n    assert False\n"
    repo.commit({"shop.py": OLD, "test_shop.py": tests})
    repo.write({"shop.py": NEW, "helpers.py": HELPERS})
    result = fix(repo, "--", sys.executable, "-m", "pytest", "-q")
    assert culprit_paths(result) == ["helpers.py", "shop.py", "shop.py"]
    assert result["tests"]["alreadyFailing"] == ["test_shop.py::test_never"]


def test_run_prints_the_fix_command_and_it_works(repo):
    fixed_notes(repo)
    done = repo.diffbisect("--fast", "--", *NO_BUG)
    assert done.returncode == 2
    command = done.stderr.splitlines()[-1]
    assert command == "  git diffbisect fix --fast -- sh -c '! grep -q BUG notes.txt'"
    assert "git diffbisect fix" not in repo.diffbisect("--", "true").stderr


@pytest.mark.parametrize(
    ("script", "code"), [("true", "base-does-not-fail"), ("false", "full-does-not-pass")]
)
def test_sides_that_behave_alike_are_refused(repo, script, code):
    fixed_notes(repo)
    assert fix(repo, *shell(script), exits=2)["error"]["code"] == code
