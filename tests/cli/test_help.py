import json
import os
import re
import subprocess
import sys

import pytest

from git_diffbisect.cli.main import diffbisect
from git_diffbisect.cli.pages.outline import outline


def subcommands():
    return {command.name: command for command in outline(diffbisect).subcommands}


def test_help_is_one_screen_with_every_subcommand(repo):
    done = repo.diffbisect("-h")
    assert done.returncode == 0
    assert len(done.stdout.splitlines()) <= 50
    assert all(f"\n  {name} " in done.stdout for name in subcommands())
    assert "git diffbisect -- npm test" in done.stdout
    real = {name for option in subcommands()["run"].options for name in option.names}
    assert set(re.findall(r"--\w[\w-]*", done.stdout)) <= real


def test_help_of_run_has_every_option_in_a_named_section(repo):
    named, _, others = repo.diffbisect("run", "-h").stdout.partition("Other options:")
    assert "\nWhat is searched:\n  --base REV" in named
    assert all(f"\n  {option.names[0]}" in named for option in subcommands()["run"].options)
    assert "--help" in others


def test_help_imports_nothing_heavy():
    program = (
        "import atexit, sys; before = set(sys.modules);"
        "atexit.register(lambda: print(*set(sys.modules) - before, file=sys.stderr));"
        "from git_diffbisect.cli.main import main; main()"
    )
    done = subprocess.run([sys.executable, "-c", program, "-h"], capture_output=True, text=True)
    modules = done.stderr.split()
    packages = {name.partition(".")[0] for name in modules} - sys.stdlib_module_names
    assert packages == {"click", "git_diffbisect"}
    ours = {name.removeprefix("git_diffbisect.") for name in modules if "git_diffbisect." in name}
    beyond_cli = {name for name in ours if not name.startswith("cli")}
    assert beyond_cli <= {"errors", "text"}


@pytest.mark.parametrize(("typed", "meant"), [("statsu", "status"), ("revrt", "revert")])
def test_mistyped_subcommand_gets_a_suggestion(repo, typed, meant):
    done = repo.diffbisect(typed)
    assert done.returncode == 2
    assert f"The most similar subcommand is `{meant}`." in done.stderr
    assert "git diffbisect -- CMD" in done.stderr


def test_command_without_dashes_is_shown_with_them_and_never_run(repo):
    done = repo.diffbisect("touch", "a file\x1b[2J")
    assert done.returncode == 2
    assert "git diffbisect -- touch \"$(printf 'a file\\033" in done.stderr
    assert os.listdir(repo.root) == [".git"]


def test_usage_error_names_the_right_help_and_is_json_too(repo):
    done = repo.diffbisect("status", "--json", "--nope")
    assert done.returncode == 2
    assert "See `git diffbisect status -h`." in done.stderr
    assert json.loads(done.stdout)["error"]["code"] == "usage"


@pytest.mark.parametrize(
    ("args", "code"),
    [("-h", 1), ("manual", 1), ("completion bash", 1), ("--version", 1), ("status --json", 2)],
)
def test_closed_pipe_gives_no_traceback(repo, args, code):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        ["git", "diffbisect", *args.split()], cwd=repo.root, stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert done.returncode == code
    assert b"Traceback" not in done.stderr and b"BrokenPipe" not in done.stderr
