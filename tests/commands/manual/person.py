"""A project with one bug that shows in a file, and a scripted person who looks for it."""

import json
from pathlib import Path

from support import Repo, valid

BUGGY = "pages/p11.txt"
CHECK = ("sh", "-c", "! grep -rq crooked pages")


def break_pages(repo, count=16, buggy=(BUGGY,)):
    names = [f"pages/p{number:02}.txt" for number in range(count)]
    repo.commit(dict.fromkeys(names, "old\n") | {".gitignore": "*.local\ndeps/\n.venv/\n"})
    repo.write({name: "crooked\n" if name in buggy else "new\n" for name in names})


def say(repo, *args, exits=0, **options):
    """The JSON that a subcommand prints, checked against the schema."""
    done = repo.diffbisect(*args, "--json", **options)
    assert done.returncode == exits, done.stderr
    return valid(json.loads(done.stdout))


def refused(repo, *args, **options):
    return say(repo, *args, exits=2, **options)["error"]


def worktree_of(state):
    return Repo(Path(state["worktree"]))


def look(worktree):
    pages = (worktree.root / "pages").iterdir()
    return "bad" if any("crooked" in page.read_text() for page in pages) else "good"


def answer(repo, judge=look, times=60, inside=False):
    """Every state from the present one on."""
    states = [say(repo, "status")]
    while states[-1]["status"] == "waiting" and len(states) <= times:
        worktree = worktree_of(states[-1])
        states.append(say(worktree if inside else repo, judge(worktree)))
    return states
