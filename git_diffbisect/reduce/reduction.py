"""A whole reduction: learn the source's failure, shrink it, prove it in a fresh copy and export."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from git_diffbisect.cache import cache_folder
from git_diffbisect.ecosystems.packages import cache_folders
from git_diffbisect.ecosystems.syntax import language_of
from git_diffbisect.errors import RuntimeFault
from git_diffbisect.probe.driver import Candidates, Observer
from git_diffbisect.probe.session import probing
from git_diffbisect.reduce import passes, record
from git_diffbisect.reduce.failure import STEADY_RUNS, OtherFailureLabels, learn_failure, summary_of
from git_diffbisect.reduce.installed_copies import lost_modules
from git_diffbisect.reduce.payload import export, fingerprint_of
from git_diffbisect.reduce.reproduce import FLAKY_CHANCES, PAYLOAD, Reproduction, certify, reproduce
from git_diffbisect.reduce.shrinker import CurrentTrees, ReductionStoppedError, Shrinker, Tree
from git_diffbisect.reduce.source import FrozenFolder
from git_diffbisect.search.model import Probe, Stop
from git_diffbisect.worktree.job import Run

_FLAKY_ATTEMPTS = 3
_RERUNS = 5  # with the proof, they miss a failure that shows half of the time once in 64
_PROOF_COMES_FIRST = "Trying the best tree in a fresh copy. Interrupt again to export nothing."


class Reduction:
    def __init__(
        self, source: FrozenFolder, options: passes.ReductionOptions, protected: frozenset[str]
    ) -> None:
        self.current = CurrentTrees(source.files)
        self._source, self._options, self._protected = source, options, protected
        self._stop: Stop | None = None

    def run(self, observer: Observer) -> record.ReductionRecord:
        self._observer = OtherFailureLabels(observer)
        self._shrink()
        try:
            tree, proof = self._proven()
        except KeyboardInterrupt:
            if self._stop is Stop.INTERRUPT:
                raise
            observer.note(_PROOF_COMES_FIRST)
            self._stop = Stop.INTERRUPT
            tree, proof = self._proven()
        if tree is not self._shrinker.tree:
            self._stop = self._stop or Stop.DISAGREEMENT
        result = self._record(tree, proof, self._holdout(tree))
        export(tree.files, result, self._options.output)
        return result

    def run_of(self, probe: Probe) -> Run:
        return self._driver.run_of(probe)

    def _shrink(self) -> None:
        options, observer = self._options, self._observer
        project, paths = self._source.project, frozenset(self._source.files)
        candidates = Candidates(self.current.overlay, paths, frozenset(filter(language_of, paths)))
        journals = cache_folder("reduce", project.repository.root) / "runs"
        subject = {"source files": self._source.tree}
        with probing(project, candidates, options.probing, subject, journals, observer) as session:
            self._driver = driver = session.driver
            chances = FLAKY_CHANCES if options.holdout_runs else STEADY_RUNS
            moving = (paths - self._protected).union(options.text_files)
            name = self.current.original.name
            self._baseline = baseline = learn_failure(
                driver, name, moving, options.probing, chances
            )
            observer.is_same = baseline.is_same
            attempts = _FLAKY_ATTEMPTS if baseline.is_flaky else 1
            self._shrinker = Shrinker(
                driver, self.current, baseline.is_same, attempts, options.trace
            )
            failure = record.without_values(baseline.summary, options.probing.recipe.env)
            propose = (
                partial(options.chat.proposals, failure, observer.note) if options.chat else None
            )
            try:
                passes.Passes(self._shrinker, options, self._protected, propose).run()
            except ReductionStoppedError as stopped:
                self._stop = stopped.stop
            if self._stop is Stop.INTERRUPT:
                observer.note(_PROOF_COMES_FIRST)
        self._probes, self._backend = driver.tally().run, dict(session.backend)

    def _proven(self) -> tuple[Tree, Reproduction]:
        """The smallest tree that fails in a fresh copy, and not just through what probes left."""
        wanted = 2 if self._baseline.is_same.is_noisy else 1  # so that a replay can tell the noise
        chances = FLAKY_CHANCES if self._options.holdout_runs else 1
        for tree in _backing_off(self._shrinker.history):
            proof = self._run_afresh(tree, "fresh copy", wanted, wanted * chances)
            if proof.failures and self._is_steady(tree):
                return tree, proof
        raise RuntimeFault(
            "not-reproduced",
            "In a fresh copy not even the whole source failed again, so nothing was exported. If "
            "the failure shows only some of the time, add --holdout-runs.",
            proof.last.output,
        )

    def _is_steady(self, tree: Tree) -> bool:
        """Each step was taken on one failing run, so the failure may have become rare."""
        if self._stop or self._options.holdout_runs or tree is self.current.original:
            return True
        failures = len(self._run_afresh(tree, "rerun", _RERUNS, _RERUNS).failures)
        if failures < _RERUNS:
            self._observer.note(
                f"This tree is flaky: it failed in {failures} of {_RERUNS} reruns. "
                "Going back to a larger one."
            )
        return failures == _RERUNS

    def _holdout(self, tree: Tree) -> record.Holdout | None:
        runs = self._options.holdout_runs
        if not runs or self._stop is Stop.INTERRUPT:
            return None
        try:
            held = self._run_afresh(tree, "holdout", runs, runs)
        except KeyboardInterrupt:
            self._stop = Stop.INTERRUPT
            return None
        return certify(len(held.failures), held.runs, self._options.min_holdout_rate)

    def _run_afresh(self, tree: Tree, doing: str, wanted: int, limit: int) -> Reproduction:
        self.current.trees, self.current.doing = {PAYLOAD: tree}, doing
        repository, is_same = self._source.project.repository, self._baseline.is_same
        options = replace(self._options.probing, timeout=self._baseline.timeout)
        seen = reproduce(
            repository, tree.files, options, self._observer, is_same, wanted=wanted, limit=limit
        )
        self._probes += seen.runs
        return seen

    def _record(
        self, tree: Tree, proof: Reproduction, holdout: record.Holdout | None
    ) -> record.ReductionRecord:
        source, options, shrinker = self._source, self._options.probing, self._shrinker
        recipe, oracle = options.recipe, options.oracle
        hidden = partial(record.without_values, environment=recipe.env)
        _, outcome = proof.failures[0]
        return record.ReductionRecord(
            stop=self._stop,
            command=recipe.command,
            oracle=record.OracleRecord(
                match=oracle.match.pattern if oracle.match else None,
                exit_code=oracle.exit_code,
                crash=oracle.crash,
                exit_code_only=oracle.exit_code_only,
                hang=outcome.timed_out,
                summary=hidden(summary_of(outcome)),
                seen_exit_code=outcome.exit_code,
                outputs=tuple(hidden(run.output) for run, _ in proof.failures),
            ),
            before=record.size_of(source.files),
            after=record.size_of(tree.files),
            passes=tuple(
                record.PassCount(n, shrinker.attempts[n], shrinker.accepted[n])
                for n in passes.NAMES
            ),
            probes=self._probes,
            cache_hits=shrinker.cache_hits,
            backend=self._backend,
            fingerprint=fingerprint_of(tree.files),
            source_fingerprint=fingerprint_of(source.files),
            lost_modules=lost_modules(source.files, tree.files),
            setup=recipe.setup,
            build=recipe.build,
            timeout=options.timeout,
            environment=tuple(sorted(recipe.env)),
            borrowed=tuple(p for p in source.ignored if os.path.basename(p) not in cache_folders()),
            holdout=holdout,
        )


def _backing_off(history: Sequence[Tree]) -> Iterator[Tree]:
    """The last tree, then earlier ones in steps that double, and at last the source."""
    back = 1
    while back < len(history):
        yield history[-back]
        back *= 2
    yield history[0]
