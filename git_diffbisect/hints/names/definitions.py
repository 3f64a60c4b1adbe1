"""What a definition needs: no double, its declaration or overrides, and in Go a reader."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import permutations

from git_diffbisect.ecosystems.outline import WORD
from git_diffbisect.hints.links import Strength, Tie, certain_if, tie
from git_diffbisect.hints.names.graph import Graph
from git_diffbisect.hints.names.placement import FileSide, Placed, by_name

_MAX_PAIRED = 24  # definitions of one name


def definition_ties(graph: Graph) -> Iterator[Tie]:
    changing = by_name(graph.changed)
    for definitions in changing.values():
        yield from _of_moves(definitions)
        compiled = [d for d in definitions if d.file.language.is_compiled and not d.symbol.is_local]
        for first, second in permutations(compiled, 2) if len(compiled) <= _MAX_PAIRED else ():
            yield from _of_partners(graph, first, second)
    yield from _of_templates(changing)
    for file, other in graph.counterparts.items():
        if other and file.language.is_compiled:
            yield from _of_wildcards(graph, file, other)
        if other and file.language.rejects_unused:
            yield from _of_unused(graph, file, other)


def _of_moves(definitions: list[Placed]) -> Iterator[Tie]:
    """Where one region removes a definition and another adds it, just one must be in force."""
    places: dict[object, list[Placed]] = defaultdict(list)
    for definition in definitions:
        kinds = definition.symbol.kinds
        # Without overloads, one name may be in several traits that a type implements.
        is_apart = "override" in kinds and not definition.file.language.has_overloads
        if kinds.isdisjoint(("repeatable", "parameter")) and not is_apart:
            places[_place(definition)].append(definition)
    for pair in places.values():
        if Counter(d.file.is_new for d in pair) == {False: 1, True: 1}:
            first, holders = pair[0], [d.holder for d in pair]
            is_certain = first.file.change is pair[1].file.change and not any(
                d.is_declaration or "conditional" in d.symbol.kinds for d in pair
            )
            if first.file.language.is_compiled:
                yield from tie(first.symbol.name, holders, [], certain_if(is_certain))
            if not first.symbol.is_local:  # an unchanged file may use it
                yield from tie(first.symbol.name, [], holders, Strength.LIKELY)


def _place(definition: Placed) -> object:
    """Equal for two definitions, of either side, that cannot both stand."""
    symbol, file = definition.symbol, definition.file
    if not symbol.is_local:
        signature = definition.signature if file.language.has_overloads else None
        overload = signature and (signature.types, signature.is_const)
        home = file.folder if file.language.is_compiled else file.change
        return home, symbol.owner, overload, definition.is_declaration
    first = (symbol.scope or symbol.lines)[:1]
    line = (first if file.is_new else file.across(first)).start
    return file.change, file.line_holder(first.start) or line


def _of_partners(graph: Graph, first: Placed, second: Placed) -> Iterator[Tie]:
    """A declaration goes with its definition, and a member with those that override it."""
    a, b = first.symbol, second.symbol
    if first.file.is_new != second.file.is_new:
        return
    if a.owner == b.owner and first.is_declaration != second.is_declaration:
        is_paired = _agree(first, second, by_types=True)
        is_certain = bool(a.owner) and a.owner_line is None
    else:
        is_inherited = ("override" in a.kinds) != ("override" in b.kinds)
        is_promised = ("abstract" in a.kinds) != ("abstract" in b.kinds) and bool(a.header)
        is_paired = bool(a.owner and b.owner) and (is_inherited or is_promised)
        is_paired = is_paired and _agree(first, second, by_types=False)
        is_certain = is_inherited and is_promised and _agree(first, second, by_types=True)
    if not is_paired:
        return
    rivals = [
        d.holder
        for d in graph.shared[a.name]
        if d.file.is_new != first.file.is_new
        and (d.symbol.owner, d.is_declaration) == (b.owner, second.is_declaration)
        and _agree(d, second, by_types=True)
    ]
    # A type that the candidate does not have owes nothing to what it would implement.
    is_owed = "abstract" in a.kinds and b.owner_line is not None
    owner = second.file.line_holder(b.owner_line or 0) if is_owed else None
    strength = certain_if(is_certain and "conditional" not in a.kinds | b.kinds)
    yield from tie(a.name, [first.holder, owner], [*rivals, second.holder], strength)


def _agree(first: Placed, second: Placed, *, by_types: bool) -> bool:
    a, b = first.signature, second.signature
    if a is None or b is None:
        return a is b
    if by_types:
        return (a.types, a.rest, a.is_const) == (b.types, b.rest, b.is_const)
    return len(a.types) == len(b.types)


def _of_templates(changing: dict[bytes, list[Placed]]) -> Iterator[Tie]:
    """A template can deduce the arguments of another only if it declares them alike."""
    for name, functions in changing.items():
        for function in (d for d in functions if "template" in d.symbol.kinds):
            taken = function.signature.types if function.signature else ()
            for d in (d for word in WORD.findall(b" ".join(taken)) for d in changing.get(word, ())):
                if "template" in d.symbol.kinds and d.file.is_new == function.file.is_new:
                    yield from tie(name, [function.holder], [d.holder], Strength.LIKELY)


def _of_unused(graph: Graph, file: FileSide, other: FileSide) -> Iterator[Tie]:
    """An import or a local variable needs something that reads it."""
    for definition in (d for definitions in file.scoped.values() for d in definitions):
        symbol = definition.symbol
        if symbol.kinds & {"parameter", "optional"} or not file.holder(symbol.scope or range(0)):
            continue
        own, others = (
            [use for use in side.symbols.uses(symbol.name) if use.is_read and not use.is_qualified]
            for side in (file, other)
        )
        readers = [file.line_holder(use.line) for use in own if definition.is_seen_by(use)]
        if not readers or None in readers:
            continue
        for use in (use for use in others if definition.is_seen_across(other, use)):
            # It is no reader if it comes and goes with a variable of its own.
            holder = other.line_holder(use.line)
            if not (holder and any(d.holder == holder for d in graph.scoped(other, use))):
                readers.append(holder)
        strength = certain_if("conditional" not in symbol.kinds)
        yield from tie(symbol.name, [definition.holder], readers, strength)


def _of_wildcards(graph: Graph, file: FileSide, other: FileSide) -> Iterator[Tie]:
    """A call of a new name that the diff does not define may need a new wildcard import."""
    known = {other.outline.code[line].strip() for line in other.outline.wildcard_lines}
    lines = [n for n in file.outline.wildcard_lines if file.outline.code[n].strip() not in known]
    novel = file.symbols.offsets.keys() - other.symbols.offsets.keys() if lines else ()
    for name in sorted(name for name in novel if name not in graph.shared):
        for use in file.symbols.uses(name):
            for line in sorted(lines) if use.arguments is not None and not use.is_qualified else ():
                user, importer = file.line_holder(use.line), file.line_holder(line)
                yield from tie(name, [user], [importer], Strength.LIKELY)
