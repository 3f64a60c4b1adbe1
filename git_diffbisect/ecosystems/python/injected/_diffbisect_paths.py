"""Make an editable install import the candidate in place of the user's checkout."""

from __future__ import annotations

import os
import sys


def redirect(checkout: str, worktree: str, venvs: list[str]) -> None:
    if checkout == worktree:
        return
    staying = tuple(os.path.realpath(p) + "/" for p in (sys.prefix, sys.base_prefix, *venvs))
    staying = tuple(prefix for prefix in staying if not f"{checkout}/".startswith(prefix))

    def moved(path: str) -> str:
        real = os.path.realpath(path) + "/"
        if not os.path.isabs(path) or not real.startswith(checkout + "/"):
            return path
        # pip checks out an editable URL under the environment, which may lie in the checkout.
        if real.startswith(staying) or "/site-packages/" in real:
            return path
        return worktree + real[len(checkout) : -1]

    sys.path[:] = dict.fromkeys(map(moved, sys.path))
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools
            mapping, namespaces = (getattr(module, t, {}) for t in ("MAPPING", "NAMESPACES"))
            mapping.update({key: moved(path) for key, path in mapping.items()})
            namespaces.update({key: list(map(moved, paths)) for key, paths in namespaces.items()})
    for finder in sys.meta_path:  # hatchling and PDM, through the `editables` package
        redirections = getattr(finder, "_redirections", {})
        redirections.update({key: moved(path) for key, path in redirections.items()})


def hand_over(name: str, ours: str) -> None:
    """Load the module of this name that ours stands in front of, if there is one."""
    sys.path[:] = [path for path in sys.path if path != os.path.dirname(ours)]
    module = sys.modules.pop(name)
    try:
        __import__(name)
    except ImportError as error:
        if error.name != name:
            raise
    finally:
        sys.modules.setdefault(name, module)
