"""The git repository of a worktree: a private one, or an entry in the user's.

A private repository borrows the user's objects, and starts with a copy of their refs, settings and
hooks. Probes get a copy of that in turn, so nothing that they do to it lasts.
"""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from git_diffbisect.git import Repository, git, split_nul
from git_diffbisect.worktree.disk import names_in, remove, status_of, walk
from git_diffbisect.worktree.lease import exclusively

# Settings that describe the user's own git folder, or that start a daemon.
_NOT_INHERITED = (
    *("core.bare", "core.worktree", "core.repositoryformatversion", "core.fsmonitor"),
    *("core.splitindex", "core.ignorestat", "index.sparse", "include.", "includeif."),
    *("extensions.refstorage", "extensions.worktreeconfig", "extensions.relativeworktrees"),
)
_OWN_SETTINGS = (
    ("core.repositoryformatversion", "1"),
    ("core.splitIndex", "false"),
    ("core.fsmonitor", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
)
# Any other small folder in a git folder holds hooks, rules or a tool's own files, such as keys.
_NOT_COPIED = {
    *("objects", "refs", "reftable", "logs", "worktrees", "modules", "lfs", "diffbisect"),
    *("rebase-apply", "rebase-merge", "sequencer", "rr-cache"),
}
_MAX_FOLDER_BYTES = 4 * 2**20


def private_repository(source: Repository, root: Path, git_dir: Path) -> Repository:
    """For the files in `root`. It has no HEAD of its own yet, and no index."""
    for folder in ("objects/info", "refs/heads", "logs/refs"):
        (git_dir / folder).mkdir(parents=True)
    (git_dir / "HEAD").write_text("ref: refs/heads/main\n")
    (git_dir / "objects/info/alternates").write_bytes(_lines(_object_folders(source)))
    (git_dir / "config").write_bytes(_configuration(source, git_dir))
    _copy_refs(source, git_dir)
    _copy_small_folders(source, git_dir)
    if (source.common_dir / "shallow").exists():
        shutil.copy(source.common_dir / "shallow", git_dir)
    return Repository(root, git_dir, git_dir, git_dir / "index")


def copy_for_probe(private: Repository, head: str, branch: str) -> Repository:
    """Give the working tree a new `.git` folder, which borrows the private repository's objects."""
    git_dir, objects = private.root / ".git", private.git_dir / "objects"
    remove(git_dir)
    shutil.copytree(private.git_dir, git_dir, ignore=lambda *_: ["objects"])
    (git_dir / "objects/info").mkdir(parents=True)
    borrowed = _lines([objects]) + (objects / "info/alternates").read_bytes()
    (git_dir / "objects/info/alternates").write_bytes(borrowed)
    (git_dir / "HEAD").write_bytes(os.fsencode(f"ref: {branch}\n"))
    (ref := git_dir / (branch or "HEAD")).parent.mkdir(parents=True, exist_ok=True)
    ref.write_text(f"{head}\n")
    return Repository(private.root, git_dir, git_dir, git_dir / "index")


def link_to(source: Repository, root: Path, commit: str) -> Repository:
    """Make a folder of files one of the user's own worktrees. It has no index yet."""
    draft = root.parent / f".{secrets.token_hex(4)}" / root.name  # git adds only an empty one
    adding = ("worktree", "add", "--quiet", "--detach", "--no-checkout", draft, commit)
    with exclusively(source):
        # Relative paths would mark the repository as one that an older git must not open.
        source.run("-c", "worktree.useRelativePaths=false", *adding)
        git_dir = Path(os.fsdecode(git("rev-parse", "--absolute-git-dir", cwd=draft))[:-1])
        remove(root / ".git")
        (draft / ".git").rename(root / ".git")
        (git_dir / "gitdir").write_bytes(bytes(root / ".git") + b"\n")
    remove(draft.parent)
    _copy_small_folders(source, git_dir)
    return Repository(root, git_dir, source.common_dir, git_dir / "index")


def is_partial_clone(source: Repository) -> bool:
    return any((source.common_dir / "objects/pack").glob("*.promisor"))


def _object_folders(source: Repository) -> list[Path]:
    """The user's alternates are named too: under an overlay, our list hides theirs."""
    objects = source.common_dir / "objects"
    listing = objects / "info/alternates"
    borrowed = os.fsdecode(listing.read_bytes()).split("\n") if listing.exists() else []
    others = [(objects / line).resolve() for line in borrowed if line and line[0] != "#"]
    return [objects, *filter(os.path.isdir, others)]


def _lines(paths: list[Path]) -> bytes:
    names = (_quoted(name) if "\n" in name else name for name in map(str, paths))
    return os.fsencode("".join(f"{name}\n" for name in names))


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _configuration(source: Repository, git_dir: Path) -> bytes:
    """The user's settings that would not apply here anyway, such as those of an `includeIf`."""
    listing = ("config", "--list", "--show-scope", "-z")
    here = split_nul(git(f"--git-dir={git_dir}", *listing, cwd=git_dir))
    theirs = split_nul(source.run(*listing))
    everywhere = set(zip(here[::2], here[1::2], strict=True))
    settings = [
        (key, value if separator else "true")
        for scope, entry in zip(theirs[::2], theirs[1::2], strict=True)
        if (scope, entry) not in everywhere and not entry.startswith(_NOT_INHERITED)
        for key, separator, value in [entry.partition("\n")]
    ]
    if not is_partial_clone(source):
        settings.append(("core.sparseCheckout", "false"))
    lines = []
    for key, value in (*settings, *_OWN_SETTINGS):
        section, _, rest = key.partition(".")
        subsection, dot, name = rest.rpartition(".")
        header = f"{section} {_quoted(subsection)}" if dot else section
        lines.append(f"[{header}]\n\t{name} = {_quoted(value)}\n")
    return os.fsencode("".join(lines))


def _copy_refs(source: Repository, git_dir: Path) -> None:
    refs = source.run("for-each-ref", "--format=%(objectname) %(refname) %(symref)").splitlines()
    packed = []
    for object_id, name, target in (ref.split(b" ") for ref in refs):
        if target:
            (path := git_dir / os.fsdecode(name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(b"ref: %s\n" % target)
        else:
            packed.append(b"%s %s\n" % (object_id, name))
    (git_dir / "packed-refs").write_bytes(b"".join(packed))
    with suppress(FileNotFoundError):
        shutil.copy(source.common_dir / "logs/refs/stash", git_dir / "logs/refs")


def _copy_small_folders(source: Repository, git_dir: Path) -> None:
    """Links are followed, so that an installer of hooks cannot write through one."""
    for theirs in dict.fromkeys((source.common_dir, source.git_dir)):
        for name in set(names_in(theirs)) - _NOT_COPIED:
            folder = (theirs / name).resolve()
            if folder.is_dir() and all(n <= _MAX_FOLDER_BYTES for n in accumulate(_sizes(folder))):
                with suppress(shutil.Error):  # a link that leads nowhere, or a socket
                    samples = shutil.ignore_patterns("*.sample")
                    shutil.copytree(folder, git_dir / name, ignore=samples, dirs_exist_ok=True)


def _sizes(folder: Path) -> Iterator[int]:
    statuses = (status_of(folder / path) for path in walk(folder, ""))
    return (status.st_size for status in statuses if status)
