"""The folder that a reduction produces: where it may go, and how it is written and read."""

import hashlib
import json
import os
import stat
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from git_diffbisect.errors import Refusal
from git_diffbisect.files import File, Mode
from git_diffbisect.reduce.record import ReductionRecord, report_path, write
from git_diffbisect.worktree.disk import remove


def check_destination(source: Path, output: Path, resume: bool) -> None:
    if output.is_relative_to(source):
        raise Refusal(
            "output-inside-source",
            f"--output lies inside {source}, which is never changed; choose a folder outside it.",
        )
    for path in (output, report_path(output).parent):
        if os.path.lexists(path) and not (resume and _is_untouched_payload(output)):
            raise Refusal("output-exists", f"{path} exists; remove it, or choose another --output.")
    existing = next(folder for folder in output.parents if os.path.lexists(folder))
    try:
        tempfile.TemporaryDirectory(dir=existing).cleanup()
    except OSError as error:
        raise Refusal(
            "unwritable-output",
            f"--output cannot be made in {existing}: {error.strerror}; choose another place.",
        ) from error


def write_files(files: Mapping[str, File], folder: Path) -> None:
    folder.mkdir()
    for name, file in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if file.mode is Mode.SYMLINK:
            path.symlink_to(os.fsdecode(file.data))
        else:
            path.touch(0o777 if file.mode is Mode.EXECUTABLE else 0o666)
            path.write_bytes(file.data)


def export(files: Mapping[str, File], record: ReductionRecord, output: Path) -> None:
    """The payload appears whole or not at all, and its report is there before it."""
    output.parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=f".{output.name}.", dir=output.parent))
    try:
        write_files(files, staging / "payload")
        if _is_untouched_payload(output):  # of the run that this one resumes
            output.rename(staging / "earlier")
        write(record, report_path(output))
        (staging / "payload").rename(output)
    finally:
        remove(staging)


def _is_untouched_payload(output: Path) -> bool:
    try:
        recorded: str = json.loads(report_path(output).read_bytes())["fingerprint"]
        return recorded == fingerprint_of(files_in(output))
    except (OSError, ValueError, KeyError, TypeError):
        return False


def fingerprint_of(files: Mapping[str, File]) -> str:
    """A digest of what git would keep: paths, contents, links and executable bits."""
    digest = hashlib.sha256()
    for path in sorted(files, key=os.fsencode):
        file = files[path]
        digest.update(b"%o %d %s\0" % (file.mode, len(file.data), os.fsencode(path)))
        digest.update(file.data)
    return f"sha256:{digest.hexdigest()}"


def files_in(folder: Path) -> dict[str, File]:
    """Every file and symbolic link below a folder. No link is followed."""
    return dict(_walk(folder, ""))


def file_at(path: Path) -> File | None:
    """None for what git would not store, such as a socket."""
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        return File(Mode.SYMLINK, os.fsencode(os.readlink(path)))
    if stat.S_ISREG(mode):
        return File(Mode.EXECUTABLE if mode & stat.S_IXUSR else Mode.REGULAR, path.read_bytes())
    return None


def _walk(folder: Path, prefix: str) -> Iterator[tuple[str, File]]:
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            yield from _walk(path, f"{prefix}{path.name}/")
        elif file := file_at(path):
            yield prefix + path.name, file
