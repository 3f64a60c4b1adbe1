"""Tiny projects for the real tools to fail on. `recapture.py` runs them.

Each has the same library, with `add` and `half`, and the same tests: the first checks `add` and
then `half`, the second checks `triple`. A state is a set of edits to the library.
"""

import re
from dataclasses import dataclass

WRONG_ADD = ("a + b", "a - b")
WRONG_HALF = ("n / 2", "n / 4")
WRONG_TRIPLE = ("n * 3", "n * 4")
STATES = {
    "wrong": [WRONG_ADD, WRONG_HALF],
    "moved": [WRONG_ADD, WRONG_HALF],  # and every line is further down, the tests' too
    "value": [("a + b", "a * b"), WRONG_HALF],
    "later": [WRONG_HALF],
    "second": [WRONG_TRIPLE],
    "both": [WRONG_ADD, WRONG_HALF, WRONG_TRIPLE],
    "throws": [("a + b", "refuse(a + b)")],
    "undefined": [("a + b", "a + bonus")],
    "renamed": [("half", "halve")],
    "syntax": [("a + b", "a + + ) b")],
}


@dataclass(frozen=True)
class Project:
    command: str
    library: str
    test: str
    files: dict


def project(command, library, test, others=()):
    return Project(command, library[0], test[0], dict([library, test, *others]))


PYTHON = (
    "calc.py",
    """\
def refuse(n):
    try:
        return {}[n]
    except KeyError as error:
        raise ValueError(f"refused by {object()}") from error
def add(a, b):
    return a + b
def half(n):
    return n / 2
def triple(n):
    return n * 3
""",
)
PYTHON_SCRIPT = (
    "main.py",
    """\
from calc import add, half, triple
assert add(2, 3) == 5, add(2, 3)
assert half(8) == 4, half(8)
assert triple(2) == 6, triple(2)
""",
)
PYTEST = (
    "tests/test_calc.py",
    """\
from calc import add, half, triple
def test_first():
    assert add(2, 3) == 5
    assert half(8) == 4
class TestMore:
    def test_second(self):
        print("tripling")
        assert triple(2) == 6
""",
)
UNITTEST = (
    "test_calc.py",
    """\
import unittest
from calc import add, half, triple
class Calc(unittest.TestCase):
    def test_first(self):
        self.assertEqual(add(2, 3), 5)
        self.assertEqual(half(8), 4)
    def test_second(self):
        self.assertEqual(triple(2), 6)
""",
)

JS = """\
function refuse(n) { throw new RangeError(`refused by pid ${process.pid}`); }
EXPORT add = (a, b) => a + b;
EXPORT half = (n) => n / 2;
EXPORT triple = (n) => n * 3;
"""
CJS = ("lib/calc.js", JS.replace("EXPORT ", "exports."))
ESM = ("lib/calc.mjs", JS.replace("EXPORT", "export const"))
REQUIRE = "const assert = require('assert'), { add, half, triple } = require('./lib/calc.js');\n"
IMPORT = "import assert from 'assert'; import { add, half, triple } from './lib/calc.mjs';\n"
JS_SCRIPT = """\
assert.strictEqual(add(2, 3), 5);
assert.strictEqual(half(8), 4);
assert.strictEqual(triple(2), 6);
"""
JS_SUITE = """\
describe('calc', () => {
  it('first', () => {
    assert.strictEqual(add(2, 3), 5);
    assert.strictEqual(half(8), 4);
  });
  it('second', () => {
    assert.strictEqual(triple(2), 6);
  });
});
"""
EXPECTING = re.sub(r"assert.strictEqual\((.*), ", r"expect(\1).toBe(", JS_SUITE)
NODE_TEST = ("calc.test.js", "const { describe, it } = require('node:test');" + REQUIRE + JS_SUITE)
MOCHA = ("calc.test.js", REQUIRE + JS_SUITE)
JEST = ("calc.test.js", REQUIRE + EXPECTING)
VITEST = ("calc.test.mjs", IMPORT + EXPECTING)
TYPESCRIPT = (
    "lib/calc.ts",
    ESM[1].partition("\n")[2].replace("(a, b)", "(a: number, b: number)"),
)
TYPESCRIPT_MAIN = ("main.ts", "import { add, half } from './lib/calc';\nhalf(add(2, 3));\n")

C = (
    "src/calc.c",
    """\
int add(int a, int b) { return a + b; }
int half(int n) { return n / 2; }
int triple(int n) { return n * 3; }
""",
)
C_MAIN = (
    "main.c",
    """\
#include <assert.h>
int add(int, int), half(int), triple(int);
int main(void) {
    assert(add(2, 3) == 5);
    assert(half(8) == 4);
    assert(triple(2) == 6);
}
""",
)
MAKEFILE = ("Makefile", "test: main\n\t./main\nmain: main.o src/calc.o\n")

RUST = (
    "src/lib.rs",
    """\
pub fn refuse(_: i32) -> i32 { panic!("refused") }
pub fn add(a: i32, b: i32) -> i32 { a + b }
pub fn half(n: i32) -> i32 { n / 2 }
pub fn triple(n: i32) -> i32 { n * 3 }
""",
)
RUST_TEST = (
    "tests/calc.rs",
    """\
use calc::{add, half, triple};
#[test]
fn first() {
    assert_eq!(add(2, 3), 5);
    assert_eq!(half(8), 4);
}
#[test]
fn second() {
    assert_eq!(triple(2), 6);
}
""",
)
CARGO = ("Cargo.toml", '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n')

GO = (
    "calc/calc.go",
    """\
package calc
func refuse(n int) int { panic("refused") }
func add(a, b int) int { return a + b }
func half(n int) int { return n / 2 }
func triple(n int) int { return n * 3 }
""",
)
GO_TEST = (
    "calc/calc_test.go",
    """\
package calc
import "testing"
func TestFirst(t *testing.T) {
    if got := add(2, 3); got != 5 { t.Fatalf("got %d, want 5", got) }
    if got := half(8); got != 4 { t.Fatalf("got %d, want 4", got) }
}
func TestSecond(t *testing.T) {
    t.Run("two", func(t *testing.T) {
        if got := triple(2); got != 6 { t.Errorf("got %d, want 6", got) }
    })
}
""",
)
GO_OTHERS = [("go.mod", "module example.test/shop\ngo 1.19\n"), ("a/calc_test.go", "package a\n")]

JAVA = (
    "src/shop/Calc.java",
    """\
package shop;
class Calc {
    static int refuse(int n) {
        throw new IllegalStateException("refused by " + new Object(), new Error("no"));
    }
    static int add(int a, int b) { return a + b; }
    static int half(int n) { return n / 2; }
    static int triple(int n) { return n * 3; }
}
""",
)
JAVA_MAIN = (
    "src/shop/Main.java",
    """\
package shop;
class Main {
    public static void main(String[] arguments) {
        assert Calc.add(2, 3) == 5 : Calc.add(2, 3);
        assert Calc.half(8) == 4 : Calc.half(8);
        assert Calc.triple(2) == 6 : Calc.triple(2);
    }
}
""",
)
JUNIT = (
    "src/shop/CalcTest.java",
    """\
package shop;
import static org.junit.Assert.assertEquals;
public class CalcTest {
    @org.junit.Test public void first() {
        assertEquals(5, Calc.add(2, 3));
        assertEquals(4, Calc.half(8));
    }
    @org.junit.Test public void second() {
        assertEquals(6, Calc.triple(2));
    }
}
""",
)
JUPITER = (
    JUNIT[0],
    JUNIT[1].replace("org.junit.", "org.junit.jupiter.api.").replace("Assert.", "Assertions."),
)
POM = (
    "pom.xml",
    """\
<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>calc</artifactId><version>1</version>
<properties>
<maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
</properties>
<dependencies><dependency>
<groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.10.2</version>
</dependency></dependencies>
<build><testSourceDirectory>src</testSourceDirectory><plugins>
<plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
<plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
<plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin>
</plugins></build></project>
""",
)
JAVAC = "javac -d . src/shop/*.java"

RUBY = (
    "lib/calc.rb",
    """\
def refuse(n) = raise(ArgumentError, "refused by #{Object.new}")
def add(a, b) = a + b
def half(n) = n / 2
def triple(n) = n * 3
""",
)
RUBY_SCRIPT = (
    "main.rb",
    """\
require_relative "lib/calc"
raise "got #{add(2, 3)}" unless add(2, 3) == 5
raise "got #{half(8)}" unless half(8) == 4
raise "got #{triple(2)}" unless triple(2) == 6
""",
)
MINITEST = (
    "calc_test.rb",
    """\
require "minitest/autorun"
require_relative "lib/calc"
class CalcTest < Minitest::Test
  def test_first
    assert_equal 5, add(2, 3)
    assert_equal 4, half(8)
  end
  def test_second
    assert_equal 6, triple(2)
  end
end
""",
)


def package(script):
    return "package.json", f'{{"name": "calc", "version": "1.0.0", "scripts": {{{script}}}}}'


PROJECTS = {
    **{
        f"python{version}": project(f"python{version} main.py", PYTHON, PYTHON_SCRIPT)
        for version in ("3.8", "3.11", "3.13")
    },
    "unittest3.8": project("python3.8 -m unittest", PYTHON, UNITTEST),
    "unittest3.13": project("python3.13 -m unittest -v", PYTHON, UNITTEST),
    "unittest-f": project("python3.11 -m unittest -f", PYTHON, UNITTEST),
    "pytest": project("python -m pytest --color=yes", PYTHON, PYTEST),
    "pytest-x": project("python -m pytest -qx", PYTHON, PYTEST),
    **{
        f"pytest-{style}": project(f"python -m pytest -q --tb={style}", PYTHON, PYTEST)
        for style in ("short", "native", "line", "no")
    },
    "node-cjs": project("node main.js", CJS, ("main.js", REQUIRE + JS_SCRIPT)),
    "node-esm": project("node main.mjs", ESM, ("main.mjs", IMPORT + JS_SCRIPT)),
    "node-tap": project("node --test --test-reporter=tap", CJS, NODE_TEST),
    "node-spec": project("node --test --test-reporter=spec", CJS, NODE_TEST),
    "jest": project("npm test", CJS, JEST, [package('"test": "jest"')]),
    "vitest": project("vitest run --globals", ESM, VITEST),
    "mocha": project("npm test", CJS, MOCHA, [package('"test": "mocha *.test.js"')]),
    "mocha-bail": project("mocha --bail calc.test.js", CJS, MOCHA),
    "tsc": project("tsc --noEmit main.ts", TYPESCRIPT, TYPESCRIPT_MAIN),
    "tsc-pretty": project("tsc --noEmit --pretty main.ts", TYPESCRIPT, TYPESCRIPT_MAIN),
    "gcc": project("make CC=gcc", C, C_MAIN, [MAKEFILE]),
    "clang": project("make CC=clang", C, C_MAIN, [MAKEFILE]),
    "cargo": project("RUST_BACKTRACE=0 cargo test --offline", RUST, RUST_TEST, [CARGO]),
    "cargo-backtrace": project(
        "RUST_BACKTRACE=1 cargo test -q --offline", RUST, RUST_TEST, [CARGO]
    ),
    "go": project("go test ./...", GO, GO_TEST, GO_OTHERS),
    "go-v": project("go test -v ./...", GO, GO_TEST, GO_OTHERS),
    "java": project(f"{JAVAC} && java -ea shop.Main", JAVA, JAVA_MAIN),
    "junit": project(f"{JAVAC} && java org.junit.runner.JUnitCore shop.CalcTest", JAVA, JUNIT),
    "maven": project("mvn --offline -q -B test", JAVA, JUPITER, [POM]),
    "ruby": project("ruby main.rb", RUBY, RUBY_SCRIPT),
    "minitest": project("ruby calc_test.rb", RUBY, MINITEST),
}
