"""One slip, amid a move, a reordering, renames and another layout, in each language."""

from dataclasses import dataclass, field
from string import Template

import pytest
from support import needs

STEPS = 8
SLIP = 5


@dataclass
class Project:
    command: str
    paths: tuple[str, str]  # of the library, on base and on full
    library: str
    function: str
    others: dict[str, str]
    moved: dict[str, str] = field(default_factory=dict)  # the files that the move changes

    def text(self, is_full, slip=None):
        names = {"x": "amount", "y": "left"} if is_full else {"x": "total", "y": "rest"}
        numbers = sorted(range(STEPS), reverse=is_full)
        stem = "charge" if is_full else "fee"
        functions = [
            Template(self.function).safe_substitute(
                names, name=f"{stem}{n}", n=n, limit=50 - n, test=">" if n == slip else ">="
            )
            for n in numbers
        ]
        calls = " + ".join(f"{stem}{n}(50)" for n in range(STEPS))
        text = Template(self.library).safe_substitute(functions="\n".join(functions), calls=calls)
        return text.replace("    ", "\t") if is_full else text


BRACED = """ {
    $let $y = $x - $n;
    if ($y $test $limit) {
        return 0;
    }
    return $y + $n;
}
"""


def braced(header, let):
    return header + BRACED.replace("$let", let)


PROJECTS = {
    "go": Project(
        "go test ./...",
        ("shop.go", "fees.go"),
        "package shop\n\n$functions\nfunc All() int { return $calls }\n",
        "func $name($x int) int {\n    $y := $x - $n\n    if $y $test $limit {\n        return 0\n"
        "    }\n    return $y + $n\n}\n",
        {
            "go.mod": "module shop\n\ngo 1.19\n",
            "shop_test.go": 'package shop\n\nimport "testing"\n\n'
            'func TestAll(t *testing.T) {\n\tif All() != 0 {\n\t\tt.Fatal("charged")\n\t}\n}\n',
        },
        moved={"shop.go": "package shop\n"},
    ),
    "cargo": Project(
        "cargo test --offline",
        ("src/lib.rs", "src/fees.rs"),
        "$functions\npub fn all() -> i32 { $calls }\n",
        "fn $name($x: i32) -> i32 {\n    let $y = $x - $n;\n    if $y $test $limit {\n"
        "        return 0;\n    }\n    $y + $n\n}\n",
        {
            ".gitignore": "target\nCargo.lock\n",
            "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
            "tests/all.rs": "#[test]\nfn is_free() {\n    assert_eq!(shop::all(), 0);\n}\n",
        },
        moved={"src/lib.rs": "mod fees;\npub use fees::all;\n"},
    ),
    "ruby": Project(
        "ruby -Ilib test/shop_test.rb",
        ("lib/shop.rb", "lib/fees.rb"),
        "$functions\ndef all\n    $calls\nend\n",
        "def $name($x)\n    $y = $x - $n\n    if $y $test $limit\n        return 0\n    end\n"
        "    $y + $n\nend\n",
        {
            "test/shop_test.rb": "require 'minitest/autorun'\nrequire 'shop'\n\n"
            "class ShopTest < Minitest::Test\n  def test_all\n    assert_equal 0, all\n  end\nend\n"
        },
        moved={"lib/shop.rb": "require 'fees'\n"},
    ),
    "javac": Project(
        "javac -d $TMPDIR *.java && java -ea -cp $TMPDIR ShopTest",
        ("Shop.java", "Fees.java"),
        "class Shop {\n$functions\nstatic int all() { return $calls; }\n}\n",
        braced("static int $name(int $x)", "int"),
        {
            "ShopTest.java": "class ShopTest {\n"
            "  public static void main(String[] words) { assert Shop.all() == 0; }\n}\n"
        },
        moved={"Shop.java": None},
    ),
    "cc": Project(
        "cc *.c -o $TMPDIR/test && $TMPDIR/test",
        ("shop.c", "fees.c"),
        "$functions\nint all(void) { return $calls; }\n",
        braced("static int $name(int $x)", "int"),
        {"test.c": "int all(void);\nint main(void) { return all() != 0; }\n"},
        moved={"shop.c": "extern int all(void);\n"},
    ),
    "c++": Project(
        "c++ *.cpp -o $TMPDIR/test && $TMPDIR/test",
        ("shop.cpp", "fees.cpp"),
        "namespace shop {\n$functions\nint all() { return $calls; }\n}\n",
        braced("static int $name(int $x)", "auto"),
        {"test.cpp": "namespace shop { int all(); }\nint main() { return shop::all() != 0; }\n"},
        moved={"shop.cpp": ""},
    ),
    "php": Project(
        "php test.php",
        ("shop.php", "fees.php"),
        "<?php\n$functions\nfunction all() { return $calls; }\n",
        braced("function $name($x)", "").replace("$x", "$$$x").replace("$y", "$$$y"),
        {"test.php": "<?php\nrequire 'shop.php';\nexit(all() == 0 ? 0 : 1);\n"},
        moved={"shop.php": "<?php\nrequire 'fees.php';\n"},
    ),
    "tsx": Project(
        "tsx --test shop.test.ts",
        ("shop.ts", "fees.ts"),
        "$functions\nexport function all() { return $calls; }\n",
        braced("function $name($x: number): number", "const"),
        {
            "shop.test.ts": "import assert from 'assert';\nimport test from 'node:test';\n"
            "import { all } from './shop';\n\ntest('all', () => assert.equal(all(), 0));\n"
        },
        moved={"shop.ts": "export * from './fees';\n"},
    ),
}


@pytest.mark.parametrize("is_moved", [False, True])
@pytest.mark.parametrize("program", [pytest.param(name, marks=needs(name)) for name in PROJECTS])
def test_only_the_slip_is_reverted(repo, tmp_path, program, is_moved):
    project, patch = PROJECTS[program], tmp_path / "revert.patch"
    path = project.paths[is_moved]
    repo.commit(project.others | {project.paths[0]: project.text(is_full=False)})
    repo.write((project.moved if is_moved else {}) | {path: project.text(is_full=True, slip=SLIP)})
    result = repo.search("--patch", patch, "--", "sh", "-c", project.command)
    repo.git("apply", patch)
    assert (repo.root / path).read_text() == project.text(is_full=True)
    assert result["probes"]["run"] <= 9
