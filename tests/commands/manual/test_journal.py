import shutil
from pathlib import Path

import pytest
from commands.manual.person import BUGGY, CHECK, answer, refused, say, worktree_of
from support import culprit_paths

pytestmark = pytest.mark.slow

JOURNAL = ".git/diffbisect/manual/journal.jsonl"
DAMAGE = {
    "garbage": lambda text: b"\xff\x00 not json\n",
    "empty": lambda text: b"",
    "missing": lambda text: None,
    "terms": lambda text: text.replace(b'"sides"', b'"other"'),
    "verdict": lambda text: text.replace(b'"code":0', b'"code":7'),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_journal_is_refused_and_reset_clears_it(pages, damage):
    before = pages.state()
    say(pages, "start")
    worktree_of(say(pages, "good")).write({"note.txt": "mine\n"})
    pages.write({JOURNAL: DAMAGE[damage]((pages.root / JOURNAL).read_bytes())})
    for word in ("status", "bad", "start"):
        error = refused(pages, word)
        assert error["code"] == "damaged-journal" and "git diffbisect reset" in error["message"]
    done = pages.diffbisect("reset")
    assert done.returncode == 0 and ".patch" in done.stderr
    assert pages.state() == before
    assert say(pages, "start")["answers"] == 0


def test_torn_last_line_loses_only_that_answer(pages):
    say(pages, "start")
    answer(pages, times=3)
    pages.write({JOURNAL: (pages.root / JOURNAL).read_bytes()[:-9]})
    states = answer(pages)
    assert (states[0]["answers"], culprit_paths(states[-1])) == (2, [BUGGY])


def test_damaged_note_of_the_worktree_is_no_obstacle(pages):
    state = say(pages, "start")
    note = worktree_of(state).root.parent / "contents.json"
    note.write_text("{")
    assert say(pages, "status") == state
    note.write_text("[]")
    assert pages.diffbisect("reset").returncode == 0


def test_pruned_changes_are_explained(pages):
    pages.git("worktree", "remove", "--force", say(pages, "start")["worktree"])
    pages.git("gc", "-q", "--prune=now")
    assert refused(pages, "status")["code"] == "search-lost"
    assert pages.diffbisect("reset").returncode == 0


def test_finished_search_never_hinders_a_later_one(pages):
    say(pages, "start")
    answer(pages)
    pages.git("gc", "-q", "--prune=now")
    pages.write({"pages/p00.txt": "newer\n"})
    assert culprit_paths(pages.search("--", *CHECK)) == [BUGGY]
    assert say(pages, "start")["answers"] == 0


def test_version_1_journal_keeps_opening(pages):
    """Never write this file anew: it stands for the searches that users have under way."""
    pages.commit()
    (pages.root / JOURNAL).parent.mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("journal-v1.jsonl"), pages.root / JOURNAL)
    states = answer(pages)
    assert states[0]["answers"] == 4
    assert culprit_paths(states[-1]) == [BUGGY]
