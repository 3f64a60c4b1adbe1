"""A probe's git sees the user's history and settings, and can change none of them."""

import shutil

import pytest
from notes import edit_notes, notes, shell
from support import Repo, culprit_paths, needs
from worktree.kit import CHECK, sh, snapshot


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
        "git stash drop; git tag probe; git branch -D main; git config core.hooksPath .husky; "
        "echo ours >.git/hooks/pre-push; git reflog expire --expire=now --all; git gc --prune=now"
    )
    assert probe(look) == first
    assert snapshot(tmp_path) == before
    project.git("fsck")


def test_head_and_the_index_describe_the_candidate(project, prober):
    project.write({"added": "new\n"})
    probe = prober(project)
    clean = "git diff-index --quiet HEAD; git diff-files --quiet; git rev-parse -q --verify HEAD^"
    for files, names in (({}, "added notes.txt"), ({"added": None, "x": "1\n"}, "notes.txt x")) * 2:
        listings = "echo $(git ls-files); echo $(git ls-tree --name-only HEAD)"
        output = probe(f"{clean}; {listings}", files, clean=not files)
        assert output.split("\n") == [project.git("rev-parse", "HEAD"), names, names]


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
