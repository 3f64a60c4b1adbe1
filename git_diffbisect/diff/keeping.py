"""Which changes belong to the test, and so stay applied while the code is searched."""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from git_diffbisect.diff.changes import Changes
from git_diffbisect.errors import Refusal
from git_diffbisect.git import GitError, git, split_nul
from git_diffbisect.subset import Subset

_TEST_PATH = re.compile(
    r"""
      (^|/) (tests?|specs?|e2e|testdata|__tests__|__snapshots__|__mocks__) /
    | (^|/) (tests?|conftest|test[_-][^/]*|[^/]*[._-](tests?|spec)) \.\w+ $
    | (^|/) (Test[A-Z]\w*|\w*Tests?) \.(java|kt|cs|php|swift) $
    """,
    re.VERBOSE,
)
_SCRIPT_SUFFIX = re.compile(r"\.(sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|lua|bats)$")
_INTERPRETER = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|ruby|perl|php|env|exec|source|\.")
_PACKAGE_RUNNERS = ("npm", "pnpm", "yarn", "bun")
_MAX_NESTING = 4


def is_test(path: str) -> bool:
    return bool(_TEST_PATH.search(path))


def regions_in(changes: Changes, paths: Container[str]) -> Subset:
    return Subset.union(
        Subset.span(file.regions)
        for file in changes.files
        if any(entry and entry.path in paths for entry in (file.old, file.new))
    )


def changed_tests(changes: Changes) -> Subset:
    return regions_in(changes, set(filter(is_test, changes.changed_paths)))


def changed_scripts(changes: Changes, command: Sequence[str]) -> Subset:
    repository = changes.repository

    def read(path: str) -> bytes:
        return repository.run("cat-file", "blob", f"{changes.sides.full_tree}:{path}")

    scripts = scripts_run_by(command, str(repository.root), repository.prefix, read)
    return regions_in(changes, scripts)


def matching(changes: Changes, pathspecs: Sequence[str]) -> Subset:
    """The regions in files that git's pathspecs match, from the folder where the user stands."""
    if not pathspecs:
        return Subset()
    repository, sides = changes.repository, changes.sides
    try:
        names = git(
            *(f"--git-dir={repository.git_dir}", f"--work-tree={repository.root}"),
            *("diff-tree", "-r", "-z", "--name-only", sides.base_tree, sides.full_tree),
            *("--", *pathspecs),
            cwd=repository.root / repository.prefix,
        )
    except GitError as error:
        message = "git does not accept that --keep pathspec; see `git help glossary`."
        raise Refusal("usage", message, error.output) from error
    return regions_in(changes, set(split_nul(names)))


def scripts_run_by(
    command: Sequence[str], root: str, prefix: str, read: Callable[[str], bytes]
) -> set[str]:
    """The paths, from the root, that a command may be running. Not all of them exist."""
    package_scripts = {}
    with suppress(GitError, OSError, ValueError, KeyError, TypeError):
        package_scripts = dict(json.loads(read(f"{prefix}package.json"))["scripts"])

    def scripts(words: Sequence[str], folder: str, depth: int) -> Iterator[str]:
        previous, is_package_runner = ";", False
        for word in words:
            name = PurePosixPath(previous).name or previous
            if previous == "cd":
                folder = posixpath.join(folder, word)
            elif previous == "-m":
                module = posixpath.join(folder, word.replace(".", "/"))
                yield f"{module}.py"
            elif previous[-1:] in ";&|(" or _INTERPRETER.fullmatch(name):
                yield posixpath.join(folder, word)
            if _SCRIPT_SUFFIX.search(path := word.partition("::")[0]):
                yield posixpath.join(folder, path)
            inner = package_scripts.get(word, "") if is_package_runner else ""
            if re.fullmatch(r"-[a-z]*c", previous):
                inner = word
            if depth < _MAX_NESTING:
                yield from scripts(_shell_words(str(inner)), folder, depth + 1)
            previous, is_package_runner = word, is_package_runner or word in _PACKAGE_RUNNERS

    return _from_root(scripts(command, posixpath.join(root, prefix), 0), root)


def _shell_words(line: str) -> list[str]:
    lexer = shlex.shlex(line.replace("\n", ";"), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:  # not shell after all, such as the code given to `python -c`
        return []


def _from_root(paths: Iterable[str], root: str) -> set[str]:
    return {posixpath.relpath(path, root) for path in paths}
