"""PHPUnit, really run, and a whole search of a PHP project."""

import pytest
from ecosystems.one_probe import probe
from support import culprit_paths, needs

from git_diffbisect.failure import Place
from git_diffbisect.failure.results import Test

pytestmark = [needs("php", "phpunit"), pytest.mark.slow]

CALC = "<?php\nnamespace Shop;\nfunction add($a, $b) {\n    return $a - $b;\n}\n"


def php_test(name, body):
    head = "<?php namespace Shop; require_once __DIR__ . '/../src/calc.php';"
    source = f"{head}\nclass {name} extends \\PHPUnit\\Framework\\TestCase {{\n{body}\n}}\n"
    return {f"tests/{name}.php": source}


TESTS = php_test(
    "CalcTest",
    """function testAdds() { $this->assertSame(5, add(2, 3)); }
function testAddsZero() { $this->assertSame(2, add(2, 0)); }
function testTriples() { triple(1); }
function testSkipped() { $this->markTestSkipped(); }
function testRisky() {}
function testNests() { $this->assertStringContainsString('Failures: 1', `phpunit tests/In.php`); }
/** @dataProvider rows */
function testRow($n) { $this->assertSame(1, $n); }
static function rows() { return [[1], "(a+)~'|é\\n" => [2]]; }""",
) | php_test("In", "function testIn() { $this->fail(); }")
ADDS, TRIPLES, NESTS = (f"Shop\\CalcTest::test{name}" for name in ("Adds", "Triples", "Nests"))
ROW = 'Shop\\CalcTest::testRow with data set "(a+)~\'|é\n"'


def test_each_test_has_a_result_and_can_be_focused(repo):
    repo.write({"src/calc.php": CALC, **TESTS})
    full = probe(repo, "phpunit --log-junit own.xml tests")
    assert full.outcomes == {
        ADDS: False,
        f"{ADDS}Zero": True,
        TRIPLES: False,
        NESTS: True,
        "Shop\\CalcTest::testRow with data set #0": True,
        ROW: False,
    }, full.output
    assert (repo.root / "own.xml").exists()
    assert full.failure(ADDS).places == (Place("tests/CalcTest.php", 3),)
    assert (full.failure(ADDS).broken, full.failure(TRIPLES).names) == (False, ("triple",))
    assert {f.test: f.broken for f in full.reader.read(full.output, 2).faults}.items() >= {
        (ADDS, False),
        (TRIPLES, True),
    }

    focused = probe(repo, "phpunit tests", full.focus(ADDS, NESTS, ROW), prefix='a "$b')
    row = "Shop\\CalcTest::testRow"
    assert focused.result(ROW).test.enclosing == row
    assert focused.outcomes == {
        ADDS: False,
        NESTS: True,
        ROW: False,
        f"{row} with data set #0": True,
    }
    many = tuple(Test("phpunit", "tests/CalcTest.php", f"{ADDS}{n}") for n in range(2000))
    assert probe(repo, "phpunit tests", many).outcomes == full.outcomes
    nothing = probe(repo, "phpunit tests", (Test("phpunit", "tests/GoneTest.php"),))
    assert (nothing.exit_code, nothing.results) == (0, [])


@pytest.mark.parametrize(
    ("body", "name", "names"),
    [
        ("use Missing;", "tests/ATest.php", ("Missing",)),
        ("function (", "tests/ATest.php", ("tests/ATest.php",)),
        ("/** @dataProvider gone */ function testA() {}", "tests/ATest.php", ()),
        ("function testA() { exit(3); }", "Shop\\ATest::testA", ()),
    ],
)
def test_a_file_that_does_not_load_and_a_crash_have_failed(repo, body, name, names):
    repo.write({"src/calc.php": CALC, **php_test("ATest", body)})
    ran = probe(repo, "phpunit tests")
    assert ran.outcomes == {name: False}, ran.output
    assert ran.failure(name).names[:1] == names


def test_other_scripts_keep_the_users_settings(repo):
    own = {"ini/own.ini": "auto_prepend_file = own.php\n", "own.php": "<?php $own = 'kept';"}
    repo.write(own | {"main.php": "<?php echo $own, $argc; missing();"})
    ran = probe(repo, "php main.php", env={"PHP_INI_SCAN_DIR": "ini"})
    assert ran.output.startswith("kept1")
    assert ran.reader.read(ran.output, ran.exit_code).names == ("missing",)


def test_a_search_names_the_hunk_that_broke_a_test(repo):
    sound = CALC.replace("-", "+")
    adds = "function testAdds() { $this->assertSame(5, add(2, 3)); }"
    repo.commit({"src/calc.php": sound, **php_test("CalcTest", adds)})
    half = "require_once 'src/half.php'; $this->assertSame(4, half(8));"
    repo.write(
        {
            "src/calc.php": CALC,
            "src/half.php": "<?php\nnamespace Shop;\nfunction half($n) { return $n / 2; }\n",
            **php_test("CalcTest", f"{adds}\nfunction testHalves() {{ {half} }}"),
        }
    )
    result = repo.search("--", "phpunit", "tests")
    assert culprit_paths(result) == ["src/calc.php"]
    assert result["tests"]["broken"] == [ADDS]
    assert any(entry["focused"] for entry in result["log"])


@pytest.mark.parametrize("broken", ["function (", "class Cart implements Countable {}"])
def test_a_fatal_error_is_a_failure_and_no_crash(repo, broken):
    sound = CALC.replace("-", "+")
    adds = "function testAdds() { $this->assertSame(5, add(2, 3)); }"
    repo.commit({"src/calc.php": sound, **php_test("CalcTest", adds)})
    repo.write({"src/calc.php": sound + broken, "notes.txt": "new\n"})
    assert culprit_paths(repo.search("--", "phpunit", "tests")) == ["src/calc.php"]


FAILS = 'function testA() { $this->fail("no"); }\n'
PASSES = "function testB() { $this->assertTrue(true); }\n"
SET_UP = "function setUp(): void { throw new \\RuntimeException('no fixture'); }\n"


def with_rows(rows):
    return f"""/** @dataProvider rows */
    function testRow($file) {{ $this->assertNotSame('in/bad.txt', $file); }}
    static function rows() {{ return {rows}; }}"""


def test_an_error_in_a_set_up_fails_the_test(repo):
    once = SET_UP.replace("function setUp", "static function setUpBeforeClass")
    repo.write({"src/calc.php": CALC, **php_test("ATest", SET_UP + PASSES + with_rows("[[1]]"))})
    repo.write(php_test("BTest", once + PASSES) | php_test("CTest", PASSES))
    ran = probe(repo, "phpunit tests")
    failed = [result for result in ran.results if not result.passed]
    assert [str(result.test) for result in failed[:2]] == [
        "Shop\\ATest::testB",
        "Shop\\ATest::testRow with data set #0",
    ]
    assert [result.test.suite for result in failed[2:]] == ["tests/BTest.php"]
    assert all("no fixture" in ran.reader.read_test(result).summary for result in failed)


def test_a_data_set_made_from_a_file_has_one_name_in_any_order(repo):
    def outcomes(rows, focus=None):
        repo.write({"src/calc.php": CALC, **php_test("ATest", with_rows(rows))})
        return probe(repo, "phpunit tests", focus)

    name = 'Shop\\ATest::testRow with data set "in/{}.txt"'.format
    expected = {name("bad"): False, name("good"): True}
    keyed = outcomes("['in/bad.txt' => ['in/bad.txt'], 'in/good.txt' => ['in/good.txt']]")
    assert keyed.outcomes == expected
    for rows in ("[['in/bad.txt'], ['in/good.txt']]", "[['in/good.txt'], ['in/bad.txt']]"):
        assert outcomes(rows, keyed.focus(name("bad"))).outcomes == expected


def test_a_forgiving_run_goes_on_to_other_tests_and_steps(repo):
    others = "function testRisky() {}\nfunction testSkipped() { $this->markTestSkipped(); }"
    repo.write({"src/calc.php": CALC, **php_test("ATest", FAILS + PASSES + others)})
    repo.write(php_test("BTest", SET_UP + PASSES) | php_test("CTest", PASSES))
    ran = probe(repo, "phpunit --stop-on-failure tests && exit 7", forgiving=True)
    assert (ran.exit_code, len(ran.results)) == (7, 4)
    assert all(result.forgiven != result.passed for result in ran.results)
    assert (
        probe(repo, "phpunit tests", ran.focus("Shop\\ATest::testA"), forgiving=True).exit_code == 0
    )
    risky = probe(repo, "phpunit --fail-on-risky --filter Risky tests", forgiving=True)
    assert risky.exit_code == 1


@pytest.mark.parametrize(
    ("body", "setting"),
    [
        ("function testC() { exit(3); }", ""),
        ("function testC() { eval('class C implements \\\\Countable {}'); }", ""),
        ("/** @dataProvider gone */ function testC() {}", ""),
        (PASSES, 'stopOnFailure="true"'),
    ],
)
def test_a_run_that_leaves_tests_out_is_not_forgiven(repo, body, setting):
    repo.write({"src/calc.php": CALC, **php_test("ATest", FAILS + body)})
    repo.write({"phpunit.xml": f"<phpunit {setting}/>"})
    ran = probe(repo, "phpunit tests", forgiving=True)
    assert ran.outcomes["Shop\\ATest::testA"] is False
    assert ran.exit_code
    assert not any(result.forgiven for result in ran.results)
    assert "filter" not in ran.output


@pytest.mark.parametrize("flags", ["--order-by=random", "--order-by defects,random", "-c own.xml"])
def test_the_seed_is_pinned_unless_the_user_gave_one(repo, flags):
    repo.write({"src/calc.php": CALC, **php_test("ATest", PASSES)})
    repo.write({"own.xml": '<phpunit executionOrder="depends,random"/>'})
    for own, seed in [("", 5), ("--random-order-seed 9", 9)]:
        ran = probe(repo, f"phpunit {flags} {own} tests", seed=5)
        assert (f"Seed:   {seed}\n" in ran.output, ran.is_shuffled) == (True, not own)
    assert not probe(repo, "phpunit tests").is_shuffled
