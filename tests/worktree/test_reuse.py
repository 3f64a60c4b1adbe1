"""A worktree is reused, and nothing of one probe misleads the next."""

import re
import sys
from pathlib import Path

import pytest
from notes import NO_BUG, edit_notes, notes, shell
from support import culprit_paths
from worktree.kit import CHECK, OR_ABORT, only, snapshot, temporary_files

pytestmark = pytest.mark.slow

_PRISTINE = (
    'test "$(cat src/a src/deep/b)" = "$(printf "a\\nb")" -a ! -x src/a -a ! -L src '
    '-a "$(echo * src/* src/deep/*)" = "notes.txt src src/a src/deep src/deep/b" '
    '&& test "$(git log -1 --format=%s)" != probe '
    '&& test "$(git status --porcelain)" = " M notes.txt"'
)


@pytest.fixture
def project(repo):
    repo.write({"src/a": "a\n", "src/deep/b": "b\n", ".gitignore": "*.out\n"})
    edit_notes(repo, {2: "BUG"}, count=3)
    return repo


@pytest.mark.parametrize(
    "damage",
    [
        "cp -p src/a $TMPDIR; echo x >src/a; touch -r $TMPDIR/a src/a; echo BUG >>notes.txt",
        "chmod +x src/a; mkdir -p junk/x; touch junk/x/y src/deep/junk; chmod 0 junk/x src/deep",
        "rm src/a; mkdir src/a; rm -r src/deep; mkfifo src/deep",
        "rm -r src; ln -s OUTSIDE src",
        "mv src moved; cp -r moved src; echo x >src/deep/b",
        "echo x >src/a; touch junk; git add -A; git commit -qm probe",
        "rm .git; git init -q; git init -q src/nested",
        "echo '*' >.gitignore; touch junk",
        'rm -rf "$PWD"',
        "chmod 0 .",
        'rm -rf "$(git rev-parse --absolute-git-dir)"',
    ],
)
@pytest.mark.parametrize("size", ["small", "large enough to be watched"])
def test_damage_is_undone(project, prober, tmp_path, monkeypatch, damage, size):
    if size != "small":
        monkeypatch.setattr("git_diffbisect.worktree.start._WORTH_WATCHING", 0)
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "a").write_text("not ours\n")
    before, probe = snapshot(tmp_path), prober(project)
    for files in ({}, {"notes.txt": "other\n"}):
        probe.run(f"set +e; {damage.replace('OUTSIDE', str(outside))}", files)
        probe(_PRISTINE, files)
    assert snapshot(tmp_path) == before


def test_a_large_tree_is_mended_in_folders_that_come_and_go(project):
    project.commit({f"bulk/{number}": "" for number in range(1000)})
    edit_notes(project, {7: "BUG"})
    project.write({"added/deep/file": "new\n"})
    mapped = "import mmap; f = open('src/a', 'r+b'); mmap.mmap(f.fileno(), 1)[0] = 7"
    sound = "grep -q a src/a && ! grep -rqs probe added"
    damage = "test ! -d added || echo probe | tee added/deep/file >added/deep/junk"
    test = f'{sound} {OR_ABORT}; {damage}; {sys.executable} -Sc "{mapped}"; {CHECK}'
    assert culprit_paths(project.search(*shell(test))) == ["notes.txt"]


def test_what_a_probe_writes_where_the_candidate_lacks_a_file_is_undone(project, prober):
    project.write({"added/file": "new\n"})
    probe, without = prober(project), {"added/file": None}
    for files, expected in ((without, ""), ({}, "new"), (without, ""), (without, ""), ({}, "new")):
        litter = "mkdir -p added; echo probe | tee added/file >added/x"
        assert probe(f"test ! -e added || cat added/*; {litter}", files) == expected


def test_ignored_output_survives_until_a_clean_probe(project, prober):
    project.write({"mine.out": "user\n", "dist.out/kept": "", "dist.out/deleted": ""})
    probe = prober(project)
    script = "echo 1 >>new.out; echo 2 >>mine.out; echo $(cat new.out mine.out) dist.out/*"
    first = "1 user 2 dist.out/deleted dist.out/kept"
    assert probe(f"{script}; rm dist.out/deleted; mkdir -p o/p; touch o/p/x.out o/junk") == first
    assert probe(f"test -e o/p/x.out -a ! -e o/junk; {script}") == "1 1 user 2 2 dist.out/kept"
    assert probe(f"test ! -e o; {script}; rm -r dist.out; mkdir dist.out", clean=True) == first
    assert probe(script, clean=True) == first


@pytest.mark.parametrize(
    ("script", "left_state"),
    [
        ("cat mine.out; touch $TMPDIR/x", False),
        ("echo >src/a; git commit -qam probe", False),
        ("mkdir src/__pycache__ .pytest_cache; touch src/__pycache__/a.pyc .pytest_cache/x", False),
        ("touch src/new.out", True),
        ("echo more >>mine.out", True),
        ("rm mine.out", True),
    ],
)
def test_a_run_tells_whether_it_left_state(project, prober, script, left_state):
    project.write({"mine.out": "user\n"})
    probe = prober(project)
    run = probe.run(script)
    assert (run.code, run.left_state) == (0, left_state)
    assert not probe.run("test ! -e .pytest_cache", clean=True).left_state


def test_a_runners_record_of_the_last_run_never_reaches_the_next(project, prober):
    project.write({".gitignore": ".pytest_cache\n", ".pytest_cache/lastfailed": "user\n"})
    probe = prober(project)
    for _ in range(2):
        assert probe("cd .pytest_cache; cat *; echo probe | tee lastfailed >other") == "user"


def test_a_database_that_one_probe_migrated_decides_no_other(repo):
    repo.commit({".gitignore": "db\n", "migrations/1": "fine\n", "notes.txt": notes(count=3)})
    repo.write({"migrations/2": "BUG\n", "notes.txt": notes(word="new", count=3)})
    migrate = "mkdir -p db; cp migrations/* db"
    assert culprit_paths(repo.search(*shell(f"{migrate}; ! grep -q BUG db/*"))) == ["migrations/2"]


def test_a_pass_that_is_owed_to_stale_output_is_not_confirmed(project):
    stale = "test -e full.out && grep -q old notes.txt && exit"
    honest = "! grep -q -e new -e BUG notes.txt || ! touch full.out"
    assert project.search(*shell(f"{stale}; {honest}"))["culprits"] == ["H1", "H2", "H3"]


def test_only_the_files_that_differ_look_new(project, prober):
    probe, newer = prober(project), "find . -type f -newer stamp.out ! -path './.git/*'"
    probe("touch stamp.out")
    assert probe(newer, {"src/a": "other\n"}) == "./src/a"


def test_fresh_gives_each_probe_a_pristine_worktree(project):
    test = f"test ! -e x.out {OR_ABORT}; touch x.out; {CHECK}"
    assert project.search("--fresh", *shell(test))["culprits"] == ["H2"]
    assert temporary_files() == []


@only("auto")
def test_kept_worktrees_outlast_the_next_run(project):
    done = project.diffbisect("--keep-worktrees", *shell(f"touch x.out; {CHECK}"))
    (kept,) = map(Path, re.findall("Kept the worktree (.*)", done.stderr))
    project.search("--", *NO_BUG)
    assert (kept / "x.out").exists()
    project.git("worktree", "remove", "--force", str(kept))
    project.git("fsck")


def test_setup_runs_once_in_a_worktree_and_build_before_each_probe(project, aside):
    project.write({"added/file": "new\n"})
    options = "--setup", f"echo >>{aside}/setups; touch tool added/tool"
    options += "--build", f"echo >>{aside}/builds; cp notes.txt notes.out"
    test = f"test -f tool -a -f added/tool {OR_ABORT}; ! grep -q BUG notes.out"
    result = project.search(*options, *shell(test))
    assert culprit_paths(result) == ["notes.txt"]
    assert len((aside / "builds").read_text()) == result["probes"]["run"]
    assert len((aside / "setups").read_text()) == 1


def test_a_clean_probe_starts_from_what_setup_made(project, prober):
    project.write({"mine.out": "user\n", "gone.out": ""})
    setup = "echo setup | tee -a mine.out src/a >tool; mkdir d; echo setup >d/x; rm gone.out"
    probe = prober(project, setup=setup)
    script = "test ! -e gone.out; echo $(cat mine.out tool d/* src/a); echo 1 | tee tool >d/y"
    for _ in range(2):
        assert probe(f"{script}; rm mine.out", clean=True) == "user setup setup setup a"


def test_a_failed_setup_is_refused_and_a_failed_build_is_unresolved(project):
    error = project.search("--setup", "echo no tool; false", "--", *NO_BUG, exits=2)["error"]
    assert (error["code"], error["output"]) == ("setup-failed", ["no tool"])
    error = project.search("--build", CHECK, "--", *NO_BUG, exits=2)["error"]
    assert "UNRESOLVED (--build failed)" in error["message"]


@only("auto")
def test_changed_tests_stay_applied_unless_base_fails_with_them(repo):
    repo.commit({"notes.txt": notes(count=3), "tests/check.sh": "true\n"})
    repo.write({"notes.txt": notes({2: "BUG"}, "new", 3), "tests/check.sh": f"{CHECK}\n"})
    result = repo.search("--", "sh", "tests/check.sh")
    assert (result["culprits"], result["kept"]) == (["H2"], ["H4"])
    repo.write({"tests/check.sh": f"grep -q 'new 1' notes.txt || exit 125; {CHECK}\n"})
    result = repo.search("--", "sh", "tests/check.sh")
    assert (result["culprits"], result["kept"]) == (["H2"], [])


def test_the_users_folder_need_not_exist_in_base(project):
    project.write({"new/file": ""})
    assert project.search(*shell(f"cd ..; {CHECK}"), cwd="new")["culprits"] == ["H3"]


def test_a_file_becomes_a_folder(project):
    project.write({"src/a": None})
    project.write({"src/a/inner": "other\n"})
    test = f"test -f src/deep/b {OR_ABORT}; {CHECK}"
    assert culprit_paths(project.search(*shell(test))) == ["notes.txt"]
