"""make finds a candidate up to date only where it would in the user's checkout."""

import os

import pytest
from support import needs
from worktree.kit import only, sh

pytestmark = needs("make")

# `test` and `lib` are not phony, and are the names of folders too.
_MAKEFILE = """\
test: app
\t@cat app; touch test/left-over
app: source
\t@cp source app
lib: lib/source
\t@cp lib/source lib/app
listing: data
\t@ls data >listing
"""


@pytest.fixture
def built(repo):
    files = dict.fromkeys(("source", "lib/source", "test/case", "data/one"), "full\n")
    repo.commit(files | {"Makefile": _MAKEFILE, ".gitignore": "app\nlisting\n"})
    sh(repo, "cp lib/source lib/app; touch -t 202001010000 test; make app listing")
    return repo


def test_a_goal_that_is_also_a_folder_is_always_run(built, prober):
    probe = prober(built)
    for files in ({}, {}, {"test/case": "other\n"}, {}):
        assert probe("make -s app test", files) == "full"
    assert probe("make -s test", {"source": "base\n"}) == "base"
    assert probe("make -s test", clean=True) == "full"


def test_a_folder_that_the_command_names_stays_old_when_a_file_comes(built, prober):
    probe = prober(built, build="make -n test")
    for files in ({}, {"test/new": ""}, {}):
        assert probe("make -s app test", files) == "full"


def test_a_folder_is_older_than_the_changed_source_in_it(built, prober):
    probe, script = prober(built), "make -s lib; cat lib/app"
    assert probe(script, {"lib/source": "base\n", "lib/new": ""}) == "base"
    assert probe(script) == "full"


def test_a_rule_that_depends_on_a_folder_sees_files_come_and_go(built, prober):
    probe, script = prober(built), "make -s listing; cat listing"
    assert probe(script, {"data/two": ""}).split() == ["one", "two"]
    assert probe(script, {"data/two": ""}, clean=True).split() == ["one", "two"]
    assert probe(script).split() == ["one"]


def test_what_a_probe_built_from_a_source_that_it_changed_is_built_again(built, prober):
    probe = prober(built)
    assert probe("sleep 0.02; echo damaged >source; make -s app; cat app") == "damaged"
    assert probe("make -s app; cat app") == "full"


@only("overlay")
def test_a_clean_probe_does_not_run_what_the_user_built_meanwhile(built, prober):
    probe, script = prober(built), "make -s app; cat app"
    assert probe(script, {"source": "base\n"}) == "base"
    os.utime(built.root / "app")
    assert probe(script, {"source": "base\n"}, clean=True) == "base"
