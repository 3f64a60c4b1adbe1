"""A probe's git sees the user's history and settings, and can change none of them."""

import shutil

import pytest
from notes import edit_notes, notes, shell
from support import Repo, culprit_paths, needs
from worktree.kit import CHECK, OR_ABORT, sh, snapshot


@pytest.fixture
def project(repo):
    edit_notes(repo, {2: "BUG"}, count=3)
    return repo


def test_it_starts_with_the_users_refs_stash_settings_and_hooks(project, prober, tmp_path):
    project.git("tag", "-am", "One", "v1")
    project.git("update-ref", "refs/remotes/origin/main", "HEAD")
    project.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
    project.git("stash", "store", "-m", "precious", project.git("stash", "create"))
    project.git("config", 'odd.a "b".c.key', 'two\nlines \\ "#;')
    (tmp_path / "work").write_text("[at]\nwork\n")
    project.git("config", "--global", f"includeIf.gitdir:{project.root}/.path", f"{tmp_path}/work")
    project.write({".git/hooks/pre-commit": "hook\n"})
    script = (
        "git describe --abbrev=0; git symbolic-ref refs/remotes/origin/HEAD; git stash list; "
        "git config 'odd.a \"b\".c.key'; git config --bool at.work; cat .git/hooks/pre-commit"
    )
    assert prober(project)(script) == sh(project, script).strip()


def test_what_a_probe_does_to_it_is_thrown_away(project, prober, tmp_path):
    project.git("stash", "store", "-m", "precious", project.git("stash", "create"))
    project.write({"../hooks/pre-push": "theirs\n"})
    shutil.rmtree(project.root / ".git/hooks")
    (project.root / ".git/hooks").symlink_to(tmp_path / "hooks")
    before, probe = snapshot(tmp_path), prober(project)
    look = "git for-each-ref; git stash list; git config --local -l; cat .git/hooks/*"
    first = probe(look)
    probe(
        "git switch -qc probe; "
        "git stash drop; git tag probe; git branch -D main; git config core.hooksPath .husky; "
        "echo ours >.git/hooks/pre-push; git reflog expire --expire=now --all; git gc --prune=now"
    )
    assert probe(look) == first
    assert snapshot(tmp_path) == before
    project.git("fsck")


def test_what_the_user_has_not_committed_is_so_in_a_probe(project, prober):
    project.git("stash", "-q")
    project.commit({"staged": "1\n", "both": "1\n", "gone": "1\n", "hidden": "1\n"})
    project.git("switch", "-qc", "topic/one")
    project.git("update-index", "--skip-worktree", "hidden")
    project.write({"staged": "2\n", "both": "2\n", "added": "2\n"})
    project.git("add", "staged", "both", "added")
    project.write({"both": "3\n", "added": "3\n", "gone": None, "hidden": "3\n", "new": "3\n"})
    probe = prober(project)
    look = "git status -sb; git rev-parse HEAD; git diff-files --name-only; git diff --cached"
    for _ in range(2):
        assert probe(look) == sh(project, look).strip()
        reverted = {"staged": "1\n", "added": None, "gone": "1\n", "new": None}
        assert probe("git status -sb", reverted, clean=True) == "## topic/one\nMM both"


def test_what_the_user_has_committed_is_so_of_the_candidate(project, prober):
    project.commit({"added": "new\n"})
    project.write({"notes.txt": "edited\n"})
    probe, parent = prober(project), project.git("rev-parse", "HEAD^")
    look = "git status -sb; git rev-parse HEAD^; echo $(git ls-tree --name-only HEAD)"
    for files, names in (({}, "added notes.txt"), ({"added": None, "x": "1\n"}, "notes.txt x")) * 2:
        assert probe(look, files).split("\n") == ["## main", " M notes.txt", parent, names]


@pytest.mark.parametrize("side", [("--target", "main..topic"), ("--merge", "topic")])
def test_commits_are_searched_on_their_branch(project, side):
    project.git("switch", "-qc", "topic")
    project.commit({})
    project.git("switch", "-q", "main")
    branch = "topic" if "--target" in side else "main"
    test = f'test "$(git status -sb)" = "## {branch}" {OR_ABORT}; {CHECK}'
    assert project.search(*side, *shell(test))["culprits"] == ["H2"]


def test_files_and_folders_have_the_users_permissions(project, prober):
    project.commit({"keys/key": "1\n", "tool": "1\n", ".gitignore": "own\n", "own/key": ""})
    sh(project, "chmod 700 keys own; chmod 400 keys/key; chmod 750 tool")
    probe, look = prober(project), "echo $(ls -ld keys keys/key tool | cut -c2-10)"
    assert probe("ls -ld own").startswith("drwx------")
    for _ in range(2):
        assert probe(f"{look}; chmod -R 777 keys tool") == "rwx------ r-------- rwxr-x---"
        assert probe(look, {"keys/key": "2\n", "tool": "2\n"}) == "rwx------ r-------- rw-r-----"


def test_a_program_stays_one_where_git_ignores_modes(project, prober):
    project.git("config", "core.fileMode", "false")
    sh(project, "chmod +x notes.txt")
    prober(project)("test -x notes.txt")


def test_objects_that_the_user_borrows_are_found_too(project, prober, tmp_path):
    project.git("clone", "-q", "--shared", ".", str(tmp_path / "clone"))
    clone = Repo(tmp_path / "clone")
    clone.write({"notes.txt": "new\n"})
    assert prober(clone)("git show main:notes.txt") == notes(count=3).strip()


def test_a_setting_that_git_status_hides_is_in_every_probe(project):
    project.git("stash", "-q")
    project.commit({"settings": "unset\n"})
    project.git("stash", "pop", "-q")
    project.git("update-index", "--skip-worktree", "settings")
    project.write({"settings": "local\n"})
    result = project.search(*shell(f"grep -q local settings && {CHECK}"))
    assert (result["culprits"], result["kept"]) == (["H2"], ["H4"])


@pytest.mark.slow
@needs("git-crypt")
def test_encrypted_files_are_readable(repo):
    sh(repo, "git-crypt init")
    repo.commit({".gitattributes": "vault filter=git-crypt\n", "vault": "secret\n"})
    edit_notes(repo, {2: "BUG"}, count=2)
    result = repo.search(*shell(f"grep -q secret vault && {CHECK}"))
    assert culprit_paths(result) == ["notes.txt"]
