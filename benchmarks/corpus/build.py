"""Turn a case into a dirty git repository.

HEAD holds the good release of a published package and the case's check; the working tree holds
the bad release. The check passes on HEAD and fails on the working tree.
"""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.corpus.case import Case
from benchmarks.corpus.programs import CACHE, plain_git, run
from git_diffbisect.errors import Refusal

_IGNORED = "__pycache__/\n*.pyc\nnode_modules/\n"


def build(case: Case, dest: Path) -> Path:
    if dest.exists():
        raise Refusal("exists", f"{dest} already exists; name a new folder.")
    good, bad = release(case, case.good), release(case, case.bad)
    dest.mkdir(parents=True)
    plain_git("init", "-q", "-b", "main", cwd=dest)
    plain_git("config", "user.name", "Corpus", cwd=dest)
    plain_git("config", "user.email", "corpus@example.invalid", cwd=dest)
    _lay_out(good, case.check, dest)
    plain_git("add", "-A", cwd=dest)
    plain_git("commit", "-q", "-m", f"{case.package} {case.good}", cwd=dest)
    _lay_out(bad, case.check, dest)
    return dest


def release(case: Case, version: str) -> Path:
    """The files of one release, downloaded once and cached."""
    cached = CACHE / case.registry / f"{case.package.replace('/', '+')}@{version}"
    if cached.exists():
        return cached
    cached.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cached.parent) as scratch:
        files = Path(scratch).absolute() / "package"
        download = _download_wheel if case.registry == "pypi" else _download_tarball
        download(case.package, version, files)
        with contextlib.suppress(OSError):  # another build cached it first
            files.rename(cached)
    return cached


def _download_wheel(package: str, version: str, files: Path) -> None:
    options = ("-q", "--no-deps", "--no-compile", "--only-binary=:all:", "--target", files)
    run(sys.executable, "-m", "pip", "install", *options, f"{package}=={version}")
    for extra in [*files.glob("*.dist-info"), files / "bin"]:
        shutil.rmtree(extra, ignore_errors=True)


def _download_tarball(package: str, version: str, files: Path) -> None:
    tarball = run("npm", "pack", "--silent", f"{package}@{version}", cwd=files.parent)
    run("tar", "xzf", tarball.split()[-1], cwd=files.parent)  # it unpacks to package/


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
