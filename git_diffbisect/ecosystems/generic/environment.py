"""What the tools of many languages have in common: tagged caches, build output and lockfiles."""

import os
import re
from collections.abc import Collection, Iterator

from git_diffbisect.ecosystems.environment import (
    Environment,
    Symptoms,
    Treatment,
    all_environments,
)

_CACHE_TAG = "CACHEDIR.TAG"
_BUILD_OUTPUT = re.compile(r"(^|/)(dist|build|lib|out|target|bin)$|\.(so|o|a|node|class|jar)$")


def _treatment(names: Collection[str]) -> Treatment:
    return Treatment.OPTIONAL if _CACHE_TAG in names else Treatment.COPIED


def _not_rebuilt(symptoms: Symptoms) -> Iterator[str]:
    builders = "|".join(each.builds for each in all_environments())
    usage = symptoms.usage
    if symptoms.has_build or re.search(rf"\b({builders})( |$)", " ".join(usage.command)):
        return
    programs = {os.path.relpath(usage.start / word, usage.checkout) for word in usage.command[:1]}
    for path in [p for p in symptoms.ignored if p in programs or _BUILD_OUTPUT.search(p)][:1]:
        yield f"It runs what was built earlier, such as {path}: add --build 'YOUR BUILD COMMAND'."


ENVIRONMENTS = (Environment(markers=(_CACHE_TAG,), treatment=_treatment, doubts=_not_rebuilt),)
