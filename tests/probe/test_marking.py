"""Whole searches in which the traced run has marks."""

import json

import pytest
from support import needs

pytestmark = pytest.mark.slow

BUILD = "gcc lib.c main.c -o app && ./app"
GO_TEST = """\
package a

import "testing"

func TestF(t *testing.T) {
\tif F() != 1 {
\t\tt.Fail()
\t}
}
"""


def c_project(repo):
    """The program calls one of 32 changed functions."""

    def library(word, broken=None):
        body = 'int f{}(void) {{\n    (void) "{}";\n    return {};\n}}\n\n'
        return "".join(body.format(n, word, int(n == broken)) for n in range(32))

    main = "int f21(void);\nint main(void) { return f21(); }\n"
    repo.commit({"lib.c": library("old"), "main.c": main, ".gitignore": "app\n"})
    repo.write({"lib.c": library("new", broken=21)})


def runs(result, purpose):
    return [run for run in result["log"] if run["purpose"] == purpose and not run["memoized"]]


@needs("gcc")
def test_the_function_that_ran_is_tried_first(repo):
    c_project(repo)
    before = repo.state()
    result = repo.search("--", "sh", "-c", BUILD)
    assert result["culprits"] == ["H22"]
    assert len(runs(result, "narrow")) == 1
    assert repo.state() == before


@needs("gcc")
def test_a_constant_is_suspected_before_functions_that_did_not_run(repo):
    c_project(repo)
    repo.commit({"main.c": "int f3(void);\nint code = 0;\nint main(void) { f3(); return code; }\n"})
    old = (repo.root / "lib.c").read_text()
    main = (repo.root / "main.c").read_text()
    repo.write({"lib.c": old.replace("new", "newer"), "main.c": main.replace("= 0", "= 1")})
    result = repo.search("--", "sh", "-c", BUILD)
    assert result["culprits"] == ["H33"]
    assert len(runs(result, "narrow")) <= 2


@needs("gcc")
def test_of_deleted_lines_those_that_ran_on_base_are_tried_first(repo):
    def program(statement):
        branches = (f"    if (n == {n}) {{\n{statement.format(n)}    }}\n" for n in range(32))
        return f"int main(void) {{\n    int n = 21;\n{''.join(branches)}    return 1;\n}}\n"

    repo.commit({"main.c": program("        return n - {};\n"), ".gitignore": "app\n"})
    repo.write({"main.c": program("")})
    result = repo.search("--", "sh", "-c", "gcc main.c -o app && ./app")
    assert result["culprits"] == ["H22"]
    assert len(runs(result, "narrow")) == 1


@needs("gcc")
def test_the_fix_that_ran_is_tried_first(repo):
    c_project(repo)
    fixed = (repo.root / "lib.c").read_text().replace("new", "newer").replace("n 1;", "n 0;")
    repo.commit()
    repo.write({"lib.c": fixed})
    done = repo.diffbisect("fix", "--json", "--", "sh", "-c", BUILD)
    assert json.loads(done.stdout)["culprits"] == ["H22"]
    assert len(runs(json.loads(done.stdout), "narrow")) == 1


@needs("gcc")
def test_marks_that_do_not_build_cost_one_run_on_each_side(repo):
    c_project(repo)
    result = repo.search("--", "sh", "-c", BUILD.replace("gcc", "gcc -Ddiffbisect_record=1"))
    assert result["culprits"] == ["H22"]
    assert [run["verdict"] for run in runs(result, "full")] == ["FAIL", "UNRESOLVED", "FAIL"]
    assert [run["verdict"] for run in runs(result, "base")] == ["FAIL", "PASS"]


@needs("go")
def test_marks_that_a_format_check_rejects_cost_a_suite_one_run(repo):
    source = "package a\n\nfunc F() int {{\n\treturn {}\n}}\n\nfunc G() int {{\n\treturn {}\n}}\n"
    repo.commit({"go.mod": "module a\n", "a.go": source.format(1, 1), "a_test.go": GO_TEST})
    repo.write({"a.go": source.format(2, 2)})
    result = repo.search("--", "sh", "-c", 'test -z "$(gofmt -l .)" && go test ./...')
    assert result["culprits"] == ["H1"]
    assert result["tests"]["broken"] == ["TestF"]
    assert [run["verdict"] for run in runs(result, "full")] == ["FAIL", "UNRESOLVED", "FAIL"]
    assert [run["verdict"] for run in runs(result, "base")] == ["PASS"]
