"""Guess why a command behaves otherwise in a worktree than in the user's checkout."""

import json
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from git_diffbisect.git import Repository
from git_diffbisect.worktree.ignored import ignored_paths
from git_diffbisect.worktree.job import Project, Recipe
from git_diffbisect.worktree.submodules import checked_out, listed
from git_diffbisect.worktree.venvs import active_venvs

_BUILD_OUTPUT = re.compile(r"(^|/)(dist|build|lib|out|target|bin)$|\.(so|o|a|node|class|jar)$")
_BUILDS_ITSELF = re.compile(r"\b(make|cargo|go|mvnw?|gradlew?)( |$)")
_LOCKFILE = re.compile(r"lock(\.json|\.yaml)?$|(^|/)requirements[^/]*\.txt$|go\.sum$")


def likely_reasons(
    project: Project, recipe: Recipe, output: str, changed: Collection[str]
) -> list[str]:
    """For base and full giving the same result. `changed` holds the paths that differ."""
    repository = project.repository
    ignored = list(ignored_paths(repository))
    return [
        *_reaches_the_checkout(repository, recipe, output),
        *_installed_copies(repository, ignored),
        *_left_behind(repository, recipe, output),
        *_not_rebuilt(recipe, ignored, changed),
    ]


def _reaches_the_checkout(repository: Repository, recipe: Recipe, output: str) -> Iterator[str]:
    root = str(repository.root)
    in_code = re.compile(re.escape(root) + r"/(?!\S*site-packages)")
    in_shell = any(root in word and not word.startswith(root) for word in recipe.command)
    if in_shell or in_code.search(output):
        yield (
            f"It reaches into {root} by that name, so it tests your checkout and not the "
            "candidate: use relative paths."
        )
    for path in recipe.link:
        if os.path.basename(path) == "node_modules":
            yield f"Workspace packages in the linked {path} lead to your checkout: drop --link."


def _installed_copies(repository: Repository, ignored: list[str]) -> Iterator[str]:
    venvs = {*active_venvs(os.environ), *(repository.root / path for path in ignored)}
    for venv in sorted(venvs):
        for record in venv.glob("lib/*/site-packages/*.dist-info/direct_url.json"):
            with suppress(OSError, ValueError, KeyError):
                origin = json.loads(record.read_bytes())
                is_ours = f"{origin['url']}/".startswith(f"{repository.root.as_uri()}/")
                if is_ours and not origin["dir_info"].get("editable"):
                    yield (
                        f"It imports the copy of {record.parent.name.partition('-')[0]} that is "
                        f"installed in {venv}: reinstall with `pip install -e`, or add "
                        "--build 'pip install .'."
                    )


def _not_rebuilt(recipe: Recipe, ignored: list[str], changed: Collection[str]) -> Iterator[str]:
    if recipe.build or _BUILDS_ITSELF.search(" ".join(recipe.command)):
        return
    for path in list(filter(_BUILD_OUTPUT.search, ignored))[:1]:
        yield f"It runs what was built earlier, such as {path}: add --build 'YOUR BUILD COMMAND'."
    for path in sorted(filter(_LOCKFILE.search, changed))[:1]:
        yield (
            f"{path} changed, but every probe has the packages that you have installed now: "
            "add --build 'YOUR INSTALL COMMAND'."
        )


def _left_behind(repository: Repository, recipe: Recipe, output: str) -> Iterator[str]:
    for path in recipe.without:
        yield f"It needs {path}, which --without leaves out."
    for path, submodule in checked_out(repository):
        if submodule.run("status", "--porcelain"):
            yield f"Probes lack the uncommitted changes in the submodule {path}: commit them there."
    for path in listed(repository):
        if path in output and not (repository.root / path / ".git").exists():
            yield f"The submodule {path} is empty: run `git submodule update --init`."
    for name in dict.fromkeys(re.findall(r"(?<![\w/.])\.\./[\w.-]+", output)):
        sibling = Path(os.path.normpath(repository.root / repository.prefix / name))
        if sibling.exists() and not sibling.is_relative_to(repository.root):
            yield f"It needs {name}, which is outside the repository: name it by its full path."
