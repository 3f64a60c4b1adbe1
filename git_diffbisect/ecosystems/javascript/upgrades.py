"""npm, pnpm, Yarn and Bun."""

import json
import posixpath
import re
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from git_diffbisect.ecosystems.environment import script
from git_diffbisect.ecosystems.formats.items import Item
from git_diffbisect.ecosystems.upgrades import (
    Installation,
    Locked,
    Manager,
    Unpacking,
    Workplace,
    sections,
)

_FOLDER = "node_modules/"
_PEER = '"peer": true'  # in npm's lockfile, a package that it installed only as a peer
_LISTS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_OTHER_LISTS = ("overrides", "resolutions", "catalog", "catalogs", "patchedDependencies")
# By default, npm and pnpm try a registry that is down for over a minute.
_SOON = ("fetch-retries=1", "fetch-retry-mintimeout=1000", "fetch-retry-maxtimeout=1000")
_NPM = ("npm", "install", "--no-audit", "--no-fund", "--prefer-offline", *(f"--{s}" for s in _SOON))
# Writing a lockfile also overwrites npm's record of what is installed. And below a workspace, npm
# keeps versions that do not meet a requirement, which only `npm ls` tells.
_NPM_LOCK = f"""old=$(grep -hs '"lockfileVersion": 1,' package-lock.json npm-shrinkwrap.json)
    {" ".join(_NPM)} ${{old:+--lockfile-version=1}} \\
        --package-lock-only --package-lock --save --ignore-scripts "$@" || exit
    rm -f node_modules/.package-lock.json
    ! grep -q '"workspaces"' package.json || npm ls --all --package-lock-only >/dev/null || :"""
# Bun takes the locked versions on trust, so it is asked which of them do not fit.
_BUN_LOCK = r"""bun install --lockfile-only --ignore-scripts && exec bun -e '
    const {packages} = require("./bun.lock")
    for (const [key, entry] of Object.entries(packages))
      for (const [name, wish] of Object.entries(entry[2]?.dependencies ?? {})) {
        const owners = key.match(/(@[^/]+\/)?[^/]+/g)
        let found
        do found = packages[[...owners, name].join("/")]; while (!found && owners.pop())
        const version = found?.[0].match(/@(\d.*)/)?.[1]
        if (version && !Bun.semver.satisfies(version, wish)) console.log("does not fit:", name)
      }'"""
# Is given the folders that may have packages. Plug'n'Play uses none of them.
_LISTING = r"""[ -e .pnp.cjs ] || for folder in "$@"; do
        (cd "$folder/node_modules" &&
            grep -Ho '"version": *"[^"]*"' */package.json @*/*/package.json)
    done | sed 's|/package.json:"version": *"\(.*\)"| \1|'"""
_PNPM_SETTINGS = (*_SOON, "confirm-modules-purge=false")
_PNPM = ("pnpm", "install", "--prefer-offline", *(f"--config.{s}" for s in _PNPM_SETTINGS))
# Sets $package to the outermost folder that holds, or held, the package $1 at the version $2.
_FIND = r"""package=$(find "$PWD" -type d -path "*/node_modules/$1" | while read -r found; do
        if [ -L "$found/package.json" ] || grep -qsE "\"version\": *\"$2\"" "$found/package.json"
        then echo "${#found} $found"; fi
    done | sort -n | head -n 1 | cut -d ' ' -f 2-)
    [ -n "$package" ] || exit 1
    """
_COPY = _FIND + 'cp -R "$package/." "$3" && rm -rf "$3/node_modules"'
# Node follows links, so it looks for the package's own dependencies from where they lead.
_SUBSTITUTE = (
    _FIND
    + """
    find "$package" -mindepth 1 -maxdepth 1 ! -name node_modules -exec rm -rf {} +
    mkdir -p "$3"
    find "$3" -mindepth 1 -maxdepth 1 ! -name node_modules -exec ln -s {} "$package" ';'
    ln -sfn "${package%/"$1"}" "$3/../node_modules"
    ln -sfn "$package/node_modules" "$3/node_modules"
    """
)
_UNPACKING = Unpacking(
    lambda place, *words: Installation(("sh", "-c", _COPY, "sh", *map(str, words))),
    lambda place, *words: Installation(("sh", "-c", _SUBSTITUTE, "sh", *map(str, words))),
)
# The package at the end of an override's key: `a@<2`, `parent>a`, `**/@scope/a`.
_SELECTOR = re.compile(r"(@[^/@>]+/)?[^/@>]+(?=(@([^/>]|>[=\d])*)?$)")
_PNPM_CHECKSUM = "packageExtensionsChecksum:"
_PNPM_KEY = re.compile(r"'?/?(@?[^@]+)@([^(]+?)(\(.*\))?'?:( \{\})?")
_PNPM_REFERENCE = re.compile(r"(?m)^( {6}'?([^\s']+?)'?: )(\d\S*)$")


def _requirement(item: Item, text: str) -> tuple[str, str] | None:
    where, name = item.path[0], _SELECTOR.search(item.path[-1])
    if name and where in (*_LISTS, *_OTHER_LISTS, "pnpm"):
        return name[0], re.split(r"""(?<=["'])\s*:|:\s""", text, maxsplit=1)[1].strip().strip("\"'")
    return None


def _pnpm_requirement(item: Item, text: str) -> tuple[str, str] | None:
    """pnpm locks a package under its own name, and not under the project's alias for it."""
    found = _requirement(item, text)
    alias = found and re.fullmatch(r"npm:(@?[^@]+)@(.*)", found[1])
    return (alias[1], alias[2]) if alias else found


def _listing(place: Workplace) -> Installation:
    folders = {".", "node_modules/.pnpm", *(f"./{posixpath.dirname(p)}" for p in place.manifests)}
    return Installation(("sh", "-c", _LISTING, "sh", *sorted(folders)))


def _npm_options(place: Workplace) -> list[str]:
    options = []
    if any(b'"workspaces"' in script(above / "package.json") for above in place.folder.parents):
        options.append(f"--prefix={place.folder}")  # or npm would work on that workspace
    entries = json.loads(place.full_lockfile or "{}").get("packages", {})
    names = {folder.rpartition(_FOLDER)[2] for folder in entries}
    if _PEER not in place.full_lockfile and any(
        name not in names and not entry.get("peerDependenciesMeta", {}).get(name)
        for entry in entries.values()
        for name in entry.get("peerDependencies", ())
    ):
        options.append("--legacy-peer-deps")  # nothing else leaves a peer out
    tools = {folder.removeprefix(_FOLDER) for folder in entries if entries[folder].get("dev")}
    if not tools.isdisjoint(place.installed):
        options.append("--include=dev")  # whatever NODE_ENV says
    elif place.installed and tools and all(f'"{_FOLDER}{n}"' in place.lockfile for n in tools):
        options.append("--omit=dev")
    return options


def _npm_packages(text: str) -> dict[str, Any]:
    """The entries by their folder. Version 1 of the format nests them instead."""

    def flattened(owner: Mapping[str, Any], folder: str) -> Iterator[tuple[str, Any]]:
        for name, entry in owner.get("dependencies", {}).items():
            yield folder + name, {**entry, "dependencies": entry.get("requires", {})}
            yield from flattened(entry, f"{folder}{name}/{_FOLDER}")

    lock = json.loads(text)
    return lock.get("packages") or {"": {}, **dict(flattened(lock, _FOLDER))}


def _nested(packages: Mapping[str, Any]) -> dict[str, Any]:
    """Sorted entries, as version 1 has them."""
    entries = {place: {**entry, "dependencies": {}} for place, entry in packages.items()}
    for place in filter(None, entries):
        owner, _, name = place.rpartition(_FOLDER)
        entries[owner.rstrip("/")]["dependencies"][name] = entries[place]
    return entries[""]


def _npm_entries(text: str) -> Iterator[Locked]:
    return _by_folder(_npm_packages(text))


def _by_folder(packages: Mapping[str, Any]) -> Iterator[Locked]:
    for place, entry in packages.items():
        is_installed = _FOLDER in place and not entry.get("link")
        commit = entry.get("resolved", "").partition("#")[2][:12]
        version = "#".join(filter(None, (entry.get("version"), commit))) if is_installed else ""
        needs = frozenset(name for key in _LISTS for name in entry.get(key, ()))
        name = place.rpartition(_FOLDER)[2]
        yield Locked(name, version, needs, is_outermost=place == _FOLDER + name)


def _npm_draft(old: str, new: str, reverted: Collection[str]) -> str:
    lock, whole = json.loads(new), _mixed(_npm_packages(old), _npm_packages(new), reverted)
    indent = re.search(r"\n([ \t]+)", new)
    lock |= {"packages": whole} if "packages" in lock else _nested(whole)
    return json.dumps(lock, indent=indent and indent[1], ensure_ascii=False) + "\n"


def _mixed(
    before: Mapping[str, Any], after: Mapping[str, Any], reverted: Collection[str]
) -> dict[str, Any]:
    """Entries are keyed by their folder, and a package takes the copies inside it along."""

    def names(place: str) -> list[str]:
        return [name.rstrip("/") for name in place.split(_FOLDER)[1:]] or [""]

    known = {names(place)[-1] for place in after}
    entries = {place: entry for place, entry in after.items() if names(place)[-1] not in reverted}
    for place, entry in before.items():
        *owners, name = names(place)
        if name and (name not in known or any(each in reverted for each in (*owners, name))):
            entries.setdefault(place, entry)
    whole = {p: e for p, e in entries.items() if p.rpartition(f"/{_FOLDER}")[0] in entries}
    _keep_pins(whole, {**{f"old/{place}": entry for place, entry in before.items()}, **after})
    return dict(sorted(whole.items()))


def _keep_pins(entries: dict[str, Any], known: Mapping[str, Any]) -> None:
    """Give a package its own copy of what it pins, or npm would force that on the project too."""
    own = (entry for place, entry in entries.items() if _FOLDER not in place)
    direct = {name for entry in own for key in _LISTS for name in entry.get(key, ())}
    copies = {(place.rpartition(_FOLDER)[2], e.get("version")): e for place, e in known.items()}
    for place, entry in list(entries.items()):
        for name, wish in entry.get("dependencies", {}).items() if _FOLDER in place else ():
            nested = f"{place}/{_FOLDER}{name}"
            found = entries.get(nested) or entries.get(_FOLDER + name, {})
            if name in direct and (name, wish) in copies and found.get("version") != wish:
                entries[nested] = copies[name, wish]


def _bun_lock(text: str) -> Any:
    return json.loads(re.sub(r",(?=\s*\n\s*[]}])", "", text))  # JSON, but for trailing commas


def _bun_packages(text: str) -> dict[str, Any]:
    """As npm has them. Bun's key for a nested copy is `owner/name`."""
    lock = _bun_lock(text)
    packages = dict(lock["workspaces"])
    for key, row in lock["packages"].items():
        version = row[0][row[0].index("@", 1) + 1 :]
        about = next((part for part in row if isinstance(part, dict)), {})
        place = "/".join(_FOLDER + name for name in re.findall(r"(?:@[^/]+/)?[^/]+", key))
        is_own = version.startswith(("workspace:", "link:"))
        packages[place] = {**about, "version": version, "link": is_own, "row": row}
    return packages


def _bun_draft(old: str, new: str, reverted: Collection[str]) -> str:
    def with_old_wishes(before: Any, after: Any) -> Any:
        """Bun looks for the newest version wherever these differ from a manifest's."""
        if not (isinstance(before, dict) and isinstance(after, dict)):
            return after
        inner = {key: with_old_wishes(before.get(key), value) for key, value in after.items()}
        wishes = {n: v for n, v in before.items() if n in reverted and isinstance(v, str)}
        return inner | wishes

    entries = _mixed(_bun_packages(old), _bun_packages(new), reverted)
    rows = {place.replace(_FOLDER, ""): e["row"] for place, e in entries.items() if "row" in e}
    lock = with_old_wishes(_bun_lock(old), _bun_lock(new)) | {"packages": rows}
    return json.dumps(lock, indent=2, ensure_ascii=False) + "\n"


def _pnpm_parts(text: str) -> dict[str, str]:
    """By their first line. Any earlier YAML document locks pnpm itself, and is one part."""
    earlier, marker, text = text.rpartition("---\n")
    parts = {"---": earlier + marker, **sections(text, 0)}
    if not any(re.match(r"""lockfileVersion: ['"][69]\.""", key) for key in parts):
        raise ValueError("not a format of pnpm 8 or later")
    # Format 6 has a lone project's lists at the top. pnpm also reads them as a workspace's.
    if own := "".join(parts.pop(f"{title}:", "") for title in _LISTS):
        parts["importers:"] = f"\nimporters:\n\n  .:\n{textwrap.indent(own, '    ')}"
    return parts


def _pnpm_graph(parts: Mapping[str, str]) -> str:
    """The title of the part that says what each package needs."""
    return "snapshots:" if "snapshots:" in parts else "packages:"


def _pnpm_entries(text: str) -> Iterator[Locked]:
    parts = _pnpm_parts(text)

    def needs(entry: str) -> frozenset[str]:
        return frozenset(re.findall(r"(?m)^ {6}'?([^\s']+?)'?:", entry))

    direct = set(re.findall(r"(?m)^ {6}'?(\S+?)'?:\n.*\n +version: (.*)", parts["importers:"]))
    yield Locked("", "", frozenset(name for name, _ in direct))
    for key, entry in sections(parts.get(_pnpm_graph(parts), ""), 2).items():
        if found := _PNPM_KEY.fullmatch(key):
            name, reference = found[1], found[2] + (found[3] or "")
            yield Locked(name, found[2], needs(entry), reference, (name, reference) in direct)


def _pnpm_draft(old: str, new: str, reverted: Collection[str]) -> str:
    """It has the entries of both sides. What differs is which of them are referred to."""
    before, parts = _pnpm_parts(old), _pnpm_parts(new)
    references: dict[tuple[str, bool], list[str]] = defaultdict(list)
    for is_old, text in ((False, new), (True, old)):
        for locked in _pnpm_entries(text):
            references[locked.name, is_old].append(locked.text)

    def chosen_version(reference: re.Match[str]) -> str:
        start, name, version = reference.groups()
        wanted = references[name, name in reverted]
        if version not in references[name, name not in reverted]:
            return reference[0]
        alike = [text for text in wanted if text.partition(".")[0] == version.partition(".")[0]]
        return start + (version if version in wanted else next(iter(alike or wanted), version))

    graph = _pnpm_graph(before | parts)
    for title in dict.fromkeys(("packages:", graph)):
        entries = sections(before.get(title, ""), 2) | sections(parts.get(title, ""), 2)
        # An entry without dependencies has its value on the key's line.
        entries = {key.removesuffix(" {}"): entry for key, entry in entries.items()}
        parts[title] = f"{title}\n\n" + "".join(f"{e.rstrip()}\n\n" for e in entries.values())
    parts[graph] = _PNPM_REFERENCE.sub(chosen_version, parts[graph])
    for title, indent in (("importers:", 6), ("catalogs:", 4)):
        old_owners = sections(before.get(title, ""), 2)
        for key, owner in sections(parts.get(title, ""), 2).items():
            entry = re.compile(rf"(?m)^ {{{indent}}}'?([^\s']+?)'?:\n(?: {{{indent + 2}}}.*\n)+")
            olds = {
                found[1]: found[0]
                for found in entry.finditer(old_owners.get(key, ""))
                if {found[1], *re.findall(r"npm:(@?[^@]+)@", found[0])} & set(reverted)
            }
            edited = entry.sub(lambda found: olds.get(found[1], found[0]), owner)  # noqa: B023
            parts[title] = parts[title].replace(owner, edited)
    # pnpm takes the references on trust, unless the lockfile seems to be for other settings.
    kept = (part for title, part in parts.items() if not title.startswith(_PNPM_CHECKSUM))
    return f"{''.join(kept)}\n{_PNPM_CHECKSUM} outdated\n"


def _yarn_entries(text: str) -> Iterator[Locked]:
    """The text of each starts with the requirements that it meets, such as `"a@^1", "a@^1.2":`."""
    for key, entry in sections(text, 0).items():
        name = re.match(r'"?(@?[^@]+)@', key)
        if name and (version := re.search(r'(?m)^  version:? "?([^"\s]+)', entry)):
            needs = frozenset(re.findall(r'(?m)^ {4}"?([^\s":]+)"?:? \S', entry))
            yield Locked(name[1], "" if "@workspace:" in key else version[1], needs, entry)


def _yarn_draft(old: str, new: str, reverted: Collection[str]) -> str:
    """Each requirement of either side stays, and leads to the chosen side's version if it can."""
    entries: dict[str, str] = {}
    for is_old, text in enumerate((new, old)):
        for entry in _yarn_entries(text):
            key, _, body = entry.text.partition(":\n")
            for wish in key.replace('"', "").split(", "):
                if not is_old or (
                    entry.version and (entry.name in reverted or wish not in entries)
                ):
                    entries[wish] = body.rstrip()
    head = new[: new.index(next(_yarn_entries(new)).text)]
    return head + "\n".join(f'"{wish}":\n{body}\n' for wish, body in sorted(entries.items()))


def _yarn_berry_entries(text: str) -> Iterator[Locked]:
    if "__metadata:" not in sections(text, 0):
        raise ValueError("written by Yarn 1")
    return _yarn_entries(text)


_WITHOUT_LOCKFILE = Manager(
    "npm",
    ("package.json",),
    _requirement,
    frozen=lambda manifests: "npm install",
    installs=r"\bnpm +(ci|i|install|clean-install|it|cit)\b",
    install=lambda place: Installation((*_NPM, "--no-save")),
    listing=_listing,
    options=_npm_options,
    objection=r"\bERESOLVE\b",
    # The second would take out the peers that the first has installed.
    overruling=lambda lock: "--force" if _PEER in lock else "--legacy-peer-deps",
    vendored=(_FOLDER,),
    unpacking=_UNPACKING,
)
_WITH_LOCKFILE = replace(
    _WITHOUT_LOCKFILE,
    frozen=lambda manifests: "npm ci",
    lockfile="package-lock.json",
    read=_npm_entries,
    draft=_npm_draft,
    lock=("sh", "-c", _NPM_LOCK, "npm"),
    unsatisfied_pattern=r"(?m)^npm (?:error|ERR!) invalid: (@?[^@]+)@",
)
_YARN = Manager(
    "yarn",
    ("package.json",),
    _requirement,
    frozen=lambda manifests: "yarn install --immutable",
    installs=r"\byarn( +install\b| +--(immutable|frozen-lockfile)| *($|[;&\n]))",
    install=lambda place: Installation(("yarn", "install", "--immutable")),
    listing=_listing,
    lockfile="yarn.lock",
    read=_yarn_berry_entries,
    draft=_yarn_draft,
    lock=("yarn", "install", "--mode=update-lockfile"),
    vendored=(".pnp.cjs", ".yarn/cache/", _FOLDER),
    unpacking=_UNPACKING,
)
_BUN = Manager(
    "bun",
    ("package.json",),
    _requirement,
    frozen=lambda manifests: "bun install --frozen-lockfile",
    installs=r"\bbun +(ci|i|install)\b",
    install=lambda place: Installation(("bun", "install", "--frozen-lockfile")),
    listing=_listing,
    lockfile="bun.lock",
    read=lambda text: _by_folder(_bun_packages(text)),
    draft=_bun_draft,
    lock=("sh", "-c", _BUN_LOCK),
    unsatisfied_pattern=r"(?m)^does not fit: (\S+)",
    vendored=(_FOLDER,),
    unpacking=_UNPACKING,
)
_YARN_1 = ("yarn", "install", "--non-interactive", "--prefer-offline")

MANAGERS = (
    replace(_WITH_LOCKFILE, lockfile="npm-shrinkwrap.json"),
    _WITH_LOCKFILE,
    Manager(
        "pnpm",
        ("package.json", "pnpm-workspace.yaml"),
        _pnpm_requirement,
        frozen=lambda manifests: "pnpm install --frozen-lockfile",
        installs=r"\bpnpm +(i|install|it)\b",
        install=lambda place: Installation((*_PNPM, "--frozen-lockfile")),
        listing=_listing,
        lockfile="pnpm-lock.yaml",
        read=_pnpm_entries,
        draft=_pnpm_draft,
        lock=(*_PNPM, "--lockfile-only", "--no-frozen-lockfile", "--ignore-scripts"),
        unpacking=_UNPACKING,
    ),
    _YARN,
    replace(
        _YARN,
        frozen=lambda manifests: "yarn install --frozen-lockfile",
        install=lambda place: Installation((*_YARN_1, "--frozen-lockfile")),
        read=_yarn_entries,
        lock=(*_YARN_1, "--ignore-scripts"),  # it cannot write a lockfile without installing
    ),
    _BUN,
    replace(_BUN, lockfile="bun.lockb"),  # it cannot be read, but keeps the project from npm
    _WITHOUT_LOCKFILE,
)
