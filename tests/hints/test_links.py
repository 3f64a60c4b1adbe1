"""What must build together, and which candidates need no run."""

import subprocess
from itertools import combinations

import pytest
from hints.marked import Marked, hints_of
from hints.programs import PROGRAMS
from support import needs

from git_diffbisect.failure import Failure, Place
from git_diffbisect.trace import Trace


def ill_formed(diff):
    marks = sorted(diff.marks)
    reverts = ("".join(c) for size in range(1, len(marks)) for c in combinations(marks, size))
    return [revert for revert in reverts if not diff.is_well_formed(revert)]


@pytest.mark.parametrize("name", PROGRAMS)
def test_links_and_conflicts_hold_although_nothing_ran(repo, name):
    program = PROGRAMS[name]
    suffixes = frozenset(f".{path.rpartition('.')[2]}" for path in program.files)
    diff = Marked(repo, program.files, Trace(watched_suffixes=suffixes))
    assert diff.links == program.links
    assert ill_formed(diff) == program.ill_formed.split()


ANNOTATED = """
    +a from typing import Sized
    import os
    -b def first(items):
    +b def first(items: Sized):
        os.sync()
    -c     return items
    +c     return Sized
"""


def test_with_no_trace_a_stack_shows_that_lines_outside_functions_run(repo):
    stack = Failure("", places=(Place("a.py", 1),))
    assert ill_formed(Marked(repo, {"a.py": ANNOTATED}, failure=stack)) == ["a", "ac"]


def test_with_no_trace_and_no_stack_nothing_is_known_to_run(repo):
    assert ill_formed(Marked(repo, {"a.py": ANNOTATED}, failure=Failure(""))) == []


RAN = {
    "a function that moves to a module, behind an import": (
        {
            "a.py": "+a from b import f\npass\n-b def f(): pass\npass\nf()\n",
            "b.py": "pass\n+c def f(): pass\n",
        },
        "ab ca",
        "a c ac bc",
    ),
    "a name that comes by a wildcard": (
        {"a.py": "from b import *\n+a print(N)\n", "b.py": "M = 0\n+b N = 1\n"},
        "ba",
        "b",
    ),
    "a keyword that is also a new import": (
        {"a.py": "+a import os\npass\n+b dict(os=1)\n"},
        "",
        "",
    ),
    "a method with the name of a builtin": (
        {
            "a.py": "class A:\n+a     def list(self): pass\n"
            "    def f(self):\n+b         list()\n        g()\n"
        },
        "",
        "",
    ),
    "a constructor that gains a parameter": (
        {
            "a.py": "class A:\n-a     def __init__(self): 0\n+a     def __init__(self, n): 0\n"
            "0\n-b A()\n+b A(1)\n"
        },
        "ab ba",
        "",
    ),
    "a function that gains an optional parameter": (
        {"a.js": "-a function f() {}\n+a function f(n = 0) {}\n0;\n-b f();\n+b f(1);\n"},
        "ab",
        "",
    ),
    "a class of another file": (
        {"a.rb": "0\n+a class Cart; end\n", "b.rb": "0\n+b Cart.new\n"},
        "ab",
        "",
    ),
}


@pytest.mark.parametrize("name", RAN)
def test_links_and_conflicts_of_lines_that_ran(repo, name):
    files, links, reverts = RAN[name]
    lines = {path: frozenset(range(1, 9)) for path in files}
    diff = Marked(repo, files, Trace(used=frozenset(files), lines=lines))
    assert (diff.links, " ".join(ill_formed(diff))) == (links, reverts)


def test_a_syntax_error_is_blamed_on_the_very_hunks_that_mend_it(repo):
    text = """
        -a (function () {
        one();
        +b two();
        three();
        +c four();
        five();
        -d })();
        six();
        +e seven();
    """
    diff = Marked(repo, {"a.js": text.rstrip(" ")})
    narrowest, *_ = diff.hints.mismatches(diff.subset("a"), None)
    assert (diff.named(narrowest.reverted), diff.named(narrowest.applied)) == ("a", "d")


def test_crlf_and_a_byte_order_mark_change_nothing(repo):
    program = PROGRAMS["go import"]
    text = program.files["a.go"].replace("package", "\ufeffpackage").lstrip("\n").rstrip(" ")
    diff = Marked(repo, {"a.go": text.replace("\n", "\r\n")})
    assert diff.links == program.links


@pytest.mark.slow
@needs("go", "rustc", "cc", "c++", "javac")
@pytest.mark.parametrize("name", [name for name in PROGRAMS if PROGRAMS[name].ill_formed])
def test_the_compiler_rejects_what_is_ill_formed(repo, name):
    diff = Marked(repo, PROGRAMS[name].files)

    def builds(marks):
        diff.write(marks)
        done = subprocess.run(
            PROGRAMS[name].command, shell=True, cwd=repo.root, capture_output=True
        )
        return done.returncode == 0

    assert builds("")
    assert not any(map(builds, ill_formed(diff)))


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("CMakeLists.txt", "src/extra.c"),
        ("Makefile", "OBJECTS += src/extra.o"),
        ("src/BUILD", "extra"),
    ],
)
def test_a_source_file_goes_with_its_line_in_a_build_file(repo, path, line):
    listing = f'first\n+a {line}\nsecond\n+b extra-long.c extra/other.c "an extra word" # extra.c\n'
    diff = Marked(repo, {path: listing, "src/extra.c": "+c int x;\n", "notes": "+d extra.c\n"})
    assert diff.links == "ac ca"


@pytest.mark.parametrize(
    ("path", "text", "reverts"),
    [
        ("Cargo.toml", "[package]\n-a x = 1\ny = 2\nz = 3\n+b x = 1\n", ["a"]),
        ("package.json", '{\n-a "x": 1\n+a "x": 1,\n\n+b "y": 2\n}\n', ["a", "b"]),
        ("pom.xml", "<a>\n+a <b>\n<c/>\n+b </b>\n</a>\n", ["a", "b"]),
        ("tsconfig.json", '// A comment\n{\n-a "x": 1\n+a "x": 1,\n\n+b "y": 2\n}\n', []),
    ],
)
def test_data_that_parses_on_both_sides_must_parse_in_between(repo, path, text, reverts):
    assert ill_formed(Marked(repo, {path: text})) == reverts


def test_a_class_is_renamed_with_its_file(repo):
    body = "".join(f"    int field{n};\n" for n in range(9))
    repo.commit({"Old.java": f"public class Old {{\n{body}}}\n"})
    repo.write({"Old.java": None, "New.java": f"public class New {{\n{body}}}\n"})
    _, hints = hints_of(repo)
    assert (set(hints.dependants(0)), set(hints.dependants(1))) == ({1}, {0})
