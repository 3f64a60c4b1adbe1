"""The names that projects of any language give their tests, and the shell."""

import re
from collections.abc import Callable, Sequence

from git_diffbisect.ecosystems.syntax import Interpreter, TestLayout


def _inline_script(before: Sequence[str], word: str, read: Callable[[str], bytes]) -> str:
    return word if re.fullmatch(r"-[a-z]*c", before[-1]) else ""


TEST_LAYOUTS = (
    TestLayout(r"(tests?|specs?|e2e)/"),
    TestLayout(r"(tests?|test[_-].*|.*[._-](tests?|spec))\.\w+"),
    TestLayout(r"(Test[A-Z]\w*|\w*Tests?)\.(cs|php|swift)"),
    # Test data, and the output that tests expect.
    TestLayout(r"(fixtures|test[-_]?(data|fixtures)|goldens?|__\w*snapshots__)/"),
    TestLayout(r".*\.(snap|snapshot|golden|(golden|approved)\.(txt|json|ya?ml|xml|html))"),
)
INTERPRETERS = (
    Interpreter(r"(ba|z|da)?sh|env|exec|source|\.", (".sh", ".bash", ".zsh"), _inline_script),
    Interpreter("perl", (".pl", ".lua", ".bats")),
)
