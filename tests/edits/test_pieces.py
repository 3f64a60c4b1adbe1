"""Pieces bring back base's logic, and leave full's layout, names and places."""

import ast
import random

import pytest

from git_diffbisect.diff import Changes, freeze
from git_diffbisect.ecosystems.syntax import language_of
from git_diffbisect.edits import SyntaxAlignment
from git_diffbisect.git import Repository
from git_diffbisect.subset import Subset


@pytest.fixture
def refactored(repo):
    opened = []

    def changes(base, full):
        repo.commit(base)
        repo.write(full)
        repository = Repository.discover(repo.root)
        opened.append(Changes(repository, freeze(repository), align=SyntaxAlignment))
        return opened[-1]

    yield changes
    for each in opened:
        each.close()


def pieces_of(changes):
    return [piece for file in changes.files for piece in changes.aligned(file) or ()]


def reverted(changes, *pieces):
    overlay = changes.overlay(Subset.of(piece.index for piece in pieces))
    return {path: file.data.decode() for path, file in overlay.items()}


# For each language: base, and then full with other names, layout and order, and with one slip.
SLIPS = {
    "py": (
        "def fee(total):\n    rest = total - 1\n    if rest >= 50:\n        return 0\n"
        "    return 5\n\n\ndef name():\n    return 'shop'\n",
        'def name():\n  return "shop"\n\n\ndef fee(total):\n  left = total - 1  # net\n'
        "  if (\n    left > 50\n  ):\n    return 0\n  return 5\n",
    ),
    "js": (
        "function fee(total) {\n    var rest = total - 1;\n    if (rest >= 50) {\n"
        "        return 0;\n    }\n    return 5;\n}\nconst name = () => 'shop';\n",
        'const name = () => "shop"\nfunction fee(t) {\n\tvar r = t - 1\n\tif (r > 50) {\n'
        "\t\treturn 0\n\t}\n\treturn 5\n}\n",
    ),
    "ts": (
        "function fee(total) {\n  const rest = total - 1;\n  return rest >= 50 ? 0 : 5;\n}\n",
        "function fee(sum: number): number {\n    const left: number = sum - 1\n"
        "    return left > 50\n        ? 0\n        : 5\n}\n",
    ),
    "go": (
        "package p\n\nfunc Fee(total int) int {\n\trest := total - 1\n\tif rest >= 50 {\n"
        '\t\treturn 0\n\t}\n\treturn 5\n}\n\nfunc Name() string { return "shop" }\n',
        'package p\n\nfunc Name() string {\n\treturn "shop"\n}\n\nfunc Fee(sum int) int {\n'
        "\tleft := sum - 1\n\tif left > 50 {\n\t\treturn 0\n\t}\n\treturn 5\n}\n",
    ),
    "rs": (
        "impl Shop {\n    fn fee(total: u32) -> u32 {\n        let rest = total - 1;\n"
        "        if rest >= 50 { 0 } else { 5 }\n    }\n    fn id() -> u32 { 1 }\n}\n",
        "impl Shop {\n  fn id() -> u32 {\n    1\n  }\n  fn fee(sum: u32) -> u32 {\n"
        "    let left = sum - 1;\n    if left > 50 {\n      0\n"
        "    } else {\n      5\n    }\n  }\n}\n",
    ),
    "rb": (
        "def fee(total)\n  rest = total - 1\n  return 0 if rest >= 50\n  5\nend\n"
        "def name\n  'shop'\nend\n",
        'def name\n    "shop"\nend\n\ndef fee(sum)\n    left = sum - 1\n'
        "    return 0 if left > 50\n\n    5\nend\n",
    ),
    "java": (
        "class Shop {\n  int rest;\n  int fee(int total) {\n    int rest = total - this.rest;\n"
        "    if (rest >= 50) { return 0; }\n    return 5;\n  }\n}\n",
        "class Shop\n{\n    int fee(int sum)\n    {\n        int left = sum - this.rest;\n"
        "        if (left > 50)\n        {\n            return 0;\n        }\n        return 5;\n"
        "    }\n    int rest;\n}\n",
    ),
    "c": (
        "int fee(int total) {\n  int rest = total - 1;\n  if (rest >= 50) return 0;\n"
        "  return 5;\n}\nint id(void) { return 1; }\n",
        "int\nid(void)\n{\n\treturn 1;\n}\nint\nfee(int sum)\n{\n\tint left = sum - 1;\n"
        "\tif (left > 50)\n\t\treturn 0;\n\treturn (5);\n}\n",
    ),
    "cpp": (
        "namespace s {\nint Shop::fee(int total) {\n  auto rest = total - 1;\n"
        "  return rest >= 50 ? 0 : 5;\n}\n}\n",
        "namespace s\n{\n    int Shop::fee(int sum)\n    {\n        auto left = sum - 1;\n"
        "        return left > 50 ? 0\n                         : 5;\n    }\n}\n",
    ),
    "php": (
        "<?php\nfunction fee($total) {\n  $rest = $total - 1;\n  return $rest >= 50 ? 0 : 5;\n}\n"
        "function name() { return 'shop'; }\n",
        "<?php\nfunction name()\n{\n    return 'shop';\n}\nfunction fee($sum)\n{\n"
        "    $left = $sum - 1;\n\n    return $left > 50 ? 0 : 5;\n}\n",
    ),
}


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("is_moved", [False, True])
@pytest.mark.parametrize("suffix", SLIPS)
def test_the_slip_is_the_only_piece(refactored, suffix, is_moved, ending):
    old, new = SLIPS[suffix][0], SLIPS[suffix][1].replace("\n", ending)
    path = f"{'moved' if is_moved else 'shop'}.{suffix}"
    changes = refactored({f"shop.{suffix}": old}, {f"shop.{suffix}": None, path: new})
    (piece,) = pieces_of(changes)
    assert reverted(changes, piece) == {path: new.replace("> 50", ">= 50")}
    assert changes.naming.named([changes.naming.name(piece)]) == Subset.of([piece.index])


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        pytest.param(
            "def f(a):\n    b = g(a)\n    if b:\n        log(b,\n"
            "            '''x\n    y''')\n    return b\n",
            "def f(a):\n  c = g(a)\n  return c\n",
            "def f(a):\n  c = g(a)\n  if c:\n    log(c,\n      '''x\n    y''')\n  return c\n",
            id="a dropped statement",
        ),
        pytest.param(
            "def f(a):\n    return g(a, strict=True, n=2)\n",
            "def f(x):\n    return g(\n        x,\n        n=2,\n    )\n",
            "def f(x):\n    return g(\n        x,\n        strict=True,\n        n=2,\n    )\n",
            id="a dropped argument",
        ),
        pytest.param(
            "def f(a, b):\n    return (a + b) * 2\n",
            "def f(a, b):\n    return a + b + 2\n",
            "def f(a, b):\n    return (a + b) * 2\n",
            id="an operator that needs brackets",
        ),
        pytest.param(
            "def f(a, b):\n    print(a, b, a, b)\n    return a\n",
            "def f(x, y):\n    print(x, y, x, y)\n    return y\n",
            "def f(x, y):\n    print(x, y, x, y)\n    return x\n",
            id="the wrong variable",
        ),
        pytest.param(
            "def f(a):\n    check(a)\n    a.save()\n    a.close()\n    return 1\n",
            "def f(a):\n    a.save()\n    a.close()\n    check(a)\n    return 1\n",
            "def f(a):\n    check(a)\n    a.save()\n    a.close()\n    return 1\n",
            id="a statement that changed places",
        ),
        pytest.param(
            "def f(a):\n    if a:\n        return 1\n    else:\n        g()\n",
            "def f(a):\n  if a:\n    return 1\n",
            "def f(a):\n  if a:\n    return 1\n  else:\n    g()\n",
            id="a dropped clause",
        ),
        pytest.param(
            "TOP = 9\ndef f(a):\n    return min(a, TOP) - 1\n",
            "MOST = 9\ndef f(a):\n    return min(a, MOST) + 1\n",
            "MOST = 9\ndef f(a):\n    return min(a, MOST) - 1\n",
            id="beside a renamed constant",
        ),
        pytest.param(
            "def old(a):\n    return max(a.x, a.y, 0)\ndef f(a):\n    g()\n    m.old(a)\n",
            "def new(a):\n    return max(a.x, a.y, 0)\ndef f(a):\n    g()\n",
            "def new(a):\n    return max(a.x, a.y, 0)\ndef f(a):\n    g()\n    m.new(a)\n",
            id="a dropped call of a renamed function",
        ),
        pytest.param(
            "from a import *\n",
            "from a import b, c\n",
            "from a import *\n",
            id="a list's first entry",
        ),
        pytest.param(
            "def f(a):\n    g()\n    # The rest.\n    return a\n",
            "def f(a):\n    g()\n    # The rest.\n    # Log it.\n    log(a)\n    return a\n",
            "def f(a):\n    g()\n    # The rest.\n    return a\n",
            id="a new statement below an old comment",
        ),
        pytest.param(
            "def f(a):\n    # The result.\n    return a\n",
            "def f(a):\n    log(a)\n    # The result.\n    return a\n",
            "def f(a):\n    # The result.\n    return a\n",
            id="a new statement above an old comment",
        ),
    ],
)
def test_one_piece_restores(refactored, old, new, expected):
    changes = refactored({"a.py": old}, {"a.py": new})
    (piece,) = pieces_of(changes)
    assert reverted(changes, piece) == {"a.py": expected}


def test_a_member_that_was_pulled_up_has_its_slip_and_can_go_back(refactored):
    def classes(parent, child):
        return f"class A:\n    x = 1\n{parent}class B(A):\n    y = 2\n{child}"

    method = "    def f(self, n):\n        return n >= 1\n"
    old, new = classes("", method), classes(method.replace(">=", ">"), "")
    changes = refactored({"a.py": old}, {"a.py": new})
    (slip,) = (piece for piece in pieces_of(changes) if not piece.piece.is_move)
    assert reverted(changes, slip) == {"a.py": classes(method, "")}
    assert reverted(changes, *pieces_of(changes)) == {"a.py": old}


def test_really_new_code_has_no_pieces(refactored):
    changes = refactored({"a.py": "A = 1\n"}, {"b.py": "def fee(total):\n    return 0\n"})
    assert [changes.aligned(file) for file in changes.files] == [None]


def random_block(dice, depth):
    """Each statement is a line, and the blocks below it with their headers."""

    def value():
        return f"{dice.choice('abc')} {dice.choice('+-*')} {dice.randrange(9)}"

    def statement():
        if depth and dice.random() < 0.4:
            clauses = [f"if {value()}:", "else:"][: dice.randint(1, 2)]
            return [(header, random_block(dice, depth - 1)) for header in clauses]
        return [(dice.choice([f"c = {value()}", f"g({value()}, [a, 'x'])", "return c"]), None)]

    return [statement() for _ in range(dice.randint(1, 4))]


def edited(dice, block):
    kept = [
        [(line, inner and edited(dice, inner)) for line, inner in statement]
        for statement in block
        if dice.random() < 0.85
    ]
    for _ in range(max(dice.random() < 0.4, not kept)):
        kept.insert(dice.randint(0, len(kept)), random_block(dice, 1)[0])
    return kept


def written(block, indent, depth=1):
    return "".join(
        f"{indent * depth}{line}\n" + (written(inner, indent, depth + 1) if inner else "")
        for statement in block
        for line, inner in statement
    )


@pytest.mark.parametrize("seed", range(4))
def test_any_pieces_parse_and_all_of_them_give_base(refactored, seed):
    dice = random.Random(seed)
    bodies = {f"f{n}": random_block(dice, 2) for n in range(25)}
    old = "".join(f"def {name}(a, b, c):\n{written(body, '    ')}" for name, body in bodies.items())
    new = "".join(
        f"def {name}(a, b, c):\n{written(edited(dice, bodies[name]), chr(9))}".replace("'", '"')
        for name in dice.sample(sorted(bodies), len(bodies))
    )
    changes = refactored({"a.py": old}, {"a.py": None, "b.py": new})
    pieces = pieces_of(changes)
    assert len(pieces) > 10
    for _ in range(40):
        chosen = dice.sample(pieces, dice.randint(1, len(pieces)))
        assert language_of("b.py").parses(reverted(changes, *chosen)["b.py"].encode())
    assert all(reverted(changes, piece)["b.py"] != new for piece in pieces)

    def functions(source):
        return {function.name: ast.dump(function) for function in ast.parse(source).body}

    assert functions(reverted(changes, *pieces)["b.py"]) == functions(old)
    assert changes.store(changes.everything | Subset.of(p.index for p in pieces)) == (
        changes.sides.base_tree
    )


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (
            "a.rs",
            "fn next(n: Option<u8>) -> u8 { match n { Some(next) => next, None => 0 } }\n",
            "fn next(n: Option<u8>) -> u8 { match n { Some(v) => { v } None => { 0 } } }\n",
        ),
        ("a.c", "int f(int n) { if (n) return 1; }\n", "int f(int n) { if (n) { return 1; } }\n"),
        ("a.ts", "class A {\n  x = 1;\n  y = 2;\n}\n", "class A {\n  x = 1\n  y = 2\n}\n"),
        (
            "A.java",
            "class A { int f(int size) { return size + size(); } }\n",
            "class A { int f(int n) { return n + size(); } }\n",
        ),
        ("a.rb", "def f(a)\n  a.map { |x| x.x }\nend\n", "def f(a)\n  a.map { |y| y.x }\nend\n"),
    ],
)
def test_what_formatters_and_renames_do_gives_no_piece(refactored, path, old, new):
    assert pieces_of(refactored({path: old}, {path: new})) == []


def test_braces_that_drop_a_result_are_no_layout(refactored):
    old = "const f = (n) => n + 1;\n"
    changes = refactored({"a.js": old}, {"a.js": "const f = (n) => { n + 1 };\n"})
    assert reverted(changes, *pieces_of(changes)) == {"a.js": old}


def test_a_function_that_became_a_method_keeps_its_header(refactored):
    body = (
        "{\n    $rest = strlen(trim($text)) - 1;\n    return $rest >= 50 ? 'long' : 'short';\n}\n"
    )
    new = f"<?php\nclass Text {{\npublic static function kind($text) {body}}}\n"
    changes = refactored(
        {"a.php": f"<?php\nfunction kind($text) {body}"}, {"a.php": new.replace(">= 50", "> 50")}
    )
    assert reverted(changes, *pieces_of(changes)) == {"a.php": new}
