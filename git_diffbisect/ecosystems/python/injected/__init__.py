"""Code that runs inside the tested project's own Python, which may be as old as 3.8.

It is copied beside each worktree, imports nothing of this package, and must stay out of sight.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path

_MODULES = ("_diffbisect_paths", "_diffbisect_tracer", "_diffbisect_tests")
_SITECUSTOMIZE = """\
import sys
if sys.version_info >= (3, 8):
    {line}
    sys.modules["_diffbisect_paths"].hand_over(__file__)
"""


def install(folder: Path, checkout: Path, worktree: Path, venvs: Sequence[Path]) -> str:
    """Fill a folder for PYTHONPATH. Returns a line that does the same from a .pth file."""
    folder.mkdir()
    for module in Path(__file__).parent.glob("_diffbisect_*.py"):
        shutil.copy(module, folder)
    places = ascii((str(checkout), str(worktree), [str(venv.resolve()) for venv in venvs]))
    line = (
        f"import sys; sys.path.append({str(folder)!a}); import {', '.join(_MODULES)}; "
        f"sys.path.pop(); _diffbisect_paths.redirect{places}; "
        f"_diffbisect_tracer.start({str(worktree)!a}); _diffbisect_tests.start()"
    )
    (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE.format(line=line))
    return f"import sys; sys.version_info >= (3, 8) and exec({line!a})"
