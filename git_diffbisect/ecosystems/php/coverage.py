"""Marks in PHP, which has no coverage without an extension."""

from git_diffbisect.ecosystems.coverage import MARKS_VARIABLE
from git_diffbisect.ecosystems.marks import Mark, Marker
from git_diffbisect.ecosystems.php.syntax import LANGUAGES

_QUERY = """
[(function_definition) (method_declaration) (anonymous_function)] @function
(function_definition body: (compound_statement "{" @after))
(method_declaration body: (compound_statement "{" @after))
(anonymous_function body: (compound_statement "{" @after))
(if_statement body: (compound_statement "{" @after))
(else_if_clause body: (compound_statement "{" @after))
(else_clause body: (compound_statement "{" @after))
(catch_clause body: (compound_statement "{" @after))
"""


def _statement(mark: Mark) -> str:
    """A constant is the flag, since a variable would show among the function's own."""
    name, folder = mark.name, rf"\getenv('{MARKS_VARIABLE}')"
    return rf"\defined('{name}') || \define('{name}', {folder} && @\touch({folder} . '/{name}'));"


MARKERS = (Marker(LANGUAGES[0], _QUERY, _statement),)
