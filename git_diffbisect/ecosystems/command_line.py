"""Find how the user's command starts a test runner, so that a shorter one keeps its settings."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import groupby, pairwise

from git_diffbisect.ecosystems.syntax import interpreters, is_test_path

_MAX_NESTING = 4  # a package script may call itself
# Their arguments name tasks, even where a task has the name of a runner.
_TASK_RUNNERS = {"make", "just", "task", "tox", "nox", "rake"}


@dataclass(frozen=True)
class UsersCommand:
    words: Sequence[str]
    folder: str  # where it starts, from the root
    read: Callable[[str], bytes]  # a file of that folder, or nothing if there is none

    def path_to(self, path: str) -> str:
        """A path from the root, as it is typed in the command's folder."""
        return posixpath.relpath(f"/{path}", f"/{self.folder}")

    def starting(self, *names: str) -> list[str] | None:
        """The simple command that has a word for each of these patterns, even inside a script."""
        for words in self._simple_commands(self.words, 0):
            programs = [posixpath.basename(word) for word in words if " " not in word]
            if not _TASK_RUNNERS.isdisjoint(programs):
                continue
            if all(any(re.fullmatch(name, program) for program in programs) for name in names):
                return list(words)
        return None

    def without_tests(self, suite: str, *names: str) -> list[str] | None:
        """The same, less the arguments that choose this file of tests, or other ones."""
        words = self.starting(*names)
        if words is None:
            return None
        file = self.path_to(suite)

        def chooses(before: str, word: str) -> bool:
            path = posixpath.normpath(word.partition("::")[0])
            holds_it = path == "." or fnmatchcase(f"{file}/", f"{path.replace('**/', '')}/*")
            if before.startswith("-"):  # then it may be the value of an option
                return holds_it and (len(before) == 2 or path == file or "*" in path)
            return holds_it or (word[0:1] != "-" and "/" in path and is_test_path(path, ()))

        return [words[0], *(word for before, word in pairwise(words) if not chooses(before, word))]

    def _simple_commands(self, words: Sequence[str], depth: int) -> Iterator[Sequence[str]]:
        """Those of the scripts that it runs come first. After a `cd`, paths mean something else."""
        for at in range(1, len(words) if depth < _MAX_NESTING else 0):
            for interpreter in interpreters():
                line = interpreter.expand(words[:at], words[at], self.read)
                for inner in _split(line):
                    if inner[0] in ("cd", "export", "source", "."):
                        break
                    yield from self._simple_commands(inner, depth + 1)
        yield words


def as_pattern(text: str) -> str:
    """Like `re.escape`, but it leaves spaces and dashes readable."""
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", text)


def shell_words(line: str) -> list[str]:
    """Operators such as && are words too."""
    lexer = shlex.shlex(line.replace("\n", ";"), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:  # not shell after all, such as the code that follows an interpreter's -c
        return []


def _split(line: str) -> list[list[str]]:
    """The simple commands of a shell line, but for those that only a shell can expand."""
    groups = groupby(shell_words(line), lambda word: word in (";", "&&", "||", "|"))
    commands = [list(words) for is_separator, words in groups if not is_separator]
    return [words for words in commands if not re.search(r"[$`<>()&]", " ".join(words))]
