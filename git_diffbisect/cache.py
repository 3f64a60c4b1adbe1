"""Where things go that must outlive a command but cannot lie in the project."""

import hashlib
import os
from pathlib import Path


def cache_folder(purpose: str, owner: Path) -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve()
    return home / "git-diffbisect" / purpose / hashlib.sha256(bytes(owner)).hexdigest()[:10]
