"""A use of a name needs one of the definitions that it can refer to."""

from collections.abc import Iterator
from dataclasses import dataclass

from git_diffbisect.ecosystems.outline import WORD
from git_diffbisect.ecosystems.symbols import Use
from git_diffbisect.hints.links import Strength, Text, Tie, certain_if, tie
from git_diffbisect.hints.names.graph import Graph, accepting
from git_diffbisect.hints.names.placement import FileSide, Placed

_MAX_DEFINERS = 12  # a name that more regions define is too common to follow
_MAX_FILES = 4  # and so is one that only its receiver's type would tell from that of other files


def use_ties(graph: Graph) -> Iterator[Tie]:
    uses = [_Resolved.of(graph, file, use) for file, use in graph.uses()]
    # What works on one side with no definition here is also a name of a library or elsewhere.
    unresolved = {(*each.form, each.file.is_new) for each in uses if not each.own}
    for each in uses:
        is_foreign = (*each.form, not each.file.is_new) in unresolved
        ties = each.at_build if each.file.language.is_compiled else each.at_run
        yield from ties(is_foreign)


@dataclass
class _Resolved:
    graph: Graph
    file: FileSide
    use: Use
    scoped: list[Placed]  # what it finds around it, on its own side
    targets: list[Placed]  # and elsewhere
    spare: list[Placed]  # the definitions of the other side that would serve as well

    @classmethod
    def of(cls, graph: Graph, file: FileSide, use: Use) -> "_Resolved":
        targets, others = (
            graph.targets(file, use.name, use.is_qualified, use.arity, is_new)
            for is_new in (file.is_new, not file.is_new)
        )
        if module := graph.module_of(file, use):
            sides = (module, graph.counterparts[module])
            targets, others = (
                [d for d in side.shared.get(use.name, ()) if not d.symbol.owner] if side else []
                for side in sides
            )
        # An unchanged definition is among the own side's too, if the use can refer to it.
        spare = [*(d for d in others if d.holder), *graph.scoped_across(file, use)]
        return cls(graph, file, use, graph.scoped(file, use), targets, spare)

    @property
    def own(self) -> list[Placed]:
        return self.scoped or self.targets

    @property
    def form(self) -> tuple[object, ...]:
        use = self.use
        return use.name, use.is_qualified, use.arity if self.file.language.is_compiled else None

    def at_run(self, is_foreign: bool) -> Iterator[Tie]:
        """An interpreter takes any one definition. That is most likely the first of a file."""
        self._narrow_by_owner()
        own = self.own
        if own and all(d.holder for d in own) and not (is_foreign and self._is_by_name_alone()):
            if self._is_sure():
                others = [*(d.holder for d in self.spare), *self._wildcards_across()]
                one_of = [*others, *(d.holder for d in own)]
                yield from tie(self.use.name, [self._user], one_of, Strength.CERTAIN)
            firsts = list({d.file: d for d in reversed(own)}.values())
            for first in firsts if len(firsts) <= _MAX_FILES else ():
                yield from self._needs([first], self.spare, Strength.LIKELY)
        if self.use.arity is not None and own:
            yield from self._of_arguments(self.use.arity)
        elif self.use.is_on_self:  # the attribute may now hold something of another kind
            yield from self._may_need([d for d in own if not d.symbol.header])

    def at_build(self, is_foreign: bool) -> Iterator[Tie]:
        """A compiler needs the one definition that fits, and its declaration too."""
        file, use, scoped = self.file, self.use, self.scoped
        if any("imported" in d.symbol.kinds for d in scoped or self.spare):
            yield from self._of_import(is_foreign)
            return
        if not self._narrow_by_owner() and is_foreign and not scoped:
            return
        fitting, spare = self._best_overloads(self.targets), self.spare
        if is_overloaded := len(fitting) < len(self.targets):
            spare = [d for d in self._best_overloads(fitting + spare) if d in spare]
        groups = [scoped + [d for d in self.targets if d.file is file]] if scoped else []
        if not scoped and all(d.holder for d in fitting):
            bodies = [d for d in fitting if not d.is_declaration]
            is_at_hand = any(d.file is file for d in bodies)
            groups = [bodies, [d for d in fitting if d.is_declaration and not is_at_hand]]
        for group in filter(None, groups):
            is_near = all(d.file.folder == file.folder and not d.is_declaration for d in group)
            is_in_doubt = is_overloaded or use.is_qualified or use.is_conditional
            yield from self._needs(group, spare, certain_if(is_near and not is_in_doubt))
        yield from self._may_need(scoped or fitting)

    @property
    def _user(self) -> Text | None:
        return self.file.holder(self.use.lines)

    def _needs(self, own: list[Placed], spare: list[Placed], strength: Strength) -> Iterator[Tie]:
        return tie(self.use.name, [self._user], [d.holder for d in (*spare, *own)], strength)

    def _may_need(self, found: list[Placed]) -> Iterator[Tie]:
        changed = [d for d in found if d in self.graph.changed]
        for definition in changed if self._user and len(changed) <= _MAX_DEFINERS else ():
            yield from self._needs([definition], [], Strength.POSSIBLE)

    def _narrow_by_owner(self) -> bool:
        """Keep the members of the type that its qualifier seems to have, if there are any."""
        types = self.graph.types_of(self.file, self.use.qualifier, self.use)
        if owners := types & {d.symbol.owner for d in self.targets}:
            self.targets = [d for d in self.targets if d.symbol.owner in owners]
            self.spare = [d for d in self.spare if d.symbol.owner in owners]
        return bool(owners)

    def _is_by_name_alone(self) -> bool:
        return not (self.scoped or self.graph.module_of(self.file, self.use))

    def _is_sure(self) -> bool:
        """Its line ran, and the name can come from nowhere but the definitions that were found."""
        file, use, module = self.file, self.use, self.graph.module_of(self.file, self.use)
        if not (file.language.imports_names and file.surely_needs(use.line)):
            return False
        home = module or file
        other = self.graph.counterparts[home]
        if module and not use.qualifier:
            outlines = (side.outline for side in (home, other) if side)
            return not any(file.language.dynamic_lookup in outline.words for outline in outlines)
        is_novel = other and use.name not in other.outline.words
        is_at_home = (module or use.is_on_self) and all(d.file is home for d in self.targets)
        return bool(self.scoped or (is_novel and is_at_home and self._user))

    def _wildcards_across(self) -> list[Text | None]:
        """Where the other side has the word, one of its wildcard imports may bring it in."""
        other = self.graph.counterparts[self.graph.module_of(self.file, self.use) or self.file]
        if other is None or self.use.name not in other.outline.words:
            return []
        return [other.line_holder(line) for line in sorted(other.outline.wildcard_lines)]

    def _of_arguments(self, arity: int) -> Iterator[Tie]:
        """A call that gains or loses an argument goes with the header that does the same."""
        graph, name, is_new = self.graph, self.use.name, self.file.is_new
        own, others = (
            graph.constructors(name, side) or graph.targets(self.file, name, True, None, side)
            for side in (is_new, not is_new)
        )
        edited = {(d.holder[0], d.symbol.owner) for d in others if d.holder and d.signature}
        if self.scoped and "imported" not in self.scoped[0].symbol.kinds:
            own = [d for d in own if d.file is self.file]
        elif self.use.is_qualified and self.use.qualifier:
            own = [d for d in own if d in self.targets or d.called_as != d.symbol.name]
        headers = [d for d in own if d.holder and (d.holder[0], d.symbol.owner) in edited]
        spare = [d for d in accepting(others, arity) if d.holder]
        for header in accepting(headers, arity) if len(headers) <= _MAX_DEFINERS else ():
            rivals = [d for d in spare if d.symbol.owner == header.symbol.owner]
            yield from self._needs([header], rivals, Strength.LIKELY)
        yield from self._may_need(headers)

    def _of_import(self, is_foreign: bool) -> Iterator[Tie]:
        """On a side that does not import a name by itself, a wildcard may bring it in."""
        file, use, found = self.file, self.use, [*self.scoped, *self.spare]
        silent = {file, self.graph.counterparts[file]} - {definition.file for definition in found}
        wildcards = [
            side.line_holder(line)
            for side in silent
            if side and (side is file or is_foreign)
            for line in sorted(side.outline.wildcard_lines)
        ]
        if wildcards or not (is_foreign or file in silent):
            strength = certain_if(not wildcards and not use.is_conditional)
            holders = [definition.holder for definition in found] + wildcards
            yield from tie(use.name, [file.line_holder(use.line)], holders, strength)

    def _best_overloads(self, found: list[Placed]) -> list[Placed]:
        """Those with the most parameters whose types are those of the arguments."""
        file, use = self.file, self.use
        if len(found) < 2 or not use.arguments or not file.language.has_overloads:
            return found
        given = [self.graph.types_of(file, word, use) for word in use.arguments]

        def fit(definition: Placed) -> int:
            pairs = zip(
                given, definition.signature.types if definition.signature else (), strict=False
            )
            return sum(not types.isdisjoint(WORD.findall(text)) for types, text in pairs)

        best = max(map(fit, found))
        return [definition for definition in found if fit(definition) == best]
