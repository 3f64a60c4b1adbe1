"""A stored result outlives the release that wrote it. Release 0.1.0 wrote the files in version-1/.

Never write them again with a later one.
"""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from notes import NO_BUG, edit_notes, notes
from support import valid

from git_diffbisect.git import Repository
from git_diffbisect.report import store
from git_diffbisect.report.model import Report
from git_diffbisect.subset import EMPTY, Subset

pytestmark = pytest.mark.slow

STORED = Path(__file__).with_name("version-1")


def build_history(repo):
    """The stored result is that of `--lines --target HEAD^!` here."""
    message = "Add notes\n\nRuled-out: a database | too heavy"
    repo.commit({"notes.txt": notes(), "from": notes(count=30), "logo": b"\0old"}, message)
    repo.write({"from": None, "to": notes(count=30), "logo": b"\0new"})
    return repo.commit({"notes.txt": notes({2: "new", 6: "fine\nBUG é\nfine"})}, "Edit notes")


@pytest.fixture
def last(repo):
    path = repo.root / ".git" / "diffbisect" / "last.json"
    path.parent.mkdir()
    path.write_bytes((STORED / "lines.json").read_bytes())
    return path


def test_version_1_opens_in_every_format(repo, last, say, follow):
    guilty = build_history(repo)
    result = json.loads(say("show", "--json"))
    valid(result)
    [culprit] = [region for region in result["regions"] if region["id"] in result["culprits"]]
    assert (culprit["path"], culprit["newStart"], culprit["pieceOf"]) == ("notes.txt", 12, "H3")
    assert culprit["commits"] == [guilty]
    assert result["regions"][-1]["oldPath"] == "from"
    for shown in (say("show"), repo.diffbisect("show", "--html", "-").stdout):
        assert all(text in shown for text in ("BUG é", "Edit notes", "a database"))
    assert "notes.txt:12" in say("show", "--trailers")
    follow(say("show"))
    assert (repo.root / "notes.txt").read_text() == notes({2: "new", 6: "fine\nfine"})


def test_a_revert_that_version_1_made_is_shown_and_undone(repo, last, say):
    """record.sh says how the repository came to be."""
    repo.git("fast-import", "--quiet", input=(STORED / "reverted.fast-export").read_bytes())
    repo.git("reset", "-q", "--hard", "reverted")
    last.write_bytes((STORED / "reverted.json").read_bytes())
    then = json.loads((STORED / "reverted-shown.json").read_bytes())
    assert holds(json.loads(repo.diffbisect("show", "--json").stdout), then)
    patch = repo.diffbisect("show", "--patch", "-").stdout
    assert os.fsencode(patch) == (STORED / "reverted.patch").read_bytes()

    file = repo.root / os.fsdecode(b"caf\xe9.txt")
    file.chmod(0o600)
    say(*(STORED / "reverted-undo.txt").read_text().split()[2:])
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (b"BUG \xe9\n", 0o600)
    assert (repo.root / "added").read_text() == "BUG\n"
    say("revert")
    assert file.read_bytes() == b"fine \xe9\n" and not (repo.root / "added").exists()


def holds(now, then):
    """Whether two JSON values are equal but for the keys that `now` has gained."""
    if isinstance(then, dict):
        return all(holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_a_result_survives_saving_and_gains_the_default_of_a_new_field(repo, last, monkeypatch):
    @dataclass(frozen=True)
    class Grown(Report):
        more: Subset = EMPTY
        words: frozenset[str] = frozenset()

    repository = Repository.discover(repo.root)
    last.write_bytes((STORED / "reverted.json").read_bytes())
    report = store.load_last(repository)
    store.save_last(repository, report)
    assert json.loads(last.read_bytes())["version"] == 2
    assert store.load_last(repository) == report

    monkeypatch.setattr(store, "Report", Grown)
    assert store.load_last(repository).more == EMPTY
    grown = replace(store.load_last(repository), more=Subset.of([0, 2]), words=frozenset("\udce9"))
    store.save_last(repository, grown)
    assert store.load_last(repository) == grown


def test_a_result_that_names_an_unlisted_hunk_or_lacks_a_field_is_damaged(repo, last, say):
    edit_notes(repo, {3: "BUG"})
    repo.search("--", *NO_BUG)
    saved = last.read_text()
    name = json.loads(saved)["report"]["hunks"][2]["name"]
    for old, new in ((f'"name":"{name}"', '"name":"other"'), ('"sides"', '"aides"')):
        last.write_text(saved.replace(old, new))
        assert "is damaged; run the search again" in say("show", exits=1)


def test_a_later_version_is_refused_and_left_alone(last, say):
    last.write_text('{"version": 3}')
    assert "has format 3" in say("show", exits=2)
    assert last.read_text() == '{"version": 3}'


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"[]",
        lambda data: b"\xff" + data,
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b'"PASS"', b'"MAYBE"'),
        lambda data: data.replace(b"[[0,4]]", b"[[0,500]]"),
    ],
)
def test_a_damaged_result_gets_one_sentence(last, say, damage):
    last.write_bytes(damage(last.read_bytes()))
    assert "is damaged; run the search again" in say("show", "--json", exits=1)
