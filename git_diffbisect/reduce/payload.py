"""The folder that a reduction produces: where it may go, and how it gets there."""

import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from git_diffbisect.errors import Refusal
from git_diffbisect.files import File, Mode
from git_diffbisect.reduce.record import Record, fingerprint, report_path, write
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


def export(files: Mapping[str, File], record: Record, output: Path) -> None:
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
        return bool(
            json.loads(report_path(output).read_bytes())["fingerprint"] == fingerprint(output)
        )
    except (OSError, ValueError, KeyError, TypeError):
        return False
