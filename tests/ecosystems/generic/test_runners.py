"""TAP and JUnit XML, from real programs and from files in the shapes that others write."""

import pytest
from ecosystems.one_probe import probe
from support import culprit_paths, needs

from git_diffbisect.ecosystems.generic.tap import PLAN, UNNAMED, tap_results
from git_diffbisect.failure import Comparison, Likeness, Place


def outcomes(text):
    """The plan of several programs has passed if all of theirs have."""
    results = sorted(tap_results(text, "generic", "TAP"), key=lambda result: not result.passed)
    return {str(result.test): result.passed for result in results}


TAP = r"""building...
TAP version 14
# Subtest: sums
    # Subtest: small
        ok 1 - one \# of many # time=3ms
        1..1
    ok 1 - small
    # Subtest: large
    not ok 2 - large
      ---
      duration_ms: 1.5
      output: |
        ok 9 - quoted
        1..9
      ...
    1..2
not ok 1 - sums
    not ok 1 - inner
    1..1
not ok 2 - later # TODO not written
ok 3 # SKIP no network
ok 4
not ok 5
1..5
"""
TAPE = "TAP version 13\n# adds\nok 1 is equal\nnot ok 2 is equal\n# halves\nok 3 is equal\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            TAP,
            {"sums > small": True, "sums > large": False, UNNAMED: False, PLAN: True},
        ),
        ("1..1\nok 1 a\n1..1\nnot ok 1 b\n", {"a": True, "b": False, PLAN: True}),
        ("ok 1 a\n1..1\nok 1 b\nok 2 c\n1..2\n", dict.fromkeys(["a", "b", "c", PLAN], True)),
        ("1..2\nok a\nnot ok b\nok\n", {"a": True, "b": False, PLAN: True}),
        ("1..3\nok 1 a\nok 2\n", {"a": True, PLAN: False}),
        ("1..1\nok 1 a\nBail out! no database\n", {"a": True, PLAN: False}),
        (f"{TAPE}\n1..3\n# tests 3\n", {"adds": False, "halves": True, PLAN: True}),
        (f"{TAPE}ReferenceError: x\n", {"adds": False, "halves": False}),
        ("TAP version 13\n# seed 71\n1..1\nok 1 a\n", {"a": True, PLAN: True}),
        (
            "not ok 1 - a {\n    not ok 1 - in\n    1..1\n}\nok 2 - b\n1..2\n",
            {"a": False, "b": True, PLAN: True},
        ),
        ("1..2\nok 1 a \\# b\nnot ok 2 a \\# b\n", {"a # b": True, "a # b #2": False, PLAN: True}),
        (
            f"{TAPE}# adds\nok 4\n1..4\n",
            {"adds": False, "halves": True, "adds #2": True, PLAN: True},
        ),
        ("1..0 # skip all\n", {}),
        ("1..10\n", {}),
        ("1..10\nok\n", {}),
        ("ok  \tshop/calc\t0.01s\nok 1 of 2\nnot ok\n", {}),
    ],
)
def test_tap_gives_a_result_for_each_test(text, expected):
    assert outcomes(text) == expected
    assert outcomes("\ufeff" + text.replace("\n", "\r\n")) == expected


@pytest.mark.parametrize(
    "text",
    [
        "TAP version 13\n# adds\nnot ok 1 one\nok 2 fine\nnot ok 3 two\n1..3\n",
        "# Subtest: adds\n  not ok 1 one\n  not ok 2 two\n  1..2\nnot ok 1 adds\n1..1\n",
    ],
)
def test_failed_assertions_are_the_faults_of_their_test(repo, text):
    repo.write({"old.tap": text})
    ran = probe(repo, "cat old.tap")
    assert ran.outcomes == {"adds": False, PLAN: True}
    assert [fault.message for fault in ran.failure("adds").faults] == ["one", "two"]


def test_a_tap_file_is_read_only_if_the_probe_wrote_it(repo):
    repo.write({"old.tap": TAP})
    assert probe(repo, "true").results == []
    result = probe(repo, "cp old.tap new.tap").result("sums > large")
    assert result.test.suite == "new.tap"
    assert result.details == "large\noutput: |\n  ok 9 - quoted\n  1..9"


@needs("bats")
@pytest.mark.slow
def test_bats(repo):
    tests = '@test "adds #1" {\n [ 3 = 4 ]\n}\n@test "skips" {\n skip\n}\n@test "fine" {\n :\n}\n'
    repo.write({"a.bats": tests})
    first = probe(repo, "bats --timing a.bats")
    assert first.outcomes == {"adds #1": False, "fine": True, PLAN: True}
    repo.write({"a.bats": f'@test "new" {{\n :\n}}\n{tests}'})
    moved = probe(repo, "bats --timing a.bats")
    assert (
        Comparison({"a.bats"})(first.failure("adds #1"), moved.failure("adds #1")) is Likeness.SAME
    )


@needs("prove")
def test_prove(repo):
    a = "use Test::More; is 1, 2, 'two'; subtest group => sub { ok 1, 'in'; done_testing };"
    repo.write({"t/a.t": f"{a} done_testing;", "t/b.t": "use Missing;"})
    repo.write({"t/c.t": "use Test::More tests => 1; ok 1;"})
    ran = probe(repo, "prove -v --timer")
    assert {(r.test.suite, r.test.name, r.passed) for r in ran.results} == {
        ("t/a.t", "two", False),
        ("t/a.t", "group", True),
        ("t/a.t", PLAN, True),
        ("t/b.t", PLAN, False),
        ("t/c.t", UNNAMED, True),
        ("t/c.t", PLAN, True),
    }
    assert "expected: '2'" in ran.result("two").details
    assert probe(repo, "prove").results == []


@needs("perl")
@pytest.mark.slow
def test_a_perl_test_that_dies_does_not_abort_the_search(repo):
    test = 'use Test::More; require "./calc.pl"; is add(2, 3), 5, "adds"; done_testing;'
    repo.commit({"calc.pl": "sub add { $_[0] + $_[1] }\n1;\n", "a.t": test})
    repo.write({"calc.pl": "sub add { missing() }\n1;\n", "notes.txt": "new\n"})
    assert culprit_paths(repo.search("--", "perl", "a.t")) == ["calc.pl"]


GRADLE = """<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="shop.CalcTest" tests="4" timestamp="2026-01-01T12:00:00">
  <testcase name="adds()" classname="shop.CalcTest" time="0.02">
    <failure message="java.lang.NoSuchMethodError: 'int shop.Calc.add(int)'" type="">\
java.lang.NoSuchMethodError: 'int shop.Calc.add(int)'
\tat app//shop.CalcTest.adds(CalcTest.java:7)
</failure>
  </testcase>
  <testcase name="é &amp; more" classname="shop.CalcTest"/>
  <testcase name="off()" classname="shop.CalcTest"><skipped/></testcase>
  <system-out><![CDATA[]]></system-out>
</testsuite>
"""
READ = {"shop.CalcTest.adds()": False, "shop.CalcTest.é & more": True}
ENTITIES = '<!DOCTYPE a [<!ENTITY b "c">]><testsuite><testcase name="&b;"/></testsuite>'


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        (GRADLE, READ),
        ("\ufeff" + GRADLE.replace("\n", "\r\n"), READ),
        (GRADLE.replace("UTF-8", "UTF-16").encode("utf-16"), READ),
        (GRADLE.replace("CDATA[", "CDATA[\x1b[31m"), READ),
        (GRADLE[:300], {}),
        (ENTITIES, {}),
        ('<project><testcase name="a"/></project>', {}),
    ],
    ids=["plain", "windows", "utf-16", "colour", "cut", "entities", "other"],
)
def test_junit_xml_is_read_if_it_is_sound(repo, report, expected):
    repo.write({"old.xml": report})
    assert probe(repo, "cp old.xml new.xml").outcomes == expected


def test_a_failure_in_junit_xml_is_read_in_its_own_language(repo):
    repo.write({"old.xml": GRADLE, "src/shop/CalcTest.java": ""})
    failure = probe(repo, "cp old.xml new.xml").failure("shop.CalcTest.adds()")
    assert (failure.broken, failure.places) == (True, (Place("src/shop/CalcTest.java", 7),))


def test_junit_xml_tells_twins_cases_and_checks(repo):
    failed = '<testcase name="a[1]"><failure>one</failure><failure>two</failure></testcase>'
    repo.write({"old.xml": f'<testsuite name="s"><testcase name="a[1]"/>{failed}</testsuite>'})
    ran = probe(repo, "cp old.xml new.xml")
    assert ran.outcomes == {"a[1]": True, "a[1] #2": False}
    assert (ran.result("a[1]").test.enclosing, len(ran.failure("a[1] #2").faults)) == ("a", 2)


def test_files_that_are_no_fresh_report_are_not_read(repo):
    repo.write({"old.xml": GRADLE})
    huge = "(cat old.xml; head -c 40000000 /dev/zero | tr '\\0' ' ') >huge.xml"
    assert probe(repo, f"mkdir resources; cp old.xml resources; {huge}").results == []


@pytest.mark.parametrize("details", ["", "\n# 3 is not 4\n"])
def test_a_failure_in_no_known_language_keeps_its_words(repo, details):
    failure = probe(repo, f"printf '1..1\\nnot ok 1{details}'").failure(UNNAMED)
    assert [fault.message for fault in failure.faults] == [details.strip("\n# ")]
