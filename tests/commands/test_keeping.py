"""Which changes are test code, and which files a command runs."""

import re
from contextlib import closing

import pytest

from git_diffbisect.commands.keeping import changed_tests, scripts_run_by
from git_diffbisect.diff import Changes, freeze
from git_diffbisect.ecosystems.syntax import is_test_path
from git_diffbisect.git import Repository


@pytest.mark.parametrize(
    ("command", "script"),
    [
        (["./repro"], "src/repro"),
        (["python", "-u", "repro.py"], "src/repro.py"),
        (["python", "-m", "tools.repro"], "src/tools/repro.py"),
        (["bash", "/project/check"], "check"),
        (["pytest", "../t.py::test_one"], "t.py"),
        (["sh", "-ec", "make && cd sub && sh 'my check' >log"], "src/sub/my check"),
        (["npm", "test"], "src/run.js"),
    ],
)
def test_scripts_that_a_command_runs(command, script):
    package = b'{"scripts": {"test": "node run.js"}}'
    assert script in scripts_run_by(command, "/project", "src/", lambda path: package)


def test_a_file_that_is_only_read_is_no_script():
    assert "data.txt" not in scripts_run_by(["grep", "x", "data.txt"], "/p", "", lambda path: b"")


TEST_PATHS = """
    tests/a.py a/test_b.py a/conftest.py b_test.go c.spec.ts test.js FooTest.java spec/a_spec.rb
    src/__snapshots__/a.test.ts.snap src/snapshots/crate__a.snap src/snapshots/crate__a.snap.new
    app/__snapshots__/test_a.ambr app/__image_snapshots__/a.png a.spec.ts-snapshots/a.png
    pkg/testdata/in.go cmd/help.golden cmd/golden/help.txt a.approved.txt src/__fixtures__/a.js
    fixtures/a.json test-data/a.csv src/integrationTest/java/A.java src/testFixtures/java/A.java
    src/test/resources/app/src/main/java/A.java pandas/tests/util.py numpy/test/util.py
    spec/schema_test.go src/parser/tests.rs lib/a_spec.rb
""".split()  # noqa: SIM905
PRODUCT_PATHS = """
    contest.py latest/a.py testing.py Contest.java src/snapshots/store.rs src/golden.rs
    core/src/main/java/org/spec/A.java src/main/java/junit/TestCase.java src/main/resources/test/a
    django/test/client.py django/test/templates/a.html spec/schema.go api/pod_spec.go
    src/spec/target.rs src/package_spec.rs lib/rack/test/methods.rb lib/rails/test_help.rb
""".split()  # noqa: SIM905


def test_paths_of_tests_and_of_product_code_that_looks_like_them():
    packages = ["django", "django/test", "pandas", "pandas/tests", "numpy", "numpy/test"]
    project = {f"{name}/__init__.py" for name in packages} | {"numpy/test/test_a.py"}
    paths = TEST_PATHS + PRODUCT_PATHS
    assert [path for path in paths if is_test_path(path, project)] == TEST_PATHS


RUST = """\
fn product() { 1 }

#[cfg(not(test))]
fn released() { 2 }

#[cfg(any(test, feature = "x"))]
fn optional() { 3 }
const TEXT: &str = "#[test]";
fn after_text() { 4 }

/// Checks 5.
#[tokio::test(flavor = "multi_thread")]
#[ignore]
async fn alone() { 6 }

#[test] fn shares() {} fn its_line() { 7 }

fn last() { 8 }
#[cfg(all(unix, test))]
mod tests {
    use super::*;

    fn helper() { 9 }
} // tests
"""
MODULE = RUST[RUST.index("#[cfg(all") :]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("old", "new", "are_tests"),
    [
        (RUST, re.sub(r"\d", "0", RUST), [False] * 4 + [True, True, False, False, True]),
        ("fn a() {}\n", f"fn a() {{}}\n\n{MODULE}", [True]),
        (f"fn a() {{}}\n\n{MODULE}", "fn a() {}\n", [True]),
        ("fn a() {}\n", f"fn a() {{}}\nfn b() {{}}\n{MODULE}", [False]),
        ("fn a() {}\n", "#[cfg(test)]\nfn a() {}\n", [False]),
        (None, "#![cfg(test)]\n\nfn helper() {}\n", [True]),
        (None, RUST, [False]),
    ],
    ids=["edits", "added", "removed", "mixed", "marked", "test file", "mixed file"],
)
def test_hunks_in_the_tests_of_a_rust_file(repo, old, new, are_tests, line_end):
    repo.commit({"src/a.rs": old.replace("\n", line_end)} if old else {})
    repo.write({"src/a.rs": new.replace("\n", line_end)})
    repository = Repository.discover(repo.root)
    with closing(Changes(repository, freeze(repository, None, None, False))) as changes:
        tests = changed_tests(changes)
        assert [region.index in tests for region in changes.regions] == are_tests
