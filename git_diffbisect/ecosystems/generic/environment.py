"""What the tools of many languages have in common: tagged caches, build output and lockfiles."""

import json
import os
import re
from collections.abc import Collection, Iterator

from git_diffbisect.ecosystems.environment import (
    Environment,
    Site,
    Symptoms,
    Treatment,
    all_environments,
)

_CACHE_TAG = "CACHEDIR.TAG"
_BUILD_OUTPUT = re.compile(r"(^|/)(dist|build|lib|out|target|bin)$|\.(so|o|a|node|class|jar)$")


def _treatment(names: Collection[str]) -> Treatment:
    return Treatment.OPTIONAL if _CACHE_TAG in names else Treatment.COPIED


def _private_git_settings(site: Site) -> dict[str, str]:
    """`git config --global` writes to a file of ours, which includes the user's."""
    env, ours = site.usage.env, site.folder / "gitconfig"
    named = env.get("GIT_CONFIG_GLOBAL")
    is_private = site.is_private(site.usage.home / (named or ".gitconfig"))
    if is_private or named == os.devnull or not site.usage.is_on_host:
        return {}
    # With "~", a test that sets HOME still reads its own settings.
    usual = (f"{env.get('XDG_CONFIG_HOME') or '~/.config'}/git/config", "~/.gitconfig")
    paths = (json.dumps(path, ensure_ascii=False) for path in ([named] if named else usual))
    ours.write_bytes(os.fsencode("".join(f"[include]\n\tpath = {path}\n" for path in paths)))
    return {"GIT_CONFIG_GLOBAL": str(ours)}


def _not_rebuilt(symptoms: Symptoms) -> Iterator[str]:
    builders = "|".join(each.builds for each in all_environments())
    usage = symptoms.usage
    if symptoms.has_build or re.search(rf"\b({builders})( |$)", " ".join(usage.command)):
        return
    programs = {os.path.relpath(usage.start / word, usage.checkout) for word in usage.command[:1]}
    for path in [p for p in symptoms.ignored if p in programs or _BUILD_OUTPUT.search(p)][:1]:
        yield f"It runs what was built earlier, such as {path}: add --build 'YOUR BUILD COMMAND'."


ENVIRONMENTS = (
    Environment(
        markers=(_CACHE_TAG,),
        treatment=_treatment,
        prepare=_private_git_settings,
        doubts=_not_rebuilt,
    ),
)
