"""The interface of each ecosystem's `syntax.py`: its grammars, its tests and its interpreters.

Such a module may define `LANGUAGES`, `DATA_FORMATS`, `TEST_LAYOUTS` and `INTERPRETERS`, each a
tuple of the class of that name below. `TOOL_FILES` are regular expressions for the whole names of
the files that its build tools and test runners read.

A language has two tree-sitter queries, and each may leave out any capture. outline.py and
symbols.py describe those of `names`.

In `pieces`, which tells `reduce` what it can take out:
  @identifier  every kind of name            @string     the text inside a string's quotes
  @block       a sequence of statements      @list       elements that commas separate
  @arguments   arguments or parameters       @imported   one of the names that an import lists
  @guard       an `if`, loop or `try`, which can give way to its block or to that of a @branch
  @branch      an optional `else`            @clause     any other optional part of a statement
  @decorator   a decorator                   @part       an operand that can replace its parent
  @annotation  a type, which goes with the token before it
  @field_type  an annotation that may change behaviour
  @implicit    the name of a function that is called without being named
"""

import importlib
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import tree_sitter

from git_diffbisect.ecosystems import gathered

MAX_PARSED_BYTES = 2 * 2**20  # larger files are generated, and slow to parse
BRACKETS = ((rb"\{", rb"\}"), (rb"\(", rb"\)"), (rb"\[", rb"\]"))
_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


@dataclass(frozen=True)
class Import:
    line: int
    paths: tuple[str, ...]  # the project's files that it may refer to
    names: tuple[tuple[bytes, int], ...] = ()  # what it takes from there, each with its line
    is_wildcard: bool = False


@dataclass(frozen=True, eq=False)
class Language:
    name: str
    suffixes: tuple[str, ...]
    loader: str  # the `module:function` that gives the grammar; it is imported on first use
    names: str
    pieces: str
    family: str = ""  # another language, whose names can be used in this one
    check: Callable[[bytes], bool] | None = None  # whether a file parses, if the grammar is lax
    constructor: bytes | None = None  # the method that is called by the name of its class
    folder_module: str | None = None  # the stem of a file that is imported by its folder's name
    reexporting_modules: tuple[str, ...] = ()  # the stems of files that import for other files
    declaration_suffixes: tuple[str, ...] = ()  # of files that only state types, and never run
    indented_block: str | None = None  # the type of node that indentation delimits
    empty_bodies: tuple[bytes, ...] = ()  # if a block may not be empty: statements that do nothing
    rejects_unused: bool = False  # an import or a local variable that nothing uses is an error
    has_search_path: bool = False  # an installed module is imported if the project's own is gone
    # The lines, from 0, of the tests in a file that also holds other code.
    test_lines: Callable[[bytes], Iterable[range]] | None = None

    # Regular expressions for the tokens that open and close, where all nesting is by such pairs.
    brackets: tuple[tuple[bytes, bytes], ...] = ()
    # A regular expression for text that misleads the grammar, and that an outline can do without.
    misleading: bytes | None = None

    is_compiled: bool = False  # every use must build, whether or not it runs
    has_bare_members: bool = False  # a method can name a member of its type with no qualifier
    has_overloads: bool = False
    package_is_folder: bool = False  # the names of any other folder must be qualified

    # The rest is for languages in which another file's name must be imported or qualified.
    # From an @import, and the folder of its file, to what it refers to.
    resolve_import: Callable[[tree_sitter.Node, str], Iterable[Import]] | None = None
    dynamic_lookup: bytes | None = None  # a module that has this word may offer any name

    @property
    def family_name(self) -> str:
        """Equal for languages that can use one another's names."""
        return self.family or self.name

    @property
    def imports_names(self) -> bool:
        return self.resolve_import is not None

    def parse(self, source: bytes) -> tree_sitter.Tree:
        return tree_sitter.Parser(load_grammar(self.loader)).parse(source)

    def plain(self, source: bytes) -> bytes:
        """The source with its misleading text blanked out."""
        if self.misleading is None:
            return source
        return re.sub(self.misleading, lambda found: blanked(found[0]), source)

    def parses(self, source: bytes) -> bool:
        """A grammar can also reject valid code, so trust this only if it accepts the original."""
        if self.check:
            return self.check(source)
        return not self.parse(self.plain(source)).root_node.has_error

    def captures(self, query: str, root: tree_sitter.Node) -> dict[str, list[tree_sitter.Node]]:
        return tree_sitter.QueryCursor(_compiled(self, query)).captures(root)


@dataclass(frozen=True)
class DataFormat:
    suffixes: tuple[str, ...]
    load: Callable[[bytes], object]  # raises ValueError or SyntaxError for what does not parse

    def parses(self, content: bytes) -> bool:
        try:
            self.load(content)
        except (ValueError, SyntaxError, LookupError, RecursionError):  # or an unknown encoding
            return False
        return True


@dataclass(frozen=True)
class TestLayout:
    """How tests, their data and their expected output are named."""

    # A regular expression for the whole name of a file, or of a folder with a slash after it.
    name: str
    # Overrules any layout. It is given the path up to the end of the name that matched, the whole
    # path, and all the project's paths.
    is_product: Callable[[str, str, Collection[str]], bool] = lambda match, path, paths: False


@dataclass(frozen=True)
class Interpreter:
    program: str  # a regular expression for the name of a program that runs its first argument
    suffixes: tuple[str, ...]  # an argument that ends in one of these is a script
    # The shell line that a word of a command stands for, as `test` does after `npm`, or "". It is
    # given the words before, the word, and a reader of the files in the starting folder.
    expand: Callable[[Sequence[str], str, Callable[[str], bytes]], str] = lambda *_: ""


def blanked(text: bytes) -> bytes:
    """As many spaces, on the same lines."""
    return text.translate(_BLANKS)


@cache
def load_grammar(loader: str) -> tree_sitter.Language:
    """`loader` is the `module:function` that gives the grammar."""
    module, _, function = loader.partition(":")
    return tree_sitter.Language(getattr(importlib.import_module(module), function)())


def languages() -> tuple[Language, ...]:
    return gathered("syntax", "LANGUAGES")


def interpreters() -> tuple[Interpreter, ...]:
    return gathered("syntax", "INTERPRETERS")


def language_of(path: str) -> Language | None:
    return _by_suffix().get(posixpath.splitext(path)[1])


def format_of(path: str) -> Language | DataFormat | None:
    """What can tell whether the file parses."""
    formats = (f for f in gathered("syntax", "DATA_FORMATS") if path.endswith(f.suffixes))
    return language_of(path) or next(formats, None)


def is_tool_file(path: str) -> bool:
    """Whether the file tells a build tool or a test runner what to do."""
    return bool(re.fullmatch("|".join(gathered("syntax", "TOOL_FILES")), posixpath.basename(path)))


def is_test_path(path: str, paths: Collection[str]) -> bool:
    """Whether the whole file is a test, or serves tests. `paths` are all the project's files."""
    layouts = gathered("syntax", "TEST_LAYOUTS")
    return any(
        not any(layout.is_product(path[: name.end()], path, paths) for layout in layouts)
        for name in re.finditer(r"[^/]+/?", path)
        if _test_names().fullmatch(name[0])
    )


@cache
def _by_suffix() -> dict[str, Language]:
    return {suffix: language for language in languages() for suffix in language.suffixes}


@cache
def _test_names() -> re.Pattern[str]:
    return re.compile("|".join(layout.name for layout in gathered("syntax", "TEST_LAYOUTS")))


@cache
def _compiled(language: Language, query: str) -> tree_sitter.Query:
    return tree_sitter.Query(load_grammar(language.loader), query)
