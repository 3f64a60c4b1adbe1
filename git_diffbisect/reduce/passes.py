"""The passes of a reduction, and their order. Cheap guesses go first, and again after each gain."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from git_diffbisect.ecosystems.packages import is_lockfile
from git_diffbisect.files import Overlay
from git_diffbisect.probe.options import Probing
from git_diffbisect.reduce import units
from git_diffbisect.reduce.chat import ChatEndpoint
from git_diffbisect.reduce.code_units import CodeUnits
from git_diffbisect.reduce.installed_copies import imported_modules
from git_diffbisect.reduce.shrinker import Shrinker
from git_diffbisect.reduce.units import Files, Unit, UnitGroup

NAMES = ("files", "manifests", "source", "lines", "semantic")
_LARGE_CUT = 0.05  # a cut this large has probably left other code unused
_MAX_LINE_GROUP = 3
_MAX_CHAT_REQUESTS = 5

Propose = Callable[[Files, frozenset[str]], Iterable[Overlay]]


@dataclass(frozen=True)
class ReductionOptions:
    """What the user asked of `reduce`."""

    source: Path
    output: Path
    probing: Probing
    keep: tuple[str, ...]
    ignore: tuple[str, ...]
    trace: bool
    adapter: str
    reduces_code: bool
    text_files: tuple[str, ...]
    chat: ChatEndpoint | None
    holdout_runs: int
    min_holdout_rate: float


class Passes:
    """`protected` files are neither removed nor edited. `propose` asks the chat endpoint."""

    def __init__(
        self,
        shrinker: Shrinker,
        options: ReductionOptions,
        protected: frozenset[str],
        propose: Propose | None,
    ) -> None:
        self._shrinker, self._options = shrinker, options
        self._protected, self._propose = protected, propose
        self._chat_requests = 0

    def run(self) -> None:
        """Ends when all passes have been over the final tree, and nothing could go."""
        shrinker = self._shrinker
        while True:
            start = shrinker.tree
            while self._cycle() or self._costly_groups():
                pass
            if shrinker.tree is start and not self._semantic():
                return
            shrinker.needed.clear()

    def _cycle(self) -> bool:
        start = self._shrinker.tree
        self._files()
        self._shrinker.remove("manifests", self._manifests())
        self._lines()
        if self._options.reduces_code:
            self._source()
        return self._shrinker.tree is not start

    def _costly_groups(self) -> bool:
        """What is probably needed costs a run for each unit, so it waits until little is left."""
        groups = (CodeUnits.details, CodeUnits.parameters_with_arguments, CodeUnits.declarations)
        return self._options.reduces_code and any(
            self._shrinker.remove("source", group(self._code()), enough=_LARGE_CUT)
            for group in groups
        )

    @property
    def _removable(self) -> set[str]:
        return self._shrinker.tree.files.keys() - self._protected

    @property
    def _editable(self) -> frozenset[str]:
        return frozenset(path for path in self._removable if not is_lockfile(path))

    def _files(self) -> None:
        # Build output can outlive a deleted source, and keep the failure alive without it.
        shrinker, clean = self._shrinker, not self._options.probing.recipe.setup
        if not self._removable:
            return
        trace = shrinker.trace()
        if trace.used:
            shrinker.remove("files", units.unused_files(self._removable, trace), clean=clean)
        else:
            for depth in range(max(path.count("/") for path in self._removable)):
                shrinker.remove("files", units.folders(self._removable, depth), clean=clean)
            shrinker.remove("files", units.single_files(self._removable), clean=clean)
        loose = self._removable & trace.used - imported_modules(shrinker.tree.files, trace.used)
        shrinker.remove("files", units.whole_files("file", sorted(loose), need=0.5), clean=clean)

    def _manifests(self) -> UnitGroup:
        return units.manifest_entries(
            self._shrinker.tree.files, self._editable, self._options.adapter
        )

    def _code(self) -> CodeUnits:
        return CodeUnits(self._shrinker.tree.files, self._editable)

    def _source(self) -> None:
        shrinker = self._shrinker
        start = shrinker.tree
        if not self._editable:
            return
        shrinker.remove("source", self._code().idle(shrinker.trace()))
        shrinker.remove("source", self._code().inert())
        while shrinker.remove("source", self._code().empty_blocks()):
            pass
        self._unmentioned()
        if shrinker.remove("source", self._code().empty_functions()):
            self._unmentioned()
        if shrinker.tree is start:
            if not shrinker.remove("source", self._code().top_level()):
                shrinker.remove("source", self._code().statements(), enough=_LARGE_CUT)
            self._unmentioned()

    def _unmentioned(self) -> None:
        while self._shrinker.remove("source", self._code().unmentioned()):
            pass

    def _lines(self) -> None:
        for path in self._options.text_files:
            for group in range(1, _MAX_LINE_GROUP + 1):
                if path in self._shrinker.tree.files:
                    self._shrinker.remove(
                        "lines", units.lines(self._shrinker.tree.files, path, group)
                    )

    def _semantic(self) -> bool:
        shrinker, propose = self._shrinker, self._propose
        if propose is None or self._chat_requests == _MAX_CHAT_REQUESTS:
            return False
        self._chat_requests += 1
        start = shrinker.tree
        for edits in propose(start.files, self._editable):
            if shrinker.tree.edited(edits).size < shrinker.tree.size:
                shrinker.remove("semantic", _as_one_unit(edits))
        return shrinker.tree is not start


def _as_one_unit(edits: Overlay) -> UnitGroup:
    return UnitGroup([Unit(tuple(edits.items()), "")], lambda chosen: edits if chosen else {}, 0.5)
