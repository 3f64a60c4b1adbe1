"""Marks in Go. Its own coverage would rebuild every package, and a panic leaves no profile."""

from collections.abc import Sequence

from tree_sitter import Node

from git_diffbisect.ecosystems.coverage import MARKS_VARIABLE
from git_diffbisect.ecosystems.go.syntax import LANGUAGES
from git_diffbisect.ecosystems.marks import Insertion, Mark, Marker

_QUERY = """
[(function_declaration) (method_declaration) (func_literal)] @function
(function_declaration (block "{" @after))
(method_declaration (block "{" @after))
(func_literal (block "{" @after))
(if_statement (block "{" @after))
(expression_case ":" @after)
(type_case ":" @after)
(communication_case ":" @after)
(default_case ":" @after)
"""

_IMPORTS = '; import (diffbisect_os "os"; diffbisect_atomic "sync/atomic")'
# The variable is read at the start, since tests may clear the environment.
_RECORDER = """

var {prefix}_folder = diffbisect_os.Getenv("{variable}")
var {prefix}_seen [{count}]uint32

func {prefix}(number int, name string) {{
	seen := &{prefix}_seen[number]
	if diffbisect_atomic.LoadUint32(seen) == 0 && {prefix}_folder != "" {{
		diffbisect_os.Mkdir({prefix}_folder+"/"+name, 0777)
		diffbisect_atomic.StoreUint32(seen, 1)
	}}
}}
"""


def _statement(mark: Mark) -> str:
    return f'{mark.prefix}({mark.number}, "{mark.name}");'


def _support(root: Node, marks: Sequence[Mark]) -> list[Insertion]:
    recorder = _RECORDER.format(prefix=marks[0].prefix, count=len(marks), variable=MARKS_VARIABLE)
    imports = [(node.end_byte, _IMPORTS) for node in root.children if node.type == "package_clause"]
    return [*imports, (root.end_byte, recorder)]


MARKERS = (Marker(LANGUAGES[0], _QUERY, _statement, _support, compiles_folders=True),)
