"""`fix`, `--merge` and `--metric` with the options and formats of `run`."""

import pytest
from probe.common import essence
from questions import ask, each_question

pytestmark = pytest.mark.slow


@each_question
def test_jobs_and_resume_give_the_same_search(repo, question):
    search = question(repo)
    whole = ask(repo, search)
    assert essence(ask(repo, search, "--jobs", 3)) == essence(whole)
    most = whole["probes"]["run"] - 1
    ask(repo, search, "--max-probes", most, exits=3)
    resumed = ask(repo, search, "--resume")
    assert (essence(resumed), resumed["probes"]["resumed"]) == (essence(whole), most)


@each_question
def test_every_format_has_the_line(repo, question):
    details = ask(repo, question(repo), "--stash")["culpritDetails"]
    assert any("." in piece["id"] and "BUG" in piece["diff"] for piece in details)
    assert "BUG" in repo.git("stash", "show", "--patch")
    for option in ((), ("--patch", "-"), ("--markdown", "-"), ("--html", "-")):
        done = repo.diffbisect("show", *option)
        assert done.returncode == 0 and "BUG" in done.stdout
