"""The text report and the JSON, from `run` and again from `show`."""

import json
import re

import pytest
from notes import NO_BUG, edit_notes, notes, shell
from support import valid, validator

COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def test_the_text_leads_with_the_answer_and_ends_with_the_next_command(repo):
    edit_notes(repo, {6: "BUG"})
    lines = repo.diffbisect("--", *NO_BUG).stdout.splitlines()
    assert lines[0].startswith("Found 1 culprit among 8 hunks")
    assert lines[2] == "notes.txt:11  H6"
    assert lines[5:7] == ["     - old 6", "  11 + BUG 6"]
    assert "Confirmed: passed twice with the culprit reverted." in lines
    assert lines[-1] == "  git diffbisect revert"


def test_show_repeats_the_result_with_no_probe(repo, aside):
    edit_notes(repo, {6: "BUG"})
    runs = aside / "runs"
    test = shell(f"echo >> '{runs}'; {NO_BUG[-1]}")
    text = repo.diffbisect("run", *test).stdout
    assert repo.diffbisect("show").stdout == text
    result = repo.search(*test)
    count = runs.read_text()
    assert json.loads(repo.diffbisect("show", "--json").stdout) == result
    assert runs.read_text() == count


def test_trailers_are_all_that_is_printed_and_git_reads_them(repo):
    edit_notes(repo, {6: "BUG"})
    repo.search("--", *NO_BUG)
    trailers = repo.diffbisect("show", "--trailers").stdout
    assert "notes.txt" in trailers
    parsed = repo.git("interpret-trailers", "--parse", input=f"Fix\n\n{trailers}".encode())
    assert parsed + "\n" == trailers


def test_two_formats_cannot_share_stdout(say):
    assert "choose one" in say("show", "--trailers", "--patch", "-", exits=2)


@pytest.mark.parametrize(
    ("options", "exits", "status"),
    [
        ((), 0, "complete"),
        (("--lines", "--stash", "--jobs", 2), 0, "complete"),
        (("--flaky",), 0, "complete"),
        (("--max-probes", 5), 3, "residue"),
        (("--max-probes", 1), 3, "residue"),
        (("--base", "nonsense"), 2, "error"),
        (("--nonsense",), 2, "error"),
    ],
)
def test_json_follows_the_schema(repo, options, exits, status):
    edit_notes(repo, {6: "fine\nBUG\nfine"}, count=30)
    result = repo.search(*options, "--", *NO_BUG, exits=exits)
    valid(result)
    assert result["status"] == status


def test_the_schema_describes_every_key_of_a_range(repo):
    repo.commit({"notes.txt": notes(), "from": notes(count=30), "bin": b"\0"})
    repo.write({"from": None, "to": notes(count=30), "bin": b"\0\0"})
    repo.commit({"notes.txt": notes({6: "BUG"}, "new")})
    result = repo.search("--target", "HEAD^!", "--", *NO_BUG)
    valid(result)
    described = {name: part.get("properties") for name, part in validator().schema["$defs"].items()}
    assert result.keys() - described["result"].keys() == {"schemaVersion", "status"}
    parts = {"regions": "region", "log": "probe", "causes": "cause", "commits": "commit"}
    for key, name in parts.items():
        assert set().union(*result[key]) <= described[name].keys()


def test_the_schema_tells_the_statuses_apart():
    waiting = {"schemaVersion": 1, "worktree": "/try", "answers": 0, "stepsLeft": 3}
    statuses = validator().schema["properties"]["status"]["enum"]
    assert [s for s in statuses if validator().is_valid(waiting | {"status": s})] == ["waiting"]


def test_colour_follows_git_and_no_color_wins(repo, say):
    edit_notes(repo, {6: "BUG"})
    assert "\x1b" not in say("--", *NO_BUG)
    plain = say("show")
    repo.git("config", "color.ui", "always")
    assert "\x1b[32m+ BUG 6" in say("show")
    assert COLOUR.sub("", say("show")) == plain
    assert say("show", env={"NO_COLOR": "1"}) == plain


def test_other_peoples_text_cannot_steer_the_terminal(repo, say):
    trick = "\x1b]0;title\x07\x1b[2J\r\x9b31m\u202e[bold]"
    name = f"a{trick}\n.txt"
    repo.commit({name: notes()})
    repo.commit({name: notes({2: f"BUG{trick}"})}, message=f"Subject{trick}")
    test = shell('! { grep BUG a*.txt && echo "AssertionError: $(grep BUG a*.txt)"; }')
    repo.git("config", "color.ui", "always")
    printed = say("run", "--target", "HEAD^!", *test)
    assert r"+ BUG\x1b]0;title\x07\x1b[2J\r\x9b31m\u202e[bold]" in printed
    assert r"Subject\x1b]0;title" in printed
    as_json = say("show", "--json")
    assert json.loads(as_json)["regions"][0]["path"] == name
    for text in (COLOUR.sub("", printed), as_json, say("revert")):
        assert text.replace("\n", "").isprintable()


def test_a_terminal_that_lacks_a_character_gets_its_code(repo, say):
    edit_notes(repo, {6: "BUG \u2603"})
    assert r"BUG \u2603" in say("--", *NO_BUG, env={"PYTHONIOENCODING": "ascii"})


@pytest.mark.parametrize(("budget", "exits"), [(500, 0), (4, 3)])
def test_a_report_on_3000_hunks_is_short(repo, budget, exits):
    edit_notes(repo, {1234: "BUG\n" + "padding\n" * 500}, count=3000)
    done = repo.diffbisect("--max-probes", budget, "--html", "page.html", "--", *NO_BUG)
    assert done.returncode == exits
    assert "3,000 hunks" in done.stdout
    assert len(done.stdout.splitlines()) <= 40
    assert len(done.stdout) < 2000
    assert (repo.root / "page.html").stat().st_size < 150_000
