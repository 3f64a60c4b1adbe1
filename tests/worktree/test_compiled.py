"""make and cargo, with no wrapper: builds are incremental and never run old code."""

import os
import time

import pytest
from support import culprit_paths, needs
from worktree.kit import culprit_lines, journal, sh

_STEPS = range(8)
# As many are written, it does not know that objects depend on headers, or on itself.
_MAKEFILE = """\
CFLAGS = -Werror=implicit-function-declaration

OBJECTS = $(patsubst %.c,%.o,$(wildcard *.c))

test: app
\t./app

app: $(OBJECTS)
\t$(CC) -o $@ $^
"""
_HOOKED = """\
#include "outer.h"
__attribute__((weak)) int hook(void) { return 0; }
int main(void) { return hook() + STATUS; }
"""


def c_project(name, bug=None):
    def step(n):
        body = f"  x = {name}(x);\n  /**/\n  return x + {1 + (n == bug)};\n"
        return f"int step{n}(int x) {{\n{body}}}\n"

    total = " + ".join(f"step{n}(1)" for n in _STEPS)
    return {
        "scale.h": f"int {name}(int x);\n",
        "scale.c": f'#include "scale.h"\nint {name}(int x) {{ return 2 * x; }}\n',
        "steps.c": '#include "scale.h"\n' + "".join(map(step, _STEPS)),
        "main.c": "#include <assert.h>\n"
        + "".join(f"int step{n}(int);\n" for n in _STEPS)
        + f"int main(void) {{ assert({total} == 24); }}\n",
    }


def rust_project(name, bug=None):
    def step(n):
        body = f"    let x = scale::{name}(x);\n    //\n    x + {1 + (n == bug)}\n"
        return f"pub fn step{n}(x: i32) -> i32 {{\n{body}}}\n"

    total = " + ".join(f"step{n}(1)" for n in _STEPS)
    test = f"#[test]\nfn total() {{\n    assert_eq!({total}, 24);\n}}\n"
    return {
        "src/scale.rs": f"pub fn {name}(x: i32) -> i32 {{\n    2 * x\n}}\n",
        "src/lib.rs": "mod scale;\n" + "".join(map(step, _STEPS)) + test,
    }


@pytest.fixture
def made(repo):
    repo.write({".gitignore": "*.o\napp\n", "Makefile": _MAKEFILE})
    return repo


@needs("make", "cc")
def test_c_with_a_rename_beside_the_bug(made):
    made.commit(c_project("scale"))
    made.write(c_project("twice", bug=5))
    sh(made, "make app")
    before = made.state()
    assert culprit_lines(made, made.search("--", "make", "test")) == ["return x + 2;"]
    assert made.state() == before
    compiled_main = ["-o main.o" in run["output"] for run in journal(made) if not run["clean"]]
    assert compiled_main.count(True) == 1


@needs("make", "cc")
@pytest.mark.parametrize(
    "change",
    [
        {"inner.h": "#define STATUS 1\n"},
        {"Makefile": _MAKEFILE.replace("CFLAGS =", "CFLAGS = -DSTATUS=1")},
        {"hook.c": "int hook(void) { return 1; }\n"},
    ],
    ids=["header", "flags", "added source"],
)
def test_make_runs_no_old_code(made, change):
    made.write({"outer.h": '#include "inner.h"\n', "main.c": _HOOKED})
    made.commit({"inner.h": "#ifndef STATUS\n#define STATUS 0\n#endif\n"})
    made.write(change | {"README": "new\n"})
    sh(made, "make app")
    assert culprit_paths(made.search("--", "make", "test")) == list(change)


@needs("make", "cc")
def test_the_object_of_a_source_that_the_candidate_lacks_is_not_linked(made):
    listed = _MAKEFILE.replace("$(patsubst %.c,%.o,$(wildcard *.c))", "main.o $(wildcard hook.o)")
    made.commit({"Makefile": listed, "outer.h": "#define STATUS 0\n", "main.c": _HOOKED})
    made.write({"hook.c": "int hook(void) { return 1; }\n", "README": "new\n"})
    sh(made, "make hook.o; make app")
    command = "sh", "-c", "test ! -e hook.c || make hook.o; make test"
    assert culprit_paths(made.search("--", *command)) == ["hook.c"]


@needs("make", "cc")
def test_output_with_a_time_in_the_future_is_built_again(made):
    made.commit(c_project("scale"))
    made.write(c_project("scale", bug=5))
    sh(made, "make app")
    for path in (*made.root.glob("*.o"), made.root / "app"):
        os.utime(path, (time.time() + 3600,) * 2)
    assert culprit_lines(made, made.search("--", "make", "test")) == ["return x + 2;"]


@needs("cargo")
@pytest.mark.parametrize("is_shared", [False, True])
def test_rust_with_a_rename_beside_the_bug(repo, tmp_path, monkeypatch, is_shared):
    target = tmp_path / "shared" if is_shared else repo.root / "target"
    monkeypatch.delenv("CARGO_TARGET_DIR", raising=False)
    if is_shared:
        monkeypatch.setenv("CARGO_TARGET_DIR", str(target))
    manifest = '[package]\nname = "steps"\nversion = "0.1.0"\nedition = "2021"\n'
    repo.write({".gitignore": "target\nCargo.lock\n", "Cargo.toml": manifest})
    repo.commit(rust_project("scale"))
    repo.write(rust_project("twice", bug=5))
    sh(repo, "cargo test --offline --lib --no-run")
    before = {path: path.stat().st_mtime_ns for path in target.rglob("*")}
    result = repo.search("--", "cargo", "test", "--offline", "--lib")
    assert culprit_lines(repo, result) == ["x + 2"]
    assert {path: path.stat().st_mtime_ns for path in target.rglob("*")} == before
