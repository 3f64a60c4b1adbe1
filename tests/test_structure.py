"""Rules of the source's layout. The layers themselves are checked by `make lint`."""

import ast
import re
from collections import defaultdict
from pathlib import Path

import git_diffbisect

PACKAGE = Path(git_diffbisect.__file__).parent
TOOLS = re.compile(r"pytest|node_modules|cargo|cmake|venv", re.IGNORECASE)
RELEASED_KEY = '"venv"'  # of the manual search's JSON output and stored state


def modules(but=()):
    """Each module's path and text, but for those that are copied into the user's processes."""
    for path in sorted(PACKAGE.rglob("*.py")):
        name = path.relative_to(PACKAGE).as_posix()
        if "/injected/" not in name and not name.startswith(but):
            yield name, path.read_text()


def help_lines(text):
    keywords = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.keyword))
    helps = (node for node in keywords if node.arg == "help")
    return {line for node in helps for line in range(node.lineno, node.end_lineno + 1)}


def test_only_the_ecosystems_name_the_tools_of_a_language():
    mentions = [
        f"{path}:{number}: {line.strip()}"
        for path, text in modules(but="ecosystems/")
        for number, line in enumerate(text.split("\n"), 1)
        if TOOLS.search(line.replace(RELEASED_KEY, "")) and number not in help_lines(text)
    ]
    assert not mentions, "\n".join(mentions)


def test_no_class_name_is_used_twice():
    places = defaultdict(list)
    for path, text in modules():
        for node in ast.parse(text).body:
            if isinstance(node, ast.ClassDef):
                places[node.name].append(path)
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}
