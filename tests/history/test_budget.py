import re

from hypothesis import given
from hypothesis import strategies as st

from git_diffbisect.history.commits import Commit
from git_diffbisect.history.records.index import Decision, Status
from git_diffbisect.history.records.section import section
from git_diffbisect.history.records.survey import PathFacts

COMMIT = Commit("0" * 40, "Author", "2026-01-01", "Subject")


def facts(lengths):
    def record(number, sizes):
        limits = [("Ruled-out", f"{number}.{n} | " + "x" * size) for n, size in enumerate(sizes)]
        trailers = (("Verified", "less important"), *limits)
        return Decision(f"r-{number:06}", COMMIT, number, trailers, Status.ACTIVE, False)

    return PathFacts("a", [record(*pair) for pair in enumerate(lengths)], [], 1, False)


@given(
    st.lists(st.lists(st.integers(1, 400), min_size=1, max_size=3), min_size=1, max_size=40),
    st.integers(1, 900),
)
def test_the_budget_holds_and_breadth_comes_first(lengths, budget):
    known = facts(lengths)
    result = section(known, budget)
    assert len(result.text) <= 4 * budget
    for record in result.records:
        start = re.escape(record.trailers[1][1][:24])
        assert re.search(rf"^> {record.id} (Ruled-out: )?{start}", result.text, re.MULTILINE)
    assert len(result.records) + result.omitted_records == len(lengths)
    assert not (result.omitted_records and "\n>   " in result.text)
    assert bool(result.omitted) == (result.text != section(known, 0).text)


def test_eighty_records_fit_the_default_budget_and_the_cuts_are_counted():
    result = section(facts([[200, 200]] * 80), 800)
    assert len(result.records) == 80
    assert result.text.splitlines()[1] == "Ruled-out:"
    assert result.text.splitlines()[-1] == "240 lines omitted, 80 shortened; see `why --budget 0`"


def test_one_huge_statement_does_not_starve_the_others():
    text = section(facts([[9000], [100, 100]]), 800).text
    assert f"1.1 | {'x' * 100}\n" in text and f"0.0 | {'x' * 2000}" in text
