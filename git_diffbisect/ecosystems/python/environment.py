"""Have Python import the candidate, run no old bytecode, and install nothing for the user."""

import glob
import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath

from git_diffbisect.ecosystems.environment import (
    CandidateFiles,
    Environment,
    Refresh,
    Site,
    Symptoms,
    Treatment,
    first_in_list,
)
from git_diffbisect.ecosystems.python import injected, venvs

_PIP = re.compile(r"\bpip[\d.]* +install\b")
_UV_SYNC = re.compile(r"\buv +sync\b(?!.*--inexact)")


def _treatment(names: Collection[str]) -> Treatment:
    return Treatment.REPLACED if venvs.MARKER in names else Treatment.COPIED


def _prepare(site: Site) -> dict[str, str | None]:
    usage, folder = site.usage, site.folder / "python"
    found = _venvs(site) if usage.is_on_host else []
    startup = injected.install(folder / "startup", usage.checkout, site.root, found)
    env: dict[str, str | None] = {
        "PYTHONPATH": first_in_list(folder / "startup", site.env.get("PYTHONPATH")),
        "PYTHONPYCACHEPREFIX": None,  # stale bytecode would be out of our reach there
    }
    if "PYTHONPATH" in usage.text:  # the command sets its own, so our folder will not be on it
        injected.install_as_user_base(folder / "user", startup, site.env.get("PYTHONUSERBASE"))
        env["PYTHONUSERBASE"] = str(folder / "user")
    if usage.is_on_host:
        for number, venv in enumerate(found):
            _shield(site, venv, folder / str(number), startup)
        env |= _activation(site, folder / "own", startup)
    return env


def _venvs(site: Site) -> list[Path]:
    usage = site.usage
    inside = (usage.checkout / path for path in site.replaced)
    named = (*inside, *usage.named_folders)
    found = (*filter(venvs.is_venv, named), *venvs.active_venvs(usage.env))
    return list(dict.fromkeys((*found, *venvs.managed_venvs(usage))))


def _shield(site: Site, venv: Path, spare_place: Path, startup: str) -> None:
    """Keep installs out of one environment, and have its Python run our startup line."""
    if site.add_file and site.is_private(venv):
        for packages in venvs.package_folders(venv):
            site.add_file(packages / venvs.STARTUP_FILE, f"{startup}\n")
        return
    checkout = site.usage.checkout
    same = (ours for theirs, ours in site.stand_ins.items() if theirs.samefile(venv))
    inside = (site.root / path for path in site.replaced if checkout / path == venv)
    place = next(inside if site.is_elsewhere else iter(()), None) or next(same, spare_place)
    site.stand_ins[venv] = place
    if not place.exists():
        # uv installs all that is locked, and could not take the user's other packages out.
        is_synced = place.name == ".venv" and bool(_UV_SYNC.search(site.usage.text))
        venvs.make_stand_in(venv, place, startup, empty=is_synced)


def _activation(site: Site, own: Path, startup: str) -> dict[str, str]:
    """The variables that tell installers and project managers which environment to use."""
    usage, env = site.usage, dict[str, str]()
    active, managed = venvs.active_venvs(usage.env), venvs.managed_venvs(usage)
    installs = bool(usage.preparations or _PIP.search(" ".join(usage.command)))
    if site.replaced or os.path.isabs(usage.env.get("UV_PROJECT_ENVIRONMENT", "")):
        env["UV_NO_SYNC"] = "1"  # uv would take a stand-in for empty, and download it all
    if "VIRTUAL_ENV" in usage.env:
        return env
    if managed:
        if managed[0] in site.stand_ins:
            env["VIRTUAL_ENV"] = str(managed[0])
    elif installs and active:
        env["VIRTUAL_ENV"] = str(active[0])
    elif installs and venvs.make_over_system(own, usage.env):
        for packages in venvs.package_folders(own):
            (packages / venvs.STARTUP_FILE).write_text(f"{startup}\n")
        env["PATH"] = first_in_list(own / "bin", site.env.get("PATH"))
        if not site.replaced:  # or uv and Poetry would pass over the project's own
            env["VIRTUAL_ENV"] = str(own)
    return env


def _refresher(sources: CandidateFiles, ignored: Sequence[str]) -> Refresh:
    """Python trusts bytecode for any source of the same size from the same second."""
    # It keeps the bytecode beside a symlink, not beside what that leads to.
    aliases = defaultdict(list)
    for path in (*sources.files, *ignored):
        if path.endswith(".py") and os.path.islink(link := f"{sources.root}/{path}"):
            aliases[os.path.relpath(os.path.realpath(link), sources.root)].append(path)

    def refresh(paths: set[str]) -> None:
        modules = [path for path in paths if path.endswith(".py")]
        modules += [alias for path in paths for alias in aliases.get(path, ())]
        # One look at each folder, which may hold thousands of modules.
        by_folder = defaultdict(set)
        for module in map(PurePosixPath, modules):
            by_folder[glob.escape(str(module.parent))].add(_module_name(module.name))
        for folder, names in by_folder.items():
            is_stale = partial(_is_bytecode_of, names)
            sources.discard(f"{folder}/__pycache__/*", is_stale)
            sources.discard(f"{folder}/*.pyc", is_stale)

    return refresh


def _module_name(path: str) -> str:
    return os.path.basename(path).partition(".")[0]


def _is_bytecode_of(modules: set[str], path: str) -> bool:
    return _module_name(path) in modules


def _installed_copies(symptoms: Symptoms) -> Iterator[str]:
    usage = symptoms.usage
    inside = (usage.checkout / path for path in symptoms.ignored)
    for venv in sorted({*venvs.active_venvs(usage.env), *venvs.managed_venvs(usage), *inside}):
        for record in venv.glob("lib/*/site-packages/*.dist-info/direct_url.json"):
            with suppress(OSError, ValueError, KeyError):
                origin = json.loads(record.read_bytes())
                is_ours = f"{origin['url']}/".startswith(f"{usage.checkout.as_uri()}/")
                if is_ours and not origin["dir_info"].get("editable"):
                    yield (
                        f"It imports the copy of {record.parent.name.partition('-')[0]} that is "
                        f"installed in {venv}: reinstall with `pip install -e`, or add "
                        "--build 'pip install .'."
                    )


ENVIRONMENTS = (
    Environment(
        caches=("__pycache__", ".cache/pip"),
        records=(".pytest_cache",),
        stores=("site-packages", ".pyenv", "share/uv", "virtualenv", "pypoetry", ".conda"),
        markers=(venvs.MARKER, "conda-meta"),
        activations=("VIRTUAL_ENV",),
        treatment=_treatment,
        prepare=_prepare,
        refresher=_refresher,
        doubts=_installed_copies,
    ),
)
