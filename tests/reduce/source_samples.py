"""For each grammar: a file that fails with `boom 7`, in which all that is named spare can go."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sample:
    path: str
    text: str
    command: str
    program: str
    driver: tuple[str, str] | None = None  # a script that the command runs


_JAVASCRIPT = """\
const spare0 = require("os");
// a spare comment
function spare1(a) { return spare0.EOL + a; }
function go(n) {
  const spare2 = [1, 2];
  if (n > 0) {
    throw new Error("boom " + n);
  }
}
module.exports = { go, spare1 };
"""
# No TypeScript compiler is at hand, so grep stands in for one.
_TYPED = """\
import { spare0 } from "./spare";
interface Spare1 { spare: number }
// a spare comment
function spare2(a: Spare1): %s { return %s; }
export function go(n: number): void {
  const spare3: number[] = [1, 2];
  throw new Error("boom 7");
}
"""
_C = """\
#include <stdio.h>
#include <%s> /* spare */
%s
static int spare2(int a) { return a + 1; }
int main(void) {
    int spare3 = spare2(1);
    printf("error: boom %%d\\n", 7);
    return 1;
}
"""

SAMPLES = {
    "python": Sample(
        "lib.py",
        """\
import os as spare0
class Spare1:
    spare: int = 1
def go(n, spare2=None):
    \"\"\"A spare docstring.\"\"\"
    spare3 = [1, 2]
    try:
        if n > 0 or "spare":
            raise ValueError(f"boom {n}")
    finally:
        spare3.clear()
""",
        "python main.py",
        "python",
        ("main.py", "import lib\nlib.go(7)\n"),
    ),
    "javascript": Sample(
        "lib.js",
        _JAVASCRIPT,
        "node main.js",
        "node",
        ("main.js", 'require("./lib").go(7);\n'),
    ),
    "typescript": Sample("lib.ts", _TYPED % ("number", "a.spare"), "! grep -o 'boom 7' *", "grep"),
    "tsx": Sample("lib.tsx", _TYPED % ("Spare1", "<b>{a}</b>"), "! grep -o 'boom 7' *", "grep"),
    "go": Sample(
        "main.go",
        """\
package main

import (
	spare0 "strings"
	"unicode/utf8"
)

// a spare comment
type spare1 struct{ spare int }

func spare2() string { return spare0.ToUpper("a") }

func main() {
	spare3 := spare2()
	defer func() {}()
	println(utf8.ValidString(spare3))
	panic("boom 7")
}
""",
        "go run main.go",
        "go",
    ),
    "rust": Sample(
        "main.rs",
        """\
use std::fmt as spare0;
/// A spare comment
struct Spare1 { spare: u8 }
fn spare2() -> u8 { 1 }
fn main() {
    let spare3 = spare2();
    panic!("boom 7");
}
""",
        "rustc -Awarnings main.rs -o $TMPDIR/a && $TMPDIR/a",
        "rustc",
    ),
    "java": Sample(
        "Main.java",
        """\
import java.util.Spliterator; // spare
class Main {
    static int spare1 = 1;
    static int spare2() { return spare1; }
    public static void main(String[] args) {
        int spare3 = spare2();
        throw new IllegalStateException("boom 7");
    }
}
""",
        "java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC Main.java",
        "javac",
    ),
    "c": Sample(
        "main.c",
        _C % ("string.h", "struct spare1 { int spare; };"),
        "gcc -w main.c -o $TMPDIR/a && $TMPDIR/a",
        "gcc",
    ),
    "c++": Sample(
        "main.cpp",
        _C % ("cstring", "namespace spare0 { class Spare1 { public: int spare; }; }"),
        "g++ -w main.cpp -o $TMPDIR/a && $TMPDIR/a",
        "g++",
    ),
    "ruby": Sample(
        "lib.rb",
        """\
require "set" # spare
class Spare1
  def spare2 = 1
end
def go(n)
  spare3 = [1, 2]
  if n > 0
    raise "boom #{n}"
  end
end
""",
        "ruby --disable-gems main.rb",
        "ruby",
        ("main.rb", 'require_relative "lib"\ngo(7)\n'),
    ),
}
