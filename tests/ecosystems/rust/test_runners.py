import re
import subprocess
from functools import partial

import pytest
from ecosystems import one_probe
from support import needs

from git_diffbisect.failure import Comparison, Likeness, Place
from git_diffbisect.failure.results import Test

pytestmark = [needs("cargo"), pytest.mark.slow]
probe = partial(one_probe.probe, prefix="a folder ")

PACKAGE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
LIBRARY = """\
/// ```
/// assert_eq!(my_calc::add(2, 3), 5);
/// ```
/// ```
/// assert_eq!(my_calc::add(2, 2), 4);
/// ```
pub fn add(a: i32, b: i32) -> i32 { a * b }
#[test] fn sum() { println!("test quoted ... ok"); assert_eq!(add(2, 3), 5) }
#[test] #[should_panic] fn sum_é() { panic!() }
#[test] #[ignore] fn ignored() {}
"""
DOC = "calc/src/lib.rs - add"
EVERYTHING = [f"FAIL {DOC}", "FAIL sum", "ok bare", f"ok {DOC} #2"]
EVERYTHING += ["ok in_app", "ok outside", "ok sum_é"]


@pytest.fixture
def project(repo, monkeypatch):
    monkeypatch.setenv("CARGO_NET_OFFLINE", "true")
    monkeypatch.setenv("RUST_BACKTRACE", "0")
    repo.write(
        {
            "Cargo.toml": '[workspace]\nmembers = ["calc", "app"]\nresolver = "2"\n',
            "calc/Cargo.toml": PACKAGE.format("my-calc"),
            "calc/src/lib.rs": LIBRARY,
            "calc/tests/from-outside.rs": "#[test] fn outside() {}",
            "app/Cargo.toml": PACKAGE.format("app") + '[[test]]\nname = "bare"\nharness = false\n',
            "app/src/main.rs": "fn main() {}\n#[test] fn in_app() {}",
            "app/tests/bare.rs": "fn main() { assert_eq!(std::env::args().count(), 1) }",
        }
    )
    return repo


def test_results_and_focus(project):
    whole = probe(project, "cargo test -q --no-fail-fast >log", env={"CARGO_TERM_COLOR": "always"})
    assert (whole.exit_code, whole.verdicts) == (101, EVERYTHING)
    assert whole.failure("sum").places == (Place("calc/src/lib.rs", 8),)

    focused = probe(project, "cargo test", whole.focus("sum", DOC, "bare"))
    assert (focused.exit_code, focused.verdicts) == (101, EVERYTHING[:4])
    assert not re.search('Compiling|"reason"', focused.output)
    for name in ("sum", DOC):
        assert Comparison(())(whole.failure(name), focused.failure(name)) is Likeness.SAME

    absent = [Test("cargo test", "my-calc --lib", f"absent{n}") for n in range(500)]
    focus = (*whole.focus("sum", "sum_é", "outside"), *absent)
    for command, code, verdicts in [
        ("cargo test -p app && cargo --offline t --test=from-outside", 0, ["ok outside"]),
        ("cargo test --all-targets -- --skip é --skip side", 101, ["FAIL sum"]),
        ("cargo test --lib é", 0, ["ok sum_é"]),
        ("cargo test --lib -- --nocapture --test-threads 1", 101, ["FAIL sum", "ok sum_é"]),
    ]:
        run = probe(project, command, focus)
        assert (run.exit_code, run.verdicts) == (code, verdicts), command
    assert run.failure("sum").places == whole.failure("sum").places


def test_a_target_that_does_not_build_spoils_no_focus(project):
    project.write({"calc/tests/from-outside.rs": "#[test] fn outside() { gone() }"})
    failure = probe(project, "cargo test").failure("my-calc --test from-outside")
    assert (failure.broken, failure.names[0]) == (True, "gone")
    run = probe(project, "cargo test", (Test("cargo test", "my-calc --lib", "sum_é"),))
    assert (run.exit_code, run.verdicts) == (0, ["ok sum_é"])


def test_a_library_that_does_not_build_fails_the_targets_that_need_it(project):
    project.write({"calc/src/lib.rs": "pub fn add() { gone() }"})
    whole = probe(project, "cargo test")
    outside = Test("cargo test", "my-calc --test from-outside", "outside")
    assert probe(project, "cargo test", (outside,)).failure(outside.suite).names[0] == "gone"
    project.write({"calc/src/lib.rs": ""})
    cured = probe(project, "cargo test -p my-calc", whole.focus("my-calc --lib"))
    assert cured.verdicts == ["ok my-calc --lib"]


def test_a_crash_fails_the_running_test(project):
    tests = "#[test] fn a() {} #[test] fn b() { std::process::abort() }"
    project.write({"calc/tests/from-outside.rs": tests})
    run = probe(project, "cargo test --test from-outside", env={"RUST_TEST_THREADS": "2"})
    assert run.verdicts == ["FAIL b", "ok a"]
    assert "SIGABRT" in run.failure("b").summary
    assert "SIGABRT" in run.reader.read(run.output, run.exit_code).summary


def test_a_crash_that_cuts_the_line_of_another_test_does_not_fail_that_test(project):
    tests = """use std::io::Write;
    #[test] fn a() {}
    #[test] fn b() {
        if std::env::var("RUST_TEST_THREADS").unwrap() == "2" {
            std::io::stderr().write_all(b"test a ... ").unwrap();
        }
        std::process::abort()
    }"""
    project.write({"calc/tests/from-outside.rs": tests})
    run = probe(project, "cargo test --test from-outside", env={"RUST_TEST_THREADS": "2"})
    assert run.verdicts == ["FAIL b", "ok a"]


def test_the_users_runner_is_kept_and_an_inner_cargo_is_left_alone(project):
    host = re.search(r"host: (.*)", subprocess.check_output(["rustc", "-vV"], text=True))[1]
    test = """#[test] fn outside() {
        assert!(std::env::var("OWN").is_ok());
        let inner = std::process::Command::new("cargo").args(["test", "--lib"]).status();
        assert!(!inner.unwrap().success());
    }"""
    config = f'[target.{host}]\nrunner = "env OWN=1"\n'
    project.write({".cargo/config.toml": config, "calc/tests/from-outside.rs": test})
    focus = (Test("cargo test", "my-calc --test from-outside", "outside"),)
    assert probe(project, "cargo test", focus).verdicts == ["ok outside"]


@pytest.mark.parametrize("colour", ["never", "always"])
def test_a_forgiving_run_goes_on_to_other_targets_and_steps(project, colour):
    run = probe(project, f"cargo test --color {colour} && exit 7", forgiving=True)
    assert (run.exit_code, run.verdicts) == (7, EVERYTHING)
    assert all(result.forgiven != result.passed for result in run.results)
    assert probe(project, "cargo test", run.focus("sum", DOC), forgiving=True).exit_code == 0


@pytest.mark.parametrize("body", ["gone()", "std::process::abort()", "std::process::exit(101)"])
def test_a_build_error_or_a_crash_is_not_forgiven(project, body):
    project.write({"calc/tests/from-outside.rs": f"#[test] fn outside() {{ {body} }}"})
    run = probe(project, "cargo test", forgiving=True)
    assert run.exit_code == 101
    assert not any(result.forgiven for result in run.results)
