import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from notes import shell

from git_diffbisect.files import Entry, Mode
from git_diffbisect.git import Repository
from git_diffbisect.git.filters import edited, unlike_checkout


@pytest.fixture
def edit(repo):
    """Edit the bytes of a text file whose lines that begin with OUT are stripped."""
    repo.git("config", "filter.strip.clean", "sed /^OUT/d")
    repo.commit({".gitattributes": "file text=auto filter=strip\n"})
    repository = Repository.discover(repo.root)

    def run(disk, new):
        old_id = repository.text("hash-object", "-w", "--path=file", "--stdin", stdin=disk)
        ids = old_id, repository.write_blob(new)
        return edited(repository, disk, *(Entry("file", Mode.REGULAR, name) for name in ids))

    return run


@pytest.mark.parametrize(
    ("disk", "new", "result"),
    [
        (b"BUG\n1\r\n2\n", b"a\n1\n2\n", b"a\n1\r\n2\n"),
        (b"x\r\ny\n1\n", b"a\nb\nc\n1\n", b"a\r\nb\nc\n1\n"),
        (b"1\r\n2\n", b"a\n1\nb\n2\nc\n", b"a\r\n1\r\nb\r\n2\nc\n"),
        (b"1\r\nBUG", b"1\na\nb", b"1\r\na\r\nb"),
        (b"x\nOUT 1\ny\nOUT 2\n", b"", b"OUT 1\nOUT 2\n"),
        (b"OUT\n", b"a\n", b"OUT\na\n"),
        (b"1\nOUT", b"1\na\n", b"1\na\n"),  # no line can follow the last, so this is a checkout
    ],
)
def test_only_the_edited_lines_change(edit, disk, new, result):
    assert edit(disk, new) == result


FATES = st.sampled_from(["stays", "goes", "comes", "stripped"])


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(FATES, st.sampled_from([b"\n", b"\r\n"])), max_size=12))
def test_every_other_line_keeps_its_bytes_and_its_order(edit, rows):
    def lines(*fates):
        return [
            b"%b%d%b" % (b"OUT" if fate == "stripped" else fate.encode(), number, ending)
            for number, (fate, ending) in enumerate(rows)
            if fate in fates
        ]

    disk = b"".join(lines("stays", "goes", "stripped"))
    result = edit(disk, b"".join(lines("stays", "comes")).replace(b"\r", b""))
    others = [line for line in result.splitlines(True) if not line.startswith(b"comes")]
    assert others == lines("stays", "stripped")


def test_the_files_that_a_checkout_would_write_otherwise(repo):
    repo.git("config", "filter.strip.clean", "sed /^OUT/d")
    rules = "* text=auto\n*.bat eol=crlf\n*.nb filter=strip\n"
    same = {"lf": "1\n", "crlf.bat": "1\r\n", "clean.nb": "1\n", "binary": b"\0\r\n"}
    other = {"crlf": "1\r\n", "lf.bat": "1\n", "mixed": "1\n2\r\n", "run.nb": "1\nOUT\n"}
    repo.commit({".gitattributes": rules} | same | other)
    assert unlike_checkout(Repository.discover(repo.root), "HEAD") == list(other)


@pytest.mark.parametrize("bystander", ["1\n", "2\n"])
def test_a_failure_that_git_cannot_see_is_explained(repo, bystander):
    repo.commit({".gitattributes": "* text=auto\n", "t.sh": "true\n", "other": "1\n"})
    repo.write({"t.sh": "true\r\n", "other": bystander})
    message = repo.search(*shell("sh t.sh"), exits=2)["error"]["message"]
    assert "does not store t.sh as on your disk" in message and "line endings" in message
