"""Files whose bytes on disk are not those that git stores, through a filter or line endings."""

import filecmp
from collections import defaultdict
from collections.abc import Sequence
from io import BytesIO
from itertools import chain
from pathlib import Path

from git_diffbisect.files import Entry
from git_diffbisect.git.repository import Repository, join_nul, split_nul
from git_diffbisect.git.scratch import scratch_folder
from git_diffbisect.git.trees import BARE_HUNKS, LineRanges, index_of, parse_hunks

# LFS loses nothing, and its files are large.
_FILTERED = (":(exclude,attr:!filter)", ":(exclude,attr:filter=lfs)")


def checked_out(repository: Repository, entry: Entry) -> bytes:
    """The bytes that a checkout would write for this entry."""
    return repository.run("cat-file", "--filters", f"--path={entry.path}", entry.object_id)


def edited(repository: Repository, disk: bytes, old: Entry, new: Entry) -> bytes:
    """Edit `disk`, which git stores as `old`, so that git would store it as `new`.

    The lines that the edit leaves keep their endings, and whatever a clean filter strips. Where
    that gives a file that git would not store as `new`, the result is a checkout of `new`.
    """
    stored, wanted = repository.blob(old.object_id), repository.blob(new.object_id)
    if disk == stored:
        return wanted
    if disk != checked_out(repository, old):
        alignment = _hunks(repository, old, repository.write_blob(disk), "--ignore-cr-at-eol")
        edits = _hunks(repository, old, new.object_id)
        data = _spliced(_lines(disk), alignment, _lines(stored), edits, _lines(wanted))
        cleaning = ("-c", "core.safecrlf=false", "hash-object", f"--path={new.path}", "--stdin")
        if repository.text(*cleaning, stdin=data) == new.object_id:
            return data
    return checked_out(repository, new)


def drops_unstored_lines(repository: Repository, disk: bytes, old: Entry, result: bytes) -> bool:
    """Whether `result` lacks a line of `disk` that git, which stores it as `old`, never saw."""
    fresh = checked_out(repository, old)
    if disk == fresh or disk == repository.blob(old.object_id):
        return False
    unstored = set(disk.splitlines()).difference(fresh.splitlines())
    return not unstored.issubset(result.splitlines())


def unlike_checkout(repository: Repository, tree: str) -> list[str]:
    """The files of a snapshot whose bytes on disk a checkout of it does not bring back."""
    with index_of(repository, (), tree) as env, scratch_folder() as folder:
        suspects = set(split_nul(repository.run("ls-files", "-z", *_FILTERED, env=env)))
        for record in split_nul(repository.run("ls-files", "--eol", "-z", env=env)):
            endings, _, path = record.partition("\t")
            stored, on_disk, *attributes = endings.split()
            if stored[2:] != on_disk[2:] or "eol=crlf" in attributes:
                suspects.add(path)
        files = sorted(path for path in suspects if _is_plain_file(repository.root / path))
        request = join_nul(files)
        checkout = ("checkout-index", f"--prefix={folder}/", "-z", "--stdin")
        repository.run(*checkout, stdin=request, env=env)
        return [p for p in files if not filecmp.cmp(repository.root / p, Path(folder, p), False)]


def _is_plain_file(place: Path) -> bool:
    return place.is_file() and not place.is_symlink()


def _lines(data: bytes) -> list[bytes]:
    return BytesIO(data).readlines()


def _hunks(repository: Repository, old: Entry, blob: str, *options: str) -> list[LineRanges]:
    diff = ("diff", "--no-color", "--text", *BARE_HUNKS, *options, old.object_id, blob, "--")
    return list(chain(*parse_hunks(repository.run(*diff)).values()))


def _spliced(
    disk: Sequence[bytes],
    alignment: Sequence[LineRanges],
    old: Sequence[bytes],
    edits: Sequence[LineRanges],
    new: Sequence[bytes],
) -> bytes:
    """Make in `disk` the `edits` that lead from `old` to `new`.

    `alignment` holds the hunks between `old` and `disk`.
    """
    shown: list[bytes] = []  # for each old line, the bytes that stand for it on disk
    above: dict[int, list[bytes]] = defaultdict(list)  # by old line, what is inserted above it
    position = 0
    for stored, on_disk in alignment:
        shown += disk[position : on_disk.start]
        lines = disk[on_disk.start : on_disk.stop]
        if not stored:
            above[stored.start] += lines
        elif len(stored) == len(lines):
            shown += lines
        else:
            shown += [b"".join(lines), *[b""] * (len(stored) - 1)]
        position = on_disk.stop
    shown += disk[position:]
    ended = len(old) - any(not last.endswith(b"\n") for last in old[-1:])
    gains_cr = [a.endswith(b"\r\n") > b.endswith(b"\r\n") for a, b in zip(shown, old, strict=False)]
    for removed, added in edits:
        for place in removed:
            shown[place] = b""
        for offset, line in enumerate(new[added.start : added.stop]):
            # A line takes the ending of the one that it replaces, or of the one above it.
            model = max(min(removed.start + offset, removed.stop - 1, ended - 1), 0)
            is_crlf = any(gains_cr[model : model + 1])
            above[removed.start].append(line.replace(b"\n", b"\r\n") if is_crlf else line)
    return b"".join(
        line for n, own in enumerate([*shown, b""]) for line in (*above.get(n, ()), own)
    )
