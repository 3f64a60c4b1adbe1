"""Probes import the candidate, and the user's environment is left as it was."""

import os
import shutil
import sys

import pytest
from notes import shell
from support import culprit_paths, needs
from worktree.kit import PROJECT, culprit_lines, only, sh

WHEELS = PROJECT / ".tools/wheels"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not WHEELS.is_dir() and not os.environ.get("DIFFBISECT_TEST_ALL"),
        reason="needs the wheels of tests/tools/requirements.txt in .tools/wheels",
    ),
]

_CODE = "def add(a, b):\n    return a + b\n\n\ndef half(a):\n    return a / 2\n"
_BROKEN = _CODE.replace("a + b", "b + a").replace("a / 2", "a / 3")
_TEST = "from calc import add, half\n\n\ndef test():\n    assert half(add(1, 3)) == 2\n\n\n"
_PROJECT = '[project]\nname = "calc"\nversion = "1"\nrequires-python = ">=3.11"\n'
_SETUPTOOLS = '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n'
_HATCHLING = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
_STYLES = {  # the package's folder, its build settings, and options for installing it
    "setuptools-path": ("src/calc", _SETUPTOOLS, ""),
    "setuptools-finder": ("calc", _SETUPTOOLS, ""),
    "setuptools-strict": ("src/calc", _SETUPTOOLS, "-C editable_mode=strict"),
    "hatchling": ("src/calc", _HATCHLING, ""),
    "hatchling-exact": ("src/calc", _HATCHLING + "[tool.hatch.build]\ndev-mode-exact = true\n", ""),
}
_CHECK = "tests/test_calc.py"
_INSTALL = "pip install -q --no-build-isolation --no-deps -e ."
BUG = ["return a / 3"]


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path_factory):
    cache = tmp_path_factory.getbasetemp() / "uv-cache"
    for tool in ("PIP", "UV"):
        monkeypatch.setenv(f"{tool}_FIND_LINKS", str(WHEELS))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_LINK_MODE", "copy")
    monkeypatch.setenv("UV_CACHE_DIR", str(cache))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)


@pytest.fixture
def no_active_venv(tmp_path):
    """As when the tools were installed by pipx."""
    (tmp_path / "bin").mkdir()
    for program in ("uv", "git-diffbisect"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    path = os.environ["PATH"].split(":")
    others = [entry for entry in path if not os.path.exists(f"{entry}/../pyvenv.cfg")]
    return {"PATH": ":".join([f"{tmp_path}/bin", f"{sys.base_prefix}/bin", *others])}


def project(repo, style="setuptools-path", venv=".venv", packages="", editable="-e"):
    folder, settings, options = _STYLES[style]
    repo.commit(
        {
            ".gitignore": ".venv\n__pycache__\n*.egg-info\nbuild\n",
            "pyproject.toml": _PROJECT + settings,
            f"{folder}/__init__.py": _CODE,
            _CHECK: _TEST + 'if __name__ == "__main__":\n    test()\n',
        }
    )
    repo.write({f"{folder}/__init__.py": _BROKEN})
    sh(repo, f"uv venv -q -p {sys.executable} {venv}")
    sh(repo, f"uv pip install -q --no-index -p {venv} {options} {packages} {editable} .")
    return repo.root / venv


def activated(venv):
    return {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{os.environ['PATH']}"}


def contents(folder):
    """Python itself may add bytecode beside the packages that it imports."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path: path.read_bytes() for path in files if not path.is_symlink()}


@only("copy")  # under an overlay, they lead to the candidate by themselves
@pytest.mark.parametrize("style", _STYLES)
def test_editable_installs(repo, style):
    project(repo, style, packages="editables")
    assert culprit_lines(repo, repo.search("--", ".venv/bin/python", _CHECK)) == BUG


def test_pytest_by_its_path_in_the_venv(repo):
    venv = project(repo, packages="pytest")
    before = contents(venv)
    assert culprit_lines(repo, repo.search("--", ".venv/bin/pytest")) == BUG
    assert contents(venv) == before


@pytest.mark.parametrize("place", [".venv", "../outside"])
def test_an_activated_venv_even_when_python_ignores_the_environment(repo, place):
    venv = project(repo, "setuptools-finder", place).resolve()
    result = repo.search("--", "python", "-I", _CHECK, env=activated(venv))
    assert culprit_lines(repo, result) == BUG


def test_a_venv_that_only_a_script_knows_of_keeps_its_sitecustomize(repo):
    venv = project(repo, venv="../outside").resolve()
    (next(venv.glob("lib/*/site-packages")) / "sitecustomize.py").write_text("THEIRS = 1\n")
    check = f"{venv}/bin/python -c 'from sitecustomize import THEIRS' || exit 200"
    repo.write({"run.sh": f"{check}\n{venv}/bin/python {_CHECK}\n"})
    assert culprit_lines(repo, repo.search("--", "sh", "run.sh")) == BUG


def test_a_module_that_the_candidate_lacks_is_not_found_in_the_checkout(repo):
    project(repo)
    repo.write({"src/calc/__init__.py": _CODE, "src/extra.py": "", "README": ""})
    absent = "import importlib.util as u; assert not u.find_spec('extra')"
    assert culprit_paths(repo.search("--", ".venv/bin/python", "-c", absent)) == ["src/extra.py"]


def test_uv_run(repo):
    venv = project(repo, "hatchling")
    sh(repo, "uv sync -q --no-index")
    before = contents(venv)
    assert culprit_lines(repo, repo.search("--", "uv", "run", "python", _CHECK)) == BUG
    assert contents(venv) == before


def test_with_uv_sync_a_candidate_has_only_its_own_dependencies(repo):
    venv = project(repo, "hatchling")
    repo.write({"pyproject.toml": f'{_PROJECT}dependencies = ["iniconfig"]\n{_HATCHLING}'})
    repo.write({".git/info/exclude": "uv.lock\n"})
    sh(repo, "uv sync -q --no-index")
    before = contents(venv)
    absent = "import calc, importlib.util as u; assert not u.find_spec('iniconfig')"
    result = repo.search("--build", "uv sync --no-index", "--", "uv", "run", "python", "-c", absent)
    assert culprit_paths(result) == ["pyproject.toml"]
    assert contents(venv) == before


@pytest.mark.parametrize(
    ("place", "is_active", "args"),
    [
        ("../outside", True, ("--setup", _INSTALL, "--", "python", _CHECK)),
        (".venv", False, shell(f". .venv/bin/activate; {_INSTALL} && python {_CHECK}")),
        ("../outside", False, ("--setup", f"VENV/bin/{_INSTALL}", "--", "VENV/bin/python", _CHECK)),
        (".venv", True, ("--build", "uv pip install -q --no-index -e .", "--", "python", _CHECK)),
    ],
)
def test_installing_never_touches_the_users_venv(repo, place, is_active, args):
    venv = project(repo, "hatchling", place, "pip hatchling editables").resolve()
    before = contents(venv)
    args = [arg.replace("VENV", str(venv)) for arg in args]
    result = repo.search("--confirm", 0, *args, env=activated(venv) if is_active else {})
    assert culprit_lines(repo, result) == BUG
    assert contents(venv) == before


def test_a_changed_requirement_is_the_culprit(repo, tmp_path, no_active_venv):
    venv = project(repo, "hatchling")
    for version in (1, 2):
        files = {"pyproject.toml": f'[project]\nname = "dep"\nversion = "{version}"\n{_HATCHLING}'}
        files["dep/__init__.py"] = f"VERSION = {version}\n"
        repo.write({f"../dep/{name}": text for name, text in files.items()})
        sh(repo, "uv build -q --no-index --wheel --out-dir ../wheels ../dep")
    repo.commit({"requirements.txt": "dep==1\n"})
    repo.write({"requirements.txt": "dep==2\n", "README": ""})
    install = f"uv pip install -q --no-index -f {tmp_path}/wheels -r requirements.txt"
    sh(repo, install)
    before = contents(venv)
    check = ".venv/bin/python", "-c", "import calc, dep; assert dep.VERSION == 1"
    result = repo.search("--build", install, "--", *check, env=no_active_venv)
    assert culprit_lines(repo, result) == ["dep==2"]
    assert contents(venv) == before


def test_with_no_venv_setup_gets_one(repo, no_active_venv):
    repo.commit({"calc.py": _CODE})
    repo.write({"calc.py": _BROKEN})
    shielded = "python3 -c 'import sys; assert sys.prefix != sys.base_prefix'"
    command = "python3", "-c", "import calc; assert calc.half(4) == 2"
    result = repo.search("--setup", shielded, "--", *command, env=no_active_venv)
    assert culprit_lines(repo, result) == BUG


@only("copy")
def test_an_installed_copy_is_named_as_the_likely_cause(repo):
    project(repo, editable="")
    error = repo.search("--", ".venv/bin/python", _CHECK, exits=2)["error"]
    assert "the copy of calc that is installed" in error["message"].splitlines()[1]


@pytest.mark.parametrize("prefixed", [False, True])
def test_bytecode_is_never_stale(repo, tmp_path, prefixed):
    def values(digits):
        return "".join(f"v{n} = {digit}\n#\n" for n, digit in enumerate(digits))

    repo.commit({".gitignore": "__pycache__\n", "values.py": values("00000000")})
    repo.write({"values.py": values("11111911")})
    # Each version has the same size, and is given the same time, as in a quick succession.
    check = "import values; assert values.v5 < 9"
    test = f"touch -t 202001010000 values.py; {sys.executable} -Sc '{check}'"
    env = {"PYTHONPYCACHEPREFIX": str(tmp_path / "cache")} if prefixed else {}
    sh(repo, f"{test} || true", env)
    assert culprit_lines(repo, repo.search(*shell(test), env=env)) == ["v5 = 9"]


@needs("poetry", "pipenv")
@pytest.mark.parametrize("tool", ["poetry", "pipenv"])
def test_a_venv_that_is_kept_elsewhere_by_the_projects_path(
    repo, tmp_path, monkeypatch, prober, no_active_venv, tool
):
    monkeypatch.setenv("PATH", no_active_venv["PATH"])
    monkeypatch.setenv("POETRY_CACHE_DIR", str(tmp_path / "poetry"))
    monkeypatch.setenv("WORKON_HOME", str(tmp_path / "pipenv"))
    repo.commit({"pyproject.toml": "[tool.poetry]\npackage-mode = false\n", "Pipfile": ""})
    install = f"{tool} run python -c \"import site; open(site.getsitepackages()[0] + '/%s', 'w')\""
    sh(repo, install % "dep.py")
    before = contents(tmp_path / tool)
    probe = prober(repo, build=install % "more.py")
    probe(f"{tool} run python -c 'import dep, more'")
    assert contents(tmp_path / tool) == before


@needs("tox")
def test_tox_after_an_ordinary_run(repo, prober):
    check = 'python -c "import calc; assert calc.half(4) == 2"'
    repo.write({"tox.ini": f"[testenv]\npackage = wheel\ncommands = {check}\n"})
    repo.write({".gitignore": ".tox\nbuild\n*.egg-info\n", "src/calc.py": _CODE})
    repo.commit({"pyproject.toml": _PROJECT + _SETUPTOOLS})
    sh(repo, "tox -q")
    before, probe = contents(repo.root / ".tox"), prober(repo)
    assert "AssertionError" in probe.run("tox -q", {"src/calc.py": _BROKEN}).output
    assert contents(repo.root / ".tox") == before
