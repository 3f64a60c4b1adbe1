"""Whole searches in which the files that the test opens lead to the culprit."""

import os
import platform
import re

import pytest
from support import culprit_paths, needs
from worktree.kit import journal, only

from git_diffbisect.worktree.linux import SWITCH

GO_TEST = """\
package a

import (
\t"os"
\t"testing"
)

func TestRule(t *testing.T) {
\tif text, _ := os.ReadFile("rules/r11.txt"); string(text) != "old 11\\n" {
\t\tt.Fail()
\t}
}

func TestOthers(t *testing.T) {
\tfor _, name := range []string{"r1", "r2", "r3"} {
\t\tos.ReadFile("rules/" + name + ".txt")
\t}
}
"""
RUBY_TEST = """\
require "minitest/autorun"

class RuleTest < Minitest::Test
  def test_rule = assert_equal("old 11\\n", File.read("rules/r11.txt"))
  def test_others = Dir["rules/*"].each { |name| File.read(name) }
end
"""
C_MAIN = """\
#define old 0 *
#define new
int main(void) {
    return
#include "rules/r11.txt"
    ;
}
"""
EMBEDDING = {
    "Makefile": "check: app\n\t./app\napp: main.c rules/r11.txt\n\tgcc main.c -o app\n",
    "main.c": C_MAIN,
    ".gitignore": "app\n",
}


@pytest.fixture(autouse=True)
def openings_are_reported(isolation):
    release = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    is_too_old = isolation == "overlay" and release < (6, 5)
    if platform.system() != "Linux" or os.environ.get(SWITCH) or is_too_old:
        pytest.skip("needs inotify, and for overlays Linux 6.5")


def change_data(repo, files):
    """Edit 32 rules, and move 200 samples."""

    def rules(word):
        return {f"rules/r{n}.txt": f"{word} {n}\n" for n in range(32)}

    repo.commit(files | rules("old") | {f"samples/{n}.txt": f"sample {n}\n" for n in range(200)})
    repo.write(rules("new"))
    (repo.root / "samples").rename(repo.root / "examples")


def narrowing_runs(result):
    return sum(run["purpose"] == "narrow" and not run["memoized"] for run in result["log"])


@pytest.mark.parametrize(
    ("files", "command"),
    [
        pytest.param({}, "grep -q old rules/r11.txt", id="shell", marks=pytest.mark.slow),
        pytest.param(
            {"go.mod": "module a\n", "a_test.go": GO_TEST}, "go test", id="go", marks=needs("go")
        ),
        pytest.param({"t.rb": RUBY_TEST}, "ruby t.rb", id="ruby", marks=needs("ruby")),
        # The traced run of full finds the program up to date, so only base opens the file.
        pytest.param(EMBEDDING, "make", id="compiled in", marks=needs("make", "gcc")),
    ],
)
def test_the_file_that_the_broken_test_opened_is_tried_first(repo, files, command):
    change_data(repo, files)
    result = repo.search("--", *command.split())
    assert culprit_paths(result) == ["rules/r11.txt"]
    assert narrowing_runs(result) == 1
    traces = [run["trace"] for run in journal(repo) if run.get("traced")]
    assert {path for trace in traces for path in trace["opened"]} == {"rules/r11.txt"}


@only("copy")
@pytest.mark.slow
def test_watching_is_no_reason_to_run_a_failing_base_again(repo):
    repo.commit({"rule.txt": "old\n"})
    repo.write({"rule.txt": "new\n"})
    counting = repo.root.parent / "runs"
    command = f"echo >>{counting}; grep -q never rule.txt"
    error = repo.search("--", "sh", "-c", command, exits=2)["error"]
    assert error["code"] == "base-does-not-pass"
    watched = counting.read_text()
    counting.unlink()
    repo.search("--no-trace", "--", "sh", "-c", command, exits=2)
    assert counting.read_text() == watched
