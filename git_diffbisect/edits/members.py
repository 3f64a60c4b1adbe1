"""Pair the definitions of base with those of full, in whatever file and order they now stand."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from rapidfuzz import process
from rapidfuzz.distance import Indel
from tree_sitter import Node

from git_diffbisect.ecosystems.outline import name_of
from git_diffbisect.edits.document import Document, Tokens

# The share of their tokens that two definitions must have in common, if they stand in different
# places under one name, and if their names differ.
_ALIKE_WHEN_MOVED = 0.5
_ALIKE_WHEN_RENAMED = 0.65
_FEWEST_WORDS = 6  # a shorter function is too like many others to be known without its name
_PUNCTUATION = {b"", *(bytes([mark]) for mark in b"()[]{}.,:;=$")}
_MOST_COMPARED = 400  # functions on each side that have lost their name, or gained one


@dataclass(frozen=True, eq=False)
class Member:
    """A statement or an entry that defines a function, a class, or a variable outside functions."""

    document: Document
    node: Node
    path: tuple[bytes, ...]  # the names of the definitions around it, and then its own
    function: Node | None  # if it defines one
    is_local: bool  # to another function

    @cached_property
    def shape(self) -> Tokens:
        return self.document.shape(self.node)

    @cached_property
    def words(self) -> Tokens:
        """Its shape less the punctuation, which all functions have in common."""
        return tuple(token for token in self.shape if token not in _PUNCTUATION)

    @property
    def place(self) -> tuple[object, ...]:
        return self.document.file, self.path

    @property
    def family(self) -> str:
        return self.document.outline.language.family_name


def members_of(document: Document) -> list[Member]:
    outline, found = document.outline, dict[int, Member]()
    holders = document.blocks | document.lists
    definitions = {node.id: node for node in outline.nodes("function") + outline.nodes("class")}
    variables = (
        (symbol.node, symbol.name)
        for symbol in document.symbols
        if not symbol.is_local and symbol.kinds.isdisjoint(("member", "imported"))
        if not (symbol.header and symbol.header.id in definitions)
    )
    # A function that is assigned to a variable is known by that variable's name.
    for node, name in (*((node, name_of(node)) for node in definitions.values()), *variables):
        chain = [*document.ancestors(node), node]
        depth = max(n for n, around in enumerate(chain[:-1]) if n == 0 or around.id in holders)
        is_direct = not any(around.id in definitions for around in chain[depth + 1 : -1])
        statement, outer = chain[depth + 1], [a for a in chain[:depth] if a.id in definitions]
        if name and is_direct:
            earlier = found[statement.id].function if statement.id in found else None
            found[statement.id] = Member(
                document,
                statement,
                (*map(name_of, outer), name),
                function=node if node.id in document.functions else earlier,
                is_local=any(around.id in document.functions for around in outer),
            )
    return sorted(found.values(), key=lambda member: member.node.start_byte)


def paired(old: Iterable[Member], new: Iterable[Member]) -> dict[Member, Member]:
    """For each member of full that has one, its old self."""
    by_name = defaultdict[tuple[str, bytes], tuple[list[Member], list[Member]]](lambda: ([], []))
    for side, members in enumerate((old, new)):
        for member in members:
            by_name[member.family, member.path[-1]][side].append(member)
    pairs = _best(pair for olds, news in by_name.values() for pair in _namesakes(olds, news))
    taken = {*pairs, *pairs.values()}
    olds, news = (
        [m for sides in by_name.values() for m in sides[side] if m not in taken] for side in (0, 1)
    )
    return pairs | _best(chain(_lookalikes(olds, news), _same_values(olds, news)))


def transferred(olds: Iterable[Member], pairs: Mapping[Member, Member]) -> set[Member]:
    """What a move may have broken, though the code itself is the same.

    That is a member which went from one class to another, where both sides have both, and a class
    that is gone although some of its members live on.
    """
    by_path = {(member.document, member.path): member for member in (*olds, *pairs)}
    lasting, found = set(pairs.values()), set()
    for new, old in (pair for pair in pairs.items() if not pair[0].is_local):
        new_class, old_class = (by_path.get((m.document, m.path[:-1])) for m in (new, old))
        if old_class and old_class not in lasting:
            found.add(old_class)
        elif new_class and old_class and pairs[new_class] is not old_class:
            found |= {new, old}
    return found


_Scored = tuple[float, Member, Member]


def _namesakes(olds: list[Member], news: list[Member]) -> Iterator[_Scored]:
    """One that stayed in its place is preferred, unless all that is left of it is a wrapper."""
    at_place = defaultdict(list)
    for old in olds:
        at_place[old.place].append(old)
    places = {new.place for new in news}
    has_newcomer = not places <= at_place.keys()
    for new in news:
        stayers = at_place.get(new.place, [])
        if len(stayers) == 1 and not has_newcomer and len(places) == len(news):
            yield 1.0, stayers[0], new
            continue
        for old in stayers or ([] if new.is_local else olds[:_MOST_COMPARED]):
            likeness = Indel.normalized_similarity(old.shape, new.shape)
            if stayers or (likeness >= _ALIKE_WHEN_MOVED and not old.is_local):
                yield likeness + 0.1 * (bool(stayers) + (old.path == new.path)), old, new


def _lookalikes(olds: list[Member], news: list[Member]) -> Iterator[_Scored]:
    def functions(members: list[Member]) -> list[Member]:
        own = [member for member in members if member.function and not member.is_local]
        return [member for member in own[:_MOST_COMPARED] if len(member.words) >= _FEWEST_WORDS]

    olds = functions(olds) if news else []
    words = [old.words for old in olds]
    for new in functions(news) if olds else ():
        scorer = Indel.normalized_similarity
        for _, likeness, place in process.extract(
            new.words, words, scorer=scorer, score_cutoff=_ALIKE_WHEN_RENAMED
        ):
            if olds[place].family == new.family:
                yield likeness, olds[place], new


def _same_values(olds: list[Member], news: list[Member]) -> Iterator[_Scored]:
    """A variable was renamed if it alone has that value, among those that came or went."""
    by_value = defaultdict[object, tuple[list[Member], list[Member]]](lambda: ([], []))
    for side, members in enumerate((olds, news)):
        for member in (m for m in members if not (m.function or m.is_local)):
            value = tuple(token for token in member.shape if token != member.path[-1])
            by_value[member.document.file, member.path[:-1], value][side].append(member)
    yield from (
        (1.0, old[0], new[0]) for old, new in by_value.values() if len(old) == len(new) == 1
    )


def _best(scored: Iterable[_Scored]) -> dict[Member, Member]:
    pairs: dict[Member, Member] = {}
    taken = set()
    for _, old, new in sorted(scored, key=lambda each: -each[0]):
        if new not in pairs and old not in taken:
            pairs[new] = old
            taken.add(old)
    return pairs
