import random

from support import Repo

from git_diffbisect.diff import Changes, freeze
from git_diffbisect.git import Repository
from git_diffbisect.history.blame import recency, replaced, writers_of
from git_diffbisect.history.commits import describe


def writers(changes):
    return {r.index: commits for r in changes.regions if (commits := writers_of(changes, r))}


def numbered(name="line", count=30, **changed):
    """Distinct lines. `n5="x"` rewrites the fifth, and `n5=None` drops it."""
    lines = (changed.get(f"n{n}", f"{name} number {n}") for n in range(1, count + 1))
    return "".join(f"{line}\n" for line in lines if line is not None)


def changes_of(repo, target=None, base=None):
    repository = Repository.discover(repo.root)
    return Changes(repository, freeze(repository, base, target))


def written(repo, target, base=None):
    changes = changes_of(repo, target, base)
    found = writers(changes)
    return [(r.path, str(r.kind), *found.get(r.index, ())) for r in changes.regions]


def test_edits_deletions_and_rewrites(repo):
    base = repo.commit({"a": numbered()})
    first = repo.commit({"a": numbered(n3="x", n10="draft", n15="doomed", n20=None)})
    second = repo.commit({"a": numbered(n3="x", n10="final", n15=None, n20=None, n21="y")})
    assert written(repo, f"{base}..") == [
        ("a", "region", first),
        ("a", "region", second),
        ("a", "region", second),
        ("a", "region", second, first),
    ]
    assert recency(changes_of(repo, f"{base}..")) == {0: 1, 1: 2, 2: 2, 3: 2}


def test_one_commit_a_root_and_the_working_tree(repo):
    root = repo.commit({"a": numbered()})
    only = repo.commit({"a": numbered(n3="x")})
    assert written(repo, "HEAD^!") == [("a", "region", only)]
    assert written(repo, f"{root}^!") == [("a", "added", root)]
    repo.write({"a": "other\n"})
    assert writers(changes_of(repo, base=root)) == recency(changes_of(repo)) == {}


def test_renames_and_atomic_changes(repo):
    base = repo.commit({"a": numbered(), "bin": b"\0a", "gone": "bye\n", "run": "sh\n"})
    edit = repo.commit({"a": numbered(n3=None), "bin": b"\0b", "new": "one\n"})
    move = repo.commit({"a": None, "b *": numbered(n3=None), "gone": None})
    (repo.root / "run").chmod(0o755)
    late = repo.commit({"b *": numbered(n3=None, n9="x"), "bin": b"\0c", "new": "one\ntwo\n"})
    again = repo.commit({"b *": None, "c\né": numbered(n3=None, n9="x")})
    assert written(repo, f"{base}..") == [
        ("bin", "binary", late),
        ("c\né", "rename", again, move),
        ("c\né", "region", edit),
        ("c\né", "region", late),
        ("gone", "deleted", move),
        ("new", "added", late, edit),
        ("run", "mode", late),
    ]


def test_a_merge_is_named_only_for_its_own_lines(repo):
    base = repo.commit({"a": numbered(), "gone": "bye\n"})
    repo.git("switch", "-qc", "side")
    side = repo.commit({"a": numbered(n3="side", n7=None), "gone": None})
    repo.git("switch", "-q", "main")
    main = repo.commit({"a": numbered(n15="main")})
    repo.git("merge", "--no-commit", "side")
    merge = repo.commit({"a": numbered(n3="side", n7=None, n15="main", n20="own", n25=None)})
    assert [row[2:] for row in written(repo, f"{base}..")] == [
        *[(side,), (side,), (main,), (merge,), (merge,)],
        (side,),
    ]


def test_a_branch_that_merged_its_base_after_a_rename_there(repo):
    repo.commit({"a": numbered()})
    repo.git("switch", "-qc", "feature")
    early = repo.commit({"a": numbered(n10="early", n20=None)})
    repo.git("switch", "-q", "main")
    repo.commit({"a": None, "b": "top\n" * 3 + numbered()})
    repo.git("switch", "-q", "feature")
    repo.git("merge", "--no-edit", "main")
    late = repo.commit({"b": "top\n" * 3 + numbered(n10="early", n20=None, n25=None)})
    assert [row[2:] for row in written(repo, "main..feature")] == [(early,), (early,), (late,)]


def test_what_only_base_changed_has_no_writer(repo):
    repo.commit({"a": numbered()})
    repo.git("switch", "-qc", "feature")
    own = repo.commit({"a": numbered(n10="own")})
    repo.git("switch", "-q", "main")
    repo.commit({"a": numbered(n20="main"), "b": "new\n"})
    assert [row[2:] for row in written(repo, "feature", base="main")] == [(own,), (), ()]


def test_pieces_have_their_own_writers(repo):
    base = repo.commit({"a": numbered()})
    first = repo.commit({"a": numbered(n3="x")})
    second = repo.commit({"a": numbered(n3="x", n4="y")})
    changes = changes_of(repo, f"{base}..")
    assert [writers_of(changes, piece) for piece in changes.pieces(0)] == [(first,), (second,)]


def test_random_merges_agree_with_git_blame(repo):
    rng = random.Random(7)
    base = repo.commit({"a": numbered(count=240)})
    slots = rng.sample(range(3, 240, 6), 40)
    for branch in ("x", "y"):
        repo.git("branch", branch)
    expected = {}
    for slot in slots:
        branch, other = rng.sample(["main", "x", "y"], 2)
        repo.git("switch", "-q", branch)
        line = f"line number {slot}\n"
        new = rng.choice(["", f"edit {slot}\n", f"{line}more {slot}\n"])
        expected[slot] = repo.commit({"a": (repo.root / "a").read_text().replace(line, new)})
        if rng.random() < 0.4:
            repo.git("merge", "--no-edit", other)
    repo.git("switch", "-q", "main")
    repo.git("merge", "--no-edit", "x", "y")
    assert [row[2:] for row in written(repo, f"{base}..")] == [
        (expected[slot],) for slot in sorted(slots)
    ]


def test_the_edge_of_a_shallow_clone_is_not_taken_for_a_writer(repo, tmp_path):
    base = repo.commit({"a": numbered()})
    repo.git("branch", "base")
    repo.commit({"a": numbered(n3="x")})
    repo.commit({"b": "unrelated\n"})
    last = repo.commit({"a": numbered(n3="x", n20="y")})
    repo.git("clone", "-q", "--depth=2", repo.root.as_uri(), tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    clone.git("fetch", "-q", "--depth=1", "origin", "base")
    assert written(clone, "HEAD", base) == [("a", "region"), ("a", "region", last), ("b", "added")]


def test_replaced_lines_are_traced_through_a_rename(repo):
    first = repo.commit({"a": numbered(), "bin": b"\0a"}, "Start")
    reason = repo.commit({"a": numbered(n5="guard")}, "Guard against ünder-runs")
    repo.commit({"a": None, "b": numbered(n5="guard")})
    repo.git("config", "blame.ignoreRevsFile", ".missing")
    repo.write({"b": numbered(n5="x", n6="y") + "added\n", "bin": b"\0b"})
    changes = changes_of(repo)
    assert replaced(changes, changes.regions) == {"H1": (reason, first), "H3": (first,)}
    commit = describe(changes.repository, [reason])[reason]
    assert (commit.date, commit.subject) == ("2026-01-01", "Guard against ünder-runs")
