"""The stated limits, and the likely causes of base and full behaving alike."""

import pytest
from notes import NO_BUG, edit_notes, shell
from worktree.kit import CHECK, only

pytestmark = only("copy")


@pytest.mark.slow
def test_more_than_100_000_hunks_are_refused(repo):
    def files(word):
        text = "".join(f"{word} {line}\nsame {line}\n" for line in range(1000))
        return {f"file{number}": text for number in range(100)} | {"last": f"{word}\n"}

    repo.commit(files("old"))
    repo.write(files("new"))
    error = repo.search("--", "true", exits=2)["error"]
    assert error["code"] == "too-many-regions"
    assert "100,000" in error["message"]


@pytest.mark.slow
def test_a_file_over_32_mib_is_one_region(repo):
    filler = ("x" * 1023 + "\n") * 32 * 1024
    repo.commit({"notes.txt": f"old\n{filler}old\n"})
    repo.write({"notes.txt": f"BUG\n{filler}new\n"})
    result = repo.search("--confirm", 0, "--", *NO_BUG)
    assert (result["culprits"], len(result["regions"])) == (["H1"], 1)


@pytest.mark.parametrize(
    ("files", "args", "words"),
    [
        ({}, shell(f"cd ROOT && {CHECK}"), "tests your checkout and not the candidate"),
        ({"dist/notes": "BUG"}, shell("! grep -q BUG dist/notes"), "built earlier, such as dist"),
        ({"yarn.lock": "2"}, shell("true"), "packages in yarn.lock differ"),
        ({"dist/x": ""}, ("--without", "dist", *shell("cat dist/x")), "--without leaves out"),
        ({"local.cfg": ""}, shell("cat local.cfg && false"), "local.cfg, which is untracked"),
        ({"../sibling": ""}, shell("cat ../sibling"), "../sibling, which is outside"),
    ],
)
def test_the_likely_cause_comes_first(repo, files, args, words):
    repo.write({".gitignore": "dist\n"})
    edit_notes(repo, {3: "BUG"})
    repo.write(files)
    args = [arg.replace("ROOT", str(repo.root)) for arg in args]
    assert words in repo.search(*args, exits=2)["error"]["message"].splitlines()[1]


def test_a_passing_run_is_not_said_to_lack_a_file_that_it_names(repo):
    edit_notes(repo, {3: "BUG"})
    repo.write({"new_test.py": ""})
    error = repo.search("--", "ls", exits=2)["error"]
    assert error["code"] == "full-does-not-fail"
    assert "untracked" not in error["message"]
