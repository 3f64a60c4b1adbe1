"""uv, Poetry, and pip's requirements files."""

import os
import re
import shlex
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from git_diffbisect.ecosystems.environment import first_in_list, script
from git_diffbisect.ecosystems.formats.items import ELEMENT, Item
from git_diffbisect.ecosystems.python import venvs
from git_diffbisect.ecosystems.upgrades import (
    Installation,
    Locked,
    Manager,
    Unpacking,
    Workplace,
    draft_of_tables,
    tables,
)

_REQUIREMENT = re.compile(
    r"""["']?([A-Za-z0-9][\w.-]*)\s*(?:\[[^]]*\])?\s*(?:===?\s*|(?=[<>~!@;(\\"'#]|$))([^;\\"'#]*)"""
)
# uv takes any lockfile that fits the manifests on trust, unless it is asked to upgrade something.
_RESOLVE_AGAIN = "--upgrade-package=git-diffbisect-names-no-package"

_COPY = """import importlib.metadata, os, shutil, sys
for file in importlib.metadata.files(sys.argv[1]):
    if not (file.parts[0].endswith(("..", "-info")) or file.suffix == ".pyc"):
        os.makedirs(os.path.join(sys.argv[2], file.parent), exist_ok=True)
        shutil.copy(file.locate(), os.path.join(sys.argv[2], file))"""

# Of several copies of a package, Python imports the first.
_LISTING = """import importlib.metadata, re
found = {}
for each in reversed(list(importlib.metadata.distributions())):
    found[re.sub("[-_.]+", "-", each.metadata["Name"] or "").lower()] = each.version
for pair in found.items(): print(*pair)"""
# uv leaves a lone module's bytecode, which Python trusts for a file of the same size and second.
_UV = 'rm -rf "$VIRTUAL_ENV"/lib/*/site-packages/__pycache__; exec uv'
_PYTHON = ("sh", "-c", 'exec "$VIRTUAL_ENV/bin/python" "$@"', "python")

# The extras and groups of a lockfile, each by the option that installs it, and "" for what is
# always installed. Each has its packages, with their version where the lockfile holds several.
_Groups = dict[str, set[tuple[str, str]]]


def normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _requirement(item: Item, text: str) -> tuple[str, str] | None:
    where = item.path[:-1]
    if where[:2] == ("tool", "poetry") and where[-1].endswith("dependencies"):
        return normalized(item.path[-1]), text
    is_listed = item.path[-1] == ELEMENT and any("dependenc" in step for step in where)
    found = _REQUIREMENT.match(text) if is_listed or item.path == ("requirement",) else None
    return found and (normalized(found[1]), found[2].partition(" --")[0].strip() or "*")


def _uv_entries(text: str) -> Iterator[Locked]:
    for table in tables(text)[1]:
        # Reading every wheel's address would take seconds in a large lockfile.
        package = tomllib.loads(re.sub(r"(?m)^ +\{ url = .*\n", "", table))["package"][0]
        source = package["source"]
        is_own = not source.keys().isdisjoint({"editable", "virtual", "directory"})
        commit = source.get("git", "").partition("#")[2][:12]
        version = "" if is_own else "#".join(filter(None, (package["version"], commit)))
        needs = frozenset(re.findall(r'\{ name = "([^"]+)"', table))
        yield Locked(package["name"], version, needs, table)


def _uv_draft(old: str, new: str, reverted: Collection[str]) -> str:
    """A reference to a package with several versions may lead nowhere, and uv writes it anew."""
    counts = (Counter(entry.name for entry in _uv_entries(text)) for text in (old, new))
    forked = {name for count in counts for name in count if count[name] > 1}
    draft = draft_of_tables(_uv_entries, old, new, reverted)
    return re.sub(
        r'(?m)^ +\{ name = "([^"]+)".*\n', lambda line: "" if line[1] in forked else line[0], draft
    )


def _installed_groups(
    place: Workplace, groups_of: Callable[[str], _Groups], entries: Iterable[Locked]
) -> list[str]:
    """The fewest extras and groups that explain what the user has, the most complete first."""
    groups, on_full = groups_of(place.lockfile), groups_of(place.full_lockfile)
    installed, needs = place.installed, {e.name: e.needs for e in entries if e.version}
    members = {option: groups[option] | on_full[option] for option in {"", *groups}}

    def rank(option: str) -> tuple[bool, int, str]:
        lacking = (n not in installed or v not in {"", *installed[n]} for n, v in members[option])
        return bool(option), sum(lacking), option

    chosen, explained = [], set[str]()
    for option in sorted(members, key=rank):
        new = {name for name, _ in members[option] if name in installed} - explained
        chosen += [option] if option and new else []
        while new:
            explained |= new
            new = {need for name in new for need in needs.get(name, ())} - explained
    return chosen


def _uv_groups(text: str) -> _Groups:
    groups: _Groups = defaultdict(set)
    for table in tables(text)[1]:
        if re.search(r"(?m)^source = \{ (editable|virtual) ", table):
            package = tomllib.loads(table)["package"][0]
            lists = {"": package.get("dependencies", ())}
            for option, key in (("extra", "optional-dependencies"), ("group", "dev-dependencies")):
                lists |= {f"--{option}={name}": each for name, each in package.get(key, {}).items()}
            for option, wishes in lists.items():
                groups[option] |= {(wish["name"], wish.get("version", "")) for wish in wishes}
    return groups


def _uv_sync(place: Workplace) -> Installation:
    command = ["sh", "-c", f'{_UV} "$@"', "uv", "sync", "--frozen", "--inexact", "--all-packages"]
    entries = list(_uv_entries(place.full_lockfile))
    if any(entry.name in place.installed for entry in entries):
        own = {entry.name for entry in entries if not entry.version} - place.installed.keys()
        command += ["--no-default-groups", *_installed_groups(place, _uv_groups, entries)]
        command += [f"--no-install-package={name}" for name in sorted(own)]
    return _in_environment(place, *command)


def _poetry_groups(text: str) -> _Groups:
    groups: _Groups = defaultdict(set)
    for extra, names in tomllib.loads(tables(text)[2]).get("extras", {}).items():
        groups[f"--extras={extra}"] = {(normalized(name.split()[0]), "") for name in names}
    for entry in _poetry_entries(text):
        for group in re.findall(r'"(.+?)"', "".join(re.findall(r"\ngroups = .*", entry.text))):
            if group != "main" or "\noptional = false" in entry.text:
                groups["" if group == "main" else f"--only={group}"].add((entry.name, ""))
    return groups


def _poetry_install(place: Workplace) -> Installation:
    command = ["poetry", "install", "-n"]
    entries = list(_poetry_entries(place.full_lockfile))
    if any(entry.name in place.installed for entry in entries):
        command += _installed_groups(place, _poetry_groups, entries)
        command += ["--only=main"] if "\ngroups = " in place.lockfile else []  # Poetry 1 wrote none
    theirs = place.site.usage.checkout / place.folder.relative_to(place.site.root)
    names = re.findall(rb"""(?m)^name *= *["']([\w.-]+)""", script(theirs / "pyproject.toml"))
    if not any(normalized(name.decode()) in place.installed for name in names):
        command.append("--no-root")
    return _in_environment(place, *command)


def _poetry_entries(text: str) -> Iterator[Locked]:
    for table in tables(text)[1]:
        package = tomllib.loads(re.sub(r"(?m)^ +\{file = .*\n", "", table))["package"][0]
        needs = frozenset(map(normalized, package.get("dependencies", ())))
        yield Locked(normalized(package["name"]), package["version"], needs, table)


def _pip_options(manifests: Sequence[str]) -> list[str]:
    files = [name for name in manifests if name.endswith(".txt")] or list(manifests)
    if all("constraints" in name for name in files):
        files.append("requirements.txt")
    return [word for name in files for word in ("-c" if "constraints" in name else "-r", name)]


def _pip_install(place: Workplace) -> Installation:
    """An environment that uv made has no pip."""
    options = _pip_options(place.manifests)
    line = f"""python=$VIRTUAL_ENV/bin/python
        if "$python" -c 'import pip' 2>/dev/null || ! command -v uv >/dev/null
        then exec "$python" -m pip install --require-virtualenv --retries 1 --no-input "$@"
        else {_UV} pip install --python "$python" "$@"; fi"""
    return _in_environment(place, "sh", "-c", line, "pip", *options)


def _in_environment(place: Workplace, *command: str) -> Installation:
    """Run a command with VIRTUAL_ENV set to the worktree's copy of the test's environment."""
    site, env = place.site, {}
    venv = _environment(place)
    if venv is None:  # the test uses the system's Python, which must stay as it is
        venv = site.folder / "python/installed"
        if not venvs.is_venv(venv):
            venvs.make_over_system(venv, site.usage.env)
        if site.env.get("VIRTUAL_ENV") != str(venv):
            path = first_in_list(venv / "bin", site.env.get("PATH"))
            env = {"VIRTUAL_ENV": str(venv), "PATH": path}
    variables = (f"{name}={venv}" for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"))
    return Installation(("env", *variables, *command), env)


def _environment(place: Workplace) -> Path | None:
    site, usage = place.site, place.site.usage
    if re.search(r"\buv +run\b(?!.*--active)", usage.text):
        return place.folder / (site.env.get("UV_PROJECT_ENVIRONMENT") or ".venv")
    named = [usage.start / word for word in re.findall(r"""([^\s"';&|]+)/bin/\w""", usage.text)]
    beside = usage.checkout / place.folder.relative_to(site.root) / ".venv"
    inside = [usage.checkout / path for path in site.replaced]
    active, own = venvs.active_venvs(usage.env), [beside, *venvs.managed_venvs(usage)]
    # Poetry passes over an environment that is merely on PATH.
    by_poetry = "poetry run" in usage.text and "VIRTUAL_ENV" not in usage.env
    found = (*named, *own, *active) if by_poetry else (*named, *active, *own)
    for venv in filter(venvs.is_venv, (*found, *inside)):
        for theirs, ours in site.stand_ins.items():
            if os.path.samefile(theirs, venv):
                return ours
        if site.is_private(venv):
            return venv
    return None


def _listing(place: Workplace) -> Installation:
    return _in_environment(place, *_PYTHON, "-c", _LISTING)


def _copy(place: Workplace, package: str, version: str, folder: Path) -> Installation:
    return _in_environment(place, *_PYTHON, "-c", _COPY, package, str(folder))


def _substitute(place: Workplace, package: str, version: str, folder: Path) -> Installation:
    others = (part for part in place.site.env["PYTHONPATH"].split(":") if part != str(folder))
    return Installation(("true",), {"PYTHONPATH": ":".join((*others, str(folder)))})


_UNPACKING = Unpacking(_copy, _substitute)

MANAGERS = (
    Manager(
        "uv",
        ("pyproject.toml",),
        _requirement,
        frozen=lambda manifests: "uv sync --locked",
        installs=r"\buv +sync\b",
        install=_uv_sync,
        listing=_listing,
        lockfile="uv.lock",
        read=_uv_entries,
        draft=_uv_draft,
        lock=("env", "-u", "UV_FROZEN", "-u", "UV_LOCKED", "uv", "lock", _RESOLVE_AGAIN),
        unpacking=_UNPACKING,
    ),
    Manager(
        "poetry",
        ("pyproject.toml",),
        _requirement,
        frozen=lambda manifests: "poetry install",
        installs=r"\bpoetry +(install|sync)\b",
        install=_poetry_install,
        listing=_listing,
        lockfile="poetry.lock",
        read=_poetry_entries,
        draft=partial(draft_of_tables, _poetry_entries),
        lock=("poetry", "lock", "-n"),
        unpacking=_UNPACKING,
    ),
    Manager(
        "pip",
        (
            "*requirements*.txt",
            "*requirements*.in",
            "requirements/*.txt",
            "requirements/*.in",
            "constraints*.txt",
        ),
        _requirement,
        frozen=lambda manifests: shlex.join(["pip", "install", *_pip_options(manifests)]),
        installs=r"\bpip[\d.]* +(install|sync)\b.*(-r|\.txt)|\bpip-sync\b",
        install=_pip_install,
        listing=_listing,
        unpacking=_UNPACKING,
    ),
)
