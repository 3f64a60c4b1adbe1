"""The formats that are understood. A tool is a function from the output's lines to faults."""

from collections.abc import Callable, Iterable, Sequence

from git_diffbisect.failure.model import Fault
from git_diffbisect.failure.paths import ProjectPaths
from git_diffbisect.failure.tools import (
    compilers,
    go,
    jvm,
    native,
    node,
    node_runners,
    pytest,
    python,
    ruby,
)

Tool = Callable[[Sequence[str], ProjectPaths], Iterable[Fault]]

# The first tier that finds anything is believed: a runner's report quotes stacks and whatever its
# tests printed, and a script that drives a compiler dies of the compiler's error.
TIERS: tuple[tuple[Tool, ...], ...] = (
    (
        pytest.report,
        python.unittest,
        node_runners.node_tap,
        node_runners.node_spec,
        node_runners.jest,
        node_runners.vitest,
        node_runners.mocha,
        native.cargo_test,
        go.report,
        jvm.junit,
        ruby.minitest,
    ),
    (compilers.errors,),
    (native.c_assertion, native.panic, go.panic, jvm.uncaught, ruby.uncaught),
    (python.uncaught, node.uncaught),
)
