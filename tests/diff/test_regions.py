import os
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import Repo

from git_diffbisect.diff import Changes, Kind, cutting, freeze
from git_diffbisect.errors import Refusal
from git_diffbisect.files import File, Mode
from git_diffbisect.git import Repository
from git_diffbisect.git.trees import MAX_TEXT_BYTES
from git_diffbisect.subset import Subset


def changes_of(repo, **sides):
    repository = Repository.discover(repo.root)
    return closing(Changes(repository, freeze(repository, **sides)))


def listing(changes):
    return [(region.id, region.kind, region.path) for region in changes.regions]


LONG = "".join(f"line {number}\n" for number in range(20))


def test_each_kind_of_change_is_a_region_and_reverts_alone(repo):
    repo.commit({"bin": b"\0a", "gone": "x\n", "mode": "m\n", "old": LONG, "type": "t\n"})
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},sub")
    repo.git("commit", "-qm", "Add a submodule")
    (repo.root / "sub").mkdir()
    repo.git("update-index", "--cacheinfo", f"160000,{'2' * 40},sub")
    renamed = LONG.replace("line 3\n", "three\n")
    repo.write({"added": "new\n", "bin": b"\0b", "gone": None, "old": None, "new": renamed})
    (repo.root / "mode").chmod(0o755)
    (repo.root / "type").unlink()
    (repo.root / "type").symlink_to("mode")

    with changes_of(repo) as changes:
        reverts = [(r.kind, changes.overlay(Subset.of([r.index]))) for r in changes.regions]
        assert changes.store(changes.everything) == changes.sides.base_tree
    assert reverts == [
        (Kind.ADDED, {"added": None}),
        (Kind.BINARY, {"bin": File(Mode.REGULAR, b"\0a")}),
        (Kind.DELETED, {"gone": File(Mode.REGULAR, b"x\n")}),
        (Kind.MODE, {"mode": File(Mode.REGULAR, b"m\n")}),
        (Kind.RENAME, {"new": None, "old": File(Mode.REGULAR, renamed.encode())}),
        (Kind.REGION, {"new": File(Mode.REGULAR, LONG.encode())}),
        (Kind.SUBMODULE, {"sub": File(Mode.SUBMODULE, b"1" * 40)}),
        (Kind.TYPE, {"type": File(Mode.REGULAR, b"t\n")}),
    ]


NAMES = st.sampled_from(["a.txt", "x b/y", 'q"\\\t', "new\nline", "é", os.fsdecode(b"\xe9"), "-n"])
LIKE_A_PATCH = [b"-- x\n", b"++ y\n", b"@@ -1 +1 @@\n", b"diff --git a b\n", b"\\ No newline\n"]
LINES = st.sampled_from(
    [b"a\n", b"b\r\n", b"c\rd\n", b"\xe9\n", b"\n", b"\x0c\x85\n", b"end", *LIKE_A_PATCH]
)
CONTENTS = st.lists(LINES, max_size=12).map(b"".join) | st.just("ü\nx\n".encode("utf-16"))


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(NAMES, CONTENTS, CONTENTS, st.randoms())
def test_any_subset_rebuilds_as_git_would_apply_it(name, old, new, dice):
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo.create(Path(folder, "repo"))
        repo.commit({name: old})
        repo.write({name: new})
        with changes_of(repo) as changes:
            assert changes.store(changes.everything) == changes.sides.base_tree
            hunks = [region for region in changes.regions if region.kind is Kind.REGION]
            for hunk in hunks:
                pieces = Subset.of(piece.index for piece in changes.pieces(hunk.index))
                whole = Subset.of([hunk.index])
                assert changes.overlay(pieces or whole) == changes.overlay(whole)
            off = Subset.of(hunk.index for hunk in hunks if dice.random() < 0.5)
            if not off:
                return
            # The other way about: apply the remaining hunks of git's own patch to base.
            patch = os.fsencode(repo.git("diff", "-U0")) + b"\n"
            expected = old.split(b"\n")
            expected = [line + b"\n" for line in expected[:-1]] + expected[-1:]
            for index, text in reversed(list(enumerate(patch.split(b"\n@@ -")[1:]))):
                if index not in off:
                    start, _, count = text.split(b" ")[0].partition(b",")
                    first = int(start) - (count != b"0")
                    expected[first : first + int(count or 1)] = added_lines(text)
            assert changes.overlay(off)[name].data == b"".join(expected)


def added_lines(hunk):
    lines = hunk.split(b"\n")[1:]
    return [
        line[1:] + (b"" if following.startswith(b"\\") else b"\n")
        for line, following in zip(lines, [*lines[1:], b""], strict=True)
        if line.startswith(b"+")
    ]


def test_configuration_cannot_merge_hunks(repo, monkeypatch):
    repo.commit({"f": LONG})
    repo.write({"f": LONG.replace("line 3\n", "3\n").replace("line 5\n", "5\n")})
    repo.git("config", "diff.interHunkContext", "9")
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u5")
    with changes_of(repo) as changes:
        assert [(r.old, r.new) for r in changes.regions] == [(range(3, 4),) * 2, (range(5, 6),) * 2]


def test_the_working_tree_and_the_index(repo):
    repo.commit({".gitignore": "ignored\n", "a": "1\n", "b": "1\n", "hidden": "1\n"})
    repo.git("update-index", "--split-index", "--assume-unchanged", "hidden")
    repo.write({"a": "2\n"})
    repo.git("add", "a")
    repo.write({"b": "2\n", "c": "new\n", "ignored": "x\n", "hidden": "2\n"})
    before = repo.state(), sorted(os.listdir(repo.root / ".git"))
    with changes_of(repo) as changes, changes_of(repo, staged=True) as staged:
        assert [region.path for region in changes.regions] == ["a", "b", "c", "hidden"]
        assert [region.path for region in staged.regions] == ["a"]
    assert (repo.state(), sorted(os.listdir(repo.root / ".git"))) == before


def test_files_outside_a_sparse_checkout_are_not_deletions(repo):
    repo.commit({"in/a": "1\n", "out/b": "1\n"})
    repo.git("sparse-checkout", "set", "--sparse-index", "in")
    repo.write({"in/a": "2\n"})
    with changes_of(repo) as changes:
        assert listing(changes) == [("H1", Kind.REGION, "in/a")]


@pytest.mark.parametrize(
    ("sides", "paths"),
    [
        ({"target": "main..feature"}, ["f1", "f2"]),
        ({"target": "main...feature"}, ["f1", "f2"]),
        ({"target": "..feature"}, ["f1", "f2"]),
        ({"target": "feature.."}, ["m"]),
        ({"target": "feature^!"}, ["f2"]),
        ({"target": "main~1^!"}, ["root"]),
        ({"target": "feature"}, ["f1", "f2", "m"]),
        ({"base": "feature~1", "target": ":/Second"}, ["f2"]),
        ({"base": "HEAD~1"}, ["m"]),
    ],
)
def test_committed_sides(repo, sides, paths):
    repo.commit({"root": "root\n"})
    repo.git("switch", "-qc", "feature")
    repo.commit({"f1": "one\n"})
    repo.commit({"f2": "two\n"}, "Second")
    repo.git("switch", "-q", "main")
    repo.commit({"m": "main\n"})
    with changes_of(repo, **sides) as changes:
        assert [region.path for region in changes.regions] == paths


def test_sha256_and_blobless_repositories(tmp_path):
    origin = Repo.create(tmp_path / "origin", "--object-format=sha256")
    origin.git("config", "uploadpack.allowFilter", "true")
    origin.commit({"gone": "old\n", "f": "1\n"})
    origin.commit({"gone": None, "f": "2\n"})
    clone = ["git", "clone", "-q", "--filter=blob:none", origin.root.as_uri(), tmp_path / "clone"]
    subprocess.run(clone, check=True)
    with changes_of(Repo(tmp_path / "clone"), target="HEAD^!") as changes:
        assert changes.overlay(changes.everything)["gone"].data == b"old\n"
        assert changes.store(changes.everything) == changes.sides.base_tree


def test_a_file_that_became_a_folder_cannot_return_beside_it(repo):
    repo.commit({"a": "file\n", "d/x": "inner\n"})
    repo.write({"a": None, "d/x": None})
    (repo.root / "d").rmdir()
    repo.write({"a/b": "other\n", "d": "flat\n"})
    with changes_of(repo) as changes:
        pairs = [(changes[old].path, changes[new].path) for old, new in changes.clashes]
        assert sorted(pairs) == [("a", "a/b"), ("d/x", "d")]
        assert changes.store(changes.everything) == changes.sides.base_tree


def test_a_huge_file_is_one_region(repo):
    filler = b"x" * MAX_TEXT_BYTES
    repo.commit({"big": b"1\n" + filler + b"\n1\n"})
    repo.write({"big": b"2\n" + filler + b"\n2\n"})
    with changes_of(repo) as changes:
        assert listing(changes) == [("H1", Kind.BINARY, "big")]


def test_too_many_regions_are_refused(repo, monkeypatch):
    monkeypatch.setattr(cutting, "MAX_REGIONS", 2)
    repo.commit({"f": LONG})
    repo.write({"f": LONG.replace("1\n", "\n").replace("5\n", "\n")})
    with pytest.raises(Refusal, match="more than 2 hunks"):
        changes_of(repo)


def test_names_depend_on_path_and_content_and_lead_back(repo):
    odd = os.fsdecode(b"\xe9")
    repo.commit({odd: "a\n-\nx\n-\nx\n-\nz\n", "same": "x\n"})
    repo.write({odd: "a\n-\ny\n-\ny\n-\nw\nw\nw\n", "same": "y\n"})
    with changes_of(repo) as changes:
        chosen = changes.everything | Subset.of(piece.index for piece in changes.pieces(3))
        names = changes.naming.names(chosen)
    assert len(set(names)) == 7 and "".join(names).isascii()

    repo.write({"added": "1\n", odd: "b\nb\n-\ny\n-\ny\n-\nw\nw\nw\n"})
    with changes_of(repo) as changes:
        assert changes.ids(changes.naming.named(names)) == [
            "H2",
            "H4",
            "H5",
            "H6",
            "H6.1",
            "H6.2",
            "H6.3",
        ]
        for unknown in ("0" * 16, f"{names[3]}.0"):
            with pytest.raises(KeyError):
                changes.naming.named([unknown])


def test_edits_that_git_status_hides_are_told_apart(repo):
    repo.commit(dict.fromkeys(["assumed", "plain", "skipped", "untouched"], "1\n"))
    repo.git("update-index", "--assume-unchanged", "assumed")
    repo.git("update-index", "--skip-worktree", "skipped", "untouched")
    repo.write(dict.fromkeys(["assumed", "plain", "skipped"], "2\n"))
    with changes_of(repo) as changes:
        assert [region.path for region in changes.regions] == ["assumed", "plain", "skipped"]
        assert changes.sides.hidden_edits == ("assumed", "skipped")


def test_a_nested_repository_is_no_change_unless_it_has_no_commit(repo):
    repo.commit({"a": "1\n"})
    Repo.create(repo.root / "empty")
    Repo.create(repo.root / "new *").write({".gitignore": "out\n", "code": "2\n", "out": "3\n"})
    Repo.create(repo.root / "new */inner").write({"code": "4\n"})
    Repo.create(repo.root / "clone").commit({"code": "5\n"})
    with changes_of(repo) as changes:
        assert [(file.path, file.new.mode) for file in changes.files] == [
            ("new */.gitignore", Mode.REGULAR),
            ("new */code", Mode.REGULAR),
            ("new */inner/code", Mode.REGULAR),
        ]
