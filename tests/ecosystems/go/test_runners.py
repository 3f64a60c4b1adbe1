from functools import partial
from pathlib import Path

import pytest
from ecosystems import one_probe
from support import needs

from git_diffbisect.failure import Comparison, Likeness, Place
from git_diffbisect.failure.results import Test

pytestmark = [needs("go", "make"), pytest.mark.slow]
probe = partial(one_probe.probe, prefix="a folder ")

HEADER = 'package {}\nimport ("fmt"; "os"; "os/exec"; "testing")\n'
HEADER += "var _, _, _ = fmt.Print, os.Exit, exec.Command\n"
CALC = """\
func TestAdd(t *testing.T) {
	t.Log("--- FAIL: TestQuoted (0.00s)")
	if Add(2, 3) != 5 { t.Errorf("got %d, want 5", Add(2, 3)) }
}
func TestAddMore(t *testing.T) { fmt.Print("no newline") }
func TestSkipped(t *testing.T) { t.Skip() }
func TestTable(t *testing.T) {
	for _, name := range []string{"a (b|c) [é'\\"$", "x/y", "same", "same"} {
		name := name
		t.Run(name, func(t *testing.T) { t.Parallel(); if name == "x/y" { t.Fatal("no") } })
	}
}
"""
ODD = "TestTable/a_(b|c)_[é'\"$"
OF_CALC = ["FAIL TestAdd", "FAIL TestTable/x/y", "ok TestAddMore", f"ok {ODD}"]
OF_CALC += ["ok TestTable/same", "ok TestTable/same#01"]


@pytest.fixture(scope="module")
def build_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("go-cache")


@pytest.fixture
def project(repo, build_cache, monkeypatch):
    monkeypatch.setenv("GOCACHE", str(build_cache))
    monkeypatch.setenv("GOPROXY", "off")
    repo.write(
        {
            "go.mod": 'module "example.test/calc" // sums\r\n\r\ngo 1.18\r\n',
            "calc.go": "package calc\nfunc Add(a, b int) int { return a * b }\n",
            "calc_test.go": HEADER.format("calc") + CALC,
            "fine/calc_test.go": HEADER.format("fine") + "func TestFine(t *testing.T) {}",
            "bad/bad_test.go": HEADER.format("bad") + "func TestBad(t *testing.T) { gone() }",
        }
    )
    return repo


@pytest.mark.parametrize("flags", ["", "-v", "-json"])
def test_results_and_focus(project, flags):
    command = f"go test {flags} ./..."
    whole = probe(project, command)
    assert whole.verdicts == sorted([*OF_CALC, "FAIL example.test/calc/bad", "ok TestFine"])
    assert whole.exit_code
    assert whole.failure("TestAdd").places[-1] == Place("calc_test.go", 6)
    unbuilt = whole.failure("example.test/calc/bad")
    assert (unbuilt.broken, unbuilt.names) == (True, ("gone",))
    on_console = {fault.test for fault in whole.reader.read(whole.output, 1).faults}
    assert on_console == {"", "calc.TestAdd", "calc.TestTable/x/y"}

    focused = probe(project, command, whole.focus("TestAdd", ODD, "TestTable/x/y"))
    assert focused.verdicts == ["FAIL TestAdd", "FAIL TestTable/x/y", f"ok {ODD}"]
    assert Comparison(())(whole.failure("TestAdd"), focused.failure("TestAdd")) is Likeness.SAME


def test_the_users_own_settings_hold(project):
    project.write(
        {
            "Makefile": "GOFLAGS ?= -tags=own\nall:\n\tgo build $(GOFLAGS) .\n"
            "\tgo test $(GOFLAGS) -exec 'env OWN=1' -coverpkg ./... ./... >log\n"
            "\tgo test ./fine/...\n\tgo test -run More .\n",
            "own/own_test.go": "//go:build own\n\n"
            + HEADER.format("own")
            + 'func TestOwn(t *testing.T) { if os.Getenv("OWN") == "" { t.Fail() } }',
        }
    )
    absent = [Test("go test", "example.test/calc", f"TestAbsent{n}") for n in range(500)]
    run = probe(project, "make", (Test("go test", "example.test/calc/own"), *absent))
    assert (run.exit_code, run.verdicts) == (0, ["ok TestAddMore", "ok TestOwn"])
    assert probe(project, "go test", env={"GOFLAGS": "-run=More"}).verdicts == ["ok TestAddMore"]
    stopped = probe(project, "go test -failfast")
    assert stopped.verdicts == ["FAIL TestAdd"]
    both = (*stopped.focus("TestAdd"), Test("go test", "example.test/calc", "TestAddMore"))
    assert probe(project, "go test -failfast", both).verdicts == ["FAIL TestAdd", "ok TestAddMore"]


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ('panic("boom")', "panic: boom"),
        ('go func() { panic("boom") }(); select {}', "panic: boom"),
        ('fmt.Println("boom"); os.Exit(3)', "boom"),
    ],
)
def test_a_crash_fails_the_running_test(project, code, said):
    tests = f"""
    func TestA(t *testing.T) {{}}
    func TestWaits(t *testing.T) {{ t.Parallel() }}
    func TestB(t *testing.T) {{
        t.Run("first", func(t *testing.T) {{}})
        t.Run("second", func(t *testing.T) {{ {code} }})
    }}
    func TestC(t *testing.T) {{}}
    """
    project.write({"fine/calc_test.go": HEADER.format("fine") + tests})
    run = probe(project, "go test ./fine")
    assert set(run.verdicts) - {"ok TestB/first"} == {"FAIL TestB/second", "ok TestA"}
    assert said in run.failure("TestB/second").summary


def test_a_crash_before_the_tests_fails_the_package(project):
    project.write({"fine/init.go": 'package fine\nfunc init() { panic("early") }'})
    failure = probe(project, "go test ./fine").failure("example.test/calc/fine")
    assert failure.places == (Place("fine/init.go", 2),)


def test_a_package_with_no_tests_passes_once_it_compiles(project):
    project.write({"plain/plain.go": "package plain"})
    focus = (Test("go test", "example.test/calc/plain"),)
    assert probe(project, "go test ./...", focus).verdicts == ["ok example.test/calc/plain"]


def test_a_runner_that_a_test_starts_is_left_alone(project):
    test = """func TestOuter(t *testing.T) {
        printed, err := exec.Command("go", "test", "-v", "..").CombinedOutput()
        t.Log(string(printed))
        if err == nil { t.Fatal("the inner tests did not run") }
    }"""
    project.write({"fine/calc_test.go": HEADER.format("fine") + test})
    focus = (Test("go test", "example.test/calc/fine", "TestOuter"),)
    assert probe(project, "go test -v ./fine", focus).verdicts == ["ok TestOuter"]


@pytest.mark.parametrize("flags", ["", "-json", "-cover"])
def test_a_forgiving_run_goes_on_to_other_tests_and_steps(project, flags):
    run = probe(project, f"go test -failfast {flags} . ./fine && exit 7", forgiving=True)
    assert (run.exit_code, run.verdicts) == (7, sorted([*OF_CALC, "ok TestFine"]))
    assert all(result.forgiven != result.passed for result in run.results)


@pytest.mark.parametrize("code", ["gone()", "panic(1)", "os.Exit(1)"])
def test_a_build_error_or_a_crash_is_not_forgiven(project, code):
    tests = f"func TestA(t *testing.T) {{ t.Fail() }}\nfunc TestB(t *testing.T) {{ {code} }}"
    project.write({"fine/calc_test.go": HEADER.format("fine") + tests})
    run = probe(project, "go test ./fine", forgiving=True)
    assert run.exit_code
    assert not any(result.forgiven for result in run.results)


def test_a_subtest_that_is_gone_is_replaced_by_the_others_of_its_test(project):
    focus = probe(project, "go test").focus("TestTable/x/y", "TestAdd")
    assert [test.enclosing for test in focus] == ["TestTable", ""]
    project.write({"calc_test.go": HEADER.format("calc") + CALC.replace("x/y", "z")})
    expected = {verdict.replace("x/y", "z") for verdict in OF_CALC} - {"ok TestAddMore"}
    assert probe(project, "go test", focus).verdicts == sorted(expected)


def test_the_seed_is_pinned_unless_the_user_gave_one(project):
    for flag, seed in [("on", 5), ("9", 9)]:
        run = probe(project, f"go test -shuffle={flag}", seed=5)
        assert (f"-test.shuffle {seed}\n" in run.output, run.is_shuffled) == (True, flag == "on")


GOCHECK = """\
package fine
import ("testing"; . "gopkg.in/check.v1")
func Test(t *testing.T) { TestingT(t) }
type S struct{}
type Db struct{}
var _, _ = Suite(&S{}), Suite(&Db{})
func (s *S) TestFine(c *C) {}
func (s *S) TestAdds(c *C) { c.Assert(2*3, Equals, 5) }
func (s *S) TestPanics(c *C) { panic("boom") }
func (s *S) TestSkipped(c *C) { c.Skip("no") }
func (s *Db) SetUpSuite(c *C) { c.Fatal("no database") }
func (s *Db) TestQuery(c *C) {}
"""


@pytest.mark.skipif(not Path("/usr/share/gocode/src/gopkg.in/check.v1").exists(), reason="gocheck")
def test_each_test_of_gocheck_has_a_result(project):
    project.write({"fine/calc_test.go": GOCHECK})
    env = {"GO111MODULE": "off", "GOPATH": "/usr/share/gocode"}
    whole = probe(project, "go test ./fine", env=env)
    failed = ["FAIL Db.TestQuery", "FAIL S.TestAdds", "FAIL S.TestPanics"]
    assert whole.verdicts == [*failed, "ok S.TestFine"]
    assert whole.failure("S.TestAdds").places == (Place("fine/calc_test.go", 8),)
    assert "no database" in whole.failure("Db.TestQuery").summary
    focused = probe(project, "go test ./fine", whole.focus("S.TestAdds"), env)
    assert (
        Comparison(())(whole.failure("S.TestAdds"), focused.failure("S.TestAdds")) is Likeness.SAME
    )


def test_each_failed_row_of_a_loop_is_a_fault(project):
    test = """func TestRows(t *testing.T) {
        t.Log("starting")
        for _, row := range []string{"a", "b"} { t.Error("row " + row) }
    }"""
    project.write({"fine/calc_test.go": HEADER.format("fine") + test})
    faults = probe(project, "go test ./fine").failure("TestRows").faults
    assert [fault.message for fault in faults] == ["row a", "row b"]
