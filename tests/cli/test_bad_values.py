import pytest
from notes import NO_BUG, edit_notes


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("run --match=a{99999999999}", "not a regular expression"),
        ("run --match=(?u)(?a)", "not a regular expression"),
        ("run --flaky --confidence=nan", "not a number"),
        ("run --cpus=inf", "not a number"),
        ("run --timeout=nan", "not a duration"),
        ("run --base=^HEAD", "names no commit"),
        ("reduce --output=../out --holdout-runs=2 --min-holdout-rate=nan", "not a number"),
        ("reduce --output=../loop/out", "--output"),
    ],
)
def test_a_bad_value_is_a_usage_error(repo, tmp_path, args, words):
    edit_notes(repo, {1: "BUG"})
    (tmp_path / "loop").symlink_to("loop")
    done = repo.diffbisect(*args.split(), "--", *NO_BUG)
    assert done.returncode == 2 and words in done.stderr, done.stderr
