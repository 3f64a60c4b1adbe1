"""The schema lists exactly the error codes that the source can raise."""

import ast
import json
import re
from pathlib import Path

import git_diffbisect

PACKAGE = Path(git_diffbisect.__file__).parent
SCHEMA = PACKAGE / "report/result.schema.json"


def nodes(kind, tree):
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def last_name(node):
    return ast.unparse(node).rpartition(".")[2]


def error_classes(trees):
    names, classes = {"DiffbisectError"}, [c for t in trees for c in nodes(ast.ClassDef, t)]
    while more := {c.name for c in classes if names & set(map(last_name, c.bases))} - names:
        names |= more
    return [c for c in classes if c.name in names]


def literals(node, tree):
    """The strings that an argument can be. A code that cannot be read here fails the test."""
    match node:
        case ast.Constant(str(code)):
            return {code}
        case ast.IfExp():
            return literals(node.body, tree) | literals(node.orelse, tree)
        case ast.Attribute(attr="code"):  # that of another error
            return set()
        case ast.Name(name):
            values = [a.value for a in nodes(ast.Assign, tree) if ast.unparse(a.targets[0]) == name]
            # A parameter has the values that the module's calls give it.
            for function in nodes(ast.FunctionDef, tree):
                if name in (parameters := [parameter.arg for parameter in function.args.args]):
                    calls = (c for c in nodes(ast.Call, tree) if last_name(c.func) == function.name)
                    values += [call.args[parameters.index(name)] for call in calls]
            if values:
                return set().union(*(literals(value, tree) for value in values))
    raise AssertionError(f"Give the error its code as a literal, not as {ast.unparse(node)}")


def raised_codes():
    paths = [path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "errors.py"]
    trees = [ast.parse(path.read_bytes()) for path in paths]
    classes = error_classes([ast.parse((PACKAGE / "errors.py").read_bytes()), *trees])
    # A class whose constructor takes no code names its code there.
    constructor = re.compile(r"def __init__\(self, (?!code)")
    fixed = [c for c in classes if constructor.search(ast.unparse(c))]
    given = {c.name for c in classes if c not in fixed}
    for tree, names in [*((t, given) for t in trees), *((c, {"__init__"}) for c in fixed)]:
        for call in nodes(ast.Call, tree):
            if last_name(call.func) in names:
                named = [keyword.value for keyword in call.keywords if keyword.arg == "code"]
                yield from literals([*named, *call.args][0], tree)


def test_schema_lists_every_error_code_and_no_other():
    error = json.loads(SCHEMA.read_bytes())["$defs"]["error"]["properties"]["error"]
    assert set(error["properties"]["code"]["enum"]) == set(raised_codes()), f"Update {SCHEMA}"
