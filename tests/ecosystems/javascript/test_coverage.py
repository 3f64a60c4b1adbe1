"""The lines that are traced, also where Node runs what a compiler made of them."""

import json

import pytest
from ecosystems.javascript.projects import Project
from support import needs

from git_diffbisect.failure.results import Test

pytestmark = pytest.mark.slow

TYPED = """\
interface Point {
  x: number; // 🙂
}
export const limit: number = 1;

export function used(point: Point): number {
  if (point.x) {
    return limit;
  } else {
    return 2;
  }
}

export function idle(): number {
  return 3;
}
"""
PLAIN = TYPED.replace("interface Point {\n  x: number;", "/*\n\n*/").replace("🙂\n}", "🙂")
PLAIN = PLAIN.replace(": number", "").replace(": Point", "")
BODY = """\
declare const it: any;
it('uses', () => { used({ x: 1 }); });
it('idles', () => { idle(); });
"""
SETTINGS = {
    "tsconfig.json": json.dumps(
        {"compilerOptions": {"module": "commonjs", "types": [], "lib": ["es5"]}}
    ),
    "babel.config.json": json.dumps({"plugins": ["@babel/plugin-transform-modules-commonjs"]}),
}


def project_with(tmp_path, source, text):
    suffix = source.rpartition(".")[2]
    body = BODY if suffix == "ts" else BODY.partition("\n")[2]
    test = f"import {{ used, idle }} from '../src/lib';\n{body}"
    files = {source: text, f"test/a.spec.{suffix}": test, f"src/unused.{suffix}": "export {};"}
    return Project(tmp_path, "mocha", SETTINGS | files)


def case(suffix, runner, command, test="test/a.spec.{}"):
    return pytest.param(suffix, runner, command, test.format(suffix), id=command)


@needs("mocha", "jest", "vitest", "tsc", "tsx", "nyc")
@pytest.mark.parametrize(
    ("suffix", "runner", "command", "test"),
    [
        case("ts", "vitest", "vitest run --globals"),
        case("ts", "vitest", "vitest run --globals --pool=threads"),
        case("js", "jest", "jest"),
        case("js", "mocha", "nyc --check-coverage --lines 100 mocha -r @babel/register"),
        case("ts", "mocha", "mocha -r tsx/cjs test/*.ts"),
        case("ts", "mocha", "tsc --sourceMap --outDir out && mocha out/test", "out/test/a.spec.js"),
    ],
)
def test_compiled_code(tmp_path, suffix, runner, command, test):
    source, unused = f"src/lib.{suffix}", f"src/unused.{suffix}"
    project = project_with(tmp_path, source, TYPED if suffix == "ts" else PLAIN)
    ran = project.run([Test(runner, test, "uses")], [source, unused], command)
    assert (ran.exit_code, ran.outcomes_by_suite) == (0, {(test, "uses"): True})
    assert {4, 7, 8, 10, 15} & ran.trace.lines[source] == {4, 7, 8}
    assert {4, 7, 8} & ran.trace.import_lines[source] == {4}
    assert unused not in ran.trace.used
    assert f".{suffix}" in ran.trace.watched_suffixes


@needs("mocha", "tsc")
def test_output_without_maps_tells_only_which_sources_were_used(tmp_path):
    project = project_with(tmp_path, "src/lib.ts", TYPED)
    wanted = {"src/lib.ts", "src/unused.ts"}
    trace = project.run(None, wanted, "tsc --outDir out && mocha out/test").trace
    assert (trace.used & wanted, trace.lines) == ({"src/lib.ts"}, {})


@needs("jest")
def test_code_that_jest_only_wraps(tmp_path):
    text = PLAIN.replace("export ", "") + "exports.used = used;\n"
    files = {
        "package.json": json.dumps({"jest": {"transform": {}}}),
        "lib.js": "\ufeff" + text.replace("\n", "\r\n"),
        "a.test.js": "it('uses', () => { require('./lib').used({ x: 1 }); });",
    }
    trace = Project(tmp_path, "jest", files).run(traced=["lib.js"]).trace
    assert trace.lines["lib.js"] - trace.import_lines["lib.js"] == {6, 7, 8}
    assert max(trace.lines["lib.js"]) == 17
