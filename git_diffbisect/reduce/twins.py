"""Keep an installed package from standing in for the project's own copy of it.

Python goes on along its path when a module has gone, so the failure can outlive the deletion.
"""

from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from git_diffbisect.hints.sources import MAX_PARSED_BYTES
from git_diffbisect.reduce.units import Files
from git_diffbisect.syntax.languages import language_of
from git_diffbisect.syntax.pieces import pieces_of

_PACKAGE_MARK = "__init__.py"


def imported_modules(files: Files, loaded: Collection[str]) -> set[str]:
    """Those of the loaded files that must stay for as long as they are imported."""
    modules = [path for path in loaded if path.endswith(".py") and path in files]
    names = _imported_names(files, modules)
    return {
        path
        for path in modules
        if PurePosixPath(path).name == _PACKAGE_MARK or PurePosixPath(path).stem in names
    }


def lost_modules(source: Files, payload: Files) -> tuple[str, ...]:
    """The source's top-level modules that the payload imports and does not hold."""
    names = _imported_names(payload, [path for path in payload if path.endswith(".py")])
    held = {part.removesuffix(".py") for path in payload for part in path.split("/")}
    return tuple(sorted(names.intersection(_top_level_names(source)) - held))


def _top_level_names(files: Files) -> Iterator[str]:
    for path in map(PurePosixPath, files):
        module = path.parent if path.name == _PACKAGE_MARK else path
        if path.suffix == ".py" and str(module.parent / _PACKAGE_MARK) not in files:
            yield module.stem


def _imported_names(files: Files, paths: Collection[str]) -> set[str]:
    return {
        name.decode(errors="replace")
        for path in paths
        if (language := language_of(path)) and len(files[path].data) <= MAX_PARSED_BYTES
        for name in +pieces_of(language, files[path].data).imported
    }
