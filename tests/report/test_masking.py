"""What is made to be shared holds no secret, and is otherwise left as it is."""

import os
from dataclasses import dataclass

import pytest

from git_diffbisect.git import Repository
from git_diffbisect.report.masking import Secrets

TOKEN = "MADEUP-0a1b2c3d4e-kqzvwxyjmn"


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name in set(os.environ) - {"PATH", "HOME", "TMPDIR"}:
        if not name.startswith(("GIT_", "COVERAGE", "PYTEST")):
            monkeypatch.delenv(name)
    given = {"NPM_TOKEN": TOKEN, "DB_PASS": "hunter2", "DB": "mysql://app:p%40ss-word@db/x"}
    harmless = {"POSTGRES_PASSWORD": "postgres", "MAX_TOKENS": "4096", "KEY_FILE": "src/a.py"}
    for name, value in (given | harmless).items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (f"a {TOKEN}{TOKEN} hunter2.", "a ****** ***."),
        ("'MADEUP...xyjmn' MADEUP-0…", "'***...***' ***…"),
        ("MADEUP\n[9,000 bytes left out]\nxyjmn", "***\n[9,000 bytes left out]\n***"),
        ("MADEUP-#-kqzvwxyjmn", "***"),  # as a failure's summary has it
        ("hun\x1b[31mter2\x1b[0m", "***"),
        ("denied: p@ss-word", "denied: ***"),
        ("https://a:b@c@host/x https://t0ken@host", "https://***@host/x https://***@host"),
        ("https://user:clipped-he…", "https://***…"),
        ("https://host/?a=1&access_token=abcdefgh&b", "https://host/?a=1&access_token=***&b"),
        *(
            (text, text)
            for text in (
                "http://host/?key=value postgres 4096 src/a.py \x1b[1mhunter23 MADEUP",
                "git+ssh://git@host/a http://host:80/@scope/a http://host:8080...",
                "https://${USER}:${PASS}@host https://u:%s@host https://host/?token={token}",
            )
        ),
    ],
)
def test_text(text, masked):
    assert Secrets.around(None, ()).masked(text) == masked


@pytest.mark.parametrize(
    "command",
    [
        ("env", "A_SECRET=made up", "x"),
        ("sh", "-c", "A=1 A_SECRET='made up' x"),
        ("x", "--password", "made up"),
        ("sh", "-c", 'x --api-key "made up"'),
        ("x", "-Ddb.password=made up"),
        ("curl", "-H", "Authorization: Bearer 'made up'"),
    ],
)
def test_secrets_of_the_command(command):
    assert Secrets.around(None, command).masked("x: made up x") == "x: *** x"


def test_env_files(repo):
    repo.commit({".gitignore": ".env*\n", "api/a": ""})
    repo.write(
        {
            ".env": 'export A_KEY="line-one\nline-two"\r\nB_TOKEN = second # why\r\nMODE=plain\n',
            "api/.env.local": "SECRET='third'",
            "new/.env": "SECRET=fourth",
            ".env.example": "SECRET=sample",
        }
    )
    secrets = Secrets.around(Repository.discover(repo.root), ())
    assert (
        secrets.masked("line-two second third fourth plain sample") == "*** " * 4 + "plain sample"
    )


def test_any_field_is_masked():
    @dataclass(frozen=True)
    class Later:
        more: object

    masked = Secrets.around(None, ()).masked(Later({TOKEN: [frozenset({TOKEN}), 1]}))
    assert masked == Later({"***": [frozenset({"***"}), 1]})


def test_show_masks_what_only_the_search_knew(repo, say, monkeypatch):
    repo.commit({"a.py": "key = 1\n", "prod.env": "SECRET=MADEUP-old\n"})
    repo.write({"a.py": f"key = '{'x' * 980}{TOKEN}'\n", "prod.env": "SECRET=other\n"})
    check = 'grep -q "= 1" a.py && grep -q old prod.env || { echo "error: $DB_PASS"; exit 1; }'
    assert "hunter2" in say("--", "sh", "-c", check)
    monkeypatch.delenv("NPM_TOKEN")
    monkeypatch.delenv("DB_PASS")
    for option in ("--html=-", "--trailers", "--markdown=-"):
        page = repo.diffbisect("show", option).stdout
        assert "***" in page and "MADEUP" not in page and "hunter2" not in page
    assert "would show a secret" in page
    assert TOKEN in say("show", "--patch", "-")
