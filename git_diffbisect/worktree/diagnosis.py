"""Guess why a command behaves otherwise in a worktree than in the user's checkout."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from git_diffbisect.ecosystems.environment import Symptoms, Treatment, all_environments
from git_diffbisect.git import Repository, split_nul
from git_diffbisect.text import paths_into
from git_diffbisect.worktree.ignored import IgnoredFiles
from git_diffbisect.worktree.job import Project, Recipe, Run
from git_diffbisect.worktree.maker import usage_of
from git_diffbisect.worktree.submodules import checked_out, listed

_COMPILED = (".pyx", ".pxd", ".pxi", ".c", ".cc", ".cpp", ".h", ".hpp", ".rs", ".f", ".f90")
_EXTENSIONS = (".so", ".bundle", ".node")


def likely_reasons(project: Project, recipe: Recipe, isolation: str, run: Run) -> list[str]:
    """For base and full giving the same result."""
    repository = project.repository
    ignored = IgnoredFiles.of(repository, recipe)
    usage = usage_of(project, recipe)
    symptoms = Symptoms(usage, ignored.topmost, recipe.link, bool(recipe.build))
    return [
        *(_not_in_a_copy(repository, ignored, run.output) if isolation != "overlay" else ()),
        *_lacking(project, recipe, run),
        *(doubt for each in all_environments() for doubt in each.doubts(symptoms)),
    ]


def prebuilt_sources(
    repository: Repository, recipe: Recipe, changed: Iterable[str]
) -> frozenset[str]:
    """Those that are compiled, if the checkout has a library that was built beside its sources."""
    sources = frozenset(path for path in changed if path.endswith(_COMPILED))
    if not sources or recipe.build:
        return frozenset()
    ignored = IgnoredFiles.of(repository, recipe).topmost
    return sources if any(path.endswith(_EXTENSIONS) for path in ignored) else frozenset()


def _not_in_a_copy(repository: Repository, ignored: IgnoredFiles, output: str) -> Iterator[str]:
    root, command = str(repository.root), ignored.recipe.command
    borrowed = tuple(f"{folder}/" for folder in ignored.treated(Treatment.REPLACED))
    reached = [found.end() for found in paths_into(root, output) if found[0] != root]
    in_shell = any(any(paths_into(root, word)) and not word.startswith(root) for word in command)
    if in_shell or any(not output.startswith(borrowed, rest) for rest in reached):
        yield (
            f"It reaches into {root} by that name, so it tests your checkout and not the "
            "candidate: use relative paths."
        )
    for name in dict.fromkeys(re.findall(r"(?<![\w/.])\.\./[\w.-]+", output)):
        sibling = Path(os.path.normpath(repository.root / repository.prefix / name))
        if sibling.exists() and not sibling.is_relative_to(repository.root):
            yield f"It needs {name}, which is outside the repository: name it by its full path."
    for path in ignored.treated(Treatment.LEFT_OUT):
        yield f"It needs the build folder {path}, which cannot be copied: make it with --setup."


def _lacking(project: Project, recipe: Recipe, run: Run) -> Iterator[str]:
    """What the checkout has, and a probe has not."""
    repository, output = project.repository, run.output
    for path in recipe.without:
        yield f"It needs {path}, which --without leaves out."
    for path, submodule in checked_out(repository):
        if submodule.run("status", "--porcelain"):
            yield f"Probes lack the uncommitted changes in the submodule {path}: commit them there."
    for path in listed(repository):
        if path in output and not (repository.root / path / ".git").exists():
            yield f"The submodule {path} is empty: run `git submodule update --init`."
    for path in split_nul(repository.run("ls-files", "-z", "--others", "--exclude-standard")):
        if re.search(rf"(?<![\w.-]){re.escape(os.path.basename(path) or path)}(?![\w-])", output):
            untracked = f"It needs {path}, which is untracked"
            if not repository.resolve(f"{project.commit}:{path}"):
                yield f"{untracked}, so probes lack it: commit it, or have git ignore it."
            elif run.code:  # a run that passes names the files that it had
                yield f"{untracked}, so the base lacks it: add --keep {path}."
