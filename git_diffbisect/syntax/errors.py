"""Where a source file stops making sense."""

import warnings

from git_diffbisect.syntax.languages import Language


def first_error(language: Language, source: bytes) -> int | None:
    """The line of the first syntax error, from 0.

    A grammar can also reject valid code, so trust this only where it accepts the original.
    """
    if language.name == "python":  # tree-sitter forgives wrong indentation
        return _python_error(source)
    node = language.parse(source).root_node
    if not node.has_error:
        return None
    while not node.is_error and (faulty := [child for child in node.children if child.has_error]):
        node = faulty[0]
    return node.start_point[0]


def _python_error(source: bytes) -> int | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "candidate", "exec", dont_inherit=True)
    except SyntaxError as error:
        return (error.lineno or 1) - 1
    except (ValueError, RecursionError, MemoryError):
        return 0
    return None
