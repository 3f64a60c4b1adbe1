"""`report validate`, `report compare` and `report replay`."""

import json
import shutil
from codecs import BOM_UTF8
from pathlib import Path

import pytest
from probe.engines import IMAGE
from reduce.harness import snapshot

pytestmark = pytest.mark.slow

VERSION_1 = Path(__file__).with_name("version-1")


@pytest.fixture
def saved(project):
    """A report as the first release wrote it. It must open for ever: never write it again."""
    shutil.copytree(VERSION_1, project.home, dirs_exist_ok=True)
    return project


@pytest.fixture
def run_report(repo, project):
    repo.commit({"a": "fine\n", "b": "fine\n"})
    repo.write({"a": "BUG\n", "b": "better\n"})
    path = project.home / "run.json"
    path.write_text(json.dumps(repo.search("--", "sh", "-c", "! grep BUG a")))
    return path


def validate(project, *args, **options):
    return project.cli("report", "validate", project.report_path, *args, **options)


def test_a_version_1_report_still_opens(saved):
    result = json.loads(validate(saved, "--payload", "payload", "--json").stdout)
    assert (result["valid"], result["kind"], result["payloadChecked"]) == (True, "reduction", True)
    assert "recurred" in saved.replay("--yes").stdout


def test_a_released_report_with_a_holdout_and_a_variable_still_opens(saved):
    report, payload = "certified.diffbisect/report.json", ("--payload", "certified")
    assert "matches its fingerprint" in saved.cli("report", "validate", report, *payload).stdout
    table = saved.cli("report", "compare", "--format=json", saved.report_path, report).stdout
    assert [row["runs"] for row in json.loads(table)["rows"]] == [8, 20]
    done = saved.cli("report", "replay", report, *payload, "--env", "SECRET=another", "--yes")
    assert "Lacks:     node_modules" in done.stdout
    assert "The failure recurred." in done.stdout


def test_keys_of_a_later_release_and_windows_line_ends_do_no_harm(saved):
    text = json.dumps(
        saved.report | {"later": 1, "probes": 8.0, "borrowed": ["not UTF-8 \udcff"]}, indent=1
    ).replace("\n", "\r\n")
    saved.report_path.write_bytes(BOM_UTF8 + text.encode())
    saved.replay("--yes")


@pytest.mark.parametrize(
    "change",
    [
        lambda file: file.write_bytes(file.read_bytes().replace(b"7", b"8")),
        lambda file: file.chmod(0o755),
        lambda file: file.rename(file.with_name("moved")),
        lambda file: file.with_name("added").touch(),
    ],
)
def test_a_changed_payload_is_noticed(saved, change):
    change(saved.payload / "limits.txt")
    error = json.loads(validate(saved, "--payload", "payload", "--json", exits=1).stdout)["error"]
    assert error["code"] == "payload-mismatch"
    assert "fingerprint" in saved.replay("--yes", exits=2).stderr


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "cut short"),
        ((VERSION_1 / "payload.diffbisect/report.json").read_bytes()[:300], "cut short"),
        (b"\x89PNG\xff", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"[]", "no report of"),
        (b'{"name": "a package"}', "no report of"),
        (b'{"schemaVersion": 1, "paths": []}', "no report of"),
        (b'{"schemaVersion": 2, "kind": "reduction"}', "upgrade"),
        (b'{"schemaVersion": 1, "kind": "reduction"}', "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_truncated_or_foreign_file_gets_a_clear_error(saved, content, words):
    saved.report_path.write_bytes(content)
    assert words in validate(saved, exits=2).stderr


@pytest.mark.parametrize(
    "changes",
    [
        {"command": []},
        {"command": ["a\0b"]},
        {"command": ["\ud800"]},
        {"timeout": float("nan")},
        {"probes": 1e30},
        {"\udcff": 1},
        {"status": "stopped"},
        {"backend": {"name": "docker"}},
        {"backend": {"name": "docker", "image": "--help"}},
        {"oracle": {"match": "("}},
        {"oracle": {"hang": True}},
        {"oracle": {"outputs": []}},
    ],
    ids=ascii,
)
def test_a_damaged_report_is_neither_valid_nor_replayed(saved, changes):
    saved.edit_report(**changes | {"oracle": saved.report["oracle"] | changes.get("oracle", {})})
    assert saved.replay(exits=2).stdout == ""
    validate(saved, exits=2)


def test_nothing_runs_without_yes_and_what_is_shown_cannot_steer_a_terminal(saved):
    mark = saved.home / "ran"
    saved.edit_report(command=["touch", str(mark), "\x1b[2K\rls\n"], setup=f"touch {mark}")
    validate(saved, "--payload", "payload")
    done = saved.replay(exits=2)
    assert f"Command:   touch {mark} '\\x1b[2K\\rls\\n'\n" in done.stdout
    assert f"Setup:     touch {mark}\n" in done.stdout
    assert "--yes" in done.stderr
    assert not mark.exists()


def test_a_replay_runs_in_a_copy(saved):
    saved.edit_report(command=["sh", "-c", "sh check.sh; code=$?; rm ./*; exit $code"])
    before = snapshot(saved.payload)
    saved.replay("--yes")
    assert snapshot(saved.payload) == before


@pytest.mark.parametrize(
    "command", ["true", "echo 'error: another'; exit 1", "sh check.sh; exit 9"]
)
def test_a_pass_or_another_failure_is_no_recurrence(saved, command):
    saved.edit_report(command=["sh", "-c", command])
    assert "did not recur in 2 runs" in saved.replay("--yes", "--runs", "2", exits=1).stderr


def test_a_report_chooses_its_container_but_not_the_network(saved):
    saved.edit_report(backend={"name": "podman", "image": IMAGE, "network": "host"})
    shown = saved.replay(exits=2).stdout
    assert f"podman, image {IMAGE}, network none (the report had --network host)" in shown
    assert "no sandbox (made on podman)" in saved.replay("--yes", "--backend", "host").stdout


def test_a_run_report_validates_and_compares_but_has_no_payload(saved, run_report):
    assert "valid run report" in saved.cli("report", "validate", run_report).stdout
    saved.cli("report", "validate", run_report, "--payload", "payload", exits=2)
    saved.cli("report", "replay", run_report, "--payload", "payload", exits=2)
    table = saved.cli("report", "compare", "--format=json", run_report, run_report).stdout
    rows, warnings = json.loads(table)["rows"], json.loads(table)["warnings"]
    assert (rows[1]["hunks"], rows[1]["culprits"], rows[1]["deltas"]["runs"]) == (2, 1, 0)
    assert not warnings
    mixed = saved.cli("report", "compare", run_report, saved.report_path).stdout
    assert "The kind differs" in mixed
    assert "BUG" not in mixed


@pytest.fixture
def three(saved):
    for name, size in (("c", 500), ("a", 300), ("b", 1400)):
        report = saved.report | {"after": {"files": 2, "bytes": size}}
        (saved.home / name).write_text(json.dumps(report))
    return lambda *args, **options: saved.cli("report", "compare", "c", "a", *args, **options)


def test_rows_come_in_the_given_order_with_deltas(three):
    table = json.loads(three("b", "--format", "json").stdout)
    rows = [(row["label"], row["bytes"], row["deltas"].get("bytes")) for row in table["rows"]]
    assert rows == [("report 1", 500, None), ("report 2", 300, -200), ("report 3", 1400, 1100)]
    assert table["warnings"] == []
    headings, *lines = three("b").stdout.splitlines()
    assert headings.split()[:3] == ["Report", "Kind", "Status"]
    assert "1,400 (+1,100)" in lines[2]


def test_labels_stay_text(three):
    labels = "--label", "a|b <i>", "--label", "\x1b[2J"
    assert "\n| a\\|b \\<i\\> | reduction |" in three(*labels, "--format", "markdown").stdout
    assert "\n\\x1b[2J  reduction" in three(*labels).stdout
    assert "once for each" in three("b", *labels, exits=2).stderr


@pytest.mark.parametrize("layout", ["text", "markdown", "json"])
def test_differing_contexts_are_named_and_never_quoted(saved, three, layout):
    oracle = saved.report["oracle"] | {"match": "private", "summary": "private"}
    backend = {"name": "docker", "image": "private"}
    saved.edit_report(command=["private"], oracle=oracle, backend=backend, environment=["private"])
    done = three(saved.report_path, "--format", layout)
    for name in ("command", "oracle", "failure", "backend", "set of environment names"):
        assert f"The {name} differs" in done.stdout
    for secret in ("private", "check.sh", "limit", "payload", str(saved.home)):
        assert secret not in done.stdout + done.stderr
