"""`git diffbisect reduce` on manifests. The ecosystems' tests cover every kind of them."""

import subprocess

import pytest
from ecosystems.packages.samples import SAMPLES, marks
from reduce.manifest_projects import CARGO, GO, GO_WORKSPACE, MAVEN, RUBY
from support import needs

pytestmark = pytest.mark.slow

GO_OFFLINE = "GOPROXY=off GOTOOLCHAIN=local go"
QUICK_JVM = "MAVEN_OPTS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC'"
MAVEN_OFFLINE = f'{QUICK_JVM} mvn -o -B -Dmaven.repo.local="$HOME/empty-repository"'


@pytest.fixture
def reduced(repo, tmp_path):
    """Reduce a project that fails for as long as the shell command `listing` prints `word`."""

    def reduce(files, listing, word, *options):
        repo.write(files)
        before = files_in(repo.root)
        command = f"out=$({listing}) || exit 0; case $out in *{word}*) echo broken; exit 1; esac"
        payload = tmp_path / "payload"
        done = repo.diffbisect("reduce", ".", "--output", payload, *options, "--command", command)
        assert done.returncode == 0, done.stderr
        assert files_in(repo.root) == before
        return payload

    return reduce


def files_in(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        str(path): (folder / path).read_bytes().decode()
        for path in paths
        if ".git" not in path.parts
    }


@pytest.mark.parametrize("name", ["pyproject.toml", "package.json", "pom.xml"])
def test_only_the_needed_entry_is_left(reduced, name):
    adapter, text = SAMPLES[name]
    payload = reduced({name: text}, f"cat {name}", "pkg01", "--adapter", adapter)
    left = files_in(payload)[name]
    assert marks(left) == [1]
    assert left.count("stays") == text.count("stays")


@pytest.mark.parametrize(
    ("files", "manifest", "listing"),
    [
        pytest.param(CARGO, "Cargo.toml", "cargo tree --offline", marks=needs("cargo"), id="cargo"),
        pytest.param(GO, "go.mod", f"{GO_OFFLINE} list -m all", marks=needs("go"), id="go.mod"),
        pytest.param(
            GO_WORKSPACE, "go.work", f"{GO_OFFLINE} list -m", marks=needs("go"), id="go.work"
        ),
        pytest.param(
            RUBY,
            "Gemfile",
            "bundle exec ruby -e 'puts Gem.loaded_specs.keys'",
            marks=needs("bundle"),
            id="ruby",
        ),
        pytest.param(MAVEN, "pom.xml", f"{MAVEN_OFFLINE} validate", marks=needs("mvn"), id="maven"),
    ],
)
def test_the_real_tool_loads_the_reduced_project(reduced, files, manifest, listing):
    payload = reduced(files, listing, "needed", "--source-reducer", "none")
    left = files_in(payload)
    assert "a comment" in left[manifest]
    assert not [path for path, text in left.items() if "spare" in path + text]
    assert "needed" in subprocess.check_output(listing, shell=True, cwd=payload, text=True)


def test_a_requirements_chain_is_reduced_at_every_link(reduced):
    files = {
        "requirements.txt": "spare\r\n-r base.pip\r\n",
        "base.pip": "needed==1 \\\n    --hash=sha256:a\nspare==1 \\\n    --hash=sha256:b\n",
    }
    payload = reduced(
        files, "cat $(sed -n 's/^-r \\([a-z.]*\\).*/\\1/p' requirements.txt)", "needed"
    )
    assert files_in(payload) == {
        "requirements.txt": "-r base.pip\r\n",
        "base.pip": "needed==1 \\\n    --hash=sha256:a\n",
    }


def test_a_lockfile_is_never_edited(reduced):
    files = {"requirements.txt": "spare\n-c pins.lock\n", "pins.lock": "spare==1\nneeded==1\n"}
    payload = reduced(files, "cat $(sed -n 's/^-c //p' requirements.txt)", "needed")
    assert files_in(payload) == files | {"requirements.txt": "-c pins.lock\n"}


@pytest.mark.parametrize("adapter", ["none", "cargo"])
def test_other_adapters_leave_a_manifest_whole(reduced, adapter):
    files = {"package.json": SAMPLES["package.json"][1]}
    assert files_in(reduced(files, "cat package.json", "pkg01", "--adapter", adapter)) == files
