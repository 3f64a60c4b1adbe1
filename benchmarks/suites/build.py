"""Turn a case into a dirty git repository, with its dependencies installed.

HEAD holds base. The index and the working tree hold full.
"""

import hashlib
import shutil
from pathlib import Path

from benchmarks.corpus.programs import CACHE, NO_GIT_CONFIG, commit_all, plain_git, run
from benchmarks.releases import release
from benchmarks.suites.case import Case

_IGNORED = ".venv\nnode_modules\n__pycache__\n*.egg-info\n"


def build(case: Case) -> Path:
    """The repository is made once, and after that only put back to full."""
    home = _home(case)
    repo, full = home / "repo", home / "full"
    if not full.exists():
        shutil.rmtree(home, ignore_errors=True)
        repo.mkdir(parents=True)
        full.write_text(_make(case, repo))
    check_out(repo, full.read_text())
    shutil.rmtree(repo / ".git/diffbisect", ignore_errors=True)
    return repo


def check_out(repo: Path, tree: str) -> None:
    plain_git("read-tree", "--reset", "-u", tree, cwd=repo)


def index_tree(repo: Path) -> str:
    return plain_git("write-tree", cwd=repo).decode().strip()


def _make(case: Case, repo: Path) -> str:
    """Returns the tree of full."""
    env = NO_GIT_CONFIG | {"CASE": str(case.folder)}
    for name, version in case.versions.items():
        env[name] = str(release(case.form, case.package, version))

    def run_scripts(*scripts: str) -> None:
        for script in scripts:
            run("sh", "-ec", script, cwd=repo, env=env)

    plain_git("init", "-q", "-b", "main", cwd=repo)
    run_scripts('cp -R "$BASE/." .', case.adapt)
    commit_all(repo, f"{case.package} {case.versions['BASE']}")
    plain_git("rm", "-rq", ".", cwd=repo)
    run_scripts('cp -R "$FULL/." .', case.adapt, case.change)
    plain_git("add", "-Af", cwd=repo)
    full = index_tree(repo)
    (repo / ".git/info").mkdir(exist_ok=True)
    (repo / ".git/info/exclude").write_text(_IGNORED)
    run_scripts(case.prepare)
    return full


def _home(case: Case) -> Path:
    """A changed recipe gets a new folder. A changed label does not."""
    files = [file for file in sorted(case.folder.iterdir()) if file.is_file()]
    extras = [file.read_bytes() for file in files if file.name != "case.toml"]
    recipe = case.form, case.package, case.versions, case.adapt, case.change, case.prepare, extras
    digest = hashlib.sha256(repr(recipe).encode()).hexdigest()[:8]
    return CACHE.absolute() / "suites" / f"{case.name}-{digest}"
