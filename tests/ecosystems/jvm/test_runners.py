"""JUnit, really run with Debian's jars: by a script, and by Maven from its offline repository."""

import re
import subprocess
from pathlib import Path

import pytest
from ecosystems.one_probe import probe
from support import needs

from git_diffbisect.failure import Comparison, Likeness, Place
from git_diffbisect.failure.results import Test

pytestmark = [needs("javac", "mvn"), pytest.mark.slow]

CALC = "package shop;\npublic class Calc { static int add(int a, int b) { return a - b; } }\n"
IMPORTS = "package shop; import org.junit.*; import org.junit.runner.*; import org.junit.runners.*;"
TESTS = "src/test/java/shop"
JUNIT_4 = {
    "src/main/java/shop/Calc.java": CALC,
    f"{TESTS}/CalcTest.java": IMPORTS
    + """
public class CalcTest {
  @Test public void adds() { Assert.assertEquals(5, Calc.add(2, 3)); }
  @Test public void addsZero() { Assert.assertEquals(2, Calc.add(2, 0)); }
  @Test @Ignore public void ignored() {}
  @Test public void assumes() { Assume.assumeTrue(false); }
}""",
    f"{TESTS}/RowsTest.java": IMPORTS
    + """
@RunWith(Parameterized.class) public class RowsTest {
  @Parameterized.Parameters(name = "{0}")
  public static Object[] rows() { return new Object[] {"", "(a+) \\"b\\"\\n\\u00e9"}; }
  @Parameterized.Parameter public String row;
  @Test public void empty() { Assert.assertTrue(row.isEmpty()); }
}""",
    f"{TESTS}/SetUpTest.java": IMPORTS
    + """
public class SetUpTest {
  @BeforeClass public static void connect() { throw new IllegalStateException("no"); }
  @Test public void never() {}
}""",
}
CRASHING = {
    f"{TESTS}/CalcTest.java": IMPORTS
    + "public class CalcTest { @Test public void adds() { Runtime.getRuntime().halt(9); } }"
}


def script(jars, main):
    paths = ":".join(f"/usr/share/java/{jar}.jar" for jar in jars)
    return (
        f"export CLASSPATH=out:{paths}; mkdir -p out; "
        f"javac -J-XX:TieredStopAtLevel=1 -d out src/*/java/shop/*.java && java {main}"
    )


def junit_core(*classes):
    return script(["junit4", "hamcrest"], " ".join(["org.junit.runner.JUnitCore", *classes]))


@pytest.mark.parametrize(("locale", "letter"), [("C.UTF-8", "é"), ("C", "?")])
def test_junit_core_names_tests_alike_with_and_without_focus(repo, locale, letter):
    repo.write(JUNIT_4)
    command, env = (
        junit_core("shop.CalcTest", "shop.RowsTest", "shop.SetUpTest"),
        {"LC_ALL": locale},
    )
    adds, row = "adds(shop.CalcTest)", f'empty[(a+) "b" {letter}](shop.RowsTest)'
    full = probe(repo, command, env=env)
    failed = {adds: False, row: False, "shop.SetUpTest": False}
    passed = {"addsZero(shop.CalcTest)": True, "empty[](shop.RowsTest)": True}
    assert full.outcomes == failed | passed, full.output
    assert full.failure(adds).places == (Place(f"{TESTS}/CalcTest.java", 3),)

    again = probe(repo, command, full.focus(*failed), env)
    assert (again.exit_code, again.outcomes) == (1, failed), again.output
    assert len(again.results) == 3
    for name in failed:
        assert Comparison(())(full.failure(name), again.failure(name)) is Likeness.SAME


def test_junit_core_is_focused_inside_a_suite_and_may_be_left_with_nothing(repo):
    suite = "@RunWith(Suite.class) @Suite.SuiteClasses({CalcTest.class, SetUpTest.class})"
    repo.write(JUNIT_4 | {f"{TESTS}/All.java": f"{IMPORTS} {suite} public class All {{}}"})
    repo.write({"src/main/java/shop/Calc.java": CALC.replace("-", "+")})
    command = junit_core("shop.RowsTest") + " && java org.junit.runner.JUnitCore shop.All"
    ran = probe(repo, command, (Test("junit", "shop.CalcTest"),))
    assert ran.exit_code == 0, ran.output
    assert ran.outcomes == {"adds(shop.CalcTest)": True, "addsZero(shop.CalcTest)": True}


def test_junit_core_reports_a_crash(repo):
    repo.write(JUNIT_4 | CRASHING)
    ran = probe(repo, junit_core("shop.CalcTest"), (Test("junit", "shop.CalcTest"),))
    assert (ran.exit_code, ran.outcomes) == (9, {"adds(shop.CalcTest)": False})


@pytest.mark.parametrize("option", ["-cp ", "--class-path="])
def test_junit_core_is_focused_with_a_class_path_among_its_arguments(repo, option):
    repo.write(JUNIT_4)
    java = f'&& jars=$CLASSPATH && unset CLASSPATH && java {option}"$jars"'
    command = junit_core("shop.CalcTest").replace("&& java", java)
    ran = probe(repo, command, (Test("junit", "shop.CalcTest", "addsZero(shop.CalcTest)"),))
    assert (ran.exit_code, ran.outcomes) == (0, {"addsZero(shop.CalcTest)": True})


def test_junit_core_runs_everything_where_the_class_path_cannot_be_told(repo):
    repo.write(JUNIT_4)
    java = '&& echo "-cp $CLASSPATH" >options && unset CLASSPATH && java @options'
    command = junit_core("shop.CalcTest").replace("&& java", java)
    ran = probe(repo, command, (Test("junit", "shop.CalcTest", "addsZero(shop.CalcTest)"),))
    assert (ran.exit_code, ran.outcomes) == (1, {"adds(shop.CalcTest)": False})


JUNIT_5 = {
    "src/main/java/shop/Calc.java": CALC,
    f"{TESTS}/CalcTest.java": """package shop; import org.junit.jupiter.api.*;
class CalcTest {
  @Test void adds() { Assertions.assertEquals(5, Calc.add(2, 3)); }
  @Test @DisplayName("adds: zero") void addsZero() {}
  @Test @Disabled void disabled() {}
  @Test void assumes() { Assumptions.assumeTrue(false); }
  @Nested class Inner { @Test void deep() { throw new IllegalStateException(); } }
}""",
}


@pytest.mark.parametrize("theme", ["unicode", "ascii"])
def test_the_launcher_of_junit_5_gives_each_result(repo, theme):
    repo.write(JUNIT_5)
    parts = ["commons", "console", "engine", "launcher", "reporting"]
    jars = [f"junit-platform-{part}" for part in parts]
    jars += [
        "junit-jupiter-api",
        "junit-jupiter-engine",
        "opentest4j",
        "apiguardian-api",
        "picocli",
    ]
    main = f"org.junit.platform.console.ConsoleLauncher -p shop --details-theme {theme}"
    ran = probe(repo, script(jars, main), env={"LC_ALL": "C.UTF-8"})
    assert ran.outcomes == {
        "CalcTest:adds()": False,
        "CalcTest:adds: zero": True,
        "CalcTest:Inner": True,
        "CalcTest:Inner:deep()": False,
    }, ran.output
    assert ran.failure("CalcTest:adds()").places == (Place(f"{TESTS}/CalcTest.java", 3),)
    assert len(ran.reader.read(ran.output, 1).faults) == 2


def maven(repo, group, artifact, version):
    """The command for a project with this one dependency. Maven gets a repository of its own."""
    debian = Path("/usr/share/maven-repo")
    plugins = "".join(
        f"<plugin><artifactId>{plugin.name}</artifactId><version>"
        f"{max((v.name for v in plugin.iterdir()), key=lambda v: [*map(int, v.split('.'))])}"
        "</version></plugin>"
        for name in ("resources", "compiler", "surefire")
        for plugin in [debian / f"org/apache/maven/plugins/maven-{name}-plugin"]
    )
    pom = f"""<project><modelVersion>4.0.0</modelVersion>
    <groupId>shop</groupId><artifactId>calc</artifactId><version>1</version>
    <properties><maven.compiler.source>8</maven.compiler.source>
    <maven.compiler.target>8</maven.compiler.target></properties>
    <dependencies><dependency><groupId>{group}</groupId><artifactId>{artifact}</artifactId>
    <version>{version}</version></dependency></dependencies>
    <build><plugins>{plugins}</plugins></build></project>"""
    repo.write({"pom.xml": pom})
    return f"[ -d ~/m2 ] || cp -rs {debian} ~/m2; mvn --offline -Dmaven.repo.local=$HOME/m2 test"


def test_surefire_is_reported_and_focused(repo):
    repo.write(JUNIT_4)
    command = maven(repo, "junit", "junit", "4.x")
    full = probe(repo, command, env={"LC_ALL": "C.UTF-8"})
    adds, row = "shop.CalcTest.adds", 'shop.RowsTest.empty[(a+) "b"\né]'
    assert full.outcomes == {
        adds: False,
        "shop.CalcTest.addsZero": True,
        "shop.RowsTest.empty[]": True,
        row: False,
        "shop.SetUpTest": False,
    }, full.output
    assert full.failure(adds).places == (Place(f"{TESTS}/CalcTest.java", 3),)
    assert full.result(row).test.enclosing == "shop.RowsTest.empty"

    # The reports of the other classes are still there, and are stale.
    repo.write({"src/main/java/shop/Calc.java": CALC.replace("-", "+")})
    focused = probe(repo, command, full.focus(adds, row), {"LC_ALL": "C.UTF-8"})
    assert focused.outcomes == {adds: True, row: False, "shop.RowsTest.empty[]": True}

    nothing = probe(repo, command, (Test("surefire", "shop.GoneTest"),))
    assert (nothing.exit_code, nothing.results) == (0, [])
    repo.write(CRASHING)
    assert probe(repo, command, full.focus(adds)).outcomes == {"shop.CalcTest": False}


def test_a_search_starts_from_surefires_reports(repo):
    command = maven(repo, "junit", "junit", "4.x")
    calc, test = "src/main/java/shop/Calc.java", f"{TESTS}/CalcTest.java"
    repo.commit({calc: CALC.replace("-", "+"), test: JUNIT_4[test], ".gitignore": "target\n"})
    repo.write({calc: CALC})
    assert subprocess.run(command, shell=True, cwd=repo.root, check=False).returncode
    result = repo.search("--no-trace", "--", "sh", "-c", command)
    assert (result["tests"]["broken"], result["tests"]["fromRecord"]) == (
        ["shop.CalcTest.adds"],
        True,
    )


def test_surefire_focuses_a_nested_class_of_junit_5(repo):
    repo.write(
        JUNIT_5
        | {
            f"{TESTS}/OtherTest.java": JUNIT_5[f"{TESTS}/CalcTest.java"].replace(
                "CalcTest", "OtherTest"
            )
        }
    )
    command = maven(repo, "org.junit.jupiter", "junit-jupiter-engine", "debian")
    full = probe(repo, command)
    deep = "shop.CalcTest$Inner.deep"
    focused = probe(repo, command, full.focus(deep))
    assert focused.outcomes[deep] is False
    assert not any("Other" in name for name in focused.outcomes)


def with_rows(rows):
    source = JUNIT_4[f"{TESTS}/RowsTest.java"]
    return {f"{TESTS}/RowsTest.java": re.sub(r'\{"", .*?"\}', f"{{{rows}}}", source)}


def test_junit_core_numbers_twins_and_replaces_a_case_that_is_gone(repo):
    repo.write(JUNIT_4 | with_rows('"a", "a", ""'))
    command, name = junit_core("shop.RowsTest"), "empty[{}](shop.RowsTest)".format
    focus = probe(repo, command).focus(f"{name('a')} #2")
    assert focus[0].enclosing == "empty(shop.RowsTest)"
    assert probe(repo, command, focus).outcomes == {name("a"): False, f"{name('a')} #2": False}
    repo.write(with_rows('"b", ""'))
    assert probe(repo, command, focus).outcomes == {name("b"): False, name(""): True}


def test_junit_core_forgives_failed_tests_but_no_class_that_cannot_start(repo):
    repo.write(JUNIT_4)
    for classes, code in [("shop.CalcTest", 7), ("shop.CalcTest shop.SetUpTest", 1)]:
        ran = probe(repo, f"{junit_core(classes)} && exit 7", forgiving=True)
        assert (ran.exit_code, ran.result("adds(shop.CalcTest)").forgiven) == (code, code == 7)
