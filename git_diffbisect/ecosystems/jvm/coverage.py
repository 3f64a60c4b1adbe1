"""Marks in Java, which need no agent and so no download."""

from collections.abc import Sequence

from tree_sitter import Node

from git_diffbisect.ecosystems.coverage import MARKS_VARIABLE
from git_diffbisect.ecosystems.jvm.syntax import LANGUAGES
from git_diffbisect.ecosystems.marks import Insertion, Mark, Marker

_QUERY = """
[(method_declaration) (constructor_declaration) (compact_constructor_declaration)] @function
(method_declaration body: (block "{" @after))
(compact_constructor_declaration body: (block "{" @after))
(constructor_body ["{" (explicit_constructor_invocation)] @after)
(explicit_constructor_invocation) @unmarked
(lambda_expression body: (block "{" @after))
(if_statement (block "{" @after))
(catch_clause body: (block "{" @after))
(switch_rule (block "{" @after))
(switch_block_statement_group ":" @after . (statement))
"""

# A class of its own, so that reflection finds no new member in the project's classes.
_RECORDER = """

final class {prefix} {{
    private static final boolean[] SEEN = new boolean[{count}];

    static void mark(int number) {{
        if (SEEN[number]) return;
        SEEN[number] = true;
        java.lang.String folder = java.lang.System.getenv("{variable}");
        if (folder != null) new java.io.File(folder, "{prefix}_" + number).mkdir();
    }}
}}
"""


def _statement(mark: Mark) -> str:
    return f"{mark.prefix}.mark({mark.number});"


def _support(root: Node, marks: Sequence[Mark]) -> list[Insertion]:
    recorder = _RECORDER.format(prefix=marks[0].prefix, count=len(marks), variable=MARKS_VARIABLE)
    return [(root.end_byte, recorder)]


MARKERS = (Marker(LANGUAGES[0], _QUERY, _statement, _support),)
