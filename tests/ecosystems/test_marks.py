"""Marks under the real compilers, each with its strictest warnings and ending in a crash.

The first column of a listing says what must be learned of that line: + it ran, - it did not,
and ? nothing.
"""

import re
from codecs import BOM_UTF8
from contextlib import closing

import pytest
from ecosystems.one_probe import probe
from support import needs

from git_diffbisect.diff import Changes
from git_diffbisect.diff.sides import freeze
from git_diffbisect.ecosystems.marks import MarkedFiles
from git_diffbisect.git import Repository
from git_diffbisect.subset import EMPTY, Subset
from git_diffbisect.trace import Trace

GO = """\
? package main // import "example/app"
? import "os"
? var limit = 3
- func unused() {}
+ func pick(n int) int {
+ 	if n > limit {
- 		return 1
+ 	} else if n < 0 {
- 		return 2
- 	}
+ 	switch {
+ 	case n == 0:
- 		return 3
+ 	default:
+ 		n++
+ 	}
+ 	later := func() {
- 		n--
- 	}
+ 	_ = later
+ 	return n
+ }
+ func main() {
+ 	os.Clearenv()
+ 	panic(pick(1))
+ }
"""

RUST = """\
? #![no_std]
? #![forbid(unsafe_code, unused, unused_results, unused_qualifications, rust_2018_idioms)]
? const LIMIT: u8 = double(2);
? const fn double(n: u8) -> u8 {
?     if n > 0 { n * 2 } else { 0 }
? }
- pub fn unused() {}
+ pub fn pick<T>(n: u8, _: T) -> u8 {
+     #![allow(clippy::all)]
+     const ONE: u8 = if LIMIT > 0 { 1 } else { 0 };
+     if n > LIMIT {
?         return [0; if true { 1 } else { 2 }][0];
-     }
+     match n {
+         0 => {
-             ONE
-         }
+         _ => {
+             panic!("line {}", line!())
+         }
+     }
+ }
"""

C = """\
? #define _POSIX_C_SOURCE 200112L
? #include <errno.h>
? #include <stdio.h>
? #include <stdlib.h>
? int limit = 3;
? int unused(void);
- int unused(void) { return 0; }
+ static int pick(int n)
+ {
+     int twice = n * 2;
+     if (n == 1) goto inside;
+     if (n > limit) {
-         int more = twice + 1;
-         return more;
+     } else if (n < 0) {
+         n++;
+     inside:
+         n++;
+     }
+     return errno;
+ }
+ int main(void) {
+     errno = 7;
+     fprintf(stderr, "errno %d, line %d", pick(1), __LINE__);
+     abort();
+ }
"""

CPP_HEADER = """\
? #pragma once
? #define API
? constexpr int twice(int n) { return n * 2; }
? class API Box {
? public:
+     Box() : size(twice(2)) {}
?     Box(int n) : size(n) {}
+     int get() const { return size; }
-     void set(int n) { size = n; }
?     int size;
? };
? template <int N>
+ int pick(int n) {
+     constexpr auto half = [](int m) { if (m) { return m / 2; } return 0; };
+     static_assert(half(N) == 2, "");
+     if (n > N) {
-         return 0;
-     }
+     return n;
+ }
"""

JAVA = """\
? public class App {
?     static final int LIMIT = 3;
+     App() {
+         this(pick(1));
+     }
-     App(String unused) {
?         this(0);
-     }
+     App(int n) { super(); }
+     static int pick(int n) {
+         Runnable later = () -> {
-             System.exit(0);
+         };
+         switch (n) {
+             case 0:
+             case 2:
-                 return 0;
+             default:
+                 break;
+         }
+         if (n > LIMIT) {
-             later.run();
-         }
+         return n;
+     }
+     public static void main(String[] arguments) {
+         new App();
+         new Error().printStackTrace();
+         Runtime.getRuntime().halt(9);
+     }
? }
"""

RUBY = """\
? # frozen_string_literal: true
? require "coverage"
? Coverage.start
? def Dir.mkdir(*) = abort("stubbed")
? def empty; end
- def unused
-   1
- end
+ def pick(n)
+   # A comment comes first.
+   text = <<~TEXT
+     text
+   TEXT
+   [].each do
-     n += 1
+   end
+   if n > 3
-     text
+   else
+     warn "line #{__LINE__}, #{"".frozen?}"
+     Process.kill(:KILL, Process.pid)
+   end
+ rescue ArgumentError
-   0
+ end
? pick(1)
"""

PHP = """\
? <?php declare(strict_types=1);
? namespace App;
- function unused() {}
+ function pick(int $n) {
+     if ($n > 3) {
-         return 1;
+     } else {
+         throw new \\Error(implode(array_keys(get_defined_vars())) . ' on line ' . __LINE__);
+     }
+ }
? pick(1);
"""

WARNINGS = "-O2 -Werror -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wredundant-decls"
C_BUILD = f"gcc -std=c89 {WARNINGS} -Wmissing-prototypes -Wnested-externs app.c -o app && ./app"
CPP_BUILD = f"g++ -std=c++17 {WARNINGS} -Wold-style-cast -Wuseless-cast a.cc b.cc -o app && ./app"
CPP_USERS = {
    "a.cc": '#include "box.h"\nint other();\nint main() { throw pick<4>(Box().get()) + other(); }',
    "b.cc": '#include "box.h"\nint other() { return Box().get(); }',
}
RUST_BUILD = "rustc --edition {} --crate-type lib app.rs && rustc -L . main.rs && ./main"
RUST_USER = {"main.rs": "extern crate app;\nfn main() { app::pick(1, ()); }"}
JAVA_BUILD = "javac -Werror -Xlint:all App.java && java App"


def case(tool, *values):
    return pytest.param(*values, id=tool, marks=[needs(tool), pytest.mark.slow])


def source_of(listing):
    return "".join(line[2:] for line in listing.splitlines(keepends=True))


def marked(repo, off=EMPTY):
    repository = Repository.discover(repo.root)
    with closing(Changes(repository, freeze(repository, None, None, False))) as changes:
        return MarkedFiles(changes, off)


def run_marked(repo, command):
    files = marked(repo)
    repo.write({path: file.data for path, file in files.overlay.items()})
    run = probe(repo, command, traced=files.overlay)
    return run, Trace.from_json(files.read(run.trace).to_json())  # as --resume gets it


def as_listing(trace, path, source):
    signs = dict.fromkeys(trace.lines[path], "+") | dict.fromkeys(trace.idle_lines[path], "-")
    lines = enumerate(source.splitlines(keepends=True), 1)
    return "".join(f"{signs.get(number, '?')} {line}" for number, line in lines)


@pytest.mark.parametrize(
    ("path", "listing", "others", "command", "output"),
    [
        case("go", "app.go", GO, {}, "go vet app.go && go run app.go", "app.go:25"),
        case("rustc", "app.rs", RUST, RUST_USER, RUST_BUILD.format(2015), "line 19"),
        case("rustc", "app.rs", RUST, RUST_USER, RUST_BUILD.format(2021), "line 19"),
        case("gcc", "app.c", C, {}, C_BUILD, "errno 7, line 24"),
        case("g++", "box.h", CPP_HEADER, CPP_USERS, CPP_BUILD, "terminate called"),
        case("javac", "App.java", JAVA, {}, JAVA_BUILD, "App.java:28"),
        case("ruby", "app.rb", RUBY, {}, "ruby app.rb", "line 20, true"),
        case("php", "app.php", PHP, {}, "php app.php", "Error: n on line 8"),
    ],
)
def test_a_program_that_crashes_has_said_what_ran(repo, path, listing, others, command, output):
    repo.commit(others)
    repo.write({path: source_of(listing)})
    run, trace = run_marked(repo, command)
    assert output in run.output
    assert as_listing(trace, path, source_of(listing)) == listing


@pytest.mark.slow
@needs("gcc")
def test_a_bom_and_crlf_change_nothing(repo):
    repo.commit()
    repo.write({"app.c": BOM_UTF8 + source_of(C).replace("\n", "\r\n").encode()})
    run, trace = run_marked(repo, C_BUILD)
    assert "errno 7, line 24" in run.output
    assert as_listing(trace, "app.c", source_of(C)) == C


@pytest.mark.slow
@needs("gcc")
def test_a_marked_library_exports_nothing_new(repo):
    repo.commit()
    repo.write({"lib.c": "int one(void) { return 1; }\n"})
    run, _ = run_marked(repo, "gcc -shared -fPIC lib.c -o lib.so && nm -Dj --defined-only lib.so")
    assert run.output.split() == ["one"]


def test_only_changed_functions_of_the_product_are_marked(repo):
    old = "package a\nconst N = 1\nfunc same() {\n}\nfunc changed() {\n\tf(1)\n}\n"
    paths = "a.go", "a_test.go", "testdata/a.go", "a.txt"
    repo.commit(dict.fromkeys([*paths, "constant.go", "deleted.go"], old))
    repo.write(dict.fromkeys(paths, old.replace("\tf(1)\n", "")))
    repo.write({"constant.go": old.replace("N = 1", "N = 2"), "deleted.go": None})
    overlay = marked(repo).overlay
    assert list(overlay) == ["a.go"]
    assert b"same() {\n" in overlay["a.go"].data
    assert b"changed() {\n" not in overlay["a.go"].data


@pytest.mark.slow
@needs("ruby")
def test_nothing_is_said_of_a_language_in_which_no_mark_fired(repo):
    repo.commit()
    function = "def f\n  1\nend\n"
    repo.write({"a.rb": f"{function}f\n", "b.rb": function, "c.c": "int f(void) { return 1; }\n"})
    _, trace = run_marked(repo, "ruby a.rb")
    assert trace.idle_lines == {"a.rb": set(), "b.rb": {1, 2, 3}}
    assert "c.c" not in trace.lines


def test_a_base_that_keeps_a_hunk_says_nothing_of_the_lines_below_it(repo):
    source = "def a\n  {}\nend\n\n{}def b\n  {}\nend\n"
    repo.commit({"lib.rb": source.format(1, "", 1)})
    repo.write({"lib.rb": source.format(2, "KEPT = 1\n", 2)})
    files = marked(repo, off=Subset.of([0, 2]))
    text = files.overlay["lib.rb"].data.decode()
    assert "KEPT" in text
    fired = frozenset(re.findall(r'call\("(\w+)"\)', text))
    assert len(fired) == 2
    assert files.read(Trace(marks=fired)).lines == {"lib.rb": {1, 2, 3}}


@pytest.mark.parametrize(("others", "is_marked"), [(1, True), (4, False)])
def test_a_large_go_package_is_marked_only_if_it_has_many_of_the_hunks(repo, others, is_marked):
    paths = ["large/code.go", *(f"small/code{n}.go" for n in range(others))]
    code = "package p\nfunc f() int { return 1 }\n"
    repo.commit(
        {"large/table.go": "package p\n" + "// row\n" * 40_000} | dict.fromkeys(paths, code)
    )
    repo.write(dict.fromkeys(paths, code.replace("1", "2")))
    repository = Repository.discover(repo.root)
    with closing(Changes(repository, freeze(repository))) as changes:
        assert sorted(MarkedFiles(changes).overlay) == (paths if is_marked else paths[1:])
