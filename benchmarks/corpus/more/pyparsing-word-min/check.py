import pyparsing as pp

name = pp.Word(pp.alphas, pp.alphanums, min=3)
found = [match[0] for match in name.search_string("x1 width y height")]
assert found == ["width", "height"], found
