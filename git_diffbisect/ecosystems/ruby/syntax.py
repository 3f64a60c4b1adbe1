"""Ruby's grammar, tests and interpreter."""

import re
from collections.abc import Collection

from git_diffbisect.ecosystems.syntax import Interpreter, Language, TestLayout

_NAMES = """
(method name: (_) @name) @function
(singleton_method name: (_) @name) @function
(class name: (constant) @name) @class
(module name: (constant) @name) @class
(assignment left: [(identifier) (constant)] @name)
(method_parameters [(identifier) @name (_ name: (identifier) @name)])
([(block_parameters (identifier) @parameter) (lambda_parameters (identifier) @parameter)
  (left_assignment_list (identifier) @parameter) (destructured_parameter (identifier) @parameter)
  (exception_variable (identifier) @parameter) (for pattern: (identifier) @parameter)])
(call method: (identifier) @label)
[(optional_parameter) (keyword_parameter value: (_))] @optional
[(splat_parameter) (hash_splat_parameter)] @variadic
(block_parameter) @uncounted
[(splat_argument) (hash_splat_argument) (block_argument)] @spread
(assignment left: (instance_variable) @member @repeatable)
(instance_variable) @qualified
((call method: (identifier) @_callee) @import (#match? @_callee "^require"))
(comment) @inert
"""

_PIECES = """
[(constant) (identifier)] @identifier
[(block) (block_body) (body_statement) (do) (else) (program) (then)] @block
[(array) (hash)] @list
(argument_list) @arguments
[(heredoc_content) (string_content)] @string
[(if) (unless) (while)] @guard
(binary left: (_) @part operator: ["&&" "||" "and" "or"] right: (_) @part)
(conditional consequence: (_) @part alternative: (_) @part)
"""

_TEST_FILE = r".*_(spec|test)\.rb"


def _is_in_lib(match: str, path: str, paths: Collection[str]) -> bool:
    """A gem ships all of `lib/`, such as `lib/rack/test/` and `lib/rails/test_help.rb`."""
    return "/lib/" in f"/{match}" and path.endswith(".rb") and not re.fullmatch(_TEST_FILE, path)


LANGUAGES = (
    Language(
        "ruby",
        suffixes=(".rb",),
        loader="tree_sitter_ruby:language",
        names=_NAMES,
        pieces=_PIECES,
        constructor=b"initialize",
        has_bare_members=True,
    ),
)
TOOL_FILES = (r"Gemfile(\.lock)?|Rakefile|.*\.gemspec|\.rspec",)
TEST_LAYOUTS = (TestLayout(_TEST_FILE, _is_in_lib),)
INTERPRETERS = (Interpreter("ruby", (".rb",)),)
