"""How suspect each upgrade is, and which packages move together. Every number is a factor."""

import re
from collections.abc import Iterator

from git_diffbisect.diff import Changes, Upgrade
from git_diffbisect.failure import Failure
from git_diffbisect.search.guide import Mismatch
from git_diffbisect.subset import Subset
from git_diffbisect.trace import Trace

_WITHOUT_EFFECT = 0.001  # nothing installs the candidate's version
_INSTALLED = 30.0  # the packages are installed because the source alone made no difference
_UNLOADED = 0.003
_TRANSITIVE = 0.3
_ON_STACK = 10.0
_BY_STEP = (3.0, 1.5)  # the major version changed, or the minor one


class PackageEvidence:
    """`effective` holds the upgrades whose reverting changes what the test runs."""

    def __init__(
        self, changes: Changes, effective: Subset, is_installing: bool, trace: Trace | None
    ) -> None:
        self._upgrades = dict(
            zip(changes.dependencies, changes.upgrades(changes.dependencies), strict=True)
        )
        self._effective, self._is_installing = effective, is_installing
        self._trace = trace or Trace()

    def weights(self, failure: Failure | None) -> Iterator[tuple[int, float]]:
        """For the upgrades of which more is known than of any changed file."""
        text = "\n".join([failure.excerpt, *(f.text for f in failure.faults)]) if failure else ""
        words, loaded = _words(text), self._trace.packages
        for index, upgrade in self._upgrades.items():
            if index in self._effective:
                weight = _INSTALLED if self._is_installing else 1.0
                weight *= _step(upgrade) * (_TRANSITIVE if upgrade.needed_by else 1.0)
                weight *= _ON_STACK if _is_named(upgrade, words) else 1.0
                yield index, weight * (_UNLOADED if loaded and upgrade.package not in loaded else 1)
            elif upgrade.path not in self._trace.used:
                yield index, _WITHOUT_EFFECT / len(self._upgrades)

    def mismatches(self, off: Subset, failure: Failure) -> Iterator[Mismatch]:
        """A package manager, or a compiler, names the packages that do not fit together."""
        words = _words(failure.excerpt)
        named = Subset.of(i for i, upgrade in self._upgrades.items() if _is_named(upgrade, words))
        everything = Subset.of(self._upgrades)
        for reverted, applied in ((named, named), (named, everything), (everything, named)):
            if reverted & off and applied - off:
                yield Mismatch(reverted & off, applied - off, named)


def _words(text: str) -> frozenset[str]:
    return frozenset(word.rstrip(".") for word in re.findall(r"[\w.-]+", _folded(text)))


def _is_named(upgrade: Upgrade, words: frozenset[str]) -> bool:
    return _words(upgrade.package) <= words


def _folded(text: str) -> str:
    return text.lower().replace("_", "-")


def _step(upgrade: Upgrade) -> float:
    old, new = (re.findall(r"\d+", version or "") for version in (upgrade.old, upgrade.new))
    return next((f for f, a, b in zip(_BY_STEP, old, new, strict=False) if a != b), 1.0)
