"""Read commits: a few by their ids, or every message, parent and note in one walk."""

from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from io import BytesIO

from git_diffbisect.git import Repository

_LOG = ("log", "--no-show-signature", "--no-notes", "--no-color", "--encoding=UTF-8", "-z")
NOTES_REF = "refs/notes/commitlore"
BUFFERED = {"GIT_FLUSH": "0"}  # into a pipe, git would make a system call for each commit


@dataclass(frozen=True)
class Commit:
    id: str
    author: str
    date: str
    subject: str


def describe(repository: Repository, ids: Iterable[str]) -> dict[str, Commit]:
    request = "".join(f"{name}\n" for name in dict.fromkeys(ids))
    if not request:
        return {}
    output = repository.run(
        *_LOG, "--no-walk=unsorted", "--stdin", "--format=%H%n%aN%n%as%n%s", stdin=request.encode()
    )
    entries = output.decode(errors="replace").split("\0")[:-1]
    return {commit.id: commit for commit in (Commit(*entry.split("\n", 3)) for entry in entries)}


class History:
    """All the commits that some revisions reach.

    A commit is named by its age, which is its place in the lists here. Age 0 is the newest, and
    a parent is always older than its child.
    """

    def __init__(self, repository: Repository, revisions: Sequence[str] = ("HEAD",)) -> None:
        self.repository = repository
        tips = [tip for name in revisions if (tip := repository.resolve(f"{name}^{{commit}}"))]
        walk = (*_LOG, "--date-order", "--format=%H%x00%T%x00%P%x00%an%x00%as%x00%B", *tips, "--")
        with ThreadPoolExecutor(1) as pool:
            notes = pool.submit(_notes, repository)
            output = repository.run(*walk, env=BUFFERED) if tips else b""
        fields = output.decode(errors="replace").split("\0")[:-1]
        self._ids, self.trees, parents, self._authors, self._dates, self.messages = (
            fields[column::6] for column in range(6)
        )
        ages = {name: age for age, name in enumerate(self._ids)}
        self.parents = [tuple(map(ages.__getitem__, names.split())) for names in parents]
        self.notes = {ages[name]: text for name, text in notes.result().items() if name in ages}
        # A shallow clone's oldest commits: what they changed is unknown.
        self.cut_off = {ages[name] for name in shallow_commits(repository) if name in ages}

    def commit(self, age: int) -> Commit:
        subject = self.messages[age].lstrip().partition("\n")[0]
        return Commit(self._ids[age], self._authors[age], self._dates[age], subject)

    def descent(self, ancestors: Collection[int]) -> tuple[dict[int, int], list[int]]:
        """Return a bit for each of `ancestors`, and a mask for every commit.

        A commit's mask has an ancestor's bit if the commit is that ancestor or descends from it.
        """
        bits = {age: 1 << place for place, age in enumerate(ancestors)}
        masks = [0] * len(self.parents)
        for age in range(max(ancestors, default=-1), -1, -1):
            mask = bits.get(age, 0)
            for parent in self.parents[age]:
                mask |= masks[parent]
            masks[age] = mask
        return bits, masks


def shallow_commits(repository: Repository) -> frozenset[str]:
    """The commits whose parents were not fetched."""
    listing = repository.common_dir / "shallow"
    return frozenset(listing.read_text().split() if listing.exists() else ())


def _notes(repository: Repository) -> dict[str, str]:
    listing = repository.text("notes", f"--ref={NOTES_REF}", "list").split()
    if not listing:
        return {}
    request = "\n".join(listing[::2]).encode()
    blobs = BytesIO(repository.run("cat-file", "--batch", "--buffer", stdin=request))
    notes = {}
    for commit in listing[1::2]:
        header = blobs.readline().split()
        if header[-1] != b"missing":
            notes[commit] = blobs.read(int(header[-1]) + 1).decode("utf-8-sig", "replace")
    return notes
