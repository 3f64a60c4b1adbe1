"""A repository of plain notes, for tests that need a diff and a quick, silent command."""

COUNT = 8
NO_BUG = ("sh", "-c", "! grep -q BUG notes.txt")


def notes(marks=None, word="old", count=COUNT):
    """Entries that are kept apart by unchanged lines, so that each is a hunk. From 1, as ids."""
    return "".join(f"{(marks or {}).get(n, word)} {n}\n--\n" for n in range(1, count + 1))


def edit_notes(repo, marks, count=COUNT):
    repo.commit({"notes.txt": notes(count=count)})
    repo.write({"notes.txt": notes(marks, "new", count)})


def shell(script):
    return "--", "sh", "-c", script
