"""Keep an installed package from standing in for the project's own copy of it.

Some languages go on along a search path when a module has gone, so the failure can outlive the
deletion.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import PurePosixPath

from git_diffbisect.ecosystems.syntax import MAX_PARSED_BYTES, Language, language_of
from git_diffbisect.reduce.pieces import pieces_of
from git_diffbisect.reduce.units import Files


def imported_modules(files: Files, loaded: Collection[str]) -> set[str]:
    """Those of the loaded files that must stay for as long as they are imported."""
    modules = _modules(path for path in loaded if path in files)
    names = _imported_names(files, modules)
    return {
        str(path)
        for path, language in modules.items()
        if path.stem == language.folder_module or path.stem in names
    }


def lost_modules(source: Files, payload: Files) -> tuple[str, ...]:
    """The source's top-level modules that the payload imports and does not hold."""
    modules = _modules(payload)
    held = {part for path in payload for part in path.split("/")} | {path.stem for path in modules}
    imported = _imported_names(payload, modules)
    return tuple(sorted(imported.intersection(_top_level_names(source)) - held))


def _modules(paths: Iterable[str]) -> dict[PurePosixPath, Language]:
    return {
        PurePosixPath(path): language
        for path in paths
        if (language := language_of(path)) and language.has_search_path
        if not path.endswith(language.declaration_suffixes)
    }


def _top_level_names(files: Files) -> Iterator[str]:
    for path, language in _modules(files).items():
        module = path.parent if path.stem == language.folder_module else path
        if str(module.parent / f"{language.folder_module}{path.suffix}") not in files:
            yield module.stem


def _imported_names(files: Files, modules: Mapping[PurePosixPath, Language]) -> set[str]:
    return {
        name.decode(errors="replace")
        for path, language in modules.items()
        if len(source := files[str(path)].data) <= MAX_PARSED_BYTES
        for name in +pieces_of(language, source).imported
    }
