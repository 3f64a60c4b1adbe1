"""A search starts from what the user's own run wrote down, and tells its answer early."""

import json
import subprocess

import pytest
from support import culprit_paths, needs, valid

PYTEST = ("python", "-m", "pytest")
NAMES = ("a", "b")


def own_run(repo, *command):
    assert subprocess.run(command, cwd=repo.root, capture_output=True, check=False).returncode


def whole_runs(result):
    return [p["purpose"] for p in result["log"] if not (p["focused"] or p["memoized"])]


@pytest.fixture
def shop(repo):
    test = "import {0}\n\nclass TestIt:\n    def test_{0}(self):\n        assert {0}.N == 1\n"
    files = {f"tests/test_{name}.py": test.format(name) for name in NAMES}
    files |= {f"{name}.py": "N = 1\n" for name in NAMES}
    repo.commit({**files, ".gitignore": "__pycache__\n"})
    repo.write({"a.py": "N = 2\n", "b.py": "N = 1 + 0\n"})
    return repo


def test_the_whole_suite_runs_only_to_confirm_an_answer_that_was_shown(shop):
    own_run(shop, *PYTEST)
    done = shop.diffbisect("--json", "--", *PYTEST)
    result = valid(json.loads(done.stdout))
    assert (whole_runs(result), result["tests"]["fromRecord"]) == (["confirm"], True)
    shown = "Not yet confirmed: the failure is gone with H1 reverted.\n"
    shown += "  a.py:1  H1\n    - N = 1\n    + N = 2\n"
    assert done.stderr.index(shown) < done.stderr.index("again")
    assert "came from the record" in shop.diffbisect("show").stdout


def test_the_confirming_run_finds_what_the_record_lacked(shop):
    own_run(shop, *PYTEST)
    shop.write({"b.py": "N = 3\n"})
    result = shop.search("--", *PYTEST)
    assert (culprit_paths(result), len(result["tests"]["broken"])) == (["a.py", "b.py"], 2)


def test_a_recorded_test_that_cannot_run_alone_is_sorted_by_whole_runs(shop):
    needy = "import os\ndef test_old():\n    os.environ['READY']\n    assert False\n"
    shop.git("stash", "-q")
    shop.commit(
        {"tests/test_0.py": "import os\nos.environ['READY'] = '1'\n", "tests/test_z.py": needy}
    )
    shop.git("stash", "pop", "-q")
    own_run(shop, *PYTEST)
    result = shop.search("--", *PYTEST)
    assert (culprit_paths(result), result["tests"]["fromRecord"]) == (["a.py"], False)
    assert result["tests"]["alreadyFailing"] == ["tests/test_z.py::test_old"]


@pytest.mark.parametrize("record", [None, b"{", b'{"gone.py::test": true}'])
def test_an_outdated_or_damaged_record_changes_no_answer(shop, record):
    own_run(shop, *PYTEST)
    shop.write({"a.py": "N = 1 + 0\n", "b.py": "N = 3\n"})
    shop.write({".pytest_cache/v/cache/lastfailed": record} if record else {})
    result = shop.search("--", *PYTEST)
    assert (culprit_paths(result), result["tests"]["fromRecord"]) == (["b.py"], False)


def test_a_report_serves_as_the_record(shop, tmp_path):
    own_run(shop, *PYTEST, "-p", "no:cacheprovider", f"--junitxml={tmp_path}/report.xml")
    result = shop.search("--failed", tmp_path / "report.xml", "--", *PYTEST)
    assert (culprit_paths(result), whole_runs(result)) == (["a.py"], ["confirm"])
    error = shop.search("--failed", "a.py", "--", *PYTEST, exits=2)["error"]
    assert error["code"] == "bad-report"


JAVASCRIPT = {
    "package.json": "{}",
    **{f"{name}.cjs": "module.exports = 1\n" for name in NAMES},
    **{
        f"{name}.test.js": "const it = globalThis.test ?? require('node:test');\n"
        f"it('{name}', () => require('assert').equal(require('./{name}.cjs'), 1));\n"
        for name in NAMES
    },
}
RUBY = {
    ".rspec": "-I. -rspec_helper",
    "spec/spec_helper.rb": "RSpec.configure { |c|\n"
    "  c.example_status_persistence_file_path = '.rspec_status' }",
    **{f"{name}.rb": f"{name.upper()} = 1\n" for name in NAMES},
    **{
        f"spec/{n}_spec.rb": f"require '{n}'\n"
        f"RSpec.describe('{n}') {{ it('is') {{ expect({n.upper()}).to eq 1 }} }}"
        for n in NAMES
    },
}
CMAKE = {
    "CMakeLists.txt": "project(p NONE)\nenable_testing()\n"
    + "".join(f"add_test({n} grep 1 ${{CMAKE_SOURCE_DIR}}/{n}.txt)\n" for n in NAMES),
    **{f"{name}.txt": "1\n" for name in NAMES},
}


@pytest.mark.parametrize(
    ("files", "path", "command", "options"),
    [
        pytest.param(JAVASCRIPT, "a.cjs", "jest", (), marks=needs("jest")),
        pytest.param(JAVASCRIPT, "a.cjs", "vitest run --globals", (), marks=needs("vitest")),
        pytest.param(RUBY, "a.rb", "rspec", (), marks=needs("rspec")),
        pytest.param(
            CMAKE, "a.txt", "cmake -B build . && ctest --test-dir build", (), marks=needs("cmake")
        ),
        pytest.param(
            JAVASCRIPT,
            "a.cjs",
            "node --test --test-reporter=tap --test-reporter-destination=out.tap",
            ("--failed", "out.tap"),
            marks=needs("node"),
        ),
    ],
)
def test_the_records_of_other_runners(repo, files, path, command, options):
    repo.commit({**files, ".gitignore": "node_modules\n.rspec_status\nbuild\nout.tap\n"})
    repo.write({path: files[path].replace("1", "2"), "notes.txt": "new\n"})
    own_run(repo, "sh", "-c", command)
    result = repo.search(*options, "--", "sh", "-c", command)
    assert (culprit_paths(result), whole_runs(result)) == ([path], ["confirm"])


@needs("go")
def test_a_junit_report_names_a_go_test(repo, tmp_path):
    test = 'package shop\nimport "testing"\nfunc TestN(t *testing.T) { if N != 1 { t.Fail() } }\n'
    code = "package shop\nconst N = 1\n"
    repo.commit({"go.mod": "module example/shop\n", "n.go": code, "n_test.go": test})
    repo.write({"n.go": code.replace("1", "2")})
    case = '<testcase classname="example/shop" name="TestN"><failure/></testcase>'
    (tmp_path / "go.xml").write_text(f"<testsuite>{case}</testsuite>")
    result = repo.search("--failed", tmp_path / "go.xml", "--", "go", "test", "./...")
    assert (culprit_paths(result), whole_runs(result)) == (["n.go"], ["confirm"])
