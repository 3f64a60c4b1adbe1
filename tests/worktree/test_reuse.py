"""A worktree is reused, and nothing of one probe misleads the next."""

import re
import sys
from pathlib import Path

import pytest
from notes import NO_BUG, edit_notes, notes, shell
from support import culprit_paths
from worktree.kit import CHECK, OR_ABORT, journal, temporary_files

_PRISTINE = (
    'test "$(cat src/a src/deep/b)" = "$(printf "a\\nb")" -a ! -x src/a -a ! -L src '
    '-a "$(echo * src/* src/deep/*)" = "notes.txt src src/a src/deep src/deep/b" '
    '&& test "$(git log -1 --format=%s)" != probe && git diff --cached --quiet'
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
        'rm -rf "$(git rev-parse --absolute-git-dir)"',
    ],
)
@pytest.mark.parametrize("size", ["small", "large enough to be watched"])
def test_damage_is_undone(project, tmp_path, damage, size):
    if size != "small":
        project.write({f".bulk/{number}": "" for number in range(1000)})
        project.git("add", ".bulk")
        project.git("commit", "-qm", "Add bulk")
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "a").write_text("not ours\n")
    before = project.state()
    damage = damage.replace("OUTSIDE", str(outside))
    test = f"{_PRISTINE} {OR_ABORT}; {CHECK}; verdict=$?; {damage}; exit $verdict"
    assert project.search(*shell(test))["culprits"] == ["H2"]
    assert project.state() == before
    assert [path.read_text() for path in outside.iterdir()] == ["not ours\n"]
    assert temporary_files() == []


def test_a_large_tree_is_mended_in_folders_that_come_and_go(project):
    project.write({f"bulk/{number}": "" for number in range(1000)})
    edit_notes(project, {7: "BUG"})
    project.write({"added/deep/file": "new\n"})
    mapped = "import mmap; f = open('src/a', 'r+b'); mmap.mmap(f.fileno(), 1)[0] = 7"
    sound = "grep -q a src/a && ! grep -rqs probe added"
    damage = "test ! -d added || echo probe | tee added/deep/file >added/deep/junk"
    test = f'{sound} {OR_ABORT}; {damage}; {sys.executable} -Sc "{mapped}"; {CHECK}'
    assert culprit_paths(project.search(*shell(test))) == ["notes.txt"]


def test_what_a_probe_writes_where_the_candidate_lacks_a_file_is_undone(project):
    project.write({"added/file": "new\n"})
    litter = "mkdir -p added; echo probe | tee added/file added/x"
    test = f"! grep -qs probe added/* {OR_ABORT}; {litter}; {CHECK}"
    assert culprit_paths(project.search(*shell(test))) == ["notes.txt"]


def test_ignored_output_survives_until_the_confirming_rerun(project):
    project.write({"mine.out": "\n"})
    project.search(*shell(f"echo >>new.out; echo >>mine.out; cat *.out | wc -l; {CHECK}"))
    runs = journal(project)
    first_clean = [run["clean"] for run in runs].index(True)
    lines = [int(run["output"]) for run in runs[: first_clean + 1]]
    assert lines == [*range(3, 3 + 2 * first_clean, 2), 3]
    assert first_clean > 2


def test_a_pass_that_is_owed_to_stale_output_is_not_confirmed(project):
    stale = "test -e full.out && grep -q old notes.txt && exit"
    honest = "! grep -q -e new -e BUG notes.txt || ! touch full.out"
    assert project.search(*shell(f"{stale}; {honest}"))["culprits"] == ["H1", "H2", "H3"]


def test_unchanged_files_are_not_written_again(project):
    test = f"test -e stamp.out || touch stamp.out; test ! src/a -nt stamp.out {OR_ABORT}; {CHECK}"
    assert project.search(*shell(test))["culprits"] == ["H2"]


def test_fresh_gives_each_probe_a_pristine_worktree(project):
    test = f"test ! -e x.out -a $(git worktree list | wc -l) = 2 {OR_ABORT}; touch x.out; {CHECK}"
    assert project.search("--fresh", *shell(test))["culprits"] == ["H2"]
    assert temporary_files() == []


def test_kept_worktrees_outlast_the_next_run(project):
    done = project.diffbisect("--keep-worktrees", *shell(f"touch x.out; {CHECK}"))
    (kept,) = map(Path, re.findall("Kept the worktree (.*)", done.stderr))
    project.search("--", *NO_BUG)
    assert (kept / "x.out").exists()
    assert str(kept) in project.git("worktree", "list")


def test_setup_runs_once_in_a_worktree_and_build_before_each_probe(project, tmp_path):
    project.write({"added/file": "new\n"})
    options = "--setup", f"echo >>{tmp_path}/setups; touch tool added/tool"
    options += "--build", f"echo >>{tmp_path}/builds; cp notes.txt notes.out"
    test = f"test -f tool -a -f added/tool {OR_ABORT}; ! grep -q BUG notes.out"
    result = project.search(*options, *shell(test))
    assert culprit_paths(result) == ["notes.txt"]
    assert len((tmp_path / "builds").read_text()) == result["probes"]["run"]
    assert len((tmp_path / "setups").read_text()) == 2  # the confirming rerun has a new worktree


def test_a_failed_setup_is_refused_and_a_failed_build_is_unresolved(project):
    error = project.search("--setup", "echo no tool; false", "--", *NO_BUG, exits=2)["error"]
    assert (error["code"], error["output"]) == ("setup-failed", ["no tool"])
    error = project.search("--build", CHECK, "--", *NO_BUG, exits=2)["error"]
    assert "UNRESOLVED (--build failed)" in error["message"]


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
