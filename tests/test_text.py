import os
import subprocess

import pytest
from support import needs

from git_diffbisect.text import printable, relative_paths, shell_word

WORDS = ["", "a b", "it's $(x) *", "-a\n%s\\n'\"!", "tab\t", "\x1b[2J\u202e", "caf\udce9 é"]


@pytest.mark.parametrize(
    "shell", [pytest.param(name, marks=needs(name)) for name in ("sh", "bash", "zsh", "fish")]
)
def test_a_printed_word_means_the_same_to_a_shell(shell):
    words = WORDS + ["ends\n\n"] * (shell in ("bash", "zsh"))
    line = " ".join(map(shell_word, words))
    assert printable(line) == line
    shown = subprocess.check_output([shell, "-c", f"printf '%s/' {line}"])
    assert os.fsdecode(shown).split("/")[:-1] == words


@pytest.mark.parametrize(
    "before",
    ["", "at (", "x=", "a:", "\u2018", "file://", "\x1b[1;31m", "a\\n", "cc -I", "\n+", "...."],
)
def test_a_folder_is_cut_from_the_start_of_a_path(before):
    assert relative_paths("/app", f"{before}/app/app/src/app/a /app") == f"{before}app/src/app/a ."


@pytest.mark.parametrize(
    "before", ["src", "/usr", ".", "..", "~", "é", "[id]", "(a)", "${A}", "a-b", "http://host:80"]
)
def test_a_folder_is_not_cut_from_a_longer_name(before):
    text = f"{before}/app/app/a {before}/app /apple /app.js /app@2"
    assert relative_paths("/app", text) == text
