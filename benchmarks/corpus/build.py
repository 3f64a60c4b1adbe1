"""Turn a case into a dirty git repository.

HEAD holds the good release of a published package and the case's check; the working tree holds
the bad release. The check passes on HEAD and fails on the working tree.
"""

import shutil
from pathlib import Path

from benchmarks.corpus.case import Case
from benchmarks.corpus.programs import plain_git
from benchmarks.releases import release
from git_diffbisect.errors import Refusal

_IGNORED = "__pycache__/\n*.pyc\nnode_modules/\n"


def build(case: Case, dest: Path) -> Path:
    if dest.exists():
        raise Refusal("exists", f"{dest} already exists; name a new folder.")
    form = "wheel" if case.registry == "pypi" else "npm"
    good, bad = (release(form, case.package, version) for version in (case.good, case.bad))
    dest.mkdir(parents=True)
    plain_git("init", "-q", "-b", "main", cwd=dest)
    plain_git("config", "user.name", "Corpus", cwd=dest)
    plain_git("config", "user.email", "corpus@example.invalid", cwd=dest)
    _lay_out(good, case.check, dest)
    plain_git("add", "-A", cwd=dest)
    plain_git("commit", "-q", "-m", f"{case.package} {case.good}", cwd=dest)
    _lay_out(bad, case.check, dest)
    return dest


def _lay_out(files: Path, check: Path, dest: Path) -> None:
    for entry in dest.iterdir():
        if not entry.is_dir():
            entry.unlink()
        elif entry.name != ".git":
            shutil.rmtree(entry)
    # shutil.copy gives fresh mtimes; npm stamps every file with one fixed date.
    shutil.copytree(files, dest, dirs_exist_ok=True, copy_function=shutil.copy)
    shutil.copy(check, dest)
    (dest / ".gitignore").write_text(_IGNORED)
