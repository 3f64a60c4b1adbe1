"""`--merge`: two branches pass, and their merge fails."""

import subprocess
import sys

import pytest
from notes import NO_BUG, notes
from support import valid

pytestmark = pytest.mark.slow

CHECK = "--", sys.executable, "-B", "check.py"
PRICES = "def net(gross):\n    return gross - 1\n\n\ndef tax(gross):\n    return 1\n"
SHOP = "import prices\n\n\ndef total():\n    return 9\n"
BASE = {
    "prices.py": PRICES,
    "shop.py": SHOP,
    "check.py": "import shop\n\nassert shop.total() == 9\n",
    "notes.txt": notes(),
}
RENAME = {"prices.py": PRICES.replace("net", "after_tax"), "notes.txt": notes({1: "ours"})}
NEW_CALL = {"shop.py": SHOP.replace("9", "prices.net(10)"), "notes.txt": notes({5: "theirs"})}


def fork(repo, ours, theirs, base=BASE):
    repo.commit(base)
    repo.git("switch", "-qc", "topic")
    their_commit = repo.commit(theirs, "Their work")
    repo.git("switch", "-q", "main")
    return repo.commit(ours, "Our work"), their_commit


def origins(result, ids):
    regions = (region for region in result["regions"] if region["id"] in ids)
    return [(region["path"], region.get("side"), region["commits"]) for region in regions]


@pytest.mark.parametrize("is_committed", [False, True])
def test_both_ends_of_a_clash_have_their_side_and_commit(repo, is_committed):
    ours, theirs = fork(repo, RENAME, NEW_CALL)
    if is_committed:
        repo.git("merge", "-q", "--no-edit", "topic")
    before = repo.state()
    result = repo.search(
        *(("--target", "HEAD^!") if is_committed else ("--merge", "topic")), *CHECK
    )
    assert repo.state() == before
    valid(result)
    ends = [("prices.py", "ours", [ours]), ("shop.py", "theirs", [theirs])]
    assert origins(result, result["causes"][0]["witness"]) == ends
    assert [r["side"] for r in result["regions"] if r["path"] == "notes.txt"] == ["ours", "theirs"]
    assert result["merge"] == {
        "ours": {"commit": ours, "verdict": "PASS"},
        "theirs": {"commit": theirs, "verdict": "PASS"},
    }
    for form in ((), ("--html", "-")):
        shown = repo.diffbisect("show", *form).stdout
        for words in ("after_tax", "from ours (", "from theirs (", "Our work", "Their work"):
            assert words in shown
        assert "Each side passes by itself" in shown
    assert "from theirs" in repo.diffbisect("show", "--markdown", "-").stdout


def test_the_printed_command_makes_the_merge_and_mends_it(repo):
    fork(repo, RENAME, NEW_CALL)
    repo.git("switch", "-q", "topic")
    result = repo.search("--merge", "topic", "--target", "main", *CHECK)
    subprocess.run(result["next"], shell=True, cwd=repo.root, check=True)
    assert (repo.root / "notes.txt").read_text() == notes({1: "ours", 5: "theirs"})
    subprocess.run(CHECK[1:], cwd=repo.root, check=True)


def test_a_kept_test_of_the_other_side_is_shown_as_the_other_end(repo):
    fork(repo, RENAME, {"check.py": "import prices\n\nassert prices.net(10) == 9\n"})
    shown = repo.diffbisect("--merge", "topic", *CHECK).stdout
    assert "Each side passes by itself" in shown
    assert "kept in every probe, from theirs (topic)" in shown
    assert "+ assert prices.net(10) == 9" in shown


def test_a_side_that_fails_by_itself_is_named(repo):
    both = {3: "same"}
    fork(repo, {"notes.txt": notes(both | {1: "new"})}, {"notes.txt": notes(both | {6: "BUG"})})
    result = repo.search("--merge", "topic", "--", *NO_BUG)
    assert [side["verdict"] for side in result["merge"].values()] == ["PASS", "FAIL"]
    assert [region["side"] for region in result["regions"]] == ["ours", "ours", "theirs"]
    assert "Theirs (topic) already fails by itself" in repo.diffbisect("show").stdout


def test_a_hunk_that_was_written_while_merging_has_no_side(repo):
    fork(repo, {"notes.txt": notes({1: "new"})}, {"notes.txt": notes({6: "new"})})
    repo.git("merge", "-q", "--no-commit", "topic")
    merge = repo.commit({"notes.txt": notes({1: "new", 3: "BUG", 6: "new"})})
    result = repo.search("--target", "HEAD^!", "--", *NO_BUG)
    assert origins(result, result["culprits"]) == [("notes.txt", None, [merge])]


def test_a_merge_whose_base_fails_is_compared_with_its_first_parent(repo):
    fork(repo, *({"notes.txt": notes({1: word})} for word in ("ours", "theirs", "BUG")))
    repo.git("merge", "-q", "--no-commit", "-s", "ours", "topic")
    repo.commit({"notes.txt": notes({1: "BUG again"})})
    result = repo.search("--target", "HEAD^!", "--", *NO_BUG)
    assert (result["base"]["commit"], result["culprits"]) == (repo.git("rev-parse", "@^"), ["H1"])


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        (["topic"], "merge-conflict", "conflicts in a b.txt and notes.txt."),
        (["main~"], "empty-diff", "nothing to merge"),
        (["nope"], "unknown-revision", "'nope'"),
        (["topic", "--staged"], "usage", "--staged"),
    ],
)
def test_what_cannot_be_merged_is_refused(repo, args, code, words):
    fork(repo, *({"notes.txt": notes({1: word}), "a b.txt": word} for word in ("one", "two")))
    before = repo.state()
    error = repo.search("--merge", *args, "--", "false", exits=2)["error"]
    assert (error["code"], repo.state()) == (code, before)
    assert words in error["message"]


@pytest.mark.parametrize("edit", [("net", "after_tax"), ("fee=1", "fee=2")])
def test_a_new_test_of_new_code_meets_the_other_side(repo, edit):
    prices = "def net(gross, fee=1):\n    return gross - fee\n"
    old_test = "import prices\n\n\ndef test_loads():\n    assert prices\n"
    base = {"prices.py": prices, "test_prices.py": old_test, "notes.txt": notes(count=24)}
    theirs = {
        "shop.py": "import prices\n\n\ndef total():\n    return prices.net(10)\n",
        "test_shop.py": "import shop\n\n\ndef test_total():\n    assert shop.total() == 9\n",
        "notes.txt": notes(dict.fromkeys(range(1, 12), "theirs"), count=24),
    }
    fork(repo, {"prices.py": prices.replace(*edit)}, theirs, base)
    done = repo.diffbisect("--merge", "topic", "--", sys.executable, "-m", "pytest", "-q")
    assert "Each side passes by itself" in done.stdout
    assert "never passed" not in done.stdout
    assert f"+ {prices.replace(*edit).splitlines()[0]}" in done.stdout
    assert "+     return prices.net(10)" in done.stdout


def test_the_other_end_is_found_when_half_of_a_rename_fails_alike(repo):
    library = "half() {\n  echo 1\n}\n\n\nquarter() {\n  half\n}\n"
    base = {"lib.sh": library, "app.sh": "true\n", "notes.txt": notes()}
    ours = {"lib.sh": library.replace("half", "halve")}
    _, theirs = fork(repo, ours, {"app.sh": "half\n", "notes.txt": notes({2: "a", 6: "b"})}, base)
    command = "--", "sh", "-ec", ". ./lib.sh; quarter; . ./app.sh"
    serial, parallel = (
        repo.search("--merge", "topic", "--exit-code-only", "--jobs", jobs, *command)
        for jobs in (1, 2)
    )
    assert serial["log"] == parallel["log"]
    witness = origins(serial, serial["causes"][0]["witness"])
    assert {path for path, *_ in witness} >= {"app.sh", "lib.sh"}
    shown = repo.diffbisect("show").stdout
    assert "+ half\n  written in " + theirs[:10] in shown
    assert "+ halve() {" in shown and "notes.txt" not in shown


@pytest.mark.parametrize("options", [(), ("--lines",)])
def test_no_bystander_is_shown_as_the_other_end(repo, options):
    library = "half() {\n  echo 1\n}\n\n\nquarter() {\n  half\n}\n"
    check = "set -e\n. ./lib.sh\nquarter\n. ./app.sh\n"
    base = {"lib.sh": library, "app.sh": "true\n", "check.sh": check, "notes.txt": notes()}
    ours = {"lib.sh": library.replace("half", "halve"), "notes.txt": notes({7: "ours"})}
    fork(repo, ours, {"app.sh": ": 1\nhalf\n: 2\n", "notes.txt": notes({2: "theirs"})}, base)
    shown = repo.diffbisect("--merge", "topic", *options, "--", "sh", "check.sh").stdout
    assert "+ half\n" in shown and "+ halve() {" in shown
    assert "notes.txt" not in shown
