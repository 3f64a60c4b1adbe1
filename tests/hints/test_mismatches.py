"""The first guess from a real error names the two hunks that belong together."""

import subprocess
import sys

import pytest
from hints.marked import Marked
from support import needs

from git_diffbisect.ecosystems.output.reader import FailureReader

GO = "go build -o /dev/null a.go"
RUST = "rustc --crate-type lib --emit metadata lib.rs"
JAVA = "javac -J-XX:TieredStopAtLevel=1 *.java"
PYTHON = f"{sys.executable} -B main.py"
CMAKE = "cmake -S . -B build"

# In each, `a` is reverted and `b` is left without it. `x` and `y` are bystanders, of which `x` is
# reverted too.
ERRORS = {
    "go result": (
        GO,
        {
            "a.go": """
                package a
                -a func count() {}
                +a func count() int { return 1 }
                func F(n int) int {
                +x     n++
                    n--
                -b     count()
                +b     n = count()
                    n *= 2
                +y     n *= 3
                    return n
                }
                """
        },
    ),
    "rust type": (
        RUST,
        {
            "lib.rs": """
                pub enum E {
                -a     Long,
                +a     Long(u8),
                }
                pub fn f(mut n: u8) -> E {
                +x     n += 1;
                    n -= 1;
                +y     n *= 3;
                    n *= 2;
                -b     E::Long
                +b     E::Long(n)
                }
                """
        },
    ),
    "linker": (
        "c++ *.cpp",
        {
            "a.cpp": """
                struct A { int size(); };
                +a int A::size() { return 1; }
                int other;
                +x int spare;
                """,
            "main.cpp": """
                struct A { int size(); };
                int main(int n, char **) {
                +y     n++;
                    A a;
                +b     n = a.size();
                }
                """,
        },
    ),
    "gcc member": (
        "cc -fsyntax-only a.c",
        {
            "a.h": "struct s {\n+a int size;\nint n;\n+x int spare;\n};\n",
            "a.c": '#include "a.h"\nvoid f(struct s *p) {\n+y p->n++;\n;\n+b p->size = 0;\n}\n',
        },
    ),
    "cmake": (
        CMAKE,
        {
            "CMakeLists.txt": """
                cmake_minimum_required(VERSION 3.10)
                project(p NONE)
                +x set(X 1)
                set(N 1)
                +b include(cmake/extra.cmake)
                set(M 1)
                +y set(Y 1)
                """,
            "cmake/extra.cmake": "+a set(Z 1)\n",
        },
    ),
    "javac overload": (
        JAVA,
        {
            "A.java": "class A {\nA(int n) {}\n+a A(String s) {}\nA(long n) {}\n+x int spare;\n}\n",
            "B.java": 'class B {\n+y int n;\nint m;\n+b A a = new A("".trim());\n}\n',
        },
    ),
    "ImportError": (
        PYTHON,
        {
            "lib.py": "+a def helper(): pass\nN = 1\n+x M = 2\n",
            "main.py": "+y import os\nimport sys\n+b from lib import helper\n",
        },
    ),
    "NameError": (
        PYTHON,
        {"main.py": "+a A = 1\npass\n+x X = 1\npass\n+y Y = 1\npass\n+b print(A)\n"},
    ),
    "AttributeError": (
        PYTHON,
        {
            "lib.py": "class A:\n+a     size = 1\n    n = 1\n+x     m = 2\n",
            "main.py": "import lib\n+y import os\na = lib.A()\n+b a.size\n",
        },
    ),
    "TypeError of a constructor": (
        PYTHON,
        {
            "lib.py": """
                class A:
                -a     def __init__(self):
                +a     def __init__(self, size):
                        pass
                +x         self.n = 1
                """,
            "main.py": "import lib\n+y import os\npass\n-b lib.A()\n+b lib.A(1)\n",
        },
    ),
    "TypeError of a keyword": (
        PYTHON,
        {
            "lib.py": "def f(\n+a     size=0,\n):\n    pass\n+x     return 1\n",
            "main.py": "import lib\n+y import os\nlib.f(\n+b     size=1,\n)\n",
        },
    ),
    "TypeError of a missing argument": (
        PYTHON,
        {
            "lib.py": "def f(\n    n,\n-a     size,\n):\n    pass\n+x     return 1\n",
            "main.py": "import lib\n+y import os\nlib.f(\n    1,\n-b     2,\n)\n",
        },
    ),
    "ReferenceError": (
        "node main.js",
        {"main.js": "+a const A = 1;\n0;\n+x const X = 1;\n1;\n+y const Y = 1;\n2;\n+b A + 1;\n"},
    ),
    "not a function": (
        "node main.js",
        {
            "lib.js": "+a exports.size = () => 1;\nexports.n = 1;\n+x exports.m = 2;\n",
            "main.js": "const lib = require('./lib');\n+y 1;\n2;\n+b lib.size();\n",
        },
    ),
    "no such export": (
        "node main.mjs",
        {
            "lib.mjs": "+a export const size = 1;\nexport const n = 1;\n+x export const m = 2;\n",
            "main.mjs": "+y 1;\n2;\n+b import { size } from './lib.mjs';\n",
        },
    ),
    "no such module": (
        "node main.js",
        {"size.js": "+a 1;\n", "main.js": "+x 0;\n3;\n+y 1;\n2;\n+b require('./size');\n"},
    ),
}


def cases():
    for name, (command, _) in ERRORS.items():
        marks = [] if command == PYTHON else [pytest.mark.slow, needs(command.split()[0])]
        yield pytest.param(name, marks=marks)


@pytest.mark.parametrize("name", list(cases()))
def test_the_first_guess_is_the_pair(repo, name):
    command, files = ERRORS[name]
    diff = Marked(repo, files)
    diff.write("ax")
    done = subprocess.run(command, shell=True, cwd=repo.root, capture_output=True, text=True)
    output = (done.stdout + done.stderr).replace(f"{repo.root}/", "")
    failure = FailureReader(diff.changes.paths, "").read(output, done.returncode)
    first, *_ = diff.hints.mismatches(diff.subset("ax"), failure)
    assert (diff.named(first.reverted), diff.named(first.applied)) == ("a", "b"), output
