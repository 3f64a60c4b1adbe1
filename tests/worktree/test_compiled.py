"""make, CMake and cargo, with no wrapper: builds are incremental and never run old code."""

import os
import time

import pytest
from support import culprit_paths, needs
from worktree.kit import culprit_lines, journal, only, sh, snapshot

pytestmark = pytest.mark.slow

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
def test_c_with_a_rename_beside_the_bug(made, isolation):
    made.commit(c_project("scale"))
    made.write(c_project("twice", bug=5))
    sh(made, "make app")
    before = made.state()
    assert culprit_lines(made, made.search("--", "make", "test")) == ["return x + 2;"]
    assert made.state() == before
    compiled_main = ["-o main.o" in run["output"] for run in journal(made)]
    builds_anew = [True, *(run["clean"] for run in journal(made)[1:])]
    assert compiled_main == [isolation == "copy" and is_anew for is_anew in builds_anew]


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
@pytest.mark.parametrize("isolation", ["copy", "auto"], indirect=True)
def test_output_with_a_time_in_the_future_is_built_again(made):
    made.commit(c_project("scale"))
    made.write(c_project("scale", bug=5))
    sh(made, "make app")
    for path in (*made.root.glob("*.o"), made.root / "app"):
        os.utime(path, (time.time() + 3600,) * 2)
    assert culprit_lines(made, made.search("--", "make", "test")) == ["return x + 2;"]


@needs("cmake", "make", "cc")
@only("overlay")
def test_an_outside_build_that_nothing_names_is_not_changed(repo, tmp_path, prober):
    lists = "cmake_minimum_required(VERSION 3.10)\nproject(p C)\nadd_executable(app main.c)\n"
    repo.commit({"CMakeLists.txt": lists, "main.c": "int main(void) { return 0; }\n"})
    sh(repo, "cmake -B ../out/debug")
    before = snapshot(tmp_path)
    prober(repo)("cmake --build ../out/debug && ../out/debug/app")
    assert snapshot(tmp_path) == before


@needs("cmake", "make", "cc")
@pytest.mark.parametrize(
    ("folder", "isolation"),
    [(".", "copy"), ("build", "copy"), ("build", "overlay"), ("../build", "overlay")],
    indirect=["isolation"],
)
def test_a_cmake_build_that_the_user_configured(repo, tmp_path, folder, isolation):
    lists = "cmake_minimum_required(VERSION 3.10)\nproject(p C)\n"
    ignored = "build\nCMakeCache.txt\nCMakeFiles\nMakefile\n*.cmake\napp\n"
    repo.write({"CMakeLists.txt": lists + "add_executable(app main.c scale.c steps.c)\n"})
    repo.commit(c_project("scale") | {".gitignore": ignored})
    repo.write(c_project("scale", bug=5) | {"README": "new\n"})
    sh(repo, f"cmake -B {folder}; cmake --build {folder}")
    before = snapshot(tmp_path)
    result = repo.search("--", "sh", "-c", f"cmake --build {folder} && {folder}/app || exit 1")
    assert culprit_lines(repo, result) == ["return x + 2;"]
    assert snapshot(tmp_path) == before
    if isolation == "overlay":
        assert not any("main.c.o" in run["output"] for run in journal(repo))


@needs("cargo")
@pytest.mark.parametrize("way", ["plain", "variable", "setting", "option", "link", "not yet made"])
def test_cargo_never_builds_into_the_users_folder(repo, tmp_path, monkeypatch, prober, way):
    shared, test = tmp_path / "shared", "cargo test --offline --lib"
    monkeypatch.delenv("CARGO_TARGET_DIR", raising=False)
    manifest = '[package]\nname = "steps"\nversion = "0.1.0"\nedition = "2021"\n'
    repo.commit({".gitignore": "target\nCargo.lock\n", "Cargo.toml": manifest})
    repo.write(rust_project("scale", bug=5))
    if way in ("variable", "not yet made"):
        monkeypatch.setenv("CARGO_TARGET_DIR", str(shared))
    elif way == "setting":
        repo.write({".cargo/config.toml": f'build.target-dir = "{shared}"\n'})
    elif way == "option":
        test += f" --target-dir {shared}"
    elif way == "link":
        shared.mkdir()
        (repo.root / "target").symlink_to(shared)
    if way != "not yet made":
        sh(repo, f"{test} --no-run")
    before, probe = snapshot(tmp_path), prober(repo, build=test)
    candidates = ({}, rust_project("scale"))
    assert [probe.run("true", files).ending for files in candidates] == ["build-failed", "exited"]
    assert snapshot(tmp_path) == before


@needs("cargo")
@only("auto")
def test_rust_with_a_rename_beside_the_bug(repo):
    manifest = '[package]\nname = "steps"\nversion = "0.1.0"\nedition = "2021"\n'
    repo.write({".gitignore": "target\nCargo.lock\n", "Cargo.toml": manifest})
    repo.commit(rust_project("scale"))
    repo.write(rust_project("twice", bug=5))
    assert culprit_lines(repo, repo.search("--", "cargo", "test", "--offline", "--lib")) == [
        "x + 2"
    ]
