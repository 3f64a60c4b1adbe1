"""Code that runs inside the tested project's own Node, which may be as old as 14."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path


def preload(script: str, folder: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Copy the code into the folder, and return the variable that makes Node load the script."""
    # Under this name, tools leave the code out of stacks, coverage reports and compilation.
    target = folder / "node_modules" / "diffbisect"
    shutil.copytree(Path(__file__).parent, target, ignore=shutil.ignore_patterns("__*"))
    option = f"--require {json.dumps(str(target / script), ensure_ascii=False)}"
    return {"NODE_OPTIONS": f"{env.get('NODE_OPTIONS', '')} {option}".strip()}
