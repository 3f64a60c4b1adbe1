"""Which definitions, of base and of full, a use of a name can refer to."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from git_diffbisect.diff import FileChange
from git_diffbisect.ecosystems.outline import WORD
from git_diffbisect.ecosystems.symbols import Use
from git_diffbisect.ecosystems.syntax import Import
from git_diffbisect.hints.links import Text, opposite
from git_diffbisect.hints.names.placement import FileSide, Placed, by_name
from git_diffbisect.hints.sources import is_folder_module, module_name

_MAX_DEFINITIONS = 200  # a name that is defined more often is too common to follow
_MAX_LINE = 400  # bytes; a minified file has all its definitions on one line


class Graph:
    """Both sides of the changed files of one language."""

    def __init__(self, files: list[FileSide]) -> None:
        self.files = files
        sides = {(file.change, file.is_new): file for file in files}
        self.counterparts = {file: sides.get((file.change, not file.is_new)) for file in files}
        self._by_path = {(file.path, file.is_new): file for file in files}
        self._by_module = {(module_name(file.path), file.is_new): file for file in files}
        everything = [definition for file in files for definition in file.definitions]
        exported = [d for d in everything if not d.symbol.is_local]
        self.shared = by_name(d for d in exported if "imported" not in d.symbol.kinds)
        self._constructors = defaultdict(list)
        for definition in (d for d in exported if d.called_as != d.symbol.name):
            self._constructors[definition.called_as].append(definition)
        held = {(d.holder, d.identity) for d in everything if d.holder}
        # Those that their region brings in or takes away, and does not merely touch.
        self.changed = dict.fromkeys(
            d for d in everything if d.holder and (opposite(d.holder), d.identity) not in held
        )
        self.targets, self._imports = cache(self._find_targets), cache(self._find_imports)

    def uses(self) -> Iterator[tuple[FileSide, Use]]:
        """Of the names that changed, where they may be looked up."""
        # By the file that can use them, or None for any. Each name has the texts that define it.
        changing = defaultdict[FileChange | None, dict[bytes, set[Text | None]]](dict)
        for d in self.changed:
            if d.symbol.is_local or len(self.shared.get(d.symbol.name, ())) <= _MAX_DEFINITIONS:
                names = changing[d.file.change if d.symbol.is_local else None]
                names.setdefault(d.called_as, set()).add(d.holder)
        for file in self.files:
            anywhere, here, offsets = changing[None], changing[file.change], file.symbols.offsets
            for name in sorted(offsets.keys() & anywhere.keys() | offsets.keys() & here.keys()):
                definers = {*anywhere.get(name, ()), *here.get(name, ())}
                for offset in offsets[name]:
                    line = file.outline.line_of(offset)
                    is_wanted = definers != {file.line_holder(line)} and file.may_need(line)
                    use = is_wanted and file.symbols.use_at(name, offset)
                    if use and self._is_evaluated(file, use):
                        yield file, use

    def scoped(self, file: FileSide, use: Use) -> list[Placed]:
        """What a plain name finds in the scopes around it: variables, imports and the like."""
        found = () if use.is_qualified else file.scoped.get(use.name, ())
        return [definition for definition in found if definition.is_seen_by(use)]

    def scoped_across(self, file: FileSide, use: Use) -> list[Placed]:
        """Those of the other side that it would see, or that stand in for one that it sees."""
        other = self.counterparts[file]
        replacing = {opposite(d.holder) for d in self.scoped(file, use) if d.holder}
        found = other.scoped.get(use.name, ()) if other and not use.is_qualified else ()
        return [
            d for d in found if d.holder and (d.holder in replacing or d.is_seen_across(file, use))
        ]

    def module_of(self, file: FileSide, use: Use) -> FileSide | None:
        """The changed file that the name is imported from, or that qualifies it."""
        if not file.language.imports_names:
            return None
        imports = self._imports(file)
        module = next((m for found, m in imports if (use.name, use.line) in found.names), None)
        if use.qualifier:
            module = self._by_module.get((use.qualifier, file.is_new))
        elif not (use.is_qualified or self.scoped(file, use)):
            wild = (m for found, m in imports if found.is_wildcard)
            module = next((m for m in wild if use.name in m.shared), None)
        # What is taken from a package may as well be a module in it.
        return None if not module or is_folder_module(module.path) else module

    def constructors(self, name: bytes, is_new: bool) -> list[Placed]:
        """Where they do not bear the name of their class."""
        return [d for d in self._constructors.get(name, ()) if d.file.is_new == is_new]

    def types_of(self, file: FileSide, word: bytes, use: Use) -> set[bytes]:
        """The word is a type, is named for one, or has one beside it where it is defined."""
        variables = [d for d in file.scoped.get(word, ()) if d.is_seen_by(use)]
        fields = [d for d in file.shared.get(word, ()) if not d.symbol.header]
        types = {word, word[:1].upper() + word[1:]} - {b""}
        for variable in (variables or fields)[-1:]:
            line = file.outline.code[variable.symbol.line][:_MAX_LINE]
            for words in map(WORD.findall, line.split(b",")):
                if word in words:
                    at = words.index(word)
                    types.update(words[max(at - 1, 0) : at + 3])
        return types

    def _is_evaluated(self, file: FileSide, use: Use) -> bool:
        """An annotation is, unless either side of the file says otherwise."""
        sides = filter(None, (file, self.counterparts[file]))
        is_lazy = any(side.outline.has_lazy_annotations for side in sides)
        return not (is_lazy and file.outline.is_inert(use.offset))

    def _find_imports(self, file: FileSide) -> list[tuple[Import, FileSide]]:
        """Those of changed files."""
        return [
            (found, self._by_path[path, file.is_new])
            for found in file.outline.required_imports(file.path)
            for path in found.paths
            if (path, file.is_new) in self._by_path
        ]

    def _find_targets(
        self, file: FileSide, name: bytes, is_qualified: bool, arity: int | None, is_new: bool
    ) -> list[Placed]:
        """The definitions outside functions, on one side, that such a use may refer to."""
        found = [
            definition
            for definition in self.shared.get(name, ())
            if definition.file.is_new == is_new and _can_reach(file, is_qualified, definition)
        ]
        functions = [d for d in found if d.signature]
        if file.language.is_compiled and functions:
            others = [d for d in found if not d.signature]
            found = (others or functions) if arity is None else accepting(functions, arity)
        near = [d for d in found if d.file.change is file.change]
        is_hiding = not is_qualified and is_new == file.is_new
        return near if is_hiding and not all(d.is_declaration for d in near) else found


def accepting(functions: list[Placed], arity: int) -> list[Placed]:
    return [d for d in functions if d.signature and arity in d.signature.arity]


def _can_reach(file: FileSide, is_qualified: bool, definition: Placed) -> bool:
    symbol, language = definition.symbol, file.language
    if "override" in symbol.kinds and not symbol.header:
        return False  # it gives a field its value
    if symbol.owner or "member" in symbol.kinds:
        return is_qualified or language.has_bare_members
    if language.package_is_folder:
        return is_qualified != (definition.file.folder == file.folder)
    return is_qualified or not language.imports_names
