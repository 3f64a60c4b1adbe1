"""How suspect each upgrade is, and which packages move together. Every number is a factor."""

import re
from collections.abc import Iterator, Sequence

from git_diffbisect.diff import Changes, Upgrade
from git_diffbisect.failure import Failure
from git_diffbisect.search.guide import Mismatch
from git_diffbisect.subset import Subset
from git_diffbisect.trace import Trace

_WITHOUT_EFFECT = 0.001  # nothing installs the candidate's version
_INSTALLED = 30.0  # the packages are installed because the source alone made no difference
_UNLOADED = 0.003
_TRANSITIVE = 0.3
_ON_STACK = 30.0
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

    def weights(self, failure: Failure | None, given: Sequence[float]) -> dict[int, float]:
        """`given` is each region's weight as a mere change to its file."""
        words, upgrades = _said(failure) if failure else frozenset[str](), self._upgrades
        weights = {
            index: min(given[index], _WITHOUT_EFFECT / len(upgrades))
            for index in upgrades
            if upgrades[index].path not in self._trace.used
        }
        shares = {index: self._share(upgrades[index], words) for index in self._effective}
        # Until the source is known not to explain it, they only share out what they had together.
        even = sum(given[index] for index in shares) / (sum(shares.values()) or 1)
        scale = _INSTALLED if self._is_installing else even
        for index, share in shares.items():
            weights[index] = share * scale * (_ON_STACK if is_named(upgrades[index], words) else 1)
        return weights

    def _share(self, upgrade: Upgrade, words: frozenset[str]) -> float:
        """A package that the failure names may be one that could not be loaded."""
        loaded = () if is_named(upgrade, words) else self._trace.packages
        share = _step(upgrade) * (_TRANSITIVE if upgrade.needed_by else 1.0)
        return share * (_UNLOADED if loaded and upgrade.package not in loaded else 1.0)

    def mismatches(self, off: Subset, failure: Failure) -> Iterator[Mismatch]:
        """A package manager, or a compiler, names the packages that do not fit together."""
        words = _said(failure)
        named = Subset.of(i for i, upgrade in self._upgrades.items() if is_named(upgrade, words))
        everything = Subset.of(self._upgrades)
        for reverted, applied in ((named, named), (named, everything), (everything, named)):
            if reverted & off and applied - off:
                yield Mismatch(reverted & off, applied - off)


def _said(failure: Failure) -> frozenset[str]:
    faults = (text for fault in failure.faults for text in (fault.message, fault.text))
    return words_in("\n".join([failure.excerpt, *faults]))


def words_in(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[\w-]+", _folded(text)))


def is_named(upgrade: Upgrade, words: frozenset[str]) -> bool:
    return words_in(upgrade.package) <= words


def _folded(text: str) -> str:
    return text.lower().replace("_", "-")


def _step(upgrade: Upgrade) -> float:
    old, new = (re.findall(r"\d+", version or "") for version in (upgrade.old, upgrade.new))
    return next((f for f, a, b in zip(_BY_STEP, old, new, strict=False) if a != b), 1.0)
