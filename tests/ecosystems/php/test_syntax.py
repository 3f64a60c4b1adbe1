"""PHP's grammar, as the hints and `reduce` use it."""

import pytest
from reduce.harness import Project
from support import needs

from git_diffbisect.ecosystems.outline import Outline
from git_diffbisect.ecosystems.symbols import symbols_of
from git_diffbisect.ecosystems.syntax import is_test_path, language_of

CART = b"""<?php
use Shop\\Money;
use Shop\\Tax as Vat;
class Cart {
    const LIMIT = OTHER;
    public $items;
    function __construct(private $owner) {}
    /** @dataProvider rows */
    function total($rate) { // a remark
        $sum = 0;
    }
}
"""


def test_definitions_and_their_scopes():
    outline = Outline(language_of("src/Cart.php"), CART)
    symbols = symbols_of(outline).definitions
    owners = {found.name: found.owner for found in symbols if not found.function}
    members = dict.fromkeys(b"LIMIT items __construct owner total".split(), b"Cart")
    assert owners == members | dict.fromkeys([b"Money", b"Vat", b"Cart"], b"")
    assert [found.name for found in symbols if found.function] == [b"rate", b"sum"]
    assert outline.function_at(6).called_as == b"Cart"
    assert outline.words & {b"rows", b"remark"} == {b"rows"}


def test_test_code_is_known():
    tests = ["tests/helpers.php", "src/CartTest.php", "Cart/Tests/Stub.php", "bug.phpt"]
    paths = [*tests, "src/Cart.php", "src/Contest.php"]
    assert [path for path in paths if is_test_path(path, paths)] == tests


@needs("php")
@pytest.mark.slow
def test_reduce_takes_out_what_the_failure_does_not_need(tmp_path):
    library = """<?php
use Spare\\Name;
class Spare1 { function spare2() {} }
function go($n) {
    $spare3 = [1, 2]; // spare
    if ($n > 0) {
        throw new LogicException("boom $n");
    }
}
"""
    project = Project(tmp_path)
    project.write({"lib.php": library, "main.php": "<?php require 'lib.php'; go(7);\n"})
    project.reduce("--", "php", "main.php")
    left = project.left["lib.php"]
    assert "spare" not in left.lower()
    assert "if" not in left
    assert 'throw new LogicException("boom $n");' in left
