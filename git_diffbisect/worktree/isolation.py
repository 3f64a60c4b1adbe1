"""What the two ways of keeping a probe from the user's files have in common."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Protocol

from git_diffbisect.ecosystems.environment import Site, is_cache, is_record
from git_diffbisect.files import Overlay
from git_diffbisect.worktree.checkout import Checkout
from git_diffbisect.worktree.disk import is_folder, names_in
from git_diffbisect.worktree.process import Launch

TRASH = "trash"  # in a worktree's home. It is emptied while a command runs.


class Isolation(Protocol):
    """The files of one worktree. Its starting state is the one that a clean probe gets."""

    @property
    def checkout(self) -> Checkout: ...

    @property
    def site(self) -> Site: ...

    def keep_as_start(self) -> None:
        """Make all that is there now the starting state, but for the candidate's own files."""

    def lay(self, overlay: Overlay, *, clean: bool) -> None:
        """Write a candidate. What probes wrote to ignored paths stays, unless it must be clean."""

    def save(self, name: str) -> None:
        """Remember what was written since a clean `lay`, if that takes no copying."""

    def restore(self, name: str) -> bool:
        """Follows a clean `lay`. Returns whether what was saved under this name is back."""

    def confined(self, launch: Launch) -> Launch:
        """The launch that runs this one in the worktree."""

    def check_launch(self, output: bytes) -> None:
        """Raise if the last launch failed before its command began."""

    def intruder(self) -> str | None:
        """A file that the user has made since the last `lay`, and that the command could see."""

    def discarded(self) -> Path | None:
        """A place outside the checkout that probes wrote in vain, and that is no tool's cache."""

    def written(self, since_ns: int) -> Mapping[Path, str]:
        """Where to read each file that was written below the root, with its path from there."""

    def has_state(self) -> bool:
        """Whether probes have left anything that the next one would see, unless it is clean."""


def is_state(path: str) -> bool:
    return not (is_cache(path) or is_record(path))


def to_undo(
    changed: Iterable[str],
    folder: Path,
    checkout: Checkout,
    is_at_start: Callable[[str], bool],
    *,
    clean: bool,
) -> Iterator[str]:
    """Of the paths that probes changed, which are now in `folder`, those that must not stay."""
    new = []
    for path in changed:
        if checkout.ever_held(path) or is_record(path) or (clean and not is_cache(path)):
            yield path
        elif not is_at_start(path):
            new.append(path)
    yield from _unignored(new, folder, checkout)


def _unignored(paths: Collection[str], folder: Path, checkout: Checkout) -> list[str]:
    """What `git clean` would remove: all that is not ignored, and holds nothing that is."""
    names = {f"{path}/" if is_folder(folder / path) else path: path for path in paths}
    found = []
    for name in names.keys() - checkout.ignored_among(names):
        inner = [name + entry for entry in names_in(folder / name)] if name[-1] == "/" else []
        unwanted = inner if f"{name}.git" in inner else _unignored(inner, folder, checkout)
        found += [names[name]] if set(unwanted) == set(inner) else unwanted
    return found
