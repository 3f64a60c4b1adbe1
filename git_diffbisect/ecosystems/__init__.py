"""All that is known of a language and its tools, in one folder for each.

Each module beside this one states an interface, and gathers it from the module of the same name in
every folder that has one. To add a language, add its folder and its name below.
"""

import importlib
import importlib.util
from functools import cache
from typing import Any

NAMES = ("python", "javascript", "go", "rust", "c", "jvm", "ruby", "php", "generic")


@cache
def gathered(module: str, attribute: str) -> tuple[Any, ...]:
    """The members of one tuple, from that module of every ecosystem. They load on first use."""
    names = (f"{__name__}.{folder}.{module}" for folder in NAMES)
    modules = (importlib.import_module(name) for name in names if importlib.util.find_spec(name))
    return tuple(member for found in modules for member in getattr(found, attribute, ()))
