"""Short-lived temporary folders, which the next run clears if this one is killed."""

import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "diffbisect-scratch-"


@contextmanager
def scratch_folder() -> Iterator[str]:
    prefix = f"{_PREFIX}{os.getpid()}-"
    with tempfile.TemporaryDirectory(prefix=prefix) as folder, _locked(folder, fcntl.LOCK_SH):
        yield folder


@contextmanager
def scratch_index() -> Iterator[dict[str, str]]:
    """The environment in which git works on a throwaway index."""
    with scratch_folder() as folder:
        yield {"GIT_INDEX_FILE": str(Path(folder, "index"))}


def clear_scratch_folders() -> None:
    """Remove the folders of processes that are gone.

    A folder is in use if its process id exists here, or if it is locked: the id may be that of
    a process in another container.
    """
    import psutil

    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        owner = re.match(rf"{_PREFIX}(\d{{1,9}})-", folder.name)
        if owner and not psutil.pid_exists(int(owner[1])):
            with suppress(OSError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                shutil.rmtree(folder)


@contextmanager
def _locked(folder: str | Path, how: int) -> Iterator[None]:
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(handle, how)
        yield
    finally:
        os.close(handle)
