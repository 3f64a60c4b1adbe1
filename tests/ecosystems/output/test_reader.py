import subprocess
import sys

import pytest
from support import needs

from git_diffbisect.ecosystems.output.reader import FailureReader
from git_diffbisect.failure import Place

PATHS = ["a.c", "src/a.c", "src/deep/b.c", "lib/c.c", "x/twin.c", "y/twin.c", "my lib/é.mjs"]


def run(folder, program, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    done = subprocess.run(
        [program, next(iter(files))],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return FailureReader(files, "").read(done.stdout.replace(f"{folder}/", ""), done.returncode)


@pytest.mark.parametrize(
    ("printed", "start", "path"),
    [
        ("a.c", "", "a.c"),
        ("a.c", "src/", "src/a.c"),
        ("../a.c", "src/", "a.c"),
        ("./deep/b.c", "src/", "src/deep/b.c"),
        ("lib/c.c", "src/", "lib/c.c"),
        ("b.c", "", "src/deep/b.c"),
        ("../../lib/c.c", "", "lib/c.c"),
        ("twin.c", "", None),
        ("/usr/include/a.c", "", None),
        ("vendor/a.c", "", None),
    ],
)
def test_printed_paths_are_resolved(printed, start, path):
    failure = FailureReader(PATHS, start).read(f"{printed}:3:1: error: no\n", 1)
    assert failure.places == ((Place(path, 3),) if path else ())


@pytest.mark.parametrize("slashes", ["//", "///"])
def test_file_urls_are_resolved(slashes):
    output = f"Error: no\n    at f (file:{slashes}my%20lib/%C3%A9.mjs:3:1)\n"
    assert FailureReader(PATHS, "src/").read(output, 1).places == (Place("my lib/é.mjs", 3),)


@pytest.mark.parametrize(
    ("code", "broken", "name"),
    [
        ("import lib; lib.gone", True, "gone"),
        ("import lib.gone", True, "lib.gone"),
        ("import lib; lib.f(1)", True, "f"),
        ("import lib; lib.f(size=1)", True, "size"),
        ("import lib; lib.Box()", True, "Box"),
        ("try: import gone\nexcept ImportError: raise OSError('no')", True, "gone"),
        ("raise ExceptionGroup('all', [ValueError('no')])", False, None),
        ("import lib; lib.f().size", False, "size"),
        ("assert 0, \"name 'x' is not defined\"", False, None),
        ("raise ValueError('colour is not defined')", False, "colour"),
        ("eval('1 +')", False, None),
    ],
)
def test_which_python_errors_mean_broken_code(tmp_path, code, broken, name):
    library = "def f(): pass\nclass Box:\n    def __init__(self, size): pass\n"
    failure = run(tmp_path, sys.executable, {"main.py": code, "lib.py": library})
    assert (failure.broken, next(iter(failure.names), None)) == (broken, name)
    assert failure.places[-1].path == "main.py"


def test_a_child_process_is_the_one_that_failed(tmp_path):
    parent = "import subprocess, sys\nsubprocess.check_call([sys.executable, 'lib.py'])"
    failure = run(tmp_path, sys.executable, {"main.py": parent, "lib.py": "{}['size']"})
    assert failure.summary == "lib.py:1: KeyError: 'size'"


@needs("node")
@pytest.mark.parametrize(
    ("code", "broken", "said"),
    [
        ("require('./gone')", True, "Cannot find module './gone'"),
        ("(0, Math.gone)()", True, "is not a function"),
        ("JSON.parse('{')", False, "SyntaxError"),
        ("null.size", False, "TypeError: Cannot read"),
        ("throw 'plain text'", False, "plain text"),
        ("Promise.reject(new RangeError('late'))", False, "RangeError: late"),
        ("console.error(new Error('logged')); throw new Error('fatal')", False, "Error: fatal"),
        ("require('fs').readFileSync('gone')", False, "ENOENT"),
        ("require('assert')(1 > 2)", False, "AssertionError"),
        pytest.param(f"/*{' ' * 5000}*/ gone()", True, "gone is not defined", id="minified"),
    ],
)
def test_which_node_errors_mean_broken_code(tmp_path, code, broken, said):
    failure = run(tmp_path, "node", {"main.js": code})
    assert failure.broken == broken
    assert said in failure.summary
    assert failure.places == (Place("main.js", 1),)


@pytest.mark.parametrize(
    "output",
    [
        "",
        " \r\n\x1b[0m\n",
        "\n> calc@1.0.0 test\n> sh run.sh\n\nnpm error Lifecycle script `test` failed\n",
        "make: *** [Makefile:2: test] Error 1\n",
    ],
)
def test_a_wrapper_alone_is_silence(output):
    failure = FailureReader(["Makefile"], "").read(output, 3)
    assert (failure.is_silent, failure.summary, failure.broken) == (True, "exit code 3", False)


def test_an_unknown_format_still_gives_hints():
    failure = FailureReader(PATHS, "").read("starting\nERROR lib/c.c:7 bad 'total'\x07\n", 1)
    assert failure.places == (Place("lib/c.c", 7),)
    assert failure.names == ("total",)
    assert failure.summary == "ERROR lib/c.c:# bad 'total'\\x07"


@pytest.mark.parametrize("unit", ["a", "9", " ", "a.", "a:1", "at (", "'", "{", "_ ", "got "])
def test_huge_lines_give_a_small_failure(unit):
    output = f'  File "a.py", line 1, in f\nValueError: {unit * 130_000}\n'
    failure = FailureReader(PATHS, "").read(output, 1)
    assert len(failure.summary) <= 140
    assert len(failure.excerpt) <= 4000
    assert failure in {failure}
