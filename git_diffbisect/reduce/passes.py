"""The passes of a reduction, and their order. Cheap guesses go first, and again after each gain."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from git_diffbisect.files import Overlay
from git_diffbisect.reduce import units
from git_diffbisect.reduce.code import Code
from git_diffbisect.reduce.manifests import is_lockfile
from git_diffbisect.reduce.twins import imported_modules
from git_diffbisect.reduce.units import Files, Lot, Unit
from git_diffbisect.reduce.workbench import Workbench

NAMES = ("files", "manifests", "source", "lines", "semantic")
_WORTH_A_FRESH_LOOK = 0.05  # a cut this large has probably left other code unused
_MAX_LINE_GROUP = 3
_MAX_CONSULTATIONS = 5


@dataclass(frozen=True)
class Plan:
    protected: frozenset[str] = frozenset()  # neither removed nor edited
    adapter: str = "auto"
    source: bool = True
    text_files: tuple[str, ...] = ()
    propose: Callable[[Files, frozenset[str]], Iterable[Overlay]] | None = None
    # Build output can outlive a deleted source, and keep the failure alive without it.
    clean_after_deleting: bool = True


class Passes:
    def __init__(self, bench: Workbench, plan: Plan) -> None:
        self._bench, self._plan = bench, plan
        self._consultations = 0

    def run(self) -> None:
        """Ends when all passes have been over the final tree, and nothing could go."""
        bench = self._bench
        while True:
            start = bench.tree
            while self._cycle() or self._long_shots():
                pass
            if bench.tree is start and not self._semantic():
                return
            bench.needed.clear()

    def _cycle(self) -> bool:
        start = self._bench.tree
        self._files()
        self._bench.shed("manifests", self._manifests())
        self._lines()
        if self._plan.source:
            self._source()
        return self._bench.tree is not start

    def _long_shots(self) -> bool:
        """What is probably needed costs a run for each unit, so it waits until little is left."""
        lots = (Code.details, Code.handovers, Code.declarations) if self._plan.source else ()
        return any(
            self._bench.shed("source", lot(self._code()), enough=_WORTH_A_FRESH_LOOK)
            for lot in lots
        )

    @property
    def _removable(self) -> set[str]:
        return self._bench.tree.files.keys() - self._plan.protected

    @property
    def _editable(self) -> frozenset[str]:
        return frozenset(path for path in self._removable if not is_lockfile(path))

    def _files(self) -> None:
        bench, clean = self._bench, self._plan.clean_after_deleting
        if not self._removable:
            return
        trace = bench.trace()
        if trace.used:
            bench.shed("files", units.unused_files(self._removable, trace), clean=clean)
        else:
            for depth in range(max(path.count("/") for path in self._removable)):
                bench.shed("files", units.folders(self._removable, depth), clean=clean)
            bench.shed("files", units.single_files(self._removable), clean=clean)
        loose = self._removable & trace.used - imported_modules(bench.tree.files, trace.used)
        bench.shed("files", units.whole_files("file", sorted(loose), need=0.5), clean=clean)

    def _manifests(self) -> Lot:
        return units.manifest_entries(self._bench.tree.files, self._editable, self._plan.adapter)

    def _code(self) -> Code:
        return Code(self._bench.tree.files, self._editable)

    def _source(self) -> None:
        bench = self._bench
        start = bench.tree
        if not self._editable:
            return
        bench.shed("source", self._code().idle(bench.trace()))
        bench.shed("source", self._code().inert())
        while bench.shed("source", self._code().hollow_blocks()):
            pass
        self._unnamed()
        if bench.shed("source", self._code().hollow_functions()):
            self._unnamed()
        if bench.tree is start:
            if not bench.shed("source", self._code().wiring()):
                bench.shed("source", self._code().statements(), enough=_WORTH_A_FRESH_LOOK)
            self._unnamed()

    def _unnamed(self) -> None:
        while self._bench.shed("source", self._code().unnamed()):
            pass

    def _lines(self) -> None:
        for path in self._plan.text_files:
            for group in range(1, _MAX_LINE_GROUP + 1):
                if path in self._bench.tree.files:
                    self._bench.shed("lines", units.lines(self._bench.tree.files, path, group))

    def _semantic(self) -> bool:
        bench, propose = self._bench, self._plan.propose
        if propose is None or self._consultations == _MAX_CONSULTATIONS:
            return False
        self._consultations += 1
        start = bench.tree
        for edits in propose(start.files, self._editable):
            if bench.tree.edited(edits).size < bench.tree.size:
                bench.shed("semantic", _as_one_unit(edits))
        return bench.tree is not start


def _as_one_unit(edits: Overlay) -> Lot:
    return Lot([Unit(tuple(edits.items()), "")], lambda chosen: edits if chosen else {}, 0.5)
