"""What must build together in a compiled language, whether or not it ran.

Each use and each definition is held by one side of a region, or is in every candidate. A `BuildTie`
says that a candidate which has some such text must also have one of some other texts.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from itertools import permutations

from git_diffbisect.diff import FileChange
from git_diffbisect.ecosystems.outline import WORD
from git_diffbisect.ecosystems.symbols import Symbol, Use
from git_diffbisect.hints.placement import FileSide, Placed, Text, by_name, opposite
from git_diffbisect.hints.sources import Sources
from git_diffbisect.search.guide import Conflict

_MAX_DEFINERS = 12  # a name that more regions define is too common to follow
_MAX_DEFINITIONS = 200  # and so is one that is defined more often, on any lines


class Strength(IntEnum):
    POSSIBLE = 0  # it depends on types
    LIKELY = 1  # the name may be another's, or the code may not be built
    CERTAIN = 2


@dataclass(frozen=True)
class BuildTie:
    name: bytes
    conflict: Conflict  # the candidates that lack what is needed
    strength: Strength


def build_needs(sources: Sources) -> Iterator[BuildTie]:
    families = defaultdict(list)
    for file in sources.changes.files:
        for side in (sources.old, sources.new):
            language = side.language(file)
            if language and language.symbols and (outline := side.outline(file)):
                families[language.family or language.name].append(
                    FileSide(sources, side, file, outline)
                )
    for files in families.values():
        yield from _Program(files).needs()


class _Program:
    """Both sides of the changed files of one language."""

    def __init__(self, files: list[FileSide]) -> None:
        self._files = files
        sides = {(file.change, file.is_new): file for file in files}
        self._counterparts = {file: sides.get((file.change, not file.is_new)) for file in files}
        everything = [definition for file in files for definition in file.definitions]
        self._shared = by_name(d for d in everything if not d.symbol.scope)
        held = {(d.holder, d.identity) for d in everything}
        # Those that their region brings in or takes away, and does not merely touch.
        changed = [
            d for d in everything if d.holder and (opposite(d.holder), d.identity) not in held
        ]
        self._changed, self._changing = set(changed), by_name(changed)
        self._targets = cache(self._find_targets)

    def needs(self) -> Iterator[BuildTie]:
        changing: dict[FileChange | None, set[bytes]] = defaultdict(set)  # by where it can be used
        for d in self._changed:
            if d.symbol.scope or len(self._shared[d.symbol.name]) <= _MAX_DEFINITIONS:
                changing[d.file.change if d.symbol.scope else None].add(d.symbol.name)
        uses = [
            (file, name, use)
            for file in self._files
            for names in (changing[None], changing[file.change] - changing[None])
            for name in sorted(names.intersection(file.symbols.offsets))
            for use in file.symbols.uses(name)
        ]
        # What builds on one side with no definition here is also a name of a library or elsewhere.
        foreign = {
            (name, use.is_qualified, use.arity, not file.is_new)
            for file, name, use in uses
            if not self._scoped(file, name, use)
            and not self._targets(file, name, use.is_qualified, use.arity, file.is_new)
        }
        for file, name, use in uses:
            is_foreign = (name, use.is_qualified, use.arity, file.is_new) in foreign
            yield from self._of_use(file, name, use, is_foreign)
        for name, definitions in self._changing.items():
            yield from self._of_moves(name, definitions)
            if len(definitions) <= 2 * _MAX_DEFINERS:
                for first, second in permutations(definitions, 2):
                    yield from self._of_partners(first, second)
        yield from self._of_templates()
        for file in self._files:
            yield from self._of_wildcards(file)
            if file.language.rejects_unused:
                yield from self._of_unused(file)

    def _of_use(
        self, file: FileSide, name: bytes, use: Use, is_foreign: bool
    ) -> Iterator[BuildTie]:
        """A use needs one of the definitions that it can refer to."""
        own, others = (
            self._targets(file, name, use.is_qualified, use.arity, is_new)
            for is_new in (file.is_new, not file.is_new)
        )
        # An unchanged definition is among the own side's too, if the use can refer to it.
        spare = [d for d in (*others, *self._scoped_across(file, name, use)) if d.holder]
        scoped = self._scoped(file, name, use)
        user = file.holder(use.lines)
        if any("imported" in d.symbol.kinds for d in scoped or spare):
            yield from self._of_import(file, name, use, [*scoped, *spare], is_foreign)
            return
        if owners := self._types_of(file, use.qualifier, use) & {d.symbol.owner for d in own}:
            own, spare = ([d for d in some if d.symbol.owner in owners] for some in (own, spare))
        elif is_foreign and not scoped:
            return
        fitting = self._best_overloads(file, use, own)
        if len(fitting) < len(own):
            spare = [d for d in self._best_overloads(file, use, fitting + spare) if d in spare]
        if scoped:
            groups = [scoped + [d for d in own if d.file is file]]
        elif all(d.holder for d in fitting):
            bodies = [d for d in fitting if not d.is_declaration]
            is_at_hand = any(d.file is file for d in bodies)
            groups = [bodies, [d for d in fitting if d.is_declaration and not is_at_hand]]
        else:
            groups = []
        for group in filter(None, groups):
            is_near = all(d.file.folder == file.folder and not d.is_declaration for d in group)
            is_sure = is_near and len(fitting) == len(own) and not use.is_qualified
            strength = _strength(is_sure and not use.is_conditional)
            yield from _need(name, [user], [d.holder for d in (*spare, *group)], strength)
        changing = [d for d in scoped or fitting if d in self._changed]
        for definition in changing if user and len(changing) <= _MAX_DEFINERS else ():
            yield from _need(name, [user], [definition.holder], Strength.POSSIBLE)

    def _of_import(
        self, file: FileSide, name: bytes, use: Use, found: list[Placed], is_foreign: bool
    ) -> Iterator[BuildTie]:
        """On a side that does not import a name by itself, a wildcard may bring it in."""
        holders = [definition.holder for definition in found]
        silent = {file, self._counterparts[file]} - {definition.file for definition in found}
        wildcards = [
            side.line_holder(line)
            for side in silent
            if side and (side is file or is_foreign)
            for line in side.symbols.wildcard_lines
        ]
        if wildcards or not (is_foreign or file in silent):
            strength = _strength(not wildcards and not use.is_conditional)
            yield from _need(name, [file.line_holder(use.line)], holders + wildcards, strength)

    def _best_overloads(self, file: FileSide, use: Use, found: list[Placed]) -> list[Placed]:
        """Those with the most parameters whose types are those of the arguments."""
        if len(found) < 2 or not use.arguments or not file.language.has_overloads:
            return found
        given = [self._types_of(file, word, use) for word in use.arguments]

        def fit(definition: Placed) -> int:
            wanted = definition.symbol.signature.types if definition.symbol.signature else ()
            pairs = zip(given, wanted, strict=False)
            return sum(not types.isdisjoint(WORD.findall(text)) for types, text in pairs)

        best = max(map(fit, found))
        return [definition for definition in found if fit(definition) == best]

    def _types_of(self, file: FileSide, word: bytes, use: Use) -> set[bytes]:
        """The word is a type, is named for one, or has one beside it where it is defined."""
        variables = [d for d in file.scoped.get(word, ()) if use.offset in d.symbol.visible]
        fields = [d for d in file.unscoped.get(word, ()) if not d.symbol.signature]
        types = {word, word[:1].upper() + word[1:]} - {b""}
        for variable in (variables or fields)[-1:]:
            for words in map(WORD.findall, file.code[variable.symbol.line].split(b",")):
                if word in words:
                    at = words.index(word)
                    types.update(words[max(at - 1, 0) : at + 3])
        return types

    def _scoped(self, file: FileSide, name: bytes, use: Use) -> list[Placed]:
        """The local variables and imports that a use can see."""
        found = () if use.is_qualified else file.scoped.get(name, ())
        return [d for d in found if use.offset in d.symbol.visible]

    def _scoped_across(self, file: FileSide, name: bytes, use: Use) -> Iterator[Placed]:
        """Those of the other side that it would see, or that stand in for one that it sees."""
        other = self._counterparts[file]
        replacing = {opposite(d.holder) for d in self._scoped(file, name, use) if d.holder}
        for definition in other.scoped.get(name, ()) if other and not use.is_qualified else ():
            if definition.holder and (
                definition.holder in replacing or use.line in definition.seen_across
            ):
                yield definition

    def _find_targets(
        self, file: FileSide, name: bytes, is_qualified: bool, arity: int | None, is_new: bool
    ) -> list[Placed]:
        """The definitions outside functions, on one side, that such a use may refer to."""
        found = [
            definition
            for definition in self._shared.get(name, ())
            if definition.file.is_new == is_new and _can_reach(file, is_qualified, definition)
        ]
        functions = [d for d in found if d.symbol.signature]
        if arity is None or not functions:
            found = [d for d in found if not d.symbol.signature] or functions
        else:
            found = [d for d in found if (s := d.symbol.signature) and arity in s.arity]
        near = [d for d in found if d.file.change is file.change]
        is_hiding = not is_qualified and is_new == file.is_new
        return near if is_hiding and not all(d.is_declaration for d in near) else found

    def _of_moves(self, name: bytes, definitions: list[Placed]) -> Iterator[BuildTie]:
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
                holders = [d.holder for d in pair]
                is_certain = pair[0].file.change is pair[1].file.change and not any(
                    d.is_declaration or "conditional" in d.symbol.kinds for d in pair
                )
                yield from _need(name, holders, [], _strength(is_certain))
                if pair[0].symbol.scope is None:  # an unchanged file may use it
                    yield from _need(name, [], holders, Strength.LIKELY)

    def _of_partners(self, first: Placed, second: Placed) -> Iterator[BuildTie]:
        """A declaration goes with its definition, and a member with those that override it."""
        a, b = first.symbol, second.symbol
        if first.file.is_new != second.file.is_new or a.scope or b.scope:
            return
        if a.owner == b.owner and first.is_declaration != second.is_declaration:
            is_paired = _agree(a, b, by_types=True)
            is_certain = bool(a.owner) and a.owner_line is None
        else:
            is_inherited = ("override" in a.kinds) != ("override" in b.kinds)
            is_promised = ("abstract" in a.kinds) != ("abstract" in b.kinds) and bool(a.signature)
            is_paired = bool(a.owner and b.owner) and (is_inherited or is_promised)
            is_paired = is_paired and _agree(a, b, by_types=False)
            is_certain = is_inherited and is_promised and _agree(a, b, by_types=True)
        if not is_paired:
            return
        rivals = [
            d.holder
            for d in self._shared[a.name]
            if d.file.is_new != first.file.is_new
            and (d.symbol.owner, d.is_declaration) == (b.owner, second.is_declaration)
            and _agree(d.symbol, b, by_types=True)
        ]
        # A type that the candidate does not have owes nothing to what it would implement.
        is_owed = "abstract" in a.kinds and b.owner_line is not None
        owner = second.file.line_holder(b.owner_line or 0) if is_owed else None
        is_certain = is_certain and "conditional" not in a.kinds | b.kinds
        yield from _need(
            a.name, [first.holder, owner], [*rivals, second.holder], _strength(is_certain)
        )

    def _of_templates(self) -> Iterator[BuildTie]:
        """A template can deduce the arguments of another only if it declares them alike."""
        for name, functions in self._changing.items():
            for function in (d for d in functions if "template" in d.symbol.kinds):
                taken = function.symbol.signature.types if function.symbol.signature else ()
                for word in WORD.findall(b" ".join(taken)):
                    for d in self._changing.get(word, ()):
                        if "template" in d.symbol.kinds and d.file.is_new == function.file.is_new:
                            yield from _need(name, [function.holder], [d.holder], Strength.LIKELY)

    def _of_unused(self, file: FileSide) -> Iterator[BuildTie]:
        """An import or a local variable needs something that reads it."""
        other = self._counterparts[file]
        for name, definitions in file.scoped.items() if other else ():
            for definition in definitions:
                symbol = definition.symbol
                is_touched = symbol.scope and file.holder(symbol.scope)
                if (
                    other is None
                    or not is_touched
                    or not symbol.kinds.isdisjoint(("parameter", "name"))
                ):
                    continue
                readers = [
                    file.line_holder(use.line)
                    for use in file.symbols.uses(name)
                    if use.offset in symbol.visible and use.is_read and not use.is_qualified
                ]
                if not readers or None in readers:
                    continue
                readers += [
                    other.line_holder(use.line)
                    for use in other.symbols.uses(name)
                    if use.line in definition.seen_across and use.is_read and not use.is_qualified
                    if not self._is_self_supplied(other, name, use)
                ]
                strength = _strength("conditional" not in symbol.kinds)
                yield from _need(name, [definition.holder], readers, strength)

    def _is_self_supplied(self, file: FileSide, name: bytes, use: Use) -> bool:
        """Whether the use comes and goes with a local variable of its own."""
        holder = file.line_holder(use.line)
        return bool(holder) and any(d.holder == holder for d in self._scoped(file, name, use))

    def _of_wildcards(self, file: FileSide) -> Iterator[BuildTie]:
        """A call of a new name that the diff does not define may need a new wildcard import."""
        other = self._counterparts[file]
        if other is None:
            return
        known = {other.code[line].strip() for line in other.symbols.wildcard_lines}
        lines = [n for n in file.symbols.wildcard_lines if file.code[n].strip() not in known]
        novel = file.symbols.offsets.keys() - other.symbols.offsets.keys() if lines else ()
        for name in sorted(name for name in novel if name not in self._shared):
            for use in file.symbols.uses(name):
                if use.arguments is not None and not use.is_qualified:
                    for line in lines:
                        user, importer = file.line_holder(use.line), file.line_holder(line)
                        yield from _need(name, [user], [importer], Strength.LIKELY)


def _need(
    name: bytes, present: list[Text | None], one_of: list[Text | None], strength: Strength
) -> Iterator[BuildTie]:
    """None stands for text that every candidate has."""
    if None in one_of:
        return
    shown = [*(opposite(text) for text in one_of if text), *filter(None, present)]
    reverted = tuple(dict.fromkeys(index for index, is_new in shown if not is_new))
    applied = tuple(dict.fromkeys(index for index, is_new in shown if is_new))
    if reverted and applied and set(reverted).isdisjoint(applied):
        yield BuildTie(name, Conflict(reverted, applied), strength)


def _strength(is_certain: bool) -> Strength:
    return Strength.CERTAIN if is_certain else Strength.LIKELY


def _can_reach(file: FileSide, is_qualified: bool, definition: Placed) -> bool:
    if "override" in definition.symbol.kinds and not definition.symbol.signature:
        return False  # it gives a field its value
    if definition.symbol.owner:
        return is_qualified or file.language.has_bare_members
    if file.language.package_is_folder:
        return is_qualified != (definition.file.folder == file.folder)
    return True


def _place(definition: Placed) -> object:
    """Equal for two definitions, of either side, that cannot both stand."""
    symbol, file = definition.symbol, definition.file
    if symbol.scope is None:
        signature = symbol.signature if file.language.has_overloads else None
        overload = signature and (signature.types, signature.is_const)
        return file.folder, symbol.owner, overload, definition.is_declaration
    first = symbol.scope[:1]
    line = (first if file.is_new else file.across(first)).start
    return file.change, file.line_holder(first.start) or line


def _agree(first: Symbol, second: Symbol, *, by_types: bool) -> bool:
    a, b = first.signature, second.signature
    if a is None or b is None:
        return a is b
    if by_types:
        return (a.types, a.rest, a.is_const) == (b.types, b.rest, b.is_const)
    return len(a.types) == len(b.types)
