"""The answer key, from git plumbing alone. It imports nothing from the product.

It also works the other way round: the product walks back from a path, and this carries each
record forward through the commits. git itself parses every paragraph.
"""

import os
import re
import subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

DECISIONS = ("Limit", "Warn", "Ruled-out")
_ID = r"r-[a-z0-9]{6,}"
_VALID = {
    "Record-Id": _ID,
    "Supersedes": _ID,
    "Follows": _ID,
    "Ruled-out": r"[^|]+\|.+",
    "Blast": "local|module|system",
    "Undo": "easy|costly|permanent",
    "Certainty": "firm|tentative|guess",
}

Trailers = list[tuple[str, str]]


@dataclass(eq=False)
class Record:
    id: str | None
    statements: list[tuple[str, str]] = field(default_factory=list)  # Limit, Warn and Ruled-out
    expires: str = ""
    is_retired: bool = False


def git(root: Path, *args: str, stdin: str = "") -> str:
    done = subprocess.run(
        ["git", *args], cwd=root, input=os.fsencode(stdin), capture_output=True, check=True
    )
    return os.fsdecode(done.stdout)


def answer_key(root: Path) -> dict[str, set[Record]]:
    """The records of each file in HEAD, the retired ones among them."""
    listing = git(root, "rev-list", "--parents", "--date-order", "--reverse", "HEAD", "--")
    parents = {commit: rest for commit, *rest in map(str.split, listing.splitlines())}
    declared = _records(root, list(parents))
    children = Counter(parent for some in parents.values() for parent in some)
    # For each commit: its files' records, and the renames among its ancestors, oldest first.
    states: dict[str, tuple[dict[str, frozenset[Record]], dict[tuple[str, str, str], None]]] = {}
    for commit, own_parents in parents.items():
        renames = {rename: None for parent in own_parents for rename in states[parent][1]}
        files: dict[str, frozenset[Record]] = defaultdict(frozenset)
        for parent in own_parents:
            theirs, known = states[parent]
            theirs = defaultdict(frozenset, theirs)
            for _, old, new in (rename for rename in renames if rename not in known):
                theirs[new] |= theirs[old]
            for path, records in theirs.items():
                files[path] = files[path] | records if path in files else records
            children[parent] -= 1
            if not children[parent]:
                del states[parent]
        for old, new in _changes(root, commit) if len(own_parents) < 2 else []:
            if old != new:
                renames[commit, old, new] = None
            files[old] |= declared[commit]
            files[new] |= files[old]
        states[commit] = files, renames
    present = git(root, "ls-tree", "-r", "-z", "--name-only", "HEAD").split("\0")[:-1]
    ((files, _),) = states.values()
    return {path: set(files[path]) for path in present}


def _changes(root: Path, commit: str) -> list[tuple[str, str]]:
    options = ("-r", "-M", "-z", "--root", "--no-commit-id", "--name-status")
    fields = iter(git(root, "diff-tree", *options, commit).split("\0")[:-1])
    changes = []
    for status in fields:
        old = next(fields)
        changes.append((old, next(fields) if status.startswith("R") else old))
    return changes


def _records(root: Path, commits: list[str]) -> dict[str, set[Record]]:
    by_id: dict[str, Record] = {}
    declared: dict[str, set[Record]] = defaultdict(set)
    committed: dict[str, list[set[tuple[str, str]]]] = defaultdict(list)  # by id, or by commit
    superseded: set[str] = set()
    notes = _notes(root)
    texts = [(c, git(root, "cat-file", "commit", c).partition("\n\n")[2], False) for c in commits]
    texts += [(c, f"Subject\n\n{notes[c]}", True) for c in commits if c in notes]
    for commit, text, is_note in texts:
        for trailers in _paragraphs(root, text):
            name = dict(trailers).get("Record-Id")
            versions = committed[name or commit]
            if is_note and versions and (name or set(trailers) in versions):
                if name in by_id and set(trailers) in versions:
                    declared[commit].add(by_id[name])
                continue  # a copy, or a collision
            superseded.update(value for key, value in trailers if key == "Supersedes")
            if not all(re.fullmatch(_VALID.get(key, ".*"), value) for key, value in trailers):
                continue
            if not is_note:
                versions.append(set(trailers))
            record = by_id.setdefault(name, Record(name)) if name else Record(None)
            new = [t for t in trailers if t[0] in DECISIONS and t not in record.statements]
            record.statements += new
            record.expires = dict(trailers).get("Expires", record.expires)
            declared[commit].add(record)
    today = datetime.now(UTC).date().isoformat()
    for record in set().union(*declared.values()):
        has_expired = bool(re.fullmatch(r"\d{4}-\d\d-\d\d", record.expires))
        record.is_retired = record.id in superseded or (has_expired and record.expires < today)
    return declared


def _paragraphs(root: Path, message: str) -> list[Trailers]:
    body = re.split(r"\n\s*\n", message.strip())[1:]
    found = []
    for number, paragraph in enumerate(body, 1):
        if not re.search(r"^[\w-]+[ \t]*:", paragraph, re.MULTILINE):
            continue
        parse = ("interpret-trailers", "--parse", "--no-divider")
        lines = git(root, *parse, stdin=f"Subject\n\n{paragraph}\n").split("\n")[:-1]
        trailers = [(key, value.strip()) for key, _, value in (x.partition(":") for x in lines)]
        is_all_trailers = len(trailers) == len(re.findall(r"^[^\s#]", paragraph, re.MULTILINE))
        keys = {key for key, _ in trailers}
        is_last = number == len(body) and keys & {*DECISIONS, *_VALID}
        if is_last or ("Record-Id" in keys and is_all_trailers):
            found.append(trailers)
    return found


def _notes(root: Path) -> dict[str, str]:
    ref = git(root, "for-each-ref", "--format=%(objectname)", "refs/notes/commitlore").strip()
    rows = map(str.split, git(root, "ls-tree", "-r", ref).splitlines() if ref else [])
    return {name.replace("/", ""): git(root, "cat-file", "blob", blob) for *_, blob, name in rows}
