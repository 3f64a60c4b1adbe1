"""A stored result outlives the release that wrote it. Never regenerate last-v1.json."""

import json
from pathlib import Path

import pytest
from notes import notes

STORED = Path(__file__).with_name("last-v1.json")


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
    path.write_bytes(STORED.read_bytes())
    return path


def test_version_1_opens_in_every_format(repo, last, say, follow, validator):
    guilty = build_history(repo)
    result = json.loads(say("show", "--json"))
    validator.validate(result)
    [culprit] = [region for region in result["regions"] if region["id"] in result["culprits"]]
    assert (culprit["path"], culprit["newStart"], culprit["pieceOf"]) == ("notes.txt", 12, "H3")
    assert culprit["commits"] == [guilty]
    assert result["regions"][-1]["oldPath"] == "from"
    for shown in (say("show"), repo.diffbisect("show", "--html", "-").stdout):
        assert all(text in shown for text in ("BUG é", "Edit notes", "a database"))
    assert "notes.txt:12" in say("show", "--trailers")
    follow(say("show"))
    assert (repo.root / "notes.txt").read_text() == notes({2: "new", 6: "fine\nfine"})


def test_a_later_version_is_refused_and_left_alone(last, say):
    last.write_text('{"version": 2}')
    assert "has format 2" in say("show", exits=2)
    assert last.read_text() == '{"version": 2}'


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
