"""Bundler."""

import re
from collections.abc import Collection, Iterator

from git_diffbisect.ecosystems.formats.items import Item
from git_diffbisect.ecosystems.upgrades import (
    Installation,
    Locked,
    Manager,
    Workplace,
    chosen,
    sections,
)

_SPECS = re.compile(r"(?m)^(GEM\n(?:  remote: .*\n)*  specs:\n)((?:    .*\n)*)")
# Bundler may take the locked versions on trust, so its parser is asked which of them do not fit.
_LOCK = """BUNDLE_FROZEN=false BUNDLE_DEPLOYMENT=false bundle lock && exec ruby -rbundler -e '
    specs = Bundler::LockfileParser.new(File.read("Gemfile.lock")).specs
    specs.flat_map(&:dependencies).product(specs) do |wish, spec|
      next if wish.name != spec.name || wish.requirement.satisfied_by?(spec.version)
      puts "does not fit: #{spec.name}"
    end'"""
# A BUNDLE_PATH that leads out of the worktree would win over our GEM_HOME.
_INSTALL = """path=$(bundle config get path --parseable); case ${path#path=} in
    /*|'~'*|..*) echo "Bundler's $path lies outside the project; use --build."; exit 1; esac
    exec bundle install --retry=1"""


def _requirement(item: Item, text: str) -> tuple[str, str] | None:
    found = re.match(r"""gem[ (]+["']([^"']+)""", text)
    return found and (found[1], text)


def _specs(text: str) -> Iterator[Locked]:
    for key, entry in sections(text, 4).items():
        name, version = key.split(" ", 1)
        needs = frozenset(re.findall(r"(?m)^ {6}(\S+)", entry))
        yield Locked(name, version.strip("()").partition("-")[0], needs, entry)


def _entries(text: str) -> Iterator[Locked]:
    direct = re.findall(r"(?m)^  ([^\s!]+)", sections(text, 0)["DEPENDENCIES"])
    yield Locked("", "", frozenset(direct))
    for _, specs in _SPECS.findall(text):
        yield from _specs(specs)


def _draft(old: str, new: str, reverted: Collection[str]) -> str:
    before = dict(_SPECS.findall(old))

    def mixed(source: re.Match[str]) -> str:
        entries = chosen(_specs(before.get(source[1], "")), _specs(source[2]), reverted)
        return source[1] + "".join(entry.text for entry in entries)

    draft = _SPECS.sub(mixed, new)
    wishes = sections(sections(old, 0)["DEPENDENCIES"], 2)
    olds = {key.split()[0].rstrip("!"): key for key in wishes}
    listed = sections(new, 0)["DEPENDENCIES"]
    edited = re.sub(
        r"(?m)^  ([^\s!]+).*",
        lambda line: f"  {olds[line[1]]}" if line[1] in reverted and line[1] in olds else line[0],
        listed,
    )
    return draft.replace(listed, edited)


def _install(place: Workplace) -> Installation:
    """New gems go to a folder of the worktree's own. The user's are found where they are."""
    env = place.site.env
    theirs = [env.get("GEM_HOME", ""), env.get("GEM_PATH", "")]
    home = str(place.site.folder / "gems")
    # A colon at the end stands for Ruby's default folders.
    path = ":".join(filter(None, (home, *theirs))) + ":"
    return Installation(("sh", "-c", _INSTALL), {"GEM_HOME": home, "GEM_PATH": path})


MANAGERS = (
    Manager(
        "bundle",
        ("Gemfile",),
        _requirement,
        frozen=lambda manifests: "bundle install",
        installs=r"\bbundle( +install\b| *($|[;&\n]))",
        install=_install,
        lockfile="Gemfile.lock",
        read=_entries,
        draft=_draft,
        lock=("sh", "-c", _LOCK),
        unsatisfied_pattern=r"(?m)^does not fit: (\S+)",
        vendored=("vendor/cache/", "vendor/bundle/"),
    ),
)
