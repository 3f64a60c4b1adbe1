"""Every commit's message, parents and note, from one walk."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from io import BytesIO

from git_diffbisect.git import Repository

LOG = ("log", "--no-show-signature", "--no-notes", "--no-color", "--encoding=UTF-8", "-z")
NOTES_REF = "refs/notes/commitlore"
BUFFERED = {"GIT_FLUSH": "0"}  # into a pipe, git would make a system call for each commit


@dataclass(frozen=True)
class Citation:
    """A commit, as an answer names it."""

    id: str
    date: str
    subject: str


class History:
    """A commit is named by its age: 0 is the newest, and a parent is older than its child."""

    def __init__(self, repository: Repository, revisions: Sequence[str] = ("HEAD",)) -> None:
        self.repository = repository
        tips = [tip for name in revisions if (tip := repository.resolve(f"{name}^{{commit}}"))]
        walk = (*LOG, "--date-order", "--format=%H%x00%T%x00%P%x00%as%x00%B", *tips, "--")
        with ThreadPoolExecutor(1) as pool:
            notes = pool.submit(_notes, repository)
            output = repository.run(*walk, env=BUFFERED) if tips else b""
        fields = output.decode(errors="replace").split("\0")[:-1]
        self._ids, self.trees, parents, self._dates, self.messages = (
            fields[column::5] for column in range(5)
        )
        ages = {name: age for age, name in enumerate(self._ids)}
        self.parents = [tuple(map(ages.__getitem__, names.split())) for names in parents]
        self.notes = {ages[name]: text for name, text in notes.result().items() if name in ages}
        # A shallow clone's oldest commits: what they changed is unknown.
        self.cut_off = {ages[name] for name in shallow_commits(repository) if name in ages}

    def commit(self, age: int) -> Citation:
        subject = self.messages[age].lstrip().partition("\n")[0]
        return Citation(self._ids[age], self._dates[age], subject)

    def descent(self, ancestors: Collection[int]) -> tuple[dict[int, int], list[int]]:
        """A bit for each of these commits, and for every commit the bits of those that it is
        or descends from."""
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
