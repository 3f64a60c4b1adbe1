"""Turn a case into a dirty git repository, with its dependencies installed.

HEAD holds base. The index and the working tree hold full, which is head with the fixes reversed.
A ready case brings its trees as an archive and two patches. Any other gets them from a clone.
"""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path

from benchmarks.corpus.programs import plain_git, run
from benchmarks.suites.case import Case, Fix

_CACHE = Path(os.environ.get("SUITES_CACHE", Path(tempfile.gettempdir(), "diffbisect-suites")))


def build(case: Case) -> Path:
    """The repository is made once, and after that only put back to full."""
    home = _home(case)
    repo, full = home / "repo", home / "full"
    if not full.exists():
        shutil.rmtree(home, ignore_errors=True)
        repo.mkdir(parents=True)
        if not _is_ready(case):
            _export(case, home)
        (archive,) = _files(case).glob("base.tar*")
        run("tar", "xmf", archive, "--no-same-owner", cwd=repo)
        plain_git("init", "-q", "-b", "main", cwd=repo)
        plain_git("add", "-Af", cwd=repo)
        identity = "-c", "user.name=Suites", "-c", "user.email=suites@example.invalid"
        plain_git(*identity, "commit", "-q", "-m", "base", cwd=repo)
        plain_git("apply", "--index", _files(case) / "change.patch", cwd=repo)
        tree = index_tree(repo)
        run("sh", "-ec", case.prepare, cwd=repo)
        full.write_text(tree)
    check_out(repo, full.read_text())
    shutil.rmtree(repo / ".git/diffbisect", ignore_errors=True)
    return repo


def reference_revert(case: Case) -> Path:
    return _files(case) / "fix.patch"


def check_out(repo: Path, tree: str) -> None:
    plain_git("read-tree", "--reset", "-u", tree, cwd=repo)


def index_tree(repo: Path) -> str:
    return plain_git("write-tree", cwd=repo).decode().strip()


def _is_ready(case: Case) -> bool:
    return (case.folder / "change.patch").exists()


def _files(case: Case) -> Path:
    """The folder of the archive and the patches."""
    return case.folder if _is_ready(case) else _home(case)


def _home(case: Case) -> Path:
    inputs = b"".join(path.read_bytes() for path in sorted(case.folder.iterdir()) if path.is_file())
    return _CACHE.absolute() / f"{case.name}-{hashlib.sha256(inputs).hexdigest()[:8]}"


def _export(case: Case, dest: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        clone = Path(name)
        # Only this step reads the user's configuration, where `insteadOf` may name a mirror.
        run("git", "clone", "-q", "--no-checkout", "--template=", "--", case.source, clone)
        base, head = (_adapted_tree(case, clone, commit) for commit in (case.base, case.head))
        for fix in case.fixes:
            _reverse(fix, clone)
        full = index_tree(clone)
        (clone / ".git/info").mkdir(exist_ok=True)
        (clone / ".git/info/attributes").write_text("* -export-ignore -export-subst\n")
        plain_git("archive", "-o", dest / "base.tar", base, cwd=clone)
        for patch, trees in (("change.patch", (base, full)), ("fix.patch", (full, head))):
            (dest / patch).write_bytes(plain_git("diff", "--binary", *trees, cwd=clone))


def _adapted_tree(case: Case, clone: Path, commit: str) -> str:
    check_out(clone, commit)
    run("env", f"CASE={case.folder}", "sh", "-ec", case.adapt, cwd=clone)
    plain_git("add", "-Af", cwd=clone)
    return index_tree(clone)


def _reverse(fix: Fix, clone: Path) -> None:
    if fix.lines:
        first, last = fix.lines
        lines = (clone / fix.path).read_bytes().splitlines(keepends=True)
        (clone / fix.path).write_bytes(b"".join(lines[: first - 1] + lines[last:]))
    else:
        sides = clone / ".git/fixed", clone / ".git/unfixed"
        for side, commit in zip(sides, (fix.commit, f"{fix.commit}^"), strict=True):
            side.write_bytes(plain_git("show", f"{commit}:{fix.path}", cwd=clone))
        plain_git("merge-file", fix.path, *sides, cwd=clone)
    plain_git("add", "-f", fix.path, cwd=clone)
