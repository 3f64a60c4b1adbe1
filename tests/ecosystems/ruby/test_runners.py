"""RSpec and minitest, really run."""

import pytest
from ecosystems.one_probe import probe
from support import needs

from git_diffbisect.failure import Comparison, Likeness, Place
from git_diffbisect.failure.results import Test

pytestmark = [needs("ruby", "rspec", "rake", "bundle"), pytest.mark.slow]

CALC = "module Calc\n  def self.add(a, b)\n    a - b\n  end\nend\n"
ODD = 'Calc has (a+) "odd"\\t$name é'
SPECS = {
    "lib/calc.rb": CALC,
    "Gemfile": 'gem "rspec"\ngem "rspec-its"\ngem "rake"\n',
    "Rakefile": 'require "rspec/core/rake_task"\nRSpec::Core::RakeTask.new(:spec)\n',
    ".rspec": "--require spec_helper\n",
    "spec/spec_helper.rb": """\
require "calc"
require "rspec/its"
RSpec.shared_examples("a number") { it("is positive") { expect(subject).to be > 0 } }
""",
    "spec/calc_spec.rb": """\
RSpec.describe Calc do
  it("adds") { expect(Calc.add(2, 3)).to eq(5) }
  it("triples") { Calc.triple(1) }
  it(%(has (a+) "odd"\\t$name é)) { expect("\\xff").to eq("") }
  xit("is skipped") {}
  it("is pending") { pending; raise "not yet" }
  it("is slow", :slow) {}
  describe "the sum" do
    subject { Calc.add(2, 3) }
    it { is_expected.to eq(5) }
    it do
      expect(subject).to be_an(Integer)
    end
    its(:abs) { should eq(5) }
    it_behaves_like "a number"
  end
end
""",
    "spec/other_spec.rb": 'RSpec.describe("Other") { it("works") {} }\n',
}
FAILING = {
    "Calc adds": False,
    "Calc triples": False,
    ODD: False,
    "Calc the sum is_expected.to eq(5)": False,
    "Calc the sum abs should eq(5)": False,
    "Calc the sum behaves like a number is positive": False,
}
PASSING = {"Calc the sum expect(subject).to be_an(Integer)": True, "Other works": True}


def test_rspec_names_examples_alike_after_lines_move(repo):
    repo.write(SPECS)
    full = probe(repo, "bundle exec rake spec", env={"SPEC_OPTS": "--tag ~slow"})
    assert (full.exit_code, full.outcomes) == (1, FAILING | PASSING), full.output
    assert {r.test.suite for r in full.results} == {"spec/calc_spec.rb", "spec/other_spec.rb"}
    assert full.failure("Calc adds").places == (Place("spec/calc_spec.rb", 2),)
    assert not full.failure("Calc adds").broken
    assert full.failure("Calc triples").broken
    assert "triple" in full.failure("Calc triples").names

    moved = SPECS["spec/calc_spec.rb"].replace("    it { is", "    it { 1 }\n    it { is")
    repo.write({"spec/calc_spec.rb": f"\n\n{moved}", "spec/other_spec.rb": "loop {}"})
    again = probe(repo, "rspec --fail-fast", full.focus(*FAILING), prefix="a space")
    assert again.outcomes == FAILING, again.output
    compare = Comparison({"spec/calc_spec.rb"})
    assert {compare(full.failure(n), again.failure(n)) for n in FAILING} == {Likeness.SAME}

    repo.write({"lib/calc.rb": CALC.replace("-", "+")})
    cured = [name for name in FAILING if "sum" in name]
    fixed = probe(repo, "rspec", full.focus(*cured))
    assert (fixed.exit_code, fixed.outcomes) == (0, dict.fromkeys(cured, True))


def test_rspec_focus_keeps_the_users_filters_and_may_leave_nothing(repo):
    repo.write(SPECS)
    focus = (Test("rspec", "spec/calc_spec.rb"),)
    ran = probe(repo, "rspec spec/other_spec.rb && rspec --tag slow", focus)
    assert (ran.exit_code, ran.outcomes) == (0, {"Calc is slow": True})


def test_rspec_reports_a_file_that_does_not_load(repo):
    repo.write(SPECS | {"spec/calc_spec.rb": "RSpec.describe(Calc) { it('a') {}; Missing }"})
    assert probe(repo, "rspec").outcomes == {"spec/calc_spec.rb": False}
    focus = (Test("rspec", "spec/calc_spec.rb", "Calc a"), Test("rspec", "spec/other_spec.rb"))
    ran = probe(repo, "rspec", focus)
    assert (ran.exit_code, ran.outcomes) == (1, {"spec/calc_spec.rb": False, "Other works": True})
    assert ran.failure("spec/calc_spec.rb").names == ("Missing",)
    assert ran.reader.read(ran.output, 1).broken


def test_rspec_reports_a_crash_and_leaves_a_nested_run_alone(repo):
    outer = """RSpec.describe "Outer" do
      it("nests") { expect(`rspec inner.rb`).to include("1 example, 1 failure") }
      it("dies") { Process.kill("KILL", Process.pid) }
    end"""
    repo.write({"spec/a_spec.rb": outer, "inner.rb": "describe('In') { it('x') { raise } }"})
    ran = probe(repo, "rspec", (Test("rspec", "spec/a_spec.rb"),))
    assert ran.outcomes == {"Outer nests": True, "Outer dies": False}


def test_the_report_that_rspec_prints_is_read(repo):
    repo.write(SPECS)
    ran = probe(repo, "rspec --force-color")
    faults = {fault.test: fault for fault in ran.reader.read(ran.output, 1).faults}
    assert len(faults) == len(FAILING)
    adds, triples = faults["Calc adds"], faults["Calc triples"]
    assert adds.is_assertion
    assert "got: -1" in adds.message
    assert [(frame.path, frame.line) for frame in adds.frames] == [("spec/calc_spec.rb", 2)]
    assert (triples.kind, triples.broken, triples.names) == ("NoMethodError", True, ("triple",))


MINITESTS = {
    "lib/calc.rb": CALC,
    "Rakefile": 'require "rake/testtask"\nRake::TestTask.new { _1.pattern = "test/*_test.rb" }\n',
    "test/calc_test.rb": """\
require "minitest/autorun"
require "calc"
module Shared
  def test_shared = pass
end
class CalcTest < Minitest::Test
  include Shared
  parallelize_me!
  def test_adds = assert_equal(5, Calc.add(2, 3))
  def test_triples = Calc.triple(1)
  def test_skipped = skip
  def test_nests = assert_match(/1 failures/, `ruby inner.rb`)
end
describe "A sum" do
  it("is (a+) é") { _(Calc.add(2, 3)).must_equal 5 }
  it { _(1).must_equal 1 }
end
""",
    "test/other_test.rb": "class CalcTest\n  def test_reopened = pass\nend\n",
    "inner.rb": "require 'minitest/autorun'\ndescribe('In') { it('x') { flunk } }",
}


def test_minitest_is_reported_and_focused_behind_rake(repo):
    repo.write(MINITESTS)
    full = probe(repo, "rake test")
    assert full.outcomes == {
        "CalcTest#test_adds": False,
        "CalcTest#test_triples": False,
        "CalcTest#test_shared": True,
        "CalcTest#test_nests": True,
        "CalcTest#test_reopened": True,
        "A sum#test_is (a+) é": False,
        "A sum#test__(1).must_equal 1": True,
    }, full.output
    assert full.result("CalcTest#test_reopened").test.suite == "test/other_test.rb"
    assert full.failure("CalcTest#test_adds").places == (Place("test/calc_test.rb", 9),)
    assert full.failure("CalcTest#test_adds").faults[0].is_assertion
    assert full.failure("CalcTest#test_triples").broken

    moved = MINITESTS["test/calc_test.rb"].replace('  it("is', '  it("is new") {}\n  it("is')
    repo.write({"test/calc_test.rb": moved, "test/other_test.rb": "loop {}"})
    repo.write({"lib/calc.rb": CALC.replace("-", "+")})
    names = ["CalcTest#test_adds", "CalcTest#test_nests", "A sum#test_is (a+) é"]
    fixed = probe(repo, "rake test", full.focus(*names))
    assert (fixed.exit_code, fixed.outcomes) == (0, dict.fromkeys(names, True))


@pytest.mark.parametrize("command", ["rake test", "ruby -Ilib test/calc_test.rb"])
def test_minitest_reports_a_file_that_does_not_load(repo, command):
    repo.write(MINITESTS | {"lib/calc.rb": "module Calc\n  def (\nend\n"})
    ran = probe(repo, command)
    assert ran.outcomes == {"test/calc_test.rb": False}
    assert ran.failure("test/calc_test.rb").names == ("lib/calc.rb",)


def test_other_ruby_programs_see_no_difference(repo):
    ran = probe(repo, "ruby -e 'p defined?(JSON), $VERBOSE; exit 3'", env={"RUBYOPT": "-w"})
    assert (ran.exit_code, ran.output, ran.results) == (3, "nil\ntrue\n", [])


# The same tests for both runners. ROWS stands for data that the source holds.
ALIKE = """\
require "minitest/autorun" unless defined?(RSpec)
describe "Rows" do
  it("is a twin") { raise "first" }
  it("is a twin") {}
  ENV.fetch("ROWS", "a b c d e f").split.each do |row|
    it("takes #{row}") { exit!(1) if row == "fatal"; raise Interrupt if row == "stop" }
  end
end
"""
both_runners = pytest.mark.parametrize(
    ("command", "prefix"),
    [("rspec --order rand --fail-fast a_spec.rb", "Rows "), ("ruby a_spec.rb", "Rows#test_")],
)


@both_runners
def test_twins_are_numbered_and_a_case_falls_back_on_its_group(repo, command, prefix):
    repo.write({"a_spec.rb": ALIKE})
    whole = probe(repo, command, forgiving=True)
    twin, case = f"{prefix}is a twin", f"{prefix}takes a"
    twins = {twin: False, f"{twin} #2": True}
    assert [test.enclosing for test in whole.focus(twin, case)] == ["", "Rows"]
    for seed in (1, 2, 3):
        assert probe(repo, command, whole.focus(f"{twin} #2"), seed=seed).outcomes == twins
    assert probe(repo, command, whole.focus(case)).outcomes == {case: True}
    renamed = probe(repo, command, whole.focus(case), {"ROWS": "x y"})
    assert renamed.verdicts == [f"ok {prefix}takes x", f"ok {prefix}takes y"]


@both_runners
def test_the_seed_is_pinned_unless_the_user_gave_one(repo, command, prefix):
    def order(seed, own=""):
        ran = probe(repo, f"{command} {own}", seed=seed, forgiving=True)
        assert ran.is_shuffled == (not own)
        return list(ran.outcomes)

    repo.write({"a_spec.rb": ALIKE})
    assert order(1) == order(1) != order(2) == order(1, "--seed 2")


@both_runners
def test_only_a_run_that_reaches_its_end_is_forgiven(repo, command, prefix):
    repo.write({"a_spec.rb": ALIKE})
    ran = probe(repo, f"{command} && exit 7", forgiving=True)
    assert (ran.exit_code, len(ran.results)) == (7, 8)
    assert [str(r.test) for r in ran.results if r.forgiven] == [f"{prefix}is a twin"]
    in_order = "def self.test_order = :alpha"
    for row in ("fatal", "stop"):
        repo.write({"a_spec.rb": ALIKE.replace("  ENV", f"  {in_order}\n  ENV")})
        cut = probe(repo, command.replace("rand", "defined"), env={"ROWS": row}, forgiving=True)
        assert cut.outcomes[f"{prefix}is a twin"] is False
        assert cut.exit_code
        assert not any(result.forgiven for result in cut.results)


def test_rspec_runs_past_a_file_that_does_not_load_and_does_not_forgive_it(repo):
    repo.write({"spec/a_spec.rb": ALIKE, "spec/b_spec.rb": "Missing"})
    ran = probe(repo, "rspec", forgiving=True)
    assert (ran.exit_code, len(ran.results), ran.is_shuffled) == (1, 9, False)
    assert not any(result.forgiven for result in ran.results)
