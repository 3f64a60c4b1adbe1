"""A whole reduction: freeze the source, learn its failure, shrink it, prove it and export it."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from git_diffbisect.cache import cache_folder
from git_diffbisect.ecosystems.syntax import language_of
from git_diffbisect.errors import Refusal, RuntimeFault
from git_diffbisect.probe.driver import Candidates, Observer
from git_diffbisect.probe.options import Probing
from git_diffbisect.probe.session import probing
from git_diffbisect.reduce import passes, record
from git_diffbisect.reduce.baseline import Baseline, learn_failure, summary_of
from git_diffbisect.reduce.binomial import certify
from git_diffbisect.reduce.commentary import Commentary
from git_diffbisect.reduce.payload import export
from git_diffbisect.reduce.reproduce import FLAKY_CHANCES, Reproduction, reproduce
from git_diffbisect.reduce.semantic import Adviser
from git_diffbisect.reduce.source import Frozen
from git_diffbisect.reduce.tree import Tree
from git_diffbisect.reduce.twins import lost_modules
from git_diffbisect.reduce.workbench import Shelf, StoppedError, Workbench
from git_diffbisect.search.model import Stop

_FLAKY_ATTEMPTS = 3
_PROOF_COMES_FIRST = "Trying the best tree in a fresh copy. Interrupt again to export nothing."


@dataclass(frozen=True)
class Order:
    output: Path
    probing: Probing
    plan: passes.Plan
    trace: bool = True
    adviser: Adviser | None = None
    holdout_runs: int = 0
    min_holdout_rate: float = 0.0


@dataclass(frozen=True)
class _Shrunk:
    bench: Workbench
    baseline: Baseline
    stop: Stop | None
    probes: int
    backend: dict[str, str]


def reduce_project(frozen: Frozen, shelf: Shelf, order: Order, observer: Observer) -> record.Record:
    if not frozen.files:
        raise Refusal("empty-source", "The source holds no file that is not ignored.")
    observer = Commentary(observer)
    shrunk = _shrink(frozen, shelf, order, observer)

    def run_afresh(tree: Tree, doing: str, wanted: int, limit: int) -> Reproduction:
        shelf.trees, shelf.doing = {"": tree}, doing
        repository, is_same = frozen.project.repository, shrunk.baseline.is_same
        options = replace(order.probing, timeout=shrunk.baseline.timeout)
        return reproduce(
            repository, tree.files, options, observer, is_same, wanted=wanted, limit=limit
        )

    chances = FLAKY_CHANCES if order.holdout_runs else 1
    wanted = 2 if shrunk.baseline.is_same.is_noisy else 1  # so that a replay can tell the noise
    prove = partial(run_afresh, doing="fresh copy", wanted=wanted, limit=wanted * chances)
    try:
        tree, proof, runs = _proven(shrunk.bench.history, prove)
    except KeyboardInterrupt:
        if shrunk.stop is Stop.INTERRUPT:
            raise
        observer.note(_PROOF_COMES_FIRST)
        shrunk = replace(shrunk, stop=Stop.INTERRUPT)
        tree, proof, runs = _proven(shrunk.bench.history, prove)
    stop = shrunk.stop if tree is shrunk.bench.tree else shrunk.stop or Stop.DISAGREEMENT
    result = _record(
        frozen, order, replace(shrunk, stop=stop, probes=shrunk.probes + runs), tree, proof
    )
    if order.holdout_runs and stop is not Stop.INTERRUPT:
        try:
            held = run_afresh(tree, "holdout", order.holdout_runs, order.holdout_runs)
        except KeyboardInterrupt:
            result = replace(result, stop=Stop.INTERRUPT)
        else:
            holdout = certify(len(held.failures), held.runs, order.min_holdout_rate)
            result = replace(result, holdout=holdout, probes=result.probes + held.runs)
    export(tree.files, result, order.output)
    return result


def _shrink(frozen: Frozen, shelf: Shelf, order: Order, observer: Commentary) -> _Shrunk:
    paths = frozenset(frozen.files)
    candidates = Candidates(shelf.overlay, paths, frozenset(filter(language_of, paths)))
    journals = cache_folder("reduce", frozen.project.repository.root) / "runs"
    subject = {"source files": frozen.tree}
    with probing(frozen.project, candidates, order.probing, subject, journals, observer) as session:
        driver = session.driver
        chances = FLAKY_CHANCES if order.holdout_runs else 2
        moving = (paths - order.plan.protected).union(order.plan.text_files)
        baseline = learn_failure(driver, shelf.original, moving, order.probing, chances)
        observer.is_same = baseline.is_same
        attempts = _FLAKY_ATTEMPTS if baseline.is_flaky else 1
        bench = Workbench(driver, shelf, baseline.is_same, attempts, order.trace)
        plan, stop = order.plan, None
        if order.adviser:
            failure = record.without_values(baseline.summary, order.probing.recipe.env)
            plan = replace(plan, propose=partial(order.adviser.proposals, failure, observer.note))
        try:
            passes.Passes(bench, plan).run()
        except StoppedError as stopped:
            stop = stopped.stop
        if stop is Stop.INTERRUPT:
            observer.note(_PROOF_COMES_FIRST)
    return _Shrunk(bench, baseline, stop, driver.tally().run, dict(session.backend))


def _proven(
    history: Sequence[Tree], run_afresh: Callable[[Tree], Reproduction]
) -> tuple[Tree, Reproduction, int]:
    """The smallest tree may have failed only through what earlier probes left in its worktree."""
    runs = 0
    for tree in _backing_off(history):
        proof = run_afresh(tree)
        runs += proof.runs
        if proof.failures:
            return tree, proof, runs
    raise RuntimeFault(
        "not-reproduced",
        "In a fresh copy not even the whole source failed again, so nothing was exported. If the "
        "failure shows only some of the time, add --holdout-runs.",
        proof.last.output,
    )


def _backing_off(history: Sequence[Tree]) -> Iterator[Tree]:
    back = 1
    while back < len(history):
        yield history[-back]
        back *= 2
    yield history[0]


def _record(
    frozen: Frozen, order: Order, shrunk: _Shrunk, tree: Tree, proof: Reproduction
) -> record.Record:
    recipe, oracle, bench = order.probing.recipe, order.probing.oracle, shrunk.bench
    hidden = partial(record.without_values, environment=recipe.env)
    _, outcome = proof.failures[0]
    return record.Record(
        stop=shrunk.stop,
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
        before=record.size_of(frozen.files),
        after=record.size_of(tree.files),
        passes=tuple(
            record.PassCount(n, bench.attempts[n], bench.accepted[n]) for n in passes.NAMES
        ),
        probes=shrunk.probes,
        cache_hits=bench.cache_hits,
        backend=shrunk.backend,
        fingerprint=record.fingerprint_of(tree.files),
        source_fingerprint=record.fingerprint_of(frozen.files),
        lost_modules=lost_modules(frozen.files, tree.files),
        setup=recipe.setup,
        build=recipe.build,
        timeout=order.probing.timeout,
        environment=tuple(sorted(recipe.env)),
        borrowed=tuple(p for p in frozen.ignored if os.path.basename(p) != "__pycache__"),
    )
