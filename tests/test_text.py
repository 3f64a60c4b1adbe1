import os
import subprocess

import pytest
from support import needs

from git_diffbisect.text import printable, shell_word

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
