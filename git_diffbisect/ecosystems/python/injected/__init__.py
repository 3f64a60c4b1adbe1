"""Code that runs inside the tested project's own Python, which may be as old as 3.8.

It is copied beside each worktree, imports nothing of this package, and must stay out of sight.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path

_MODULES = ("_diffbisect_paths", "_diffbisect_tracer", "_diffbisect_tests")
_CUSTOMIZE = """\
import sys
if sys.version_info >= (3, 8):
    {line}
    sys.modules["_diffbisect_paths"].hand_over(__name__, __file__)
"""
# Any Python reads this, however old, and goes on to the user's own packages.
_REAL_USER_SITE = """\
import os, site
ours, os.environ["PYTHONUSERBASE"] = os.environ["PYTHONUSERBASE"], {base!a}
site.USER_BASE = site.USER_SITE = None
site.addusersitepackages(None)
os.environ["PYTHONUSERBASE"] = ours
"""
_VERSIONS = ("", "2.7", *(f"3.{minor}{build}" for minor in range(6, 20) for build in ("", "t")))


def install(folder: Path, checkout: Path, worktree: Path, venvs: Sequence[Path]) -> str:
    """Fill a folder for PYTHONPATH. Returns a line that does the same from a .pth file."""
    folder.mkdir(parents=True)
    for module in Path(__file__).parent.glob("_diffbisect_*.py"):
        shutil.copy(module, folder)
    places = ascii((str(checkout), str(worktree), [str(venv.resolve()) for venv in venvs]))
    line = (
        f"import sys; sys.path.append({str(folder)!a}); import {', '.join(_MODULES)}; "
        f"sys.path.pop(); _diffbisect_paths.redirect{places}; "
        f"_diffbisect_tracer.start({str(worktree)!a}); _diffbisect_tests.start()"
    )
    (folder / "sitecustomize.py").write_text(_CUSTOMIZE.format(line=line))
    return f"import sys; sys.version_info >= (3, 8) and exec({line!a})"


def install_as_user_base(folder: Path, line: str, real_base: str | None) -> None:
    """Fill a folder for PYTHONUSERBASE, which serves a Python that is no virtual environment."""
    packages = folder / "lib/any/site-packages"
    packages.mkdir(parents=True)
    for version in _VERSIONS:
        (folder / f"lib/python{version}").symlink_to("any")
    program = _REAL_USER_SITE.format(base=real_base or "")
    (packages / "diffbisect.pth").write_text(f"import sys; exec({program!a})\n")
    (packages / "usercustomize.py").write_text(_CUSTOMIZE.format(line=line))
