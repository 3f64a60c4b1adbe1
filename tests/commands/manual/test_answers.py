import math

import pytest
from commands.manual.person import (
    BUGGY,
    CHECK,
    answer,
    break_pages,
    look,
    refused,
    say,
    worktree_of,
)
from support import culprit_paths

pytestmark = pytest.mark.slow


def test_person_finds_the_hunk_in_one_place_and_nothing_is_touched(pages):
    pages.git("add", "pages/p03.txt")
    before = pages.state()
    started = pages.diffbisect("start")
    *waiting, result = answer(pages)
    assert (result["status"], culprit_paths(result)) == ("complete", [BUGGY])
    assert [state["answers"] for state in waiting] == list(range(len(waiting)))
    (place,) = {state["worktree"] for state in waiting}
    assert place in started.stdout and "steps left" in started.stdout
    assert not worktree_of(waiting[0]).root.exists()
    assert pages.state() == before
    assert say(pages, "status") == say(pages, "show") == result
    assert refused(pages, "good")["code"] == "search-finished"


@pytest.mark.parametrize("buggy", [0, 23, 63])
def test_estimate_is_close_and_the_steps_are_few(repo, buggy):
    break_pages(repo, 64, [f"pages/p{buggy:02}.txt"])
    say(repo, "start")
    *waiting, _ = answer(repo)
    errors = [state["stepsLeft"] - (len(waiting) - state["answers"]) for state in waiting]
    assert max(map(abs, errors)) <= 2, errors
    assert min(state["stepsLeft"] for state in waiting) >= 1
    assert len(waiting) <= 4 + math.log2(64)


def test_two_bugs_in_a_range_name_their_commit(repo):
    bugs = ["pages/p01.txt", "pages/p06.txt"]
    break_pages(repo, 8, bugs)
    commit = repo.commit()
    say(repo, "start", "--target", "HEAD^!")
    result = answer(repo)[-1]
    assert culprit_paths(result) == bugs
    assert [r["commits"] for r in result["regions"] if r["path"] in bugs] == [[commit]] * 2


def test_lines_goes_inside_the_hunk(repo):
    repo.commit({BUGGY: "top\n"})
    repo.write({BUGGY: "top\none\ntwo\ncrooked\nfour\n", "pages/other.txt": "x\n"})
    say(repo, "start", "--lines")
    assert answer(repo)[-1]["culprits"] == ["H2.3"]


def test_everything_can_be_typed_inside_the_worktree(pages):
    worktree = worktree_of(say(pages, "start"))
    result = answer(pages, inside=True)[-1]
    assert culprit_paths(result) == [BUGGY]
    assert say(worktree, "show", cwd="pages")["culprits"] == result["culprits"]
    assert worktree.diffbisect("why").returncode == 0
    assert worktree.diffbisect("revert").returncode == 0
    assert (pages.root / BUGGY).read_text() == "old\n"
    ended = worktree.diffbisect("reset")
    assert ended.returncode == 0 and f"cd {pages.root}" in ended.stderr
    assert not worktree.root.exists()


def test_skipped_candidates_are_worked_around(pages):
    def judge(worktree):
        first, second = ((worktree.root / f"pages/p0{n}.txt").read_text() for n in (7, 8))
        return "skip" if first != second else look(worktree)

    say(pages, "start")
    assert culprit_paths(answer(pages, judge)[-1]) == [BUGGY]
    assert " skip " in pages.diffbisect("log").stdout


def test_skipping_everything_ends_in_a_cluster(repo):
    break_pages(repo, 2, ["pages/p01.txt"])
    say(repo, "start")
    for word in ("good", "bad", "skip"):
        say(repo, word)
    result = say(repo, "skip", exits=3)
    assert (result["culprits"], result["cluster"]) == ([], ["H1", "H2"])


def test_wrong_answer_is_taken_back_even_after_the_end(pages):
    say(pages, "start")
    assert refused(pages, "undo")["code"] == "nothing-to-undo"
    state = answer(pages, times=2)[-1]
    log, worktree = pages.diffbisect("log").stdout, worktree_of(state)
    assert [line.split()[:2] for line in log.splitlines()] == [["1", "good"], ["2", "bad"]]
    shown = worktree.git("rev-parse", "HEAD^{tree}")
    say(pages, "good" if look(worktree) == "bad" else "bad")
    assert say(pages, "undo") == state
    assert worktree.git("rev-parse", "HEAD^{tree}") == shown
    assert pages.diffbisect("log").stdout == log
    *_, last, result = answer(pages)
    assert say(pages, "undo") == last
    assert refused(pages, "start")["code"] == "search-under-way"
    assert answer(pages)[-1] == result


def test_impossible_first_answers_are_not_recorded(pages):
    say(pages, "start")
    assert refused(pages, "bad")["code"] == "base-does-not-pass"
    assert "skipped" in refused(pages, "skip")["message"]
    say(pages, "good")
    assert refused(pages, "good")["code"] == "full-does-not-fail"
    assert say(pages, "status")["answers"] == 1


@pytest.mark.parametrize("word", ["good", "bad", "skip", "undo", "status"])
def test_verdict_without_a_search(pages, word):
    assert "git diffbisect start" in refused(pages, word)["message"]


def test_refused_start_leaves_no_search(repo):
    repo.commit({"a": "a", ".gitignore": "big\n"})
    assert refused(repo, "start")["code"] == "empty-diff"
    repo.write({"a": "b", "big": "x"})
    before = repo.state()
    assert refused(repo, "start", "--max-copy", "0")["code"] == "too-much-to-copy"
    assert refused(repo, "status")["code"] == "no-search"
    assert repo.state() == before


@pytest.mark.parametrize("inside", [False, True])
def test_command_finishes_the_search(pages, inside):
    afresh = pages.search("--", *CHECK)
    before = pages.state()
    say(pages, "start")
    worktree = worktree_of(answer(pages, times=5)[-1])
    result = (worktree if inside else pages).search("--", *CHECK)
    assert culprit_paths(result) == [BUGGY]
    assert result["probes"]["run"] < afresh["probes"]["run"]
    assert refused(pages, "status")["code"] == "no-search"
    assert worktree.root.exists() == inside
    pages.diffbisect("reset")
    assert pages.state() == before


def test_run_on_another_diff_leaves_the_search_alone(pages):
    state = say(pages, "start")
    pages.git("add", BUGGY)
    assert culprit_paths(pages.search("--staged", "--", *CHECK)) == [BUGGY]
    assert say(pages, "status") == state


def test_run_after_further_edits_searches_those(pages):
    state = say(pages, "start")
    pages.write({"later.txt": "1\n"})
    result = pages.search("--", *CHECK)
    assert "later.txt" in [region["path"] for region in result["regions"]]
    assert say(pages, "status") == state


def test_result_has_every_format(pages, tmp_path):
    say(pages, "start")
    answer(pages)
    done = pages.diffbisect("show", "--html", tmp_path / "r.html", "--patch", tmp_path / "r.patch")
    assert done.returncode == 0, done.stderr
    assert f"{BUGGY}:1" in done.stdout
    page = (tmp_path / "r.html").read_text()
    assert "crooked" in page and "exit None" not in page
    pages.git("apply", tmp_path / "r.patch")
    assert look(pages) == "good"
