"""What syntax, names and execution save, counted in runs of real programs."""

import sys

import pytest
from notes import shell
from support import culprit_paths, needs

pytestmark = pytest.mark.slow

PYTHON = "--", sys.executable, "check.py"


def functions(count, broken=None, word="old"):
    return "".join(
        f"def f{n}():\n    note = '{word}'\n    return {n + (n == broken)}\n\n\n"
        for n in range(count)
    )


def narrowing(result):
    return [
        probe for probe in result["log"] if probe["purpose"] == "narrow" and not probe["memoized"]
    ]


def test_only_the_lines_that_ran_are_suspected(repo):
    check = "import lib\nraise SystemExit(getattr(lib, 'f' + '37')() != 37)\n"
    repo.commit({"lib.py": functions(64), "check.py": check})
    repo.write({"lib.py": functions(64, broken=37, word="new")})
    traced, blind = repo.search(*PYTHON), repo.search("--no-trace", *PYTHON)
    assert traced["culprits"] == blind["culprits"] == ["H38"]
    assert len(narrowing(traced)) == 1
    assert len(narrowing(blind)) >= 5


def test_a_hint_that_misleads_costs_runs_and_not_the_answer(repo):
    check = "import lib\nlib.f1()\nassert 'BUG' not in open('lib.py').read()\n"
    repo.commit({"lib.py": f"{functions(8)}# fine\n", "check.py": check})
    repo.write({"lib.py": f"{functions(8, word='new')}# BUG\n"})
    assert repo.search(*PYTHON)["culprits"] == ["H9"]


def test_a_revert_takes_the_definitions_that_it_needs_at_no_cost(repo):
    old = "import math\nA = 0\nSCALE = 2\nB = 0\n\n\ndef area():\n    return math.floor(SCALE)\n"
    new = "A = 0\nB = 0\n\n\ndef area():\n    return 3\n"
    repo.commit({"lib.py": old, "check.py": "import lib\nassert lib.area() == 2\n"})
    repo.write({"lib.py": new})
    result = repo.search(*PYTHON)
    assert result["culprits"] == ["H1", "H2", "H3"]
    assert not any(probe.get("otherFailure") for probe in result["log"])


def test_an_import_that_the_culprit_needs_is_in_the_witness_alone(repo):
    old = "A = 0\n\n\ndef area():\n    return 2\n"
    repo.commit({"lib.py": old, "check.py": "import lib\nassert lib.area() == 2\n"})
    repo.write({"lib.py": "import math\n" + old.replace("return 2", "return math.ceil(2.5)")})
    result = repo.search(*PYTHON)
    assert result["culprits"] == ["H2"]
    assert result["causes"][0]["witness"] == ["H1", "H2"]


def test_a_name_on_a_line_that_never_ran_ties_nothing(repo):
    unused = "\n\ndef unused():\n    return {}\n"
    check = "import lib\nassert lib.value == 1\n"
    repo.commit({"lib.py": "value = 1\n" + unused.format("0"), "check.py": check})
    repo.write({"lib.py": "value = other = 2\n" + unused.format("other")})
    assert repo.search(*PYTHON)["culprits"] == ["H1"]


def test_a_deleted_module_comes_back_with_those_that_it_imports(repo):
    modules = {"pkg/a.py": "from .b import B\n", "pkg/b.py": "B = 1\n", "pkg/c.py": "C = 1\n"}
    repo.commit({**modules, "pkg/__init__.py": "", "check.py": "import pkg.a\n"})
    repo.write(dict.fromkeys(modules))
    assert culprit_paths(repo.search(*PYTHON)) == ["pkg/a.py", "pkg/b.py"]


@needs("node")
def test_hunks_that_only_parse_together_are_never_run_apart(repo):
    def module(opening, closing, value):
        body = "  let a = 1;\n  let b = 2;\n"
        return (
            f"exports.f = () => {{\n{opening}{body}{closing}  let c = 3;\n  return {value};\n}};\n"
        )

    check = "require('assert').equal(require('./lib').f(), 1);\n"
    repo.commit({"lib.js": module("", "", 1), "check.js": check})
    repo.write({"lib.js": module("  if (true) {\n", "  }\n", 2)})
    result = repo.search("--no-trace", "--", "node", "check.js")
    assert result["culprits"] == ["H3"]
    assert all(("H1" in probe["off"]) == ("H2" in probe["off"]) for probe in result["log"])


def test_two_causes_of_which_the_first_hides_the_second(repo):
    check = "import lib\nassert lib.f2() == 2\nassert lib.f5() == 5\n"
    repo.commit({"lib.py": functions(8), "check.py": check})
    repo.write({"lib.py": functions(8, broken=2, word="new").replace("return 5", "return 0")})
    result = repo.search(*PYTHON)
    assert sorted(cause["witness"] for cause in result["causes"]) == [["H3"], ["H6"]]


def test_a_range_is_searched_from_its_newest_commit(repo):
    def notes(*new):
        return "".join(f"{'new' if n in new else 'old'} {n}\n--\n" for n in range(4))

    repo.commit({"notes": notes()})
    repo.commit({"notes": notes(0, 2)})
    repo.commit({"notes": notes(0, 1, 2, 3)})
    result = repo.search("--target", "HEAD~2..HEAD", *shell("! grep -q 'new 3' notes"))
    assert narrowing(result)[0]["off"] == ["H2", "H4"]


@pytest.mark.parametrize("is_new_file", [False, True])
def test_lines_goes_on_inside_the_culprit(repo, tmp_path, is_new_file):
    repo.commit({"other": "1\n"} if is_new_file else {"notes": "a\nb\nc\nd\n"})
    repo.write({"notes": "a 1\nb 1\nc BUG\nd 1\n"})
    result = repo.search("--lines", "--patch", tmp_path / "p", *shell("! grep -qs BUG notes"))
    assert result["culprits"] == ["H1.3"]
    assert "H1.3" in [region["id"] for region in result["regions"]]
    repo.git("apply", tmp_path / "p")
    assert (repo.root / "notes").read_text() == "a 1\nb 1\n" + "c\n" * (not is_new_file) + "d 1\n"


@pytest.mark.parametrize("is_gained", [True, False])
def test_a_changed_parameter_goes_with_the_calls_that_pass_it(repo, is_gained):
    def library(has_spare, bug):
        parameter, argument = (", spare", ", (0, 1)") if has_spare else ("", "")
        calls = "".join(f"    total += scale(1{argument})\n    pass\n" for _ in range(12))
        total = f"def total():\n    total = {bug}\n    pass\n{calls}    return total\n"
        return {"lib.py": f"def scale(x{parameter}):\n    return x\n\n\n{total}"}

    repo.commit(library(not is_gained, 0) | {"check.py": "import lib\nassert lib.total() == 12\n"})
    repo.write(library(is_gained, 1))
    result = repo.search(*PYTHON)
    assert result["culprits"] == ["H2"]
    assert len(narrowing(result)) <= 5


@pytest.mark.parametrize("options", [(), ("--no-trace",), ("--exit-code-only",)])
def test_a_bug_in_a_renamed_function_is_named_without_the_rename(repo, options):
    def library(name, factor):
        calls = "".join(f"    total += {name}(1)\n    pass\n" for _ in range(4))
        total = f"def total():\n    total = 0\n{calls}    return total\n"
        return {"lib.py": f"def {name}(x):\n    pass\n    return x * {factor}\n\n\n{total}"}

    repo.commit(library("scale", 2) | {"check.py": "import lib\nassert lib.total() == 8\n"})
    repo.write(library("twice", 3))
    assert repo.search(*options, *PYTHON)["culprits"] == ["H2"]
