"""One needed file among 200, found with a command that prints nothing and cannot be traced."""

from pathlib import Path
from shlex import quote

from benchmarks.reducing.contest import reduce

FILES = 200
LAYOUTS = {
    "flat": lambda n: f"file{n:03}.txt",
    "20 folders": lambda n: f"part{n // 10:02}/file{n:03}.txt",
    "3 levels": lambda n: f"a{n // 50}/b{n // 10 % 5}/c{n // 5 % 2}/file{n:03}.txt",
}


def runs_to_find(layout: str, needed: int, folder: Path) -> int:
    paths = [LAYOUTS[layout](number) for number in range(FILES)]
    for path in paths:
        (folder / "source" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "source" / path).write_text(f"{path}\n")
    command = f"echo >>{quote(str(folder / 'log'))}; ! test -f {paths[needed]}"
    reduce(folder / "source", folder / "payload", "--command", command)
    left = [path for path in (folder / "payload").rglob("*") if path.is_file()]
    assert left == [folder / "payload" / paths[needed]], left
    return len((folder / "log").read_bytes())
