"""The man page and the completion scripts, made from the definitions of the commands."""

import re
from collections.abc import Iterable
from importlib.resources import files


def fill(name: str, **slots: Iterable[str]) -> str:
    """Read a template, and put each slot's lines in place of the line that holds `@slot@`."""
    text = (files(__name__) / "templates" / name).read_text(encoding="utf-8")
    return re.sub(
        r"(?m)^( *)@(\w+)@\n",
        lambda slot: "".join(f"{slot[1]}{line}\n" for line in slots[slot[2]]),
        text,
    )
