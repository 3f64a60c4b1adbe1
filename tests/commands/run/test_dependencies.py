"""Upgrades, searched with the real package managers."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest
from registries import NAMES, TOOLS, QuietHandler, Tool, package_json, publish_wheels, served
from support import Repo, culprit_paths, needs
from worktree.kit import overlays_work

pytestmark = pytest.mark.slow

IGNORED = "node_modules\n.venv\n.yarn\n.pnp.*\ntarget\n__pycache__\n"
NEW = dict.fromkeys(NAMES, "1.1.0")


@dataclass
class Upgraded:
    """A project whose working tree upgrades every package from 1.0.0 to 1.1.0, and has them."""

    repo: Repo
    tool: Tool
    registry: ExitStack

    def sh(self, line):
        done = subprocess.run(line, shell=True, cwd=self.repo.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def versions(self):
        return dict(re.findall(r"(\w+)=(\S+)", self.sh(self.tool.show)))

    def needing_old(self, package):
        return "--", "sh", "-c", f"{self.tool.show} | grep -q {package}=1.0.0"

    def apply_and_install(self):
        patch = self.repo.diffbisect("show", "--patch", "-").stdout
        self.repo.git("apply", input=patch.encode())
        self.sh(self.tool.install)


@pytest.fixture
def upgraded(repo, tmp_path, monkeypatch):
    def make(name, files=None):
        tool, folder = TOOLS[name], tmp_path / "registry"
        folder.mkdir()
        url = registry.enter_context(served(folder))
        monkeypatch.delenv("VIRTUAL_ENV", raising=False)
        if "-" in tool.program:
            (programs := tmp_path / "programs").mkdir()
            (programs / tool.program.partition("-")[0]).symlink_to(shutil.which(tool.program))
            monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
        for variable, value in tool.publish(folder, url).items():
            monkeypatch.setenv(variable, value)
        project = Upgraded(repo, tool, registry)
        repo.write({".gitignore": IGNORED, **tool.files, **(files or {})})
        for version in ("1.0.0", "1.1.0"):
            # Asking for `inner` at first keeps it from its newest version.
            for names in (["inner", "strict", "top"], ["strict", "top"]):
                repo.write(tool.manifest(dict.fromkeys(names, version), url))
                project.sh(f"VERSION={version}; {tool.lock}")
            if version == "1.0.0":
                repo.commit()
        project.sh(tool.install)
        assert project.versions() == NEW
        return project

    with ExitStack() as registry:
        yield make


@pytest.fixture
def npm_calls(aside, monkeypatch):
    """Once it is called, npm's later calls are written down."""

    def spy():
        script, log = aside / "bin/npm", aside / "npm.log"
        script.parent.mkdir()
        script.write_text(f'#!/bin/sh\necho "$*" >>{log}\nexec {shutil.which("npm")} "$@"\n')
        script.chmod(0o755)
        log.touch()
        monkeypatch.setenv("PATH", f"{script.parent}:{os.environ['PATH']}")
        return lambda: log.read_text().splitlines()

    return spy


def each(*names):
    return [pytest.param(name, marks=needs(TOOLS[name].program)) for name in names]


def culprits(result):
    named = [region for region in result["regions"] if region["id"] in result["culprits"]]
    return [region.get("package", region["path"]).rpartition("/")[2] for region in named]


@pytest.mark.parametrize("name", each(*TOOLS))
def test_a_transitive_culprit_is_reverted_alone(upgraded, name):
    project = upgraded(name)
    before = project.repo.state()
    result = project.repo.search(*project.needing_old("inner"))
    assert culprits(result) == ["inner"]
    assert [region["kind"] for region in result["regions"]] == ["dependency"] * 4
    assert project.repo.state() == before
    assert project.versions() == NEW
    project.apply_and_install()
    assert project.versions() == NEW | {"inner": "1.0.0"}


@pytest.mark.parametrize("name", each(*TOOLS))
def test_a_pinned_culprit_goes_back_with_the_package_that_pins_it(upgraded, name):
    project = upgraded(name)
    result = project.repo.search("--isolation", "copy", *project.needing_old("pinned"))
    along = [upgrade["package"] for upgrade in result.get("movedAlong", ())]
    assert sorted(culprits(result) + along) == ["pinned", "strict"]
    ids = {region["package"].rpartition("/")[2]: region["id"] for region in result["regions"]}
    for probe in result["log"]:
        if probe["verdict"] == "FAIL" and probe["purpose"] != "base":
            assert ids["pinned"] not in probe["off"]
    assert project.versions() == NEW
    project.apply_and_install()
    assert project.versions() == NEW | {"pinned": "1.0.0", "strict": "1.0.0"}


@pytest.mark.parametrize(
    ("name", "path"),
    [
        pytest.param("pnpm", "index.js", marks=needs("pnpm")),
        pytest.param("uv", "inner/__init__.py", marks=needs("uv")),
    ],
)
def test_inside_names_the_line_in_the_package(upgraded, name, path):
    project = upgraded(name)
    before = project.repo.state()
    inside = project.repo.search("--inside", *project.needing_old("inner"))["inside"]
    named = [(r["path"], r["newStart"]) for r in inside["regions"] if r["id"] in inside["culprits"]]
    assert (inside["package"], named) == ("inner", [(path, 5)])
    assert f"{path}:5" in project.repo.diffbisect("show").stdout
    assert project.repo.state() == before


@needs("npm")
class TestWithNpm:
    def test_the_report_says_who_needs_it_and_what_to_install(self, upgraded):
        project = upgraded("npm")
        done = project.repo.diffbisect(*project.needing_old("inner"))
        assert "inner 1.0.0 → 1.1.0, needed by top  package-lock.json" in done.stdout
        assert done.stdout.endswith("Then install it:\n  npm ci\n")
        assert "each probe installs its own in a worktree" in done.stderr
        assert project.repo.diffbisect("revert").returncode == 0
        project.sh("npm ci")
        assert project.versions() == NEW | {"inner": "1.0.0"}

    @pytest.mark.skipif(not overlays_work(), reason="needs user namespaces")
    def test_each_candidate_is_installed_once(self, upgraded, npm_calls):
        project = upgraded("npm", {"check.js": "require('top/index.js').top < '1.1' || missing"})
        calls = npm_calls()
        result = project.repo.search("--confirm", 3, "--", "node", "check.js")
        assert culprits(result) == ["top"]
        candidates = {tuple(probe["off"]) for probe in result["log"] if probe["off"]}
        assert sum("--no-save" in call for call in calls()) == len(candidates)

    def test_inside_goes_on_into_the_package_that_the_culprit_pins(self, upgraded):
        project = upgraded("npm")
        inside = project.repo.search("--inside", *project.needing_old("pinned"))["inside"]
        assert (inside["package"], len(inside["culprits"])) == ("pinned", 1)

    def test_a_source_bug_beside_upgrades_runs_no_package_manager(self, upgraded, npm_calls):
        project = upgraded("npm", {"check.js": "require('./lib')", "lib.js": "require('top');\n"})
        project.repo.write({"lib.js": "require('top').missing();\n"})
        calls = npm_calls()
        assert culprit_paths(project.repo.search("--", "node", "check.js")) == ["lib.js"]
        assert calls() == []

    def test_an_upgrade_and_an_edit_are_one_cause(self, upgraded):
        check = "process.exit(+(require('./lib') === require('top').top))"
        project = upgraded("npm", {"check.js": check, "lib.js": "module.exports = 0;\n"})
        project.repo.write({"lib.js": "module.exports = '1.1.0';\n"})
        # With the old packages at hand, full passes.
        project.sh("git stash -q && npm ci && git stash pop -q")
        result = project.repo.search("--", "node", "check.js")
        (cause,) = result["causes"]
        assert culprits(result | {"culprits": cause["witness"]}) == ["lib.js", "top"]

    def test_fix_goes_on_inside_the_upgrade(self, upgraded):
        check = ("--", "sh", "-c", "node show.js | grep inner=1.1")
        done = upgraded("npm").repo.diffbisect("fix", "--inside", "--json", *check)
        inside = json.loads(done.stdout)["inside"]
        assert (inside["package"], len(inside["culprits"])) == ("inner", 1)

    def test_fix_finds_the_upgrade_that_base_needs(self, upgraded):
        project = upgraded("npm")
        done = project.repo.diffbisect(
            "fix", "--json", "--", "sh", "-c", "node show.js | grep top=1.1"
        )
        assert culprits(json.loads(done.stdout)) == ["top"]

    def test_stale_installed_packages_are_not_blamed_on_an_upgrade(self, upgraded):
        project = upgraded("npm")
        project.sh("npm install --no-save inner@1.2.0")
        done = project.repo.diffbisect("--", "sh", "-c", "! node show.js | grep -q inner=1.2.0")
        assert done.returncode == 2
        assert "Your installed packages are not those of the failing side" in done.stderr

    def test_the_users_build_does_the_installing(self, upgraded, npm_calls):
        project = upgraded("npm")
        calls = npm_calls()
        result = project.repo.search("--build", "npm ci", *project.needing_old("top"))
        assert culprits(result) == ["top"]
        assert all(call == "ci" or "--package-lock-only" in call for call in calls())

    def test_a_conflict_of_peers_is_overruled_as_the_user_did(self, upgraded, tmp_path):
        project = upgraded("npm")
        listing = tmp_path / "registry/top"
        peer = '"peerDependencies": {"strict": "1.0.0"}, "dependencies"'
        listing.write_text(listing.read_text().replace('"dependencies"', peer))
        lock = json.loads((project.repo.root / "package-lock.json").read_text())
        lock["packages"]["node_modules/top"]["peerDependencies"] = {"strict": "1.0.0"}
        project.repo.write({"package-lock.json": json.dumps(lock, indent=2)})
        assert culprits(project.repo.search(*project.needing_old("inner"))) == ["inner"]

    def test_an_install_that_changes_nothing_gives_no_verdict(self, upgraded, monkeypatch):
        project = upgraded("npm")
        monkeypatch.setenv("npm_config_dry_run", "true")
        done = project.repo.diffbisect(*project.needing_old("top"))
        assert done.returncode == 2
        assert "strict and top at another version" in done.stderr

    def test_no_install_says_that_the_packages_differ(self, upgraded, npm_calls):
        project = upgraded("npm")
        calls = npm_calls()
        done = project.repo.diffbisect("--no-install", *project.needing_old("top"))
        assert (done.returncode, calls()) == (2, [])
        assert "The packages in package-lock.json differ" in done.stderr

    def test_a_range_without_a_lockfile_may_give_base_the_new_version(self, upgraded):
        project = upgraded("npm")
        project.sh("rm package-lock.json")
        project.repo.commit(package_json({"top": "^1.0.0", "strict": "1.1.0"}, ""))
        project.repo.write(package_json({"top": "^1.1.0", "strict": "1.1.0"}, ""))
        done = project.repo.diffbisect("--isolation", "copy", *project.needing_old("top"))
        assert done.returncode == 2
        assert "Base has no lockfile, so top ^1.0.0 may have given it the new" in done.stderr

    def test_an_upgrade_beside_a_source_bug_is_no_old_failure(self, upgraded):
        tests = """const {test} = require('node:test'), {equal} = require('assert');
            test('by upgrade', () => equal(require('top').top, '1.0.0'));
            test('by source', () => equal(require('./lib'), 1));"""
        project = upgraded("npm", {"a.test.js": tests, "lib.js": "module.exports = 1;\n"})
        project.repo.write({"lib.js": "module.exports = 2;\n"})
        as_installed = project.repo.diffbisect("--no-install", "--", "node", "--test").stdout
        assert "an upgrade in this diff may be the cause" in as_installed
        result = project.repo.search("--", "node", "--test")
        assert (len(result["culprits"]), result["tests"]["alreadyFailing"]) == (2, [])

    @pytest.mark.parametrize("is_listening", [False, True])
    def test_an_unreachable_registry_is_an_error_at_once(self, upgraded, monkeypatch, is_listening):
        project = upgraded("npm")
        if is_listening:
            monkeypatch.setattr(QuietHandler, "do_GET", lambda handler: handler.send_error(503))
        else:
            project.registry.close()
        shutil.rmtree(Path.home() / ".npm")
        result = project.repo.search(*project.needing_old("top"), exits=1)
        assert result["error"]["code"] == "registry-unreachable"

    def test_linked_packages_are_never_installed_into(self, upgraded):
        project = upgraded("npm")
        result = project.repo.search("--link", "node_modules", *project.needing_old("top"), exits=2)
        assert result["error"]["code"] == "linked-packages"
        assert project.versions() == NEW

    def test_resuming_and_looking_ahead_give_the_same_answer(self, upgraded, npm_calls):
        project = upgraded("npm")
        command = project.needing_old("top")
        project.repo.search("--max-probes", 4, *command, exits=3)
        result = project.repo.search("--resume", "--jobs", 2, *command)
        assert culprits(result) == ["top"]
        patch, calls = project.repo.diffbisect("show", "--patch", "-").stdout, npm_calls()
        assert project.repo.search("--resume", *command)["log"] == result["log"]
        assert (project.repo.diffbisect("show", "--patch", "-").stdout, calls()) == (patch, [])


def test_without_a_virtual_environment_pip_leaves_the_system_alone(repo, tmp_path, monkeypatch):
    system = Path(sys.base_prefix, "bin")
    monkeypatch.setenv("PATH", f"{system}:{Path(shutil.which('git')).parent}")
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    with served(tmp_path / "registry") as url:
        env = publish_wheels(tmp_path / "registry", url)
        repo.commit({"requirements.txt": "inner==1.0.0\npinned==1.0.0\n"})
        repo.write({"requirements.txt": "inner==1.1.0\npinned==1.1.0\n"})
        check = "python3", "-c", "import inner; assert inner.VERSION == '1.0.0'"
        # The test's own Python has git-diffbisect, which this PATH lacks.
        search = sys.executable, "-m", "git_diffbisect", "run", "--json", "--", *check
        done = subprocess.run(search, cwd=repo.root, env=os.environ | env, capture_output=True)
    assert culprits(json.loads(done.stdout)) == ["inner"]
    assert subprocess.run(
        [system / "python3", "-c", "import inner"], capture_output=True
    ).returncode
