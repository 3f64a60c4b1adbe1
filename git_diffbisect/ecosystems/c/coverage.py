"""Marks in C and C++. With gcov, every file would be rebuilt, and a crash would leave nothing."""

from collections.abc import Sequence
from pathlib import Path

from tree_sitter import Node

from git_diffbisect.ecosystems.c.syntax import LANGUAGES
from git_diffbisect.ecosystems.marks import Insertion, Mark, Marker

_C, _CPP = LANGUAGES
_RECORDER = Path(__file__).with_name("injected") / "marks.h"

# Macros make the grammar take other things for functions, but those have no parameters. A block
# that has a label can be entered past its mark.
_C_QUERY = r"""
((function_definition declarator: (_) @_header) @function (#match? @_header "\\("))
(function_definition body: (compound_statement "{" @after))
((if_statement consequence: (compound_statement "{" @after) @_block) {no_label})
((else_clause (compound_statement "{" @after) @_block) {no_label})
((case_statement (compound_statement "{" @after) @_block) {no_label})
((function_definition) @unmarked
 (#match? @unmarked "^[^{]*(?i:constexpr|consteval|__device__|__global__|naked)"))
""".replace("{no_label}", r'(#not-match? @_block "\\n\\s*\\w+:\\s")')

# A lambda may be evaluated at compile time without saying so.
_CPP_QUERY = f"{_C_QUERY} [(lambda_expression) (field_initializer_list)] @unmarked"


def _statement(mark: Mark) -> str:
    return f"DIFFBISECT_MARK({mark.prefix}[{mark.number}], {mark.name})"


def _support(root: Node, marks: Sequence[Mark]) -> list[Insertion]:
    prefix = marks[0].prefix
    flags = f"DIFFBISECT_FLAGS({prefix}, {len(marks)})"
    once = f"#ifndef {prefix.upper()}\n#define {prefix.upper()}\n{flags}\n#endif"
    return [(0, f"{_RECORDER.read_text()}{once}\n#line 1\n")]


MARKERS = (
    Marker(_C, _C_QUERY, _statement, _support),
    Marker(_CPP, _CPP_QUERY, _statement, _support),
)
