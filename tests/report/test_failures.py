"""The values of a failure, and the shortest command that shows it."""

import html
import json
import shlex
import subprocess

import pytest
from support import needs

from git_diffbisect.ecosystems.command_line import UsersCommand
from git_diffbisect.ecosystems.runners import all_runners
from git_diffbisect.failure.results import Test

CART = Test("pytest", "tests/test_cart.py", "tests/test_cart.py::test_free")
SUM = Test("mocha", "test/a.js", "sum adds")
SCRIPTS = {
    "test": "eslint . && nyc mocha --require test/setup.js --recursive test",
    "unit": "TZ=UTC jest --ci",
    "elsewhere": "cd app && mocha -r x",
}


def shortest(typed, test, folder=""):
    user = UsersCommand(
        shlex.split(typed), folder, lambda name: json.dumps({"scripts": SCRIPTS}).encode()
    )
    runner = next(runner for runner in all_runners() if runner.name == test.runner)
    words = runner.shortest_command(test, user)
    return words and shlex.join(words)


@pytest.mark.parametrize(
    ("typed", "test", "expected"),
    [
        ("pytest", CART, f"pytest {CART}"),
        ("make pytest", CART, f"pytest {CART}"),
        ("uv run pytest -q tests/ tests/test_b.py", CART, f"uv run pytest -q {CART}"),
        ("sh -c 'ruff check && python -m pytest .'", CART, f"python -m pytest {CART}"),
        ("pytest --rootdir .", CART, f"pytest --rootdir . {CART}"),
        (
            "npm test",
            SUM,
            "npx nyc mocha --require test/setup.js --recursive test test/a.js '--fgrep=sum adds'",
        ),
        ("npm run elsewhere", SUM, None),
        (
            "npm run unit",
            Test("jest", "a.test.js", "sum \u203a adds (1)"),
            r"npx env TZ=UTC jest --ci a.test.js -t 'adds \(1\)'",
        ),
        ("npx vitest run", Test("vitest", "a.test.ts"), "npx vitest run a.test.ts"),
        ("go test ./...", Test("go test", "m/p", "TestA"), "go test m/p -run '^TestA$'"),
        (
            "cargo test --workspace --features x",
            Test("cargo test", "calc --test sums", "adds"),
            "cargo test --features x -p calc --test sums adds",
        ),
        ("ctest --test-dir b", Test("ctest", "sums", "sums"), "ctest --test-dir b -R '^sums$'"),
        ("make test", Test("ctest", "sums", "sums"), None),
        ("mvn test", Test("surefire", "a.B", "a.B.adds"), "mvn test '-Dtest=a.B#adds'"),
        ("bundle exec rake", Test("rspec", "a.rb", "adds"), "bundle exec rspec a.rb -e adds"),
        ("phpunit", Test("phpunit", "t.php", r"App\T::testA"), "phpunit --filter T::testA"),
    ],
)
def test_command_keeps_how_the_user_starts_the_runner(typed, test, expected):
    assert shortest(typed, test) == expected


def test_paths_are_from_the_folder_where_the_search_started():
    assert shortest("pytest", CART, "tests") == "pytest test_cart.py::test_free"


UNITTEST = """import unittest
class T(unittest.TestCase):
    def test_broken(self): self.assertEqual(open("value").read(), "one\\nold\\n")
    def test_old(self): self.fail("ALREADY")
"""
SCRIPT = """const value = require('fs').readFileSync('value', 'utf8');
describe('a (b)', () => {
  it('is [broken]', () => { %s; });
  it('is old', () => { throw new Error('ALREADY'); });
});
"""
SNAPSHOT = 'expect(value).toMatchInlineSnapshot(`\n"one\nold\n"\n`)'
EQUAL = "require('assert').strictEqual(value, 'one\\nold\\n')"
# As chai throws it.
ABRIDGED = (
    "if (value !== 'one\\nold\\n') throw Object.assign(new Error('[ Array(1) ] differs'), "
    "{showDiff: true, expected: ['old'], actual: [value]})"
)
GO = """package m
import ("os"; "testing")
func TestBroken(t *testing.T) { if v, _ := os.ReadFile("value"); string(v) != "one\\nold\\n" {
    t.Errorf("differs\\ngot: %q\\nwant: old", v) } }
func TestOld(t *testing.T) { t.Error("ALREADY") }
"""
RUST = """#[test] fn broken() {
    assert_eq!(std::fs::read_to_string("value").unwrap(), "one\\nold\\n"); }
#[test] fn already() { panic!("ALREADY"); }
"""
RSPEC = """describe "a" do
  it("is broken") { expect(File.read("value")).to eq "one\\nold\\n" }
  it("is old") { raise "ALREADY" }
end
"""
MINITEST = """require "minitest/autorun"
class T < Minitest::Test
  def test_broken; assert_equal "one\\nold\\n", File.read("value"); end
  def test_other; raise "ALREADY"; end
end
"""


def suite(command, files):
    return pytest.param(command, files, marks=needs(command.split()[0]), id=command)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "files"),
    [
        suite("python -m pytest -q", {"test_a.py": UNITTEST}),
        suite("python -m unittest discover -s tests", {"tests/test_a.py": UNITTEST}),
        suite("jest", {"package.json": "{}", "a.test.js": SCRIPT % SNAPSHOT}),
        suite("mocha", {"test/a.js": SCRIPT % EQUAL}),
        suite("mocha -R spec", {"test/a.js": SCRIPT % ABRIDGED}),
        suite("go test ./...", {"go.mod": "module m\ngo 1.19\n", "a_test.go": GO}),
        suite(
            "cargo test --offline",
            {"Cargo.toml": '[package]\nname = "c"\nversion = "0.1.0"\n', "src/lib.rs": RUST},
        ),
        suite("rspec", {"spec/a_spec.rb": RSPEC}),
        suite("ruby test/a_test.rb", {"test/a_test.rb": MINITEST}),
    ],
)
def test_report_has_both_values_and_its_command_runs_the_broken_test_alone(repo, command, files):
    repo.commit({".gitignore": "target\nCargo.lock\n*cache*\n", "value": "one\nold\n", **files})
    repo.write({"value": "one\nnew\n"})
    result = repo.search("--no-trace", "--", *command.split())
    (cause,) = result["causes"]
    said = "\n".join([cause["failure"], *cause["values"]])
    assert "old" in said and "new" in said
    page = html.unescape(repo.diffbisect("show", "--html", "-").stdout)
    assert not cause["values"] or "<pre>{}</pre>".format("\n".join(cause["values"])) in page
    shown = result["failureCommand"]
    assert f"To see the failure:\n  {shown}\n" in repo.diffbisect("show").stdout
    done = subprocess.run(shown, shell=True, cwd=repo.root, capture_output=True, text=True)
    output = done.stdout + done.stderr
    assert done.returncode and "broken" in output.lower()
    assert not [line for line in output.splitlines() if "ALREADY" in line and "|" not in line]
