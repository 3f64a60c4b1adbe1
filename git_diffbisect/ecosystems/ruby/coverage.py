"""Marks in Ruby. Its own Coverage serves one user, often SimpleCov, and is lost in a crash."""

from collections.abc import Sequence

from tree_sitter import Node

from git_diffbisect.ecosystems.coverage import MARKS_VARIABLE
from git_diffbisect.ecosystems.marks import Insertion, Mark, Marker
from git_diffbisect.ecosystems.ruby.syntax import LANGUAGES

_QUERY = """
[(method) (singleton_method)] @function
(method body: (body_statement (_) @before))
(singleton_method body: (body_statement (_) @before))
(do_block body: (body_statement (_) @before))
(then (_) @before)
(else (_) @before)
"""

# The folder and the method are taken when the file loads, before a test can stub either.
_RECORDER = (
    "$diffbisect_mark ||= ->(folder, make) {"
    ' ->(name) { (folder && make.call("#{folder}/#{name}") rescue nil) || true }'
    f' }}.call(::ENV["{MARKS_VARIABLE}"], ::Dir.method(:mkdir)); '
)


def _statement(mark: Mark) -> str:
    return f'${mark.name} ||= $diffbisect_mark.call("{mark.name}"); '


def _support(root: Node, marks: Sequence[Mark]) -> list[Insertion]:
    """Magic comments must stay before all code."""
    return [(next(node for node in root.children if not node.is_extra).start_byte, _RECORDER)]


MARKERS = (Marker(LANGUAGES[0], _QUERY, _statement, _support),)
