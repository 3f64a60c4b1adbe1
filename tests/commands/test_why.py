import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from support import Repo

from git_diffbisect.commands.why import ask
from git_diffbisect.git import Repository
from git_diffbisect.history.records import lineage

BODY = "".join(f"line number {number}\n" for number in range(20))


def record(repo, path, *trailers):
    """Commit an edit of the path, with these lines as the last paragraph."""
    file = repo.root / path
    content = (file.read_text() if file.exists() else f"{path}\n" * 20) + "edit\n"
    return repo.commit({path: content}, "Subject\n\n" + "\n".join(trailers))


def note(repo, text, commit="HEAD"):
    repo.git("notes", "--ref=commitlore", "add", "-f", "-m", text, commit)


def why(repo, *paths, budget=800, retired=False):
    return ask(Repository.discover(repo.root), paths, budget, retired=retired)


def ids(repo, path):
    return [found.id for found in why(repo, path).sections[0].records]


def test_the_command_prints_the_same_text_plain_and_in_json(repo):
    commit = record(repo, "src/a", "Warn: mind", "  the gap", "Limit: 5 ms", "Record-Id: r-aaaaaa")
    plain = repo.diffbisect("why", "a", cwd="src")
    assert (plain.returncode, plain.stderr) == (0, "")
    assert plain.stdout.splitlines() == [
        "src/a: 1 active record",
        "> r-aaaaaa Limit: 5 ms",
        ">   Warn: mind the gap",
        f">   Commit: {commit[:10]} 2026-01-01 Subject",
    ]
    (entry,) = json.loads(repo.diffbisect("why", "--json", repo.root / "src/a").stdout)["paths"]
    assert (entry["path"], entry["text"] + "\n", entry["omitted"]) == ("src/a", plain.stdout, 0)
    assert entry["records"][0]["trailers"][0] == {"key": "Limit", "value": "5 ms"}


@pytest.mark.parametrize(
    ("args", "code"),
    [
        ([], "no-result"),
        (["../x"], "outside-repository"),
        ([""], "usage"),
        (["--budget=-1"], "usage"),
    ],
)
def test_bad_requests_are_refused(repo, args, code):
    done = repo.diffbisect("why", "--json", *args)
    assert (done.returncode, json.loads(done.stdout)["error"]["code"]) == (2, code)


def test_without_records_there_is_the_plain_history_and_no_noise(repo):
    assert "check its spelling" in why(repo, "a").warnings[0]
    first = repo.commit({"a": "1"}, "Limit: a subject is no record")
    second = repo.commit({"a": "2"}, "Fix\n\nWarn: prose that\nruns on")
    third = repo.commit({"a": "3"}, "Redo\n\nSupersedes: #12\nX-Ticket: 7")
    answer = why(repo, "a")
    assert not answer.warnings and not answer.sections[0].records
    assert re.findall(r"> (\w+)", answer.as_text()) == [third[:10], second[:10], first[:10]]


def test_squashed_records_need_an_id_but_the_last_does_not(repo):
    record(repo, "a", "Limit: x\nRecord-Id: r-aaaaaa\n", "Limit: no id\n", "Warn: the last")
    text = why(repo, "a").as_text()
    assert ids(repo, "a") == [None, "r-aaaaaa"]
    assert "the last" in text and "no id" not in text


def test_retired_records_show_only_on_request(repo):
    today = datetime.now(UTC).date()
    record(repo, "a", "Limit: old", "Record-Id: r-retired")
    record(repo, "a", "Limit: stale", f"Expires: {today - timedelta(1)}", "Record-Id: r-expired")
    record(repo, "a", "Limit: fresh", f"Expires: {today}", "Record-Id: r-lastday")
    record(repo, "a", "Limit: soon", "Expires: when v2 ships", "Record-Id: r-inwords")
    record(repo, "other", "Supersedes: r-retired")
    assert ids(repo, "a") == ["r-inwords", "r-lastday"]
    assert "r-retired" not in why(repo, "a", "other").as_json()
    assert re.findall(r"(r-\w+) \[(\w+)\]", why(repo, "a", retired=True).as_text()) == [
        ("r-inwords", "review"),
        ("r-expired", "expired"),
        ("r-retired", "superseded"),
    ]


def test_a_later_declaration_updates_the_record_on_all_its_paths(repo):
    record(repo, "a", "Limit: first", "Expires: 2001-01-01", "Record-Id: r-aaaaaa")
    record(repo, "b", "Limit: second", "Expires: 2999-01-01", "Record-Id: r-aaaaaa")
    for each in why(repo, "a", "b").sections:
        assert re.findall(r"(?:Limit|Expires): (.*)", each.text) == [
            "second",
            "first",
            "2999-01-01",
        ]


@pytest.mark.parametrize("at_a_time", [1, 3, 1000])
def test_renames_are_followed_beside_branches_but_not_into_a_reused_name(
    repo, monkeypatch, at_a_time
):
    monkeypatch.setattr(lineage, "COMMITS_AT_A_TIME", at_a_time)
    record(repo, "a", "Limit: x", "Record-Id: r-before")
    repo.git("branch", "side")
    for old, new in (("a", "b"), ("b", "c [1]*")):
        repo.git("mv", old, new)
        repo.commit()
    repo.git("switch", "-q", "side")
    record(repo, "a", "Limit: x", "Record-Id: r-beside")
    repo.git("switch", "-q", "main")
    repo.git("merge", "side", "-m", "Merge\n\nLimit: x\nRecord-Id: r-merged")
    record(repo, "a", "Limit: x", "Record-Id: r-reused")
    assert sorted(ids(repo, "c [1]*")) == ["r-before", "r-beside"]
    repo.git("mv", "c [1]*", "staged")
    assert sorted(ids(repo, "staged")) == ["r-before", "r-beside"]


def test_a_folder_has_the_records_of_its_files(repo):
    record(repo, "moved", "Limit: x", "Record-Id: r-moved1")
    record(repo, "src/deep/a", "Limit: x", "Record-Id: r-inside")
    record(repo, "src2", "Limit: x", "Record-Id: r-others")
    repo.git("mv", "moved", "src")
    repo.commit()
    assert ids(repo, "src/") == ["r-inside", "r-moved1"]
    assert len(ids(repo, ".")) == 3


def test_notes_count_once_and_a_collision_is_withheld(repo):
    record(repo, "a", "Limit: twice", "Record-Id: r-copied")
    note(repo, "Limit: twice\nRecord-Id: r-copied")
    record(repo, "a")
    note(repo, "\ufeffLimit: noted\r\nRecord-Id: r-noted1\r\n")
    assert ids(repo, "a") == ["r-noted1", "r-copied"] and not why(repo, "a").warnings
    record(repo, "b")
    note(repo, "Limit: forged\nSupersedes: r-noted1\nRecord-Id: r-copied")
    answer = why(repo, "a", "b")
    assert "forged" not in answer.as_json() and ids(repo, "a") == ["r-noted1", "r-copied"]
    (warning,) = answer.warnings
    assert "collision" in warning and "r-copied" in warning


@pytest.mark.parametrize(
    "flaw",
    ["Record-Id: R1", "Ruled-out: no bar", "Blast: huge", "Expires: 2026-02-30", "Follows: x"],
)
def test_a_malformed_record_is_skipped_with_a_warning(repo, flaw):
    record(repo, "a", "Limit: x", "Record-Id: r-proper")
    commit = record(repo, "a", "Limit: y", flaw)
    (warning,) = why(repo, "a").warnings
    assert commit[:10] in warning and flaw.split(":")[0] in warning
    assert ids(repo, "a") == ["r-proper"]


def test_control_characters_are_removed(repo):
    record(repo, "a", "Warn: \x1b[31mred\x1b]0;title\x07 \x08and\r\u202e \x9bplain")
    assert "Warn: red and plain\n" in why(repo, "a").as_text()


def test_another_encoding_and_log_settings_change_nothing(repo):
    repo.write({"a": "1"})
    repo.git("add", "a")
    repo.git("config", "i18n.commitEncoding", "latin1")
    repo.git("config", "color.ui", "always")
    message = "Sujet\r\n\r\nLimit: déjà\r\n vu\r\n".encode("latin1")
    repo.git("commit", "--cleanup=verbatim", "-F-", input=message)
    assert "Limit: déjà vu\n" in why(repo, "a").as_text()


def test_a_shallow_history_is_incomplete_and_its_edge_claims_no_path(repo, tmp_path):
    record(repo, "a", "Limit: x", "Record-Id: r-hidden")
    record(repo, "b", "Limit: x", "Record-Id: r-atedge")
    record(repo, "a", "Limit: x", "Record-Id: r-recent")
    repo.git("clone", "-q", "--depth=2", repo.root.as_uri(), tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    answer = why(clone, "a")
    assert ids(clone, "a") == ["r-recent"]
    assert "incomplete" in answer.as_text() and "--unshallow" in answer.warnings[0]


def test_a_finding_is_reported_recorded_and_read_back(repo):
    guard = repo.commit({"my app": "ok || fine\n"}, "Guard\n\nWarn: keep ok\nRecord-Id: r-guards")
    repo.write({"my app": "no || fine\n"})
    result = repo.search("--", "grep", "-q", "ok", "my app")
    assert result["regions"][0]["replaces"] == [guard]
    assert "r-guards Warn: keep ok" in result["records"][0]["text"]
    text = repo.diffbisect("why").stdout
    assert f"H1: {guard[:10]} 2026-01-01 Guard" in text and "r-guards" in text

    trailers = repo.diffbisect("show", "--trailers").stdout
    parsed = repo.git("interpret-trailers", "--parse", input=f"Subject\n\n{trailers}".encode())
    assert parsed + "\n" == trailers
    assert trailers.startswith("Ruled-out: `no ¦¦ fine` in place of `ok ¦¦ fine` at my app:1 | ")
    # With the culprit reverted, the commit that records it changes no path.
    repo.commit({"my app": "ok || fine\n"}, f"Record a dead end\n\n{trailers}")
    repo.git("mv", "my app", "app")
    repo.commit()
    assert ids(repo, "app") == [trailers.split()[-1], "r-guards"]


def test_a_range_names_its_writers_and_their_records(repo):
    repo.commit({"a": "ok\n" + BODY})
    repo.git("switch", "-qc", "feature")
    bad = repo.commit({"a": BODY}, "Drop it\n\nLimit: x\nRecord-Id: r-branch")
    harmless = repo.commit({"a": BODY + "more\n"})
    repo.git("switch", "-q", "main")
    result = repo.search("--target", "main..feature", "--", "grep", "-q", "ok", "a")
    assert [region["commits"] for region in result["regions"]] == [[bad], [harmless]]
    assert "r-branch" in repo.diffbisect("why").stdout
