"""What is asked of a package manager, given what the user has installed. None runs here."""

import json
from pathlib import Path

import pytest

from git_diffbisect.ecosystems.environment import Site, Usage, prepare
from git_diffbisect.ecosystems.upgrades import Workplace, all_managers

UV = """[[package]]
name = "app"
version = "1"
source = { editable = "." }
dependencies = [{ name = "core" }]
[package.optional-dependencies]
all = [{ name = "cuda" }, { name = "pytest" }]
gpu = [{ name = "cuda" }, { name = "numpy" }]
[package.dev-dependencies]
test = [{ name = "pytest" }]

[[package]]
name = "core"
version = "1"
source = { registry = "r" }
dependencies = [{ name = "numpy" }]
"""
POETRY = """[[package]]
name = "core"
version = "1"
optional = false
groups = ["main"]

[[package]]
name = "cuda"
version = "1"
optional = true
groups = ["main"]

[[package]]
name = "pytest"
version = "1"
optional = false
groups = ["test"]

[extras]
gpu = ["cuda (>=1)"]
"""


@pytest.fixture
def site(tmp_path):
    (root := tmp_path / "app").mkdir()
    (root / "pyproject.toml").write_text('[project]\nname = "App"\n')
    usage = Usage(root, root, ["uv", "run"], [], {})
    return Site(usage, root, tmp_path, ["node_modules/.modules.yaml"], [], bool)


def asked(site, name, lockfile, installed):
    manager = next(each for each in all_managers() if each.lockfile == name)
    versions = {package: frozenset("1") for package in installed.split()}
    place = Workplace(site, site.root, [], lockfile, lockfile, versions)
    return " ".join([*manager.install(place).command, *manager.options(place)])


@pytest.mark.parametrize(
    ("installed", "end"),
    [
        ("", "--all-packages"),
        ("app core numpy pytest", "--no-default-groups --group=test"),
        ("core numpy cuda", "--no-default-groups --extra=gpu --no-install-package=app"),
    ],
)
def test_uv_gets_the_groups_that_are_installed(site, installed, end):
    assert asked(site, "uv.lock", UV, installed).endswith(end)


@pytest.mark.parametrize(
    ("installed", "end"),
    [
        ("app core cuda", "-n --extras=gpu --only=main"),
        ("core pytest", "-n --only=test --only=main --no-root"),
    ],
)
def test_poetry_gets_the_groups_that_are_installed(site, installed, end):
    assert asked(site, "poetry.lock", POETRY, installed).endswith(end)


@pytest.mark.parametrize(
    ("entry", "installed", "end"),
    [
        ({"peerDependencies": {"host": "1"}}, "a", "--legacy-peer-deps"),
        ({"dev": True}, "a", "--include=dev"),
        ({"dev": True}, "b", "--omit=dev"),
        ({"dev": True}, "", "--no-save"),
    ],
)
def test_npm_leaves_out_what_the_user_did(site, entry, installed, end):
    lockfile = json.dumps({"packages": {"node_modules/a": entry}})
    assert asked(site, "package-lock.json", lockfile, installed).endswith(end)


def test_npm_stays_out_of_a_workspace_above(site):
    (site.root.parent / "package.json").write_text('{"workspaces": ["app"]}')
    assert asked(site, "package-lock.json", "", "").endswith(f"--prefix={site.root}")


@pytest.mark.parametrize(
    ("line", "name"), [("storeDir: {}/v3", "npm"), ('"storeDir": "{}/v11",', "pnpm")]
)
def test_pnpm_keeps_its_store_and_installs_nothing_unasked(site, line, name):
    (site.root / "node_modules").mkdir()
    (site.root / site.ignored[0]).write_text(line.format(site.folder))
    env = prepare(site)
    assert Path(env[f"{name}_config_store_dir"]) == site.folder
    assert env["pnpm_config_verify_deps_before_run"] == "false"
