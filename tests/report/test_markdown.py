"""The report for a pull request, as a Markdown parser reads it, and the JSON for an agent."""

from markdown_it import MarkdownIt
from notes import NO_BUG, edit_notes
from support import valid

from git_diffbisect.report.as_markdown import _sentence

AWKWARD = "``` @team <img src=x> #12 :tada: [a](b) ````"


def tokens(text):
    blocks = MarkdownIt("commonmark").parse(text)
    return [*blocks, *(child for block in blocks for child in block.children or ())]


def page(repo, *command):
    done = repo.diffbisect("run", "--markdown", "-", "--", *command)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_users_text_stays_code_and_the_patch_applies(repo):
    name = "`a` @team <b>.txt"
    repo.commit({name: "one\n```\ntwo\n"})
    repo.write({name: f"one\n```\n{AWKWARD}\n"})
    found = tokens(page(repo, "sh", "-c", "! grep -h @team *|sed 's/^/FAIL: /'|grep ."))
    prose = " ".join(token.content for token in found if token.type == "text")
    assert "Found 1 culprit" in prose and "Confirmed" in prose
    assert not set(prose) & set("@<>#`[")
    markup = [token.content for token in found if token.type.startswith(("html", "link", "image"))]
    assert [text.split("\n")[0] for text in markup] == ["<details>", "</details>"]
    assert f"{name}:3" in [token.content for token in found if token.type == "code_inline"]
    diff, failure, patch = (token.content for token in found if token.type == "fence")
    assert f"+{AWKWARD}\n" in diff and AWKWARD in failure
    repo.git("apply", input=patch.encode())
    assert repo.git("status", "--short") == ""


def test_an_option_in_a_sentence_is_code_without_its_bracket():
    assert _sentence("1 ± 2 (--minimal finds out).") == "1 ± 2 (`--minimal` finds out)."


def test_huge_culprit_fits_a_comment_and_keeps_its_proof(repo):
    repo.commit({"a": "one\n"})
    repo.write({"a": ("BUG" + "é" * 900 + "\n") * 200})
    text = page(repo, "sh", "-c", "! grep -q BUG a")
    assert len(text.encode()) < 65_536
    assert "+BUG" in text and "Confirmed" in text and "`--patch FILE` writes it" in text


def test_patch_that_a_page_would_alter_is_left_out(repo):
    repo.commit({"a": "one\r\n"})
    repo.write({"a": "BUG\r\n"})
    assert "<details>" not in page(repo, "sh", "-c", "! grep -q BUG a")


def test_two_formats_cannot_share_a_file(say):
    assert "name the same file" in say("show", "--markdown", "x", "--patch", "./x", exits=2)


def test_culprit_in_json_needs_no_other_key(repo):
    edit_notes(repo, {6: "BUG"})
    result = repo.search("--", *NO_BUG)
    valid(result)
    (culprit,) = result["culpritDetails"]
    assert (culprit["id"], culprit["path"], culprit["newStart"]) == ("H6", "notes.txt", 11)
    assert "\n-old 6\n+BUG 6\n" in culprit["diff"]
