"""Bad input gets a sentence, the right exit code and no traceback."""

import subprocess

import pytest
from notes import NO_BUG, edit_notes, shell
from support import Repo

pytestmark = pytest.mark.slow


def refused(repo, *args, exits=2):
    done = repo.diffbisect(*args)
    assert (done.returncode, done.stdout) == (exits, "")
    assert "Traceback" not in done.stderr
    message = repo.search(*args, exits=exits)["error"]["message"]
    assert message.partition(" See `")[0] in done.stderr
    return done.stderr


def test_not_a_repository(tmp_path):
    assert "not in a git working tree" in refused(Repo(tmp_path), "--", "true", exits=1)


def test_no_commits(repo):
    assert "no commits yet" in refused(repo, "--", "true")


def test_empty_diff(repo):
    repo.commit({"a": "1\n"})
    assert "nothing to search" in refused(repo, "--", "true")


def test_merge_conflicts(repo):
    repo.commit({"a": "1\n"})
    repo.git("switch", "-qc", "other")
    repo.commit({"a": "2\n"})
    repo.git("switch", "-q", "main")
    repo.commit({"a": "3\n"})
    subprocess.run(["git", "merge", "other"], cwd=repo.root, capture_output=True)
    assert "merge conflicts" in refused(repo, "--", "true")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--target", "nope", "--", *NO_BUG], "'nope' names no commit"),
        (["--base", "--all", "--", *NO_BUG], "'--all' names no commit"),
        (["--target", "main..nope", "--", *NO_BUG], "'nope' names no commit"),
        (["--base", "main", "--target", "main..main", "--", *NO_BUG], "drop --base"),
        (["--staged", "--target", "main", "--", *NO_BUG], "drop one"),
        (["--fast", "--minimal", "--", *NO_BUG], "drop one"),
        (["--timeout", "-3", "--", *NO_BUG], "not a duration"),
        (["--match", "(", "--", *NO_BUG], "not a regular expression"),
        (["--keep", ".", "--", *NO_BUG], "covers every change"),
        (["--without", "../x", "--", *NO_BUG], "not inside the project"),
        (["--patch", "no/such/dir", "--", *NO_BUG], "cannot write"),
        (["--", "no-such-program"], "'no-such-program' was not found"),
        ([], "git diffbisect -- npm test"),
        (shell("echo always broken; false"), "| always broken"),
        (shell("true"), "passes with all the changes"),
    ],
)
def test_refusals(repo, args, words):
    edit_notes(repo, {3: "BUG"})
    before = repo.state()
    assert words in refused(repo, *args)
    assert repo.state() == before


def test_a_commands_output_cannot_steer_the_terminal(repo):
    edit_notes(repo, {3: "BUG"})
    message = refused(repo, *shell(r"printf '\033]0;title\007\033[2Jbroken\010\n'; false"))
    assert "| broken\\x08" in message
    assert "\x1b" not in message
