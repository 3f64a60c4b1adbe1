"""For each of the other questions, a small search whose answer is the line that holds BUG."""

import json

import pytest
from notes import NO_BUG, notes, shell
from support import valid

MARKED = {3: "fine\nBUG\nfine"}


def fix(repo):
    repo.commit({"notes.txt": notes(MARKED, count=4)})
    repo.write({"notes.txt": notes(word="new", count=4)})
    return "fix", "--lines", "--", *NO_BUG


def merge(repo):
    repo.commit({"notes.txt": notes(count=4), "banned": "nothing\n"})
    repo.git("switch", "-qc", "topic")
    repo.commit({"notes.txt": notes({1: "new", **MARKED}, count=4)})
    repo.git("switch", "-q", "main")
    repo.commit({"banned": "BUG\n"})
    return "run", "--merge", "topic", "--lines", *shell("! grep -qf banned notes.txt")


def metric(repo):
    repo.commit({"notes.txt": notes(count=4)})
    repo.write({"notes.txt": notes(MARKED, "new", count=4)})
    return "run", "--metric", r"(\d+) bugs", "--lines", *shell("echo $(grep -c BUG notes.txt) bugs")


each_question = pytest.mark.parametrize("question", [fix, merge, metric])


def ask(repo, search, *options, exits=0):
    subcommand, *rest = search
    done = repo.diffbisect(subcommand, "--json", *options, *rest)
    assert done.returncode == exits, done.stderr
    return valid(json.loads(done.stdout))
