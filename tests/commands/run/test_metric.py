"""`--metric` and `--slower` from end to end."""

import pytest
from notes import edit_notes, shell
from support import valid

pytestmark = pytest.mark.slow

SIZE = shell('echo "size 1 so far"; echo "size $(wc -c <notes.txt | tr -d " ")."')
METRIC = "--metric", r"size ([\d.]+)"


def test_every_format_has_the_numbers_and_the_shares(repo):
    edit_notes(repo, {2: "x" * 73, 7: "y" * 33})
    before = repo.state()
    result = repo.search(*METRIC, "--jobs", 2, *SIZE)
    assert repo.state() == before
    valid(result)
    metric = result["metric"]
    assert (result["question"], result["culprits"]) == ("worsened", ["H2", "H7"])
    assert (metric["base"], metric["full"], metric["reverted"]) == (72, 172, 72)
    assert [(each["id"], each["share"]) for each in metric["shares"]] == [("H2", 0.7), ("H7", 0.3)]
    assert result["probes"]["speculative"] == 0
    text, page = (repo.diffbisect("show", *form).stdout for form in ((), ("--html", "-")))
    for words in ("goes from 172 to 72", "Base 72, full 172", "+70, 70% of the difference"):
        assert words in text
        assert words in page
    assert page.count("<circle") == sum("value" in probe for probe in result["log"])


def test_a_culprit_that_hides_a_gain_has_no_more_than_the_whole_difference(repo):
    edit_notes(repo, {2: "x" * 43, 7: ""})
    assert "+40, all of the difference" in repo.diffbisect(*METRIC, *SIZE).stdout


def test_a_search_that_was_cut_short_resumes(repo):
    edit_notes(repo, {6: "larger"})
    assert repo.search(*METRIC, "--max-probes", 9, *SIZE, exits=3)["culprits"] == []
    assert repo.diffbisect("show", "--html", "-").returncode == 0
    assert repo.search("--slower", "--resume", *SIZE, exits=2)["error"]["code"] == "resume-mismatch"
    result = repo.search(*METRIC, "--resume", *SIZE)
    assert (result["culprits"], result["probes"]["resumed"]) == (["H6"], 9)


def test_slower_times_the_command(repo):
    edit_notes(repo, {})
    result = repo.search("--slower", "--max-probes", 1, *shell("sleep 0.2"), exits=3)
    assert result["log"][0]["value"] >= 0.2


def test_lines_of_one_hunk_each_have_their_share(repo):
    repo.commit({"sum.sh": "n=10\necho size $n\n"})
    repo.write({"sum.sh": "n=10\na=1\nn=$((n+30))\nb=2\nn=$((n+10))\necho size $n\n"})
    shares = repo.search(*METRIC, "--lines", "--no-keep", "--", "sh", "sum.sh")["metric"]["shares"]
    assert [(each["id"], each["share"]) for each in shares] == [("H1.2", 0.75), ("H1.4", 0.25)]
    assert "in the witness" not in repo.diffbisect("show").stdout


def test_a_program_that_was_not_rebuilt_is_named(repo):
    repo.commit({".gitignore": "bench\n", "src/bench.sh": "#!/bin/sh\necho size 1\n"})
    repo.write(dict.fromkeys(["src/bench.sh", "src/bench"], "#!/bin/sh\necho size 2\n"))
    (repo.root / "src/bench").chmod(0o755)
    error = repo.search(*METRIC, "--", "./bench", cwd="src", exits=2)["error"]
    assert "such as src/bench: add --build" in error["message"]


def test_a_candidate_that_crashes_is_not_measured(repo):
    edit_notes(repo, {6: "larger"})
    crash = "grep -q 'old 6' notes.txt || grep -q 'new 5' notes.txt || kill -SEGV $$"
    result = repo.search(*METRIC, *shell(f"{crash}; {SIZE[-1]}"))
    assert result["culprits"] == ["H6"]
    assert any("exit 139" in probe.get("reason", "") for probe in result["log"])


def test_a_cache_that_fits_only_full_is_not_timed(repo):
    repo.commit({".gitignore": "cache\n"})
    edit_notes(repo, {})
    (repo.root / "cache").write_bytes((repo.root / "notes.txt").read_bytes())
    command = shell("cmp -s notes.txt cache || { sleep 2; cp notes.txt cache; }")
    _, base = repo.search("--slower", "--max-probes", 2, *command, exits=3)["log"]
    assert base["purpose"] == "base"
    assert base["value"] < 2


@pytest.mark.parametrize(
    ("printed", "value"), [("1,234.5", 1234.5), ("0,125", 0.125), ("2e3", 2000), ("-7.", -7)]
)
def test_numbers_are_read_as_people_print_them(repo, printed, value):
    edit_notes(repo, {})
    command = shell(rf"printf 'n \033[1m{printed}\033[0m\r\n'")
    result = repo.search("--metric", r"^n (\S+)$", "--max-probes", 1, *command, exits=3)
    assert result["log"][0]["value"] == value


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        ((*METRIC, *SIZE), "no-difference", "base gave 72 in 3 runs, and full 72 in 3 runs"),
        ((*METRIC, *shell("echo size")), "full-does-not-fail", "it printed no number"),
        ((*METRIC, *shell("echo size 1; false")), "full-does-not-fail", "must exit 0"),
        (("--slower", *shell("kill -SEGV $$")), "full-does-not-fail", "must exit 0"),
        (("--slower", "--", "no-such-program"), "command-not-found", "no-such-program"),
        (("--metric", "size", *SIZE), "usage", "needs a group"),
        (("--slower", "--flaky", *SIZE), "usage", "--slower and --flaky"),
    ],
)
def test_what_cannot_be_measured_is_refused(repo, args, code, words):
    edit_notes(repo, {})
    error = repo.search(*args, exits=2)["error"]
    assert error["code"] == code
    assert words in error["message"]
