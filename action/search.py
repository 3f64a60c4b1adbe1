"""The step of the GitHub Action that finds the base, searches, and tells the runner the result.

The job has already failed, so a search that cannot be made is a warning and not a second failure.
"""

import json
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from git_diffbisect.errors import DiffbisectError, Refusal
from git_diffbisect.git import GitError, Repository, git
from git_diffbisect.report.as_markdown import fenced
from git_diffbisect.report.masking import Secrets
from git_diffbisect.report.store import load_last
from git_diffbisect.text import listed, tail

TITLE = "git diffbisect"
FETCHED = "refs/diffbisect/base"
DEPTHS = (50, 1000, 2**31 - 1)  # the last is git's own number for all of the history
MAX_ANNOTATIONS = 10  # GitHub shows no more errors than this for one step


def main() -> None:
    folder = Path(tempfile.mkdtemp(prefix="diffbisect-", dir=os.environ["RUNNER_TEMP"]))
    # Test output and file names are logged, and must not be taken for workflow commands.
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    typed = ("-c", os.environ["INPUT_COMMAND"], "-c", os.environ["INPUT_OPTIONS"])
    hidden = Secrets.around(None, typed)
    try:
        trust_workspace(folder.with_suffix(".gitconfig"))
        repository = Repository.discover()
        hidden = Secrets.around(repository, typed)
        result = search(merge_base(os.environ["INPUT_BASE"] or base_of_event()), folder, hidden)
        if result["status"] != "error":
            hidden = Secrets.of(repository, load_last(repository))
    except DiffbisectError as error:
        details = {"code": error.code, "message": error.message, "output": tail(error.output)}
        result = {"schemaVersion": 1, "status": "error", "error": details}
    finally:
        print(f"\n::{token}::", flush=True)
    result, patch = hidden.masked(result), folder / "revert.patch"
    if patch.exists() and hidden.are_in(patch.read_bytes()):
        patch.unlink()
        annotate("warning", "revert.patch would show a secret, so it is left out.", title=TITLE)
    (folder / "result.json").write_text(json.dumps(result))
    if result["status"] == "error":
        said = "\n".join([*result["error"]["output"], result["error"]["message"]])
        report = f"### git diffbisect could not search\n\n{fenced(said)}\n"
        (folder / "report.md").write_bytes(report.encode())
        annotate("warning", result["error"]["message"], title="git diffbisect could not search")
    else:
        annotate_culprits(result)
    append("GITHUB_STEP_SUMMARY", (folder / "report.md").read_bytes())
    append("GITHUB_OUTPUT", os.fsencode(f"status={result['status']}\nfolder={folder}\n"))


def trust_workspace(settings: Path) -> None:
    """In a container, the workspace is another user's, and git would refuse it and its submodules.

    Only this step's processes are told. It takes a file, since git before 2.38 heeds no variable.
    """
    if Path().stat().st_uid == os.geteuid():
        return
    own = [f"{os.environ.get('XDG_CONFIG_HOME') or '~/.config'}/git/config", "~/.gitconfig"]
    for path in [given] if (given := os.environ.get("GIT_CONFIG_GLOBAL")) else own:
        text_of("config", f"--file={settings}", "--add", "include.path", os.path.expanduser(path))
    text_of("config", f"--file={settings}", "safe.directory", "*")
    os.environ["GIT_CONFIG_GLOBAL"] = str(settings)


def base_of_event() -> str:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if "pull_request" in event:
        return f"refs/heads/{event['pull_request']['base']['ref']}"
    if "merge_group" in event:
        return str(event["merge_group"]["base_sha"])
    name = event.get("repository", {}).get("default_branch")
    default = f"refs/heads/{name}" if name else "HEAD"
    return str(event.get("before", default)) if event.get("ref") == default else default


def merge_base(base: str) -> str:
    """Fetch ever more of the two histories, until they meet."""
    head = text_of("rev-parse", "HEAD")
    is_shallow = text_of("rev-parse", "--is-shallow-repository") == "true"
    for depth in [[f"--depth={depth}"] for depth in DEPTHS] if is_shallow else [[]]:
        wanted = [f"+{base}:{FETCHED}", *[head] * is_shallow]
        text_of(
            "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *depth, "origin", *wanted
        )
        try:
            return text_of("merge-base", head, FETCHED)
        except GitError:
            continue
    raise Refusal("no-merge-base", f"HEAD and {base} share no history; name another `base`.")


def text_of(*args: str) -> str:
    return os.fsdecode(git(*args, cwd=Path())).strip()


def search(base: str, folder: Path, hidden: Secrets) -> Any:
    """HEAD is the failing side, since the working tree also holds what the failed run left."""
    inputs = {name: os.environ.pop(f"INPUT_{name}") for name in ("COMMAND", "OPTIONS", "BASE")}
    try:
        options = shlex.split(inputs["OPTIONS"])
    except ValueError as error:
        raise Refusal("usage", f"`options` cannot be split into words: {error}.") from error
    # A run that crashed may have written no report.
    if os.path.isfile(report := os.environ.pop("INPUT_FAILED", "")):
        options += ["--failed", report]
    # What the test writes to these files would otherwise be published once for each probe.
    files = ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE")
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(
            [
                *(sys.executable, "-I", "-m", "git_diffbisect", "run", "--json"),
                *("--base", base, "--target", "HEAD", *options),
                *("--markdown", folder / "report.md", "--patch", folder / "revert.patch"),
                *("--", "bash", "-ec", inputs["COMMAND"]),
            ],
            env=os.environ | dict.fromkeys(files, os.devnull),
            stdout=output,
            stderr=subprocess.PIPE,
            errors="replace",
        ) as done:
            for line in done.stderr or ():  # to stdout: the runner keeps no order between streams
                print(hidden.masked(line), end="", flush=True)
        output.seek(0)
        printed = output.read()
    try:
        return json.loads(printed)
    except ValueError as error:
        message = f"The search exited with {done.returncode} and gave no result; see the log."
        raise Refusal("system", message) from error


def annotate_culprits(result: Any) -> None:
    blamed = [culprit for culprit in result["culpritDetails"] if culprit["blamed"]]
    for culprit in blamed[:MAX_ANNOTATIONS]:
        lines = {}
        if culprit["kind"] == "region":
            first = max(culprit["newStart"], 1)
            lines = {"line": first, "endLine": first + max(culprit["newLines"] - 1, 0)}
        tests = [f"It broke {listed(culprit['tests'])}."] * bool(culprit["tests"])
        message = "\n".join([*tests, *culprit["failures"]]) or "It makes the command fail."
        title = f"Culprit {culprit['id']}"
        annotate("error", message, file=culprit["path"], **lines, title=title)
    tests = result.get("tests", {})
    if result["stop"] == "never-passed":
        annotate("warning", "The failing tests are new, and no revert cured them.", title=TITLE)
    elif result["stop"]:
        annotate("warning", f"The search stopped early ({result['stop']}).", title=TITLE)
    elif failing := tests.get("stillFailing"):
        annotate("warning", f"Still failing after the revert: {listed(failing)}.", title=TITLE)


def annotate(level: str, message: str, **properties: object) -> None:
    def escaped(value: object, special: str) -> str:
        return "".join(f"%{ord(char):02X}" if char in special else char for char in str(value))

    pairs = ",".join(name + "=" + escaped(value, "%\r\n:,") for name, value in properties.items())
    line = f"::{level} {pairs}::" + escaped(message, "%\r\n") + "\n"
    sys.stdout.buffer.write(line.encode(errors="replace"))


def append(variable: str, data: bytes) -> None:
    with open(os.environ[variable], "ab") as file:
        file.write(data)


if __name__ == "__main__":
    main()
