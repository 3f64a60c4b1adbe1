"""Have Node find the project's packages from wherever the worktree lies."""

import json
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from posixpath import basename

from git_diffbisect.ecosystems.environment import Environment, Site, Symptoms, rewrite, script

_PACKAGE_MAPS = ("/.pnp.cjs", "/.pnp.js", "/.pnp.data.json")
_LOCATION = re.compile(rb'("packageLocation": ?")([^"]*)')
# Yarn's path for a package with peers: go this many folders up, and then down the rest.
_VIRTUAL = re.compile(r"(.*/)(__virtual__/[^/]+)/(\d+)/(.*)")
_STORE = re.compile(r"""storeDir"?: ["']?(.+)/v(\d+)\b""")
# A task that turbo or nx replays from a cache gives no results, and a focused or forgiven run must
# never be cached as a pass. A daemon would serve the user's checkout.
_WITHOUT_TASK_CACHES = {
    "TURBO_CACHE": "local:,remote:",
    **dict.fromkeys(("NX_SKIP_NX_CACHE", "NX_SKIP_REMOTE_CACHE", "NX_NO_CLOUD"), "true"),
    **dict.fromkeys(("TURBO_DAEMON", "TURBO_UI", "NX_DAEMON", "NX_TUI"), "false"),
}


def _relocate_package_maps(site: Site) -> dict[str, str]:
    """Yarn's map leads to its global cache by a path that is relative to the project."""
    for path in site.ignored if site.is_elsewhere else ():
        if f"/{path}".endswith(_PACKAGE_MAPS) and os.path.isfile(site.root / path):
            moved = partial(_relocated, site, os.path.dirname(path))
            rewrite(site.root / path, partial(_LOCATION.sub, moved))
    return {}


def _relocated(site: Site, project: str, match: re.Match[bytes]) -> bytes:
    location = match[2].decode()
    virtual = _VIRTUAL.fullmatch(location)
    start, way = (virtual[1], "../" * int(virtual[3]) + virtual[4]) if virtual else ("", location)
    package = Path(os.path.normpath(site.usage.checkout / project / start / way))
    if package.is_relative_to(site.usage.checkout):
        return match[0]
    way = os.path.relpath(package, site.root / project / start) + "/"
    if virtual:
        way = f"{start}{virtual[2]}/{way.count('../')}/{way.replace('../', '')}"
    return match[1] + json.dumps(way)[1:-1].encode()


def _pnpm_settings(site: Site) -> dict[str, str]:
    """pnpm takes a worktree's packages for stale, and their store for one on another disk."""
    for path in site.ignored:
        if path.endswith("node_modules/.modules.yaml"):
            env = {"pnpm_config_verify_deps_before_run": "false"}
            found = _STORE.search(os.fsdecode(script(site.usage.checkout / path)))
            if found and os.path.isdir(found[1]):
                env[f"{'pnpm' if int(found[2]) > 10 else 'npm'}_config_store_dir"] = found[1]
            return env
    return {}


def _linked_packages(symptoms: Symptoms) -> Iterator[str]:
    for path in symptoms.linked:
        if basename(path) == "node_modules":
            yield f"Workspace packages in the linked {path} lead to your checkout: drop --link."


ENVIRONMENTS = (
    Environment(
        caches=(".npm/_cacache", ".npm/_logs", ".npm/_update-notifier-last-checked"),
        records=(".vite/vitest",),
        stores=(
            *("node_modules", ".npm", ".yarn", "pnpm", ".pnpm-store", ".bun"),
            *("configstore", "share/vitest", "turborepo"),
        ),
        scripts=("package.json",),
        prepare=_relocate_package_maps,
        doubts=_linked_packages,
    ),
    Environment(prepare=_pnpm_settings),
    Environment(records=(".turbo", ".nx"), prepare=lambda site: _WITHOUT_TASK_CACHES),
)
