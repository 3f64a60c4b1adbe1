"""The written part of each document, with slots for what is generated."""

import re
from collections.abc import Iterable
from importlib.resources import files


def fill(name: str, **slots: Iterable[str]) -> str:
    """A line that holds only `@slot@` gives way to that slot's lines, at its indentation."""
    text = (files("git_diffbisect.cli.pages") / "templates" / name).read_text(encoding="utf-8")
    return re.sub(
        r"(?m)^( *)@(\w+)@\n",
        lambda slot: "".join(f"{slot[1]}{line}\n" for line in slots[slot[2]]),
        text,
    )
