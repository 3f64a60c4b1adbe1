"""Each test's result, and focus, under the real runners."""

import json
import shutil

import pytest
from ecosystems.javascript.projects import Project, commands
from support import Repo, needs

from git_diffbisect.ecosystems.javascript.runners import RUNNERS
from git_diffbisect.failure import Comparison, Likeness
from git_diffbisect.failure.results import Test

pytestmark = pytest.mark.slow

EACH_RUNNER = commands("mocha", "jest", "vitest run", "node --test")
SEPARATORS = {"mocha": " ", "jest": " › ", "vitest": " > ", "node": " > "}  # noqa: RUF001
ODD = """a.*(b) [c] "d" 'é' > $ \\"""
A, B = "test/a.test.js", "test/b.test.js"
SUITE = f"""\
describe('outer', () => {{
  it('passes', () => {{}});
  it('passes too', () => {{}});
  it({json.dumps(ODD)}, () => {{
    assert.strictEqual(1, 2);
  }});
  it.skip('skipped', () => {{}});
}});
describe('hooked', () => {{
  before(() => {{ throw new RangeError('no database'); }});
  it('waits', () => {{}});
  it.skip('skipped', () => {{}});
}});
describe('untidy', () => {{
  after(() => {{ throw new Error('left over'); }});
  it('leaves', () => {{}});
}});
it('misses', () => missing());
"""
PASSING = "it('other', () => {});"


@pytest.mark.parametrize(
    "command", EACH_RUNNER + commands("mocha --parallel -j 2", "jest -w 2", "vitest --pool=threads")
)
def test_results_and_focus(tmp_path, command):
    project = Project(tmp_path, command, {A: SUITE, B: PASSING})
    join = SEPARATORS[project.runner].join
    odd, passes = join(["outer", ODD]), join(["outer", "passes"])
    whole = project.run()
    assert whole.exit_code
    assert whole.outcomes_by_suite == {
        (A, passes): True,
        (A, join(["outer", "passes too"])): True,
        (A, odd): False,
        (A, join(["hooked", "waits"])): False,
        (A, join(["untidy", "leaves"])): False,
        (A, "misses"): False,
        (B, "other"): True,
    }
    failure = whole.failure(odd)
    (fault,) = failure.faults
    assert fault.is_assertion
    assert [(f.path, f.line, f.source) for f in fault.frames] == [
        (A, 6, "assert.strictEqual(1, 2);")
    ]
    assert "RangeError: no database" in whole.failure(join(["hooked", "waits"])).summary
    missing = whole.failure("misses")
    assert (missing.broken, missing.names) == (True, ("missing",))

    project.write({B: f"for (;;);\n{PASSING}"})
    absent = [f"absent {number}" for number in range(500)]
    focused = project.run([Test(project.runner, A, name) for name in (odd, passes, *absent)])
    assert focused.outcomes_by_suite == {(A, odd): False, (A, passes): True}
    assert Comparison([A])(failure, focused.failure(odd)) is Likeness.SAME


@pytest.mark.parametrize("command", EACH_RUNNER)
def test_a_file_that_does_not_load_and_a_focus_that_leaves_nothing(tmp_path, command):
    project = Project(tmp_path, command, {A: PASSING, B: f"missing();\n{PASSING}"})
    ran = project.run([Test(project.runner, B)])
    assert ran.exit_code
    assert ran.outcomes_by_suite == {(B, ""): False}
    assert ran.failure(B).names == ("missing",)

    ran = project.run([Test(project.runner, "elsewhere.js", "other")])
    assert (ran.exit_code, ran.results) == (0, [])


@pytest.mark.parametrize(
    "command",
    commands("mocha --bail -g kept", "jest --bail -t kept", "vitest run --bail 1 -t kept"),
)
def test_a_focus_keeps_the_users_filter_and_does_not_stop_early(tmp_path, command):
    names = ["one kept", "two kept", "dropped"]
    text = "\n".join(f"it('{name}', () => assert(0));" for name in [*names, "kept aside"])
    project = Project(tmp_path, command, {A: text})
    ran = project.run([Test(project.runner, A, name) for name in names])
    assert ran.outcomes_by_suite == {(A, "one kept"): False, (A, "two kept"): False}


@pytest.mark.parametrize("command", commands("mocha", "jest", "node --test"))
def test_a_crash_fails_the_running_test_and_a_runner_in_a_test_is_left_alone(tmp_path, command):
    inner = json.dumps(shutil.which("mocha"))
    text = f"""\
it('starts', () => {{
  const {{ status }} = require('child_process').spawnSync({inner}, ['inner.js']);
  require('fs').writeFileSync('status', String(status));
  process.kill(process.pid, 'SIGKILL');
}});"""
    project = Project(tmp_path, command, {A: text, "inner.js": "it('inner', () => { throw 1 });"})
    ran = project.run([Test(project.runner, A, "starts"), Test("mocha", A, "starts")])
    assert ran.outcomes_by_suite == {(A, "starts"): False}
    assert (project.root / "status").read_text() == "1"


@pytest.mark.parametrize("command", commands("jest -u --coverage", "vitest run -u"))
def test_a_focus_spares_other_snapshots_and_coverage_thresholds(tmp_path, command):
    text = "\n".join(f"it('{name}', () => expect('{name}').toMatchSnapshot());" for name in "xy")
    settings = {"jest": {"coverageThreshold": {"./lib.js": {"lines": 100}}}}
    project = Project(tmp_path, command, {"package.json": json.dumps(settings)})
    project.header += "import { expect } from 'vitest';" if project.runner == "vitest" else ""
    project.write({A: text, B: text})
    project.run()
    snapshots = {file: file.read_text() for file in project.root.glob("test/*/*.snap")}
    ran = project.run([Test(project.runner, A, "x")])
    assert (ran.exit_code, ran.outcomes_by_suite, len(snapshots)) == (0, {(A, "x"): True}, 2)
    assert {file: file.read_text() for file in snapshots} == snapshots


@needs("mocha", "npm")
def test_mocha_behind_npm_loads_what_other_files_set_up(tmp_path):
    files = {
        "package.json": json.dumps({"scripts": {"test": "mocha"}}),
        "options.js": "global.one = 1;",
        "test/helper.js": "global.two = 2;",
        B: f"before(() => {{ global.three = 3; }});\n{PASSING}",
        A: "it('adds', () => assert.equal(one + two, three));",
    }
    project = Project(tmp_path, "mocha", files)
    env = {"NODE_OPTIONS": "--require ./options.js"}
    ran = project.run([Test("mocha", A, "adds")], command="npm test", env=env)
    assert (ran.exit_code, ran.outcomes_by_suite) == (0, {(A, "adds"): True})


@needs("mocha", "npm")
@pytest.mark.parametrize(("count", "options"), [(125, "--color"), (300, "-R json --parallel -j 2")])
def test_mocha_exits_with_its_number_of_failures(tmp_path, count, options):
    text = f"it.skip('s'); for (let n = 0; n < {count}; n++) it('t' + n, () => assert(0));"
    manifest = json.dumps({"scripts": {"test": f"mocha {options}"}})
    project = Project(tmp_path, "mocha", {A: text, "package.json": manifest})
    ran = project.run(command="npm test")
    assert RUNNERS[0].failure_codes(ran.output[-2000:]) == [ran.exit_code] == [min(count, 255)]


@needs("mocha")
def test_the_number_is_also_found_in_the_end_of_an_output_that_nothing_was_added_to(tmp_path):
    text = "for (let n = 0; n < 139; n++) it('t' + n, () => assert(0));"
    ran = Project(tmp_path, "mocha", {A: text}).run(command="NODE_OPTIONS= mocha")
    assert RUNNERS[0].failure_codes(ran.output[-2000:]) == [ran.exit_code] == [139]


@needs("pnpm", "jest", "mocha")
def test_workspaces_of_es_modules_with_tests_of_one_name(tmp_path):
    scripts = {"one": 'NODE_OPTIONS="$NODE_OPTIONS --experimental-vm-modules" jest', "two": "mocha"}
    files = {"pnpm-workspace.yaml": "packages: ['*']"}
    for name, script in scripts.items():
        manifest = {"name": name, "type": "module", "scripts": {"test": script}}
        files[f"{name}/package.json"] = json.dumps(manifest)
        files[f"{name}/test/a.spec.js"] = (
            "import 'fs'; it('twice', () => { throw 1 }); it('twice', () => {}); it('z', () => {});"
        )
    project = Project(tmp_path, "jest", files)
    focus = [Test("jest", "one/test/a.spec.js", "twice"), Test("mocha", "two/test/a.spec.js", "z")]
    ran = project.run(focus, command="pnpm -r --no-bail test")
    assert ran.verdicts == ["FAIL twice", "ok twice #2", "ok z"]


@needs("mocha", "tsc")
def test_a_checker_is_skipped_only_after_the_whole_focus_has_run(tmp_path):
    config = json.dumps({"compilerOptions": {"types": [], "lib": ["es5"]}})
    files = {A: PASSING, "tsconfig.json": config, "bad.ts": "let n: number = '';"}
    files["quiet.json"] = '{"extends": "./tsconfig.json", "compilerOptions": {"noEmit": true}}'
    files["check.json"] = '{"extends": "./quiet.json"}'
    project = Project(tmp_path, "mocha", files)
    focus = [Test("mocha", A, "other")]
    assert project.run(focus, command="mocha && tsc --noEmit && tsc -p check.json").exit_code == 0
    assert "TS2322" in project.run(focus, command="tsc --noEmit && mocha").output
    assert "TS2322" in project.run(focus, command="mocha && tsc").output
    assert "TS2322" in project.run(command="mocha && tsc --noEmit").output


@pytest.mark.parametrize("command", commands("jest --onlyChanged", "vitest run --changed"))
def test_a_reverted_file_counts_as_changed(tmp_path, command):
    files = {A: PASSING, B: PASSING, ".gitignore": "node_modules\n"}
    project = Project(tmp_path, command, files)
    for step in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "base")):
        Repo(project.root).git(*step)
    assert {result.test.suite for result in project.run(reverted=[A]).results} == {A}
