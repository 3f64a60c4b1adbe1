"""Linters and type checkers as the test command."""

import re
from pathlib import Path

import pytest
from support import culprit_paths, needs

from git_diffbisect.ecosystems.output.reader import FailureReader
from git_diffbisect.failure.results import Results

READER = FailureReader(["a.py", "src/a.js"], "")
CAPTURED = Path(__file__).parent.parent / "output/captured"


def read(output):
    return Results(READER.findings(output), READER.read_test)


def names(output):
    return [str(test) for test in read(output).failed]


@pytest.mark.parametrize(
    ("output", "name"),
    [
        (
            "a.py:{0}:5: F811 [*] Redefinition of `f` from line {0}\nFound 1 error.\n",
            "a.py: F811 Redefinition of `f` from line N",
        ),
        (
            "F821 Undefined name `z`\n --> a.py:{0}:1\n  |\n{0} | z\n  | ^\n\nFound 1 error.\n",
            "a.py: F821 Undefined name `z`",
        ),
        (
            "./a.py:{0}: error: Bad  [misc]\na.py:{0}: note: See this\nFound 1 error in 1 file\n",
            "a.py: Bad [misc]",
        ),
        (
            "\n> x@1.0.0 lint\n> eslint .\n\nsrc/a.js\n  1:1  warning  Old    no-var\n"
            "  {0}:7  error    Use '==='   eqeqeq\n\n✖ 2 problems (1 error, 1 warning)\n",
            "src/a.js: Use '===' [eqeqeq]",
        ),
        (
            "\x1b[96msrc/a.js\x1b[0m:{0}:1 - error TS2304: Cannot find name 'x'.\n\n{0} x\n  ~\n",
            "src/a.js: TS2304: Cannot find name 'x'.",
        ),
        ("a.py:{0}:3: unused variable x\nmake: *** [lint] Error 1\n", "a.py: unused variable x"),
    ],
)
def test_a_finding_has_one_name_wherever_it_moves(output, name):
    assert names(output.format(3)) == names(output.format(120)) == [name]
    assert names("\ufeff" + output.format(3).replace("\n", "\r\n")) == [name]
    results = read(output.format(3))
    assert [place.line for place in results.failure_of(results.failed[0]).places] == [3]


def test_one_more_of_a_kind_is_a_new_finding():
    line = "a.py:{}:1: E711 Comparison to None\n"
    old, new = read(line.format(9)), read(line.format(2) + line.format(10))
    assert [old.has_passed(test) for test in new.failed] == [False, True]


def test_one_checker_says_nothing_for_another():
    (finding,) = read("a.py:1: error: Bad  [misc]\n").failed
    assert not read("a.py:1:1: F401 Unused\n").has_run(finding)
    assert read("Success: no issues found in 1 file\na.py:1:1: F401 Unused\n").has_passed(finding)


@pytest.mark.parametrize(
    "output",
    [
        "a.py:1:5: invalid-syntax: Expected an identifier\nFound 1 error.\n",
        "a.py:1: error: No  [misc]\nFound 1 error in 1 file (errors prevented further checking)\n",
        "src/a.js\n  1:1  error  Parsing error: Unexpected token\n",
        "src/a.js(1,52): error TS1109: Expression expected.\n",
        "error: cannot find macro `m`\n --> a.rs:1:1\n\nerror: could not compile `c`\n",
        "a.c:3:5: error: unused variable 'x' [-Werror=unused-variable]\n",
        "./a.go:3:2: undefined: x\n",
        "t.c:12: 3 is not 4\n",
        "t.c:12:3: assertion failed\n",
        "a.py:1:1: F401 Unused\nFAIL: rounding\n",
        "Traceback (most recent call last):\nKeyError: 1\na.py:1:1: F401 Unused\n",
        "a.py:1:1: F401 Unused\n[output left out]\na.py:9:1: F401 Unused\n",
    ],
)
def test_output_that_may_hide_findings_or_is_no_checkers_is_not_read(output):
    assert READER.findings(output) == []


def test_no_compilers_error_or_traceback_is_a_finding():
    files = [path for path in CAPTURED.glob("*.txt") if not path.name.startswith("tsc")]
    outputs = [run for path in files for run in re.split(r"(?m)^@@@.*\n", path.read_text())]
    assert len(outputs) > 100
    assert [output for output in outputs if READER.findings(output)] == []


def todo_checker(name):
    return ("sh", "-c", rf"! grep -n TODO a b | sed 's/\(.*:.*\):.*/\1:1: {name}/' | grep .")


@pytest.mark.parametrize("options", [(), ("--no-focus",), ("--jobs", "2")])
def test_old_finding_is_ignored_though_its_line_moves(repo, options):
    repo.commit({"a": "TODO\n", "b": "fine\n"})
    repo.write({"a": "new\nTODO\n", "b": "TODO\n"})
    result = repo.search(*options, "--", *todo_checker("T001 Unfinished"))
    assert culprit_paths(result) == ["b"]
    assert result["tests"]["alreadyFailing"] == ["a: T001 Unfinished"]
    assert not any(probe["focused"] for probe in result["log"])


def test_every_format_calls_them_findings(repo):
    repo.commit({"a": "TODO\n", "b": "1\n2\n"})
    repo.write({"a": "new\nTODO\n", "b": "TODO\nTODO\n"})
    repo.search("--", *todo_checker("T001 Unfinished"))
    for option in ((), ("--markdown", "-"), ("--html", "-")):
        shown = repo.diffbisect("show", *option).stdout
        assert "the new findings are gone" in shown and "Already reported on base" in shown
        assert not re.search(r"\btests\b", shown)


def test_findings_of_a_command_that_passes_are_no_failure(repo):
    repo.commit({"a": "1\n", "b": "1\n"})
    repo.write({"a": "2\n", "b": "2\n"})
    result = repo.search("--", "sh", "-c", "echo 'a:1:1: T001 Unfinished'; grep -q 1 b")
    assert culprit_paths(result) == ["b"]


PYTHON = "def f() -> int:\n    return {}\n"
ESLINT = {"eslint.config.mjs": "export default [{rules: {'no-undef': 'error'}}];"}
CARGO = {
    "Cargo.toml": '[package]\nname = "c"\nversion = "0.1.0"\n',
    "src/lib.rs": "pub mod old;\npub mod new;\n",
}
TSCONFIG = {"tsconfig.json": '{"compilerOptions": {"noEmit": true, "types": [], "lib": ["es5"]}}'}


def tool(command, *rest, program=None):
    return pytest.param(command, *rest, marks=needs(program or command.split()[0]), id=command)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "path", "code", "files"),
    [
        tool("ruff check --select F", "{}.py", PYTHON, {}),
        tool("mypy .", "{}.py", PYTHON, {}),
        tool("eslint .", "{}.js", "const f = () => {};\n", ESLINT),
        tool("tsc", "{}.ts", "export const f = {};\n", TSCONFIG),
        tool(
            "cargo clippy --offline -- -D warnings",
            "src/{}.rs",
            "pub fn f(unknown: u8) -> u8 {{\n    let _ = unknown;\n    {}\n}}\n",
            CARGO,
            program="cargo-clippy",
        ),
    ],
)
def test_real_checker_blames_only_the_new_finding(repo, command, path, code, files):
    good, bad = code.format("1"), code.format("return unknown" if "fn" in code else "unknown")
    old, new = path.format("old"), path.format("new")
    repo.commit({".gitignore": "target\n.*_cache\nCargo.lock\n", old: bad, new: good, **files})
    repo.write({old: "\n" + bad, new: bad})
    result = repo.search("--", *command.split())
    assert culprit_paths(result) == [new]
    assert [name.split(":")[0] for name in result["tests"]["broken"]] == [new]
    assert [name.split(":")[0] for name in result["tests"]["alreadyFailing"]] == [old]
