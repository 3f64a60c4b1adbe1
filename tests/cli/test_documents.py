import os
import subprocess
from pathlib import Path

import pytest
from support import needs
from terminal import Terminal

from git_diffbisect.cli.main import diffbisect
from git_diffbisect.cli.pages import fill
from git_diffbisect.cli.pages.outline import outline

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "man/git-diffbisect.1"
BEHIND = "The committed file is behind; run `make documents`."


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_prints_the_committed_script_anywhere(tmp_path, shell):
    printed = subprocess.check_output(["git", "diffbisect", "completion", shell], cwd=tmp_path)
    assert printed == (ROOT / f"completions/git-diffbisect.{shell}").read_bytes(), BEHIND


def test_the_bridge_for_zsh_is_current():
    bridge = (ROOT / "completions/git-diffbisect-bridge.zsh").read_text()
    assert bridge == "#autoload\n" + fill("bridge.zsh"), BEHIND


def test_manual_prints_the_committed_page_into_a_pipe(repo):
    assert repo.diffbisect("manual").stdout == PAGE.read_text(), BEHIND


@needs("man", "groff")
def test_manual_is_typeset_on_a_terminal(repo):
    with Terminal(["git", "diffbisect", "manual"], repo.root, {"MANPAGER": "cat"}) as terminal:
        code, shown = terminal.finish()
    assert code == 0
    assert "Git Manual" in shown and ".SH" not in shown


@needs("groff")
def test_page_is_clean_and_names_every_command_and_option():
    command = ["groff", "-ww", "-man", "-Tascii", "-P-cbou", "-rLL=78n", PAGE]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    headings = [line for line in done.stdout.splitlines()[1:-1] if line[:1].isupper()]
    assert ", ".join(headings) == (
        "NAME, SYNOPSIS, DESCRIPTION, COMMANDS, OPTIONS, EXIT STATUS, CONFIGURATION, "
        "ENVIRONMENT, FILES, EXAMPLES, SEE ALSO"
    )
    for command in outline(diffbisect).walk():
        assert command.name in done.stdout
        for option in command.options:
            assert all(name in done.stdout for name in option.names)
            assert not option.config_key or f"diffbisect.{option.config_key}" in done.stdout


@needs("man", "groff")
def test_git_finds_the_page_beside_the_bin_folder(repo, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "share/man/man1").mkdir(parents=True)
    (tmp_path / "share/man/man1" / PAGE.name).symlink_to(PAGE)
    env = {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}", "MANPATH": ""}
    assert "EXIT STATUS" in repo.diffbisect("--help", env=env).stdout
