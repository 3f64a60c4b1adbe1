"""Forgiving runs, twins, cases made from data, checks and seeds, under the real runners."""

import json

import pytest
from ecosystems.javascript.projects import Project, commands
from support import needs

from git_diffbisect.failure import Comparison, Likeness

pytestmark = pytest.mark.slow

EACH_RUNNER = commands("mocha", "jest", "vitest run", "node --test")
A, B, C = (f"test/{letter}.test.js" for letter in "abc")
FAILING = "it('one', () => assert(0)); it('two', () => assert(0));"


def failures(ran):
    return {str(result.test): result.forgiven for result in ran.results if not result.passed}


@pytest.mark.parametrize(
    "command",
    commands(
        "mocha --bail",
        "mocha --bail --parallel -j 2",
        "jest --bail -i",
        "jest --bail -w 2 --forceExit",
        "vitest run --bail 1",
        "node --test",
    ),
)
def test_a_forgiving_run_goes_on_and_leaves_the_exit_code_to_later_steps(tmp_path, command):
    project = Project(tmp_path, command, {A: "missing();", B: FAILING, C: "it('fine', () => {});"})
    ran = project.run(command=f"{command} && exit 7", forgiving=True)
    assert failures(ran) == dict.fromkeys([A, "one", "two"], True)
    assert (ran.exit_code, ran.outcomes["fine"], ran.is_shuffled) == (7, True, False)


@needs("node")
def test_a_script_that_uses_the_runner_of_node_is_forgiven(tmp_path):
    ran = Project(tmp_path, f"node {A} && exit 7", {A: FAILING}).run(forgiving=True)
    assert (ran.exit_code, failures(ran)) == (7, {"one": True, "two": True})


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        ("mocha", "it('ends', () => process.exit(1));"),
        ("mocha", "describe('group', () => missing());"),
        ("node --test", "it('ends', () => process.exit(1));"),
        (f"node {A}", "it('ends', () => process.exit(1));"),
        ("vitest run", "it('leaks', () => { Promise.reject(new Error('stray')); });"),
        ("jest --coverage", "require('../lib.js');"),
    ],
)
@needs("mocha", "vitest", "jest")
def test_a_run_that_fails_for_another_reason_forgives_nothing(tmp_path, command, ending):
    settings = {"jest": {"coverageThreshold": {"global": {"functions": 100}}}}
    files = {"package.json": json.dumps(settings), "lib.js": "exports.unused = () => {};"}
    ran = Project(tmp_path, command, {A: FAILING + ending, **files}).run(forgiving=True)
    assert ran.exit_code
    assert set(failures(ran).values()) == {False}


@pytest.mark.parametrize("command", EACH_RUNNER + commands("mocha --retries 1", "jest --randomize"))
def test_twins_keep_their_numbers_in_a_focus(tmp_path, command):
    text = "it('other', () => {}); it('twin', () => {}); it('twin', () => assert(0));"
    project = Project(tmp_path, command, {A: text})
    whole = project.run(seed=2)
    assert whole.verdicts == ["FAIL twin #2", "ok other", "ok twin"]
    assert project.run(whole.focus("twin #2"), seed=3).verdicts == ["FAIL twin #2", "ok twin"]


@pytest.mark.parametrize("command", EACH_RUNNER)
def test_a_case_that_was_renamed_runs_with_those_beside_it(tmp_path, command):
    text = """\
describe('it\\'s', () => { for (const n of CASES) it(`rate ${n}`, () => {}); });
for (const n of CASES) it(`top ${n}`, () => {});
it("plain", () => {});"""
    project = Project(tmp_path, command, {A: text.replace("CASES", "[1, 500]")})
    tests = {result.test.name[-8:]: result.test for result in project.run().results}
    assert [tests[name].enclosing for name in ("rate 500", "top 500", "plain")] == ["it's", A, ""]
    project.write({A: text.replace("CASES", "[1, 5]")})
    assert [name[-6:] for name in project.run([tests["rate 500"]]).outcomes] == ["rate 1", "rate 5"]
    assert project.run([tests["top 500"]]).outcomes["top 5"]


@pytest.mark.parametrize("command", EACH_RUNNER)
def test_a_case_runs_alone_when_full_is_traced(tmp_path, command):
    project = Project(tmp_path, command, {A: "for (const n of [1, 2]) it(`top ${n}`, () => {});"})
    focus = project.run().focus("top 2")
    assert project.run(focus, traced=[A]).verdicts == ["ok top 2"]


@pytest.mark.parametrize(
    ("command", "option"),
    [("jest --randomize", "--seed"), ("vitest run --sequence.shuffle", "--sequence.seed")],
)
@needs("jest", "vitest")
def test_a_shuffle_takes_our_seed_unless_it_has_the_users(tmp_path, command, option):
    text = (
        "for (let n = 0; n < 9; n++) it('t' + n, () => require('fs').appendFileSync('o', '' + n))"
    )
    project = Project(tmp_path, command, {A: text})
    ours, theirs = project.run(seed=3), project.run(command=f"{command} {option} 3", seed=4)
    assert (ours.is_shuffled, theirs.is_shuffled) == (True, False)
    order = (project.root / "o").read_text()
    assert order[:9] == order[9:] != "012345678"


@needs("vitest")
def test_each_soft_assertion_is_a_fault(tmp_path):
    text = "it('soft', ({ expect }) => { expect.soft(1).toBe(2); expect.soft(3).toBe(4); });"
    assert len(Project(tmp_path, "vitest run", {A: text}).run().failure("soft").faults) == 2


TAPE = """\
test('outer', (t) => {
  t.plan(4);
  t.ok(true);
  t.test('twin', (st) => { st.pass(); st.end(); });
  t.test('twin', (st) => {
    st.equal(require('../lib').one, 1);
    st.ok(true);
    st.deepEqual([0], [2], 'lists');
    st.end();
  });
  t.test('skipped', { skip: true }, (st) => st.fail());
});
test('todo', (t) => { t.ok(false, 'later', { todo: true }); t.end(); });
test('throws', (t) => { t.plan(2); missing(); });
test('last', (t) => { t.plan(1); setTimeout(t.pass); });
"""
TWIN = "outer > twin #2"


@needs("tape")
def test_the_assertions_of_tape_are_the_checks_of_its_tests(tmp_path):
    project = Project(tmp_path, f"tape {A}", {A: TAPE, "lib.js": "exports.one = 0;"})
    whole, compare = project.run(), Comparison(["lib.js"])
    assert whole.verdicts == [
        f"FAIL {TWIN}",
        "FAIL throws",
        "ok outer",
        "ok outer > twin",
        "ok todo",
    ]
    both = whole.failure(TWIN)
    assert [(f.message, [(fr.path, fr.line) for fr in f.frames]) for f in both.faults] == [
        ("should be strictly equal\nexpected: 1\nactual: 0", [(A, 7)]),
        ("lists\nexpected: [ 2 ]\nactual: [ 0 ]", [(A, 9)]),
    ]
    focused = project.run(whole.focus(TWIN, "throws"))
    assert (focused.exit_code, focused.verdicts) == (1, whole.verdicts[:-1])
    for name in (TWIN, "throws"):
        assert compare(whole.failure(name), focused.failure(name)) is Likeness.SAME
    project.write({"lib.js": "exports.one = 1;"})
    assert compare(both, project.run(whole.focus(TWIN)).failure(TWIN)) is Likeness.LATER


@needs("tape")
def test_tape_is_forgiven_if_it_reaches_its_end(tmp_path):
    project = Project(tmp_path, f"tape {B} {A} && exit 7", {A: TAPE, B: "gone();", "lib.js": ""})
    ran = project.run(forgiving=True)
    assert (ran.exit_code, failures(ran)) == (7, {B: True, TWIN: True, "throws": True})
    assert ran.outcomes["last"]
    assert "not ok" not in ran.output.replace("not ok 6 later # TODO", "")
    project.write({A: TAPE.replace("t.pass)", "() => absent())")})
    ran = project.run(forgiving=True)
    assert (ran.exit_code, set(failures(ran).values())) == (1, {False})
    assert ran.failure("last").names == ("absent",)


@needs("tape")
def test_a_focus_ends_without_the_test_of_tape_that_tidies_up(tmp_path):
    text = """const timer = setInterval(() => {}, 100);
test('one', (t) => t.end());
test('tidy', (t) => { clearInterval(timer); t.end(); });"""
    project = Project(tmp_path, f"tape {A}", {A: text})
    ran = project.run(project.run().focus("one"))
    assert (ran.exit_code, ran.verdicts) == (0, ["ok one"])
