"""The interface of each ecosystem's `upgrades.py`: its package managers.

Nothing here resolves versions. For a mixture of old and new packages, a manager's `draft` pastes
entries of the two lockfiles together, and the real tool then turns that draft into a lockfile.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from git_diffbisect.ecosystems import gathered
from git_diffbisect.ecosystems.environment import Site
from git_diffbisect.ecosystems.formats.items import Item

Versions = Mapping[str, frozenset[str]]  # by package


@dataclass(frozen=True)
class Locked:
    """One entry of a lockfile."""

    name: str
    version: str  # empty for the project's own packages
    needs: frozenset[str] = frozenset()
    text: str = ""  # as it is written, where a draft is made of such texts
    is_outermost: bool = False  # of several copies, the one that the project's own code gets


@dataclass(frozen=True)
class Workplace:
    """A worktree in which packages are about to be installed."""

    site: Site  # its `env` is the test's
    folder: Path  # the project's
    manifests: Sequence[str]  # those that the diff changes, from that folder
    lockfile: str  # its text
    full_lockfile: str
    installed: Versions  # what the user had installed, if the manager has a `listing`


@dataclass(frozen=True)
class Installation:
    command: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)  # for the test too


# Is given a package's name and version, and a folder.
UnpackingStep = Callable[[Workplace, str, str, Path], Installation]


@dataclass(frozen=True)
class Unpacking:
    """How --inside gets at the files of an installed package."""

    copy: UnpackingStep  # to the folder
    substitute: UnpackingStep  # has the test use the files in the folder; it may be run again


@dataclass(frozen=True)
class Manager:
    program: str
    manifests: tuple[str, ...]  # globs for the end of a path
    # The package that a manifest's entry asks for, and its version. It is given the entry's text.
    requirement: Callable[[Item, str], tuple[str, str] | None]
    # What the user types to install the files as they are. It is given the changed manifests.
    frozen: Callable[[Sequence[str]], str]
    # A regular expression for the commands that install the lockfile by themselves.
    installs: str = r"(?!)"
    # Brings the installed packages in line with the files. None: every build does that.
    install: Callable[[Workplace], Installation] | None = None
    # Prints a line for each installed package: its name, a space and its version.
    listing: Callable[[Workplace], Installation] | None = None
    # Added to `install` and `lock`, so that they do what the user's own install did.
    options: Callable[[Workplace], Sequence[str]] = lambda place: ()
    # A regular expression for a refusal that users overrule, and the option with which they do.
    objection: str = r"(?!)"
    overruling: Callable[[str], str] = lambda lockfile: ""
    lockfile: str = ""  # its name; without one, the manifests give the versions
    # The lockfile's entries. Raises ValueError or LookupError if it is not this manager's.
    read: Callable[[str], Iterable[Locked]] | None = None
    # From the old and the new lockfile: the new one with the old entries of these packages.
    draft: Callable[[str, str, Collection[str]], str] = lambda old, new, reverted: new
    # Makes the draft consistent, changes as little as it can, and installs nothing.
    lock: tuple[str, ...] = ()
    # A regular expression whose group, in the output of `lock`, is a package that does not fit.
    unsatisfied_pattern: str = r"(?!)()"
    # Where one of these files is tracked, so are the packages, and the diff is searched as text.
    vendored: tuple[str, ...] = ()
    unpacking: Unpacking | None = None


def all_managers() -> tuple[Manager, ...]:
    """From `MANAGERS: tuple[Manager, ...]`. The first that fits a file gets it."""
    return gathered("upgrades", "MANAGERS")


def chosen(old: Iterable[Locked], new: Iterable[Locked], reverted: Collection[str]) -> list[Locked]:
    """The entries of a draft, by name. It has the packages of either side, as any may be needed."""
    old, new = list(old), list(new)
    restored = {entry.name for entry in old if entry.name in reverted and entry.version}
    entries = [entry for entry in new if entry.name not in restored]
    names = {entry.name for entry in entries}
    entries += [entry for entry in old if entry.name not in names and entry.version]
    return sorted(entries, key=lambda entry: entry.name)


def tables(text: str) -> tuple[str, list[str], str]:
    """A TOML lockfile as what precedes its `[[package]]` tables, each of them, and what follows."""
    head, *packages = re.split(r"(?m)^(?=\[\[package\]\]$)", text)
    if not packages:
        raise ValueError("no packages")
    packages[-1], *tail = re.split(r"(?m)^(?=\[(?!\[?package\b))", packages[-1], maxsplit=1)
    return head, [f"{package.rstrip()}\n\n" for package in packages], "".join(tail)


def draft_of_tables(
    read: Callable[[str], Iterable[Locked]], old: str, new: str, reverted: Collection[str]
) -> str:
    head, _, tail = tables(new)
    entries = "".join(entry.text for entry in chosen(read(old), read(new), reverted))
    return f"{head}{entries}{tail}".rstrip() + "\n"


def sections(text: str, indent: int) -> dict[str, str]:
    """Each line with this indent and what is nested below it, by that line."""
    parts = re.split(rf"(?m)^(?= {{{indent}}}\S)", text)
    return {
        part.partition("\n")[0].strip(): part
        for part in parts
        if part.startswith(" " * indent) and part.strip()
    }
