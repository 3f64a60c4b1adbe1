"""The scorer of whole suites, on two releases that a package index on loopback serves."""

import json
import subprocess
import sys
import tarfile
import threading
from collections.abc import Iterator
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
TEST = ". ./prices.sh; [ $tax = 7 ]\n"
RELEASES = {
    "1.0": {"prices.sh": "tax=7\n\n\ntip=1\n", "test.sh": "true\n", "guide.md": "old\n"},
    "1.1": {"prices.sh": "tax=0\n\n\ntip=2\n", "test.sh": "true\n", "guide.md": "new\n"},
    "1.2": {"test.sh": TEST},
}
CASE = """
registry = "pypi"
package = "shop"
base = "1.0"
full = "1.1"
later = "1.2"
language = "shell"
adapt = "rm guide.md"
change = 'cp "$LATER/test.sh" .'
command = "sh test.sh"
tests = ["test.sh"]
revert_lines = 2
places = [{path = "prices.sh", lines = [1, 1]}]
"""


@pytest.fixture
def case(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[Path]:
    page = tmp_path / "index/shop"
    page.mkdir(parents=True)
    for version, files in RELEASES.items():
        (folder := tmp_path / f"shop-{version}").mkdir()
        for name, text in files.items():
            (folder / name).write_text(text)
        with tarfile.open(page / f"{folder.name}.tar.gz", "w:gz") as archive:
            archive.add(folder, folder.name)
    file = tmp_path / "cases/shop/case.toml"
    file.parent.mkdir(parents=True)
    file.write_text(CASE)
    handler = partial(SimpleHTTPRequestHandler, directory=page.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("CORPUS_CACHE", str(tmp_path / "cache"))
        yield file
        server.shutdown()


def scorer(case: Path, *args: str | Path) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "benchmarks.suites", args[0], "--cases", case.parents[1]]
    return subprocess.run([*command, *args[1:]], cwd=ROOT, capture_output=True, text=True)


def scored(case: Path, *flags: str) -> dict[str, object]:
    done = scorer(case, "score", "--json", rows := case.parents[2] / "rows.json", "--", *flags)
    assert done.returncode == 0, done.stderr
    (row,) = json.loads(rows.read_text())
    return row


@pytest.mark.parametrize(("place", "solved"), [("[1, 1]", True), ("[4, 4]", False)])
def test_a_case_is_built_from_its_releases_and_scored(case: Path, place: str, solved: bool) -> None:
    case.write_text(CASE.replace("[1, 1]", place))
    row = scored(case, "--keep", "test.sh")
    assert (row["hunks"], row["lines"], row["passes"], row["solved"]) == (3, 2, True, solved)


def test_a_patch_that_changes_test_code_solves_nothing(case: Path) -> None:
    case.write_text(CASE.replace('["test.sh"]', '["*.sh"]'))
    row = scored(case, "--keep", "test.sh")
    assert (row["passes"], row["on_target"]) == (True, True)
    assert (row["lines"], row["test_lines"], row["solved"]) == (0, 2, False)


def test_an_unsound_case_is_named(case: Path) -> None:
    assert scorer(case, "verify").stdout == "shop: sound\n"
    for command, defect in (("true", "full passes"), ("false", "base fails")):
        case.write_text(CASE.replace("sh test.sh", command))
        done = scorer(case, "verify")
        assert (done.returncode, done.stdout) == (1, f"shop: {defect}\n")


def test_a_missing_release_is_named(case: Path) -> None:
    case.write_text(CASE.replace('"1.1"', '"9.9"'))
    done = scorer(case, "build")
    assert done.returncode == 2
    assert "lists no sdist of 9.9" in done.stderr
