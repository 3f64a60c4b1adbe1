import os
import tempfile

import pytest
from support import valid


@pytest.fixture
def edited(repo):
    repo.commit({".gitignore": "data\n", "a": "1\n2\n", "tests/t": "1\n", "conf": "1\n"})
    repo.write({"a": "1\nx\ny\n", "tests/t": "2\n", "conf": "2\n", "new": "", "data/d": "x" * 2048})
    return repo


def test_it_lists_what_would_be_searched_kept_and_copied_and_runs_nothing(edited, say, aside):
    before, touch = edited.state(), f"touch {aside}/ran"
    options = "--keep", "conf", "--isolation", "copy", "--setup", touch, "--build", touch
    text = say("--dry-run", *options, "--", "sh", "-c", touch)
    assert "to the working tree:\n  H1  a:2  -1 +2\n  H3  new  added\n\n" in text
    assert "in every probe:\n  H2  conf:1  -1 +1\n\n" in text
    assert "unless base fails that way:\n  H4  tests/t:1  -1 +1\n\n" in text
    assert "Copying ignored files (2 KiB): data" in text
    assert not (aside / "ran").exists()
    assert edited.state() == before and not os.listdir(tempfile.gettempdir())
    assert "No search has finished" in say("show", exits=2)


def test_it_needs_no_command_and_can_be_json(edited):
    result = edited.search("--dry-run")
    valid(result)
    assert (result["status"], len(result["regions"]), result["kept"]) == ("dry-run", 4, ["H4"])


def test_it_refuses_what_the_search_would(edited):
    result = edited.search("--dry-run", "--isolation", "copy", "--max-copy", "0", exits=2)
    assert result["error"]["code"] == "too-much-to-copy"
