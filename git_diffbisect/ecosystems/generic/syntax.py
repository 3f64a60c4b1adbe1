"""What projects of any language share: the names of tests, formats of data, and the shell."""

import json
import re
import tomllib
from collections.abc import Callable, Sequence
from xml.etree import ElementTree

from git_diffbisect.ecosystems.syntax import DataFormat, Interpreter, TestLayout


def _inline_script(before: Sequence[str], word: str, read: Callable[[str], bytes]) -> str:
    return word if re.fullmatch(r"-[a-z]*c", before[-1]) else ""


DATA_FORMATS = (
    DataFormat((".json",), json.loads),
    DataFormat((".toml",), lambda content: tomllib.loads(content.decode("utf-8-sig"))),
    DataFormat((".xml",), ElementTree.fromstring),
)
TOOL_FILES = (r"(GNUm|[Mm])akefile(\.\w+)?|.*\.mk|BUILD(\.bazel)?",)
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
