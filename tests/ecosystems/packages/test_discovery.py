"""Which files count as manifests."""

import pytest
from ecosystems.packages.samples import SAMPLES

from git_diffbisect.ecosystems.packages import adapters, is_lockfile, manifests_in

PROJECT = {f"deep/down/{name}": text.encode() for name, (_, text) in SAMPLES.items()}


def test_the_released_adapter_names_remain():
    released = "python pipenv node composer ruby cargo go gradle maven dotnet"
    assert set(released.split()) <= set(adapters())


@pytest.mark.parametrize("adapter", adapters())
def test_an_adapter_takes_its_own_files(adapter):
    own = {f"deep/down/{name}" for name, (owner, _) in SAMPLES.items() if owner == adapter}
    assert own
    assert set(manifests_in(PROJECT, adapter)) == own


def test_auto_takes_every_manifest_and_none_takes_none():
    others = {"notes.txt": b"a\n", "my-package.json": b"{}", "go.mod/inner": b""}
    assert list(manifests_in(PROJECT | others, "auto")) == sorted(PROJECT)
    assert manifests_in(PROJECT, "none") == {}


def test_requirement_chains_are_followed_from_the_file_that_names_them():
    files = {
        "app/requirements.txt": b"-r deps/base.pip\n-cpins\n--requirement 'with space'\n",
        "app/deps/base.pip": b"--constraint=../../top.txt\n-r ../requirements.txt\n",
        "app/pins": b"-r missing.txt\n-r ../../top.txt\n-c frozen.lock\n# -r unused.txt\n",
        "app/with space": b"a\n",
        "top.txt": b"b\n",
    }
    unreached = {"app/frozen.lock": b"c==1\n", "app/unused.txt": b"d\n", "pins": b"e\n"}
    assert set(manifests_in(files | unreached, "python")) == set(files)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("package.json", b""),
        ("package.json", b'{"scripts": {"a": "",}}'),
        pytest.param("package.json", b"[" * 100_000, id="too-deep"),
        ("Cargo.toml", b"[dependencies]\na = [1\n"),
        ("Cargo.toml", b"[dependencies]\na =\n"),
        ("Cargo.toml", b"[]\n"),
        ("pom.xml", b"<project><modules></project>"),
        ("pom.xml", b""),
        ("Gemfile", b"group :a do\n  gem 'b'\n"),
        ("go.mod", b"require (\n\ta v1.0.0\n"),
        ("build.gradle", b"dependencies { api 'a }\n"),
        ("build.gradle", b'dependencies { api "${a }\n'),
        ("build.gradle.kts", b'dependencies { api("a" }\n'),
        ("requirements.txt", b"-r 'unclosed\n"),
    ],
)
def test_a_manifest_that_does_not_parse_is_left_out(name, content):
    assert list(manifests_in({name: content, "Pipfile": b""}, "auto")) == ["Pipfile"]


@pytest.mark.parametrize(
    "name",
    [
        "Cargo.lock",
        "go.sum",
        "gradle.lockfile",
        "package-lock.json",
        "pnpm-lock.yaml",
        "pylock.dev.toml",
        "requirements-lock.txt",
    ],
)
def test_lockfiles_are_known_and_are_no_manifests(name):
    assert is_lockfile(name)
    assert is_lockfile(f"deep/{name}")
    assert manifests_in({name: b""}, "auto") == {}


def test_manifests_and_sources_are_no_lockfiles():
    assert not any(map(is_lockfile, [*PROJECT, "lock.py", "a.lock/main.py"]))
