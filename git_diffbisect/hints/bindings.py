"""Mixtures in which a line that the test ran would use a name or a module that is not there.

These are taken as sure not to work, and are never run, so every doubt counts against finding one.
Where a use is not known to have run, or the language looks names up in other ways, the looser
links of names.py serve.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from git_diffbisect.diff import FileChange, Kind
from git_diffbisect.hints.execution import Execution
from git_diffbisect.hints.scopes import Providers, Scopes, Use
from git_diffbisect.hints.sources import Sources, is_folder_module, module_name
from git_diffbisect.search.guide import Conflict


def binding_conflicts(
    sources: Sources, files: list[FileChange], execution: Execution
) -> Iterator[Conflict]:
    """For the uses on the side of `execution`."""
    side = execution.side
    scopes = {
        file: Scopes(sources, file, outline, execution)
        for file in files
        if execution.lines(file) and (outline := side.outline(file))
        if outline.language.imports_names
    }
    modules = {module_name(file.path): scopes[file] for file in scopes}
    imports = _Imports(
        sources,
        scopes,
        here={e.path: file for file in sources.changes.files if (e := side.entry(file))},
        there={
            e.path for file in sources.changes.files if (e := sources.opposite(side).entry(file))
        },
    )
    for file, own in scopes.items():
        path = (side.entry(file) or file).path
        for line, providers in chain(
            own.own_uses(), own.member_uses(modules), imports.of(own, path)
        ):
            if line in own.ran:
                yield from _conflict(own.holders.get(line), providers, side.is_new)


def _conflict(user: int | None, providers: Providers, is_new: bool) -> Iterator[Conflict]:
    """The use is on show while all that could provide for it is hidden."""
    showing = (*sorted(providers.other - {user}), *([] if user is None else [user]))
    hiding = tuple(sorted(providers.own))
    if showing and providers.own.isdisjoint(showing):
        yield Conflict(hiding, showing) if is_new else Conflict(showing, hiding)


@dataclass(frozen=True)
class _Imports:
    sources: Sources
    scopes: dict[FileChange, Scopes]
    here: dict[str, FileChange]  # the changed files, by their paths on this side
    there: set[str]  # and their paths on the other

    def of(self, importer: Scopes, path: str) -> Iterator[Use]:
        for found in importer.outline.required_imports(path):
            file = next(filter(None, map(self.here.get, found.paths)), None)
            if file is None:
                continue
            first = self.sources.changes[file.regions.start]
            if first.kind in (Kind.ADDED, Kind.DELETED, Kind.RENAME):
                if self.there.isdisjoint(found.paths):
                    yield found.line, Providers(frozenset([first.index]))
            # What is taken from a package may as well be a module in it.
            elif (
                (module := self.scopes.get(file))
                and module.is_closed
                and not is_folder_module(file.path)
            ):
                for name, line in importer.starred(module) if found.is_wildcard else found.names:
                    if providers := module.providers(name):
                        yield line, providers
