"""npm, pnpm, node --test, jest and mocha, as people type them."""

import json

import pytest
from support import culprit_paths, needs
from worktree.kit import culprit_lines, only, sh

pytestmark = [pytest.mark.slow, needs("node", "npm")]

_MATH = """\
exports.add = function add(a, b) {
  return a + b;
};

exports.half = function half(a) {
  return a / 2;
};
"""
_BROKEN = _MATH.replace("a + b", "b + a").replace("a / 2", "a / 3")
_CHECK = """\
const assert = require("node:assert");
const { add, half } = require("math");
it("halves", () => assert.strictEqual(half(add(1, 3)), 2));
"""


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    for name, value in (("offline", "true"), ("update_notifier", "false"), ("audit", "false")):
        monkeypatch.setenv(f"npm_config_{name}", value)


def package(name, **more):
    return json.dumps({"name": name, "version": "1.0.0", **more}, indent=2) + "\n"


def workspace(repo, runner, manager="npm"):
    version = "workspace:*" if manager == "pnpm" else "1.0.0"
    prelude = 'const { it } = require("node:test");\n' * runner.startswith("node")
    repo.write(
        {
            ".gitignore": "node_modules\n",
            "package.json": package("top", workspaces=["packages/*"], scripts={"test": runner}),
            "pnpm-workspace.yaml": "packages: ['packages/*']\n",
            "packages/math/package.json": package("math"),
            "packages/math/index.js": _MATH,
            "packages/app/package.json": package("app", dependencies={"math": version}),
            "packages/app/app.test.js": prelude + _CHECK,
        }
    )
    sh(repo, f"{manager} install")
    repo.commit()
    repo.write({"packages/math/index.js": _BROKEN})


@pytest.mark.parametrize(
    ("manager", "runner"),
    [
        ("npm", "node --test"),
        pytest.param("npm", "jest", marks=needs("jest")),
        pytest.param("npm", "mocha packages/app", marks=needs("mocha")),
        pytest.param("pnpm", "node --test", marks=needs("pnpm")),
    ],
)
def test_a_workspace_package_is_the_candidates(repo, manager, runner):
    workspace(repo, runner, manager)
    before = repo.state()
    assert culprit_lines(repo, repo.search("--", manager, "test")) == ["return a / 3;"]
    assert repo.state() == before


def test_linked_node_modules_are_named_as_the_likely_cause(repo):
    workspace(repo, "node --test")
    error = repo.search("--link", "node_modules", "--", "node", "--test", exits=2)["error"]
    assert "drop --link" in error["message"]


def test_a_lockfile_hunk_is_the_culprit_and_npm_ci_spares_the_users_modules(repo, tmp_path):
    for version, factor in (("1.0.0", 2), ("1.0.1", 3)):
        files = {"package.json": package("dep", version=version), "index.js": f"exports.x={factor}"}
        repo.write({f"../{version}/package/{name}": text for name, text in files.items()})
        sh(repo, f"tar -czf ../{version}.tgz -C ../{version} package")

    def lockfile(version):
        top = {"name": "top", "version": "1.0.0", "dependencies": {"dep": "^1.0.0"}}
        dep = {"version": version, "resolved": f"file:{tmp_path}/{version}.tgz"}
        packages = {"": top, "node_modules/dep": dep}
        return package("top", lockfileVersion=3, packages=packages)

    repo.write({".gitignore": "node_modules\n", "README": "old\n"})
    repo.write({"package.json": package("top", dependencies={"dep": "^1.0.0"})})
    repo.commit({"package-lock.json": lockfile("1.0.0")})
    repo.write({"package-lock.json": lockfile("1.0.1"), "README": "new\n"})
    sh(repo, "npm ci")
    before = repo.state()
    command = "--", "node", "-e", "assert.equal(require('dep').x, 2)"
    assert "add --build" in repo.search("--no-install", *command, exits=2)["error"]["message"]
    assert culprit_paths(repo.search("--build", "npm ci", *command)) == ["package-lock.json"]
    assert repo.state() == before


@needs("mocha")
@only("auto")
@pytest.mark.parametrize("failures", [125, 128, 300])
def test_mochas_count_of_failures_is_not_taken_for_a_skip_or_an_abort(repo, failures):
    test = "it('t' + n, () => require('assert').equal(require('../math').half(4), 2))"
    repo.commit({"math.js": _MATH, "test/all.js": f"for (let n = 0; n < {failures}; n++) {test}"})
    repo.write({"math.js": _BROKEN})
    assert culprit_lines(repo, repo.search("--", "mocha")) == ["return a / 3;"]


@needs("yarn")
def test_yarn_finds_its_global_cache(repo, tmp_path, monkeypatch, prober):
    monkeypatch.setenv("YARN_GLOBAL_FOLDER", str(tmp_path / "yarn"))
    for name in ("TELEMETRY", "IMMUTABLE_INSTALLS", "NETWORK"):
        monkeypatch.setenv(f"YARN_ENABLE_{name}", "0")
    # A package with a peer is reached by a virtual path.
    for name, more in (("plain", {}), ("peered", {"peerDependencies": {"plain": "*"}})):
        files = {"package.json": package(name, **more), "index.js": f"console.log('{name}')"}
        repo.write({f"../{name}/package/{path}": text for path, text in files.items()})
        sh(repo, f"tar -czf {name}.tgz -C ../{name} package")
    dependencies = {name: f"file:./{name}.tgz" for name in ("plain", "peered")}
    repo.write({"package.json": package("top", dependencies=dependencies), "yarn.lock": ""})
    sh(repo, "yarn install")
    repo.commit({".gitignore": ".yarn\n.pnp.*\n", "t.js": "require('plain'); require('peered')"})
    assert prober(repo)("yarn node t.js") == "plain\npeered"
