"""Cut out of the two trees the few lines that a reader needs to recognise a hunk."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from git_diffbisect.diff import Changes, Kind, Region
from git_diffbisect.failure.model import Place
from git_diffbisect.files import Entry, Mode
from git_diffbisect.report.model import Diff, Line
from git_diffbisect.text import counted, listed
from git_diffbisect.trace import Trace

CONTEXT_LINES = 3
MAX_LINES_A_SIDE = 100
MAX_LINE_LENGTH = 1000
LARGE = 20  # lines, which nobody takes in at a glance

_TYPES = {
    Mode.REGULAR: "file",
    Mode.EXECUTABLE: "executable file",
    Mode.SYMLINK: "symlink",
    Mode.SUBMODULE: "submodule",
}

_Raw = tuple[str, int, bytes]


def diff_of(changes: Changes, region: Region, shown: Sequence[Region], trace: Trace | None) -> Diff:
    """Its context stops short of the other `shown` regions, so that no change reads as context."""
    old, new = changes.spans(region)
    removed, added = changes.text(region)
    above, below = _context(changes, region, shown)
    source = region.piece.source if region.piece else range(0)
    old_start, new_start = ((span or source).start for span in (old, new))
    raw = [
        *above,
        *(("-", *pair) for pair in enumerate(removed[:MAX_LINES_A_SIDE], old_start)),
        *(("+", *pair) for pair in enumerate(added[:MAX_LINES_A_SIDE], new_start)),
        *below,
    ]
    is_link = all(e.mode is Mode.SYMLINK for e in (region.file.old, region.file.new) if e)
    diff = Diff(_note(changes, region), tuple(_lines(raw, is_link)), len(removed), len(added))
    if not trace or (executed := trace.lines.get(region.path)) is None:
        return diff
    ran = [n for n in new if n + 1 in executed]
    in_tests = [n for n in ran if n + 1 not in trace.import_lines.get(region.path, ())]
    is_telling = len(new) > LARGE and len(in_tests) < len(new)
    telling = [("+", n, added[n - new.start]) for n in in_tests[:MAX_LINES_A_SIDE] if is_telling]
    return replace(
        diff, ran=tuple(n + 1 for n in ran), where_to_look=tuple(_lines(telling, is_link))
    )


def moved_from(changes: Changes, region: Region) -> Place | None:
    """Where base had a piece's code, unless that is within the hunk which now holds it."""
    piece, hunk = region.piece, changes[changes.whole(region.index)]
    if not (piece and piece.source and piece.origin.old) or changes.onto_base:
        return None
    lines = piece.source
    is_near = lines.start <= hunk.old.stop + LARGE and hunk.old.start <= lines.stop + LARGE
    if piece.origin is region.file and is_near:
        return None
    return Place(piece.origin.old.path, lines.start + 1)


def diff_text(diff: Diff) -> str:
    """For reading, not for applying: a remark stands for what a huge hunk's diff leaves out."""
    rows = [f"\\ {diff.note}"] * bool(diff.note)
    rows += [line.sign + " " * (line.sign == "\\") + line.text for line in diff.lines]
    if missing := diff.removed + diff.added - sum(line.sign in "-+" for line in diff.lines):
        rows.append(f"\\ {counted(missing, 'more changed line')}")
    return "".join(f"{row}\n" for row in rows)


def _context(
    changes: Changes, region: Region, shown: Sequence[Region]
) -> tuple[list[_Raw], list[_Raw]]:
    if region.kind is not Kind.REGION:
        return [], []
    lines = changes.lines(region.file.new)
    others = [other.new for other in shown if other.file is region.file]

    def beside(numbers: range) -> list[_Raw]:
        free = takewhile(lambda n: not any(n in other for other in others), numbers[:CONTEXT_LINES])
        return [(" ", number, lines[number]) for number in sorted(free)]

    return beside(range(region.new.start)[::-1]), beside(range(region.new.stop, len(lines)))


def _lines(raw: Sequence[_Raw], is_link: bool) -> Iterator[Line]:
    # A carriage return is noise in a CRLF file, and the whole story where only some lines have one.
    is_crlf = all(data.endswith(b"\r\n") for _, _, data in raw if data.endswith(b"\n"))
    for sign, number, data in raw:
        text = data.removesuffix(b"\r\n" if is_crlf else b"\n").decode(errors="surrogateescape")
        yield Line(sign, number + 1, text[:MAX_LINE_LENGTH] + "..." * (len(text) > MAX_LINE_LENGTH))
        if sign != " " and not is_link and not data.endswith(b"\n"):
            yield Line("\\", None, "No newline at end of file")


def _note(changes: Changes, region: Region) -> str:
    def size(entry: Entry) -> str:
        return counted(len(changes.content(entry)), "byte")

    old, new = region.file.old or region.file.new, region.file.new or region.file.old
    assert old and new
    match region.kind:
        case Kind.REGION:
            place = moved_from(changes, region)
            return f"moved from {place.path}:{place.line}" if place else ""
        case Kind.ADDED | Kind.DELETED:
            is_opaque = new.mode is not Mode.SUBMODULE and not any(changes.spans(region))
            return f"{region.kind} {_TYPES[new.mode]}" + (f", {size(new)}" if is_opaque else "")
        case Kind.DEPENDENCY:
            needed_by = region.upgrade.needed_by if region.upgrade else ()
            return f"{region.upgrade}" + f", needed by {listed(needed_by)}" * bool(needed_by)
        case Kind.RENAME:
            return f"renamed from {old.path}"
        case Kind.MODE:
            return f"mode changed from {old.mode:o} to {new.mode:o}"
        case Kind.BINARY:
            return f"binary file changed, from {size(old)} to {size(new)}"
        case Kind.TYPE:
            return f"{_TYPES[old.mode]} replaced by {_TYPES[new.mode]}"
        case Kind.SUBMODULE:
            return f"submodule moved from {old.object_id[:12]} to {new.object_id[:12]}"
