from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from git_diffbisect.history.records.syntax import paragraphs, trailers

LINES = [
    *("Limit: one", "Limit: one", "Warn : two  ", "Warn:", "X-y:a: b", "Limit: é\u2028x"),
    *("  folded", "\tfolded: too", "plain prose", "some prose: a colon", "", " ", "# comment"),
    *("Signed-off-by: A", "(cherry picked from commit abc)", "---", "http://x", ": x"),
]


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(lines=st.lists(st.sampled_from(LINES), max_size=6), ending=st.sampled_from(["\n", "\r\n"]))
def test_trailers_are_what_git_says(repo, lines, ending):
    message = ending.join(["Subject", "", *lines, ""])
    parsed = repo.git("interpret-trailers", "--parse", "--no-divider", input=message.encode())
    rows = (line.partition(": ") for line in parsed.split("\n") if line)
    _, *body = paragraphs(message)
    found = trailers(body[-1], among_prose=True) if body else []
    assert [(key, value.split()) for key, value in found] == [(k, v.split()) for k, _, v in rows]
