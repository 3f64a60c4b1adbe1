"""Which changes belong to the test, and so stay applied while the code is searched."""

import posixpath
import re
from collections.abc import Callable, Container, Iterator, Sequence
from functools import cache
from pathlib import PurePosixPath

from git_diffbisect.diff import Changes, FileChange, Region, Sides
from git_diffbisect.ecosystems.command_line import shell_words
from git_diffbisect.ecosystems.environment import script
from git_diffbisect.ecosystems.packages import is_lockfile
from git_diffbisect.ecosystems.syntax import (
    MAX_PARSED_BYTES,
    interpreters,
    is_test_path,
    language_of,
)
from git_diffbisect.errors import Refusal
from git_diffbisect.files import Entry
from git_diffbisect.git import GitError, Repository, git, split_nul
from git_diffbisect.subset import Subset

_MAX_NESTING = 4  # a package script may call itself


def regions_in(changes: Changes, paths: Container[str]) -> Subset:
    return Subset.union(
        Subset.span(file.regions)
        for file in changes.files
        if any(entry and entry.path in paths for entry in (file.old, file.new))
    )


def changed_tests(changes: Changes) -> Subset:
    """The regions that change only tests, their data or the output that they expect."""
    paths = {path for path in changes.changed_paths if is_test_path(path, changes.paths)}
    others = (file for file in changes.files if file.path not in paths)
    inline = (region.index for file in others for region in _inline_tests(changes, file))
    return regions_in(changes, paths) | Subset.of(inline)


def _inline_tests(changes: Changes, file: FileChange) -> Iterator[Region]:
    """The regions that touch only the tests in a file which also holds other code."""
    old_tests, new_tests = _test_lines(changes, file.old), _test_lines(changes, file.new)
    if not old_tests and not new_tests:
        return
    for region in changes.regions[file.regions.start : file.regions.stop]:
        old, new = changes.spans(region)
        removed, added = changes.text(region)
        lines = [
            *((number in old_tests, text) for number, text in zip(old, removed, strict=True)),
            *((number in new_tests, text) for number, text in zip(new, added, strict=True)),
        ]
        # An attribute that is added or removed can take the code below it out of the product.
        below = b"".join(changes.lines(file.new)[new.stop : new.stop + 1]).strip()
        if below and (old.stop in old_tests) != (new.stop in new_tests):
            continue
        is_all_test = all(is_test or not text.strip() for is_test, text in lines)
        if is_all_test and any(is_test for is_test, _ in lines):
            yield region


def _test_lines(changes: Changes, entry: Entry | None) -> set[int]:
    language = entry and language_of(entry.path)
    if not (language and language.test_lines) or len(changes.content(entry)) > MAX_PARSED_BYTES:
        return set()
    return set().union(*language.test_lines(changes.content(entry)))


def changed_scripts(changes: Changes, command: Sequence[str]) -> Subset:
    repository = changes.repository

    def read(path: str) -> bytes:
        try:
            return repository.run("cat-file", "blob", f"{changes.sides.full_tree}:{path}")
        except GitError:
            return b""

    scripts = scripts_run_by(command, str(repository.root), repository.prefix, cache(read))
    return regions_in(changes, scripts)


def files_to_bring(
    repository: Repository,
    sides: Sides,
    command: Sequence[str],
    pathspecs: Sequence[str],
    with_tests: bool,
) -> list[str]:
    """The uncommitted files that a search of commits needs, such as a test written today.

    They are those that the command or --keep names. Where the range ends at HEAD, new tests come
    too, and so do edits of files that --keep names. Without `with_tests`, only --keep counts.
    """
    is_head = repository.resolve("HEAD") == sides.full_commit
    root, untracked = str(repository.root), ("--others", "--exclude-standard")

    def listed(*arguments: str) -> set[str]:
        listing = ("ls-files", "-z", "--full-name", *arguments)
        found = split_nul(_from_users_folder(repository, *listing))
        return {path for path in found if (repository.root / path).is_file()}

    def read(path: str) -> bytes:
        return script(repository.root / path)

    start = repository.root / repository.prefix
    named = {posixpath.relpath(start / word, root) for word in command if word}
    named |= scripts_run_by(command, root, repository.prefix, read)
    new = listed(*untracked, "--", ":/")
    tests = {path for path in new if is_test_path(path, new) and language_of(path)}
    wanted = {
        path for path in tests if is_head or named & set(map(str, PurePosixPath(path).parents))
    }
    wanted = wanted | (named & new) if with_tests else set()
    if pathspecs:
        wanted |= listed(*untracked, *["--modified"] * is_head, "--", *pathspecs)
    return sorted(wanted)


def _from_users_folder(repository: Repository, *arguments: str) -> bytes:
    """Run git on pathspecs that the user typed."""
    place = f"--git-dir={repository.git_dir}", f"--work-tree={repository.root}"
    try:
        return git(*place, *arguments, cwd=repository.root / repository.prefix)
    except GitError as error:
        message = "git does not accept that --keep pathspec; see `git help glossary`."
        raise Refusal("usage", message, error.output) from error


def matching(changes: Changes, pathspecs: Sequence[str]) -> Subset:
    """The regions in files that git's pathspecs match, from the folder where the user stands."""
    if not pathspecs:
        return Subset()
    trees = changes.sides.base_tree, changes.sides.full_tree
    listing = ("diff-tree", "-r", "-z", "--name-only", *trees, "--", *pathspecs)
    paths = set(split_nul(_from_users_folder(changes.repository, *listing)))
    # A lockfile holds every upgrade, also those that are listed under a manifest.
    locked = [p for p in changes.packages if any(map(is_lockfile, paths & p.changed.keys()))]
    upgrades = (r.index for r in changes.regions if any(r.upgrade in p.upgrades for p in locked))
    return regions_in(changes, paths) | Subset.of(upgrades)


def scripts_run_by(
    command: Sequence[str], root: str, prefix: str, read: Callable[[str], bytes]
) -> set[str]:
    """The paths, from the root, that a command may be running. Not all of them exist.

    `read` gives the content of a path from the root, or nothing if there is no such file.
    """
    programs = re.compile("|".join(interpreter.program for interpreter in interpreters()))
    suffixes = tuple(suffix for interpreter in interpreters() for suffix in interpreter.suffixes)

    def scripts(words: Sequence[str], folder: str, depth: int) -> Iterator[str]:
        before = [";"]
        for word in words:
            previous = before[-1]
            if previous == "cd":
                folder = posixpath.join(folder, word)
            elif previous[-1:] in ";&|(" or programs.fullmatch(PurePosixPath(previous).name or "."):
                yield posixpath.join(folder, word)
            if (path := word.partition("::")[0]).endswith(suffixes):
                yield posixpath.join(folder, path)
            for interpreter in interpreters() if depth < _MAX_NESTING else ():
                line = interpreter.expand(before, word, lambda name: read(prefix + name))
                yield from scripts(shell_words(line), folder, depth + 1)
            before.append(word)

    found = scripts(command, posixpath.join(root, prefix), 0)
    return {posixpath.relpath(path, root) for path in found}
