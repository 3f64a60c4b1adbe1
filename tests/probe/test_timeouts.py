"""Every probe has a time limit, and one that only repeats itself meets it early."""

import os
import threading

import pytest

from git_diffbisect.probe.timeouts import Timeouts
from git_diffbisect.search.model import Probe, Purpose
from git_diffbisect.subset import EMPTY
from git_diffbisect.worktree import process
from git_diffbisect.worktree.job import Ending, Run
from git_diffbisect.worktree.process import Launch, Repeats, run_process


def stopped_at(printed):
    """The second at which a command is stopped, if it prints `printed(n)` in second n."""
    repeats = Repeats(120)
    for second in range(600):
        repeats.add(printed(second).encode(), second)
        if repeats.is_looping:
            return second
    return None


def word(number):
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


@pytest.mark.parametrize(
    "printed",
    [
        lambda n: "waiting\n",
        lambda n: f"{n}\n",
        lambda n: f"12:{n // 60}:{n % 60} retry {n}\n  refused\n",
        lambda n: "\r" + "|/-\\"[n % 4] + " stuck at 50%",
        lambda n: ("wai", "ting\nw", "aiting\n")[n % 3],
    ],
)
def test_a_loop_is_stopped_at_the_limit(printed):
    assert 120 <= stopped_at(printed) <= 130


@pytest.mark.parametrize(
    "printed",
    [
        lambda n: f"warning\ntest_{word(n)}\n",
        lambda n: f"\rbuilding {n // 6}%",
        lambda n: f"[{n}/600] compiling\n",
        lambda n: f"ok {n}\n",
        lambda n: f"case {n} ... PASSED\n",
        lambda n: "." * 80 + "\n",
        lambda n: "." if n else "warning\n" * 100,
        lambda n: "" if n % 200 else "warning\n" * 100,
    ],
)
def test_progress_is_no_loop(printed):
    assert stopped_at(printed) is None


def test_a_flood_is_stopped_and_little_of_it_is_kept(tmp_path):
    launch = Launch(["yes", "waiting"], tmp_path, os.environ, str(tmp_path), repetition=0.3)
    finished = run_process(launch, threading.Event())
    assert finished.ending is Ending.TIMED_OUT
    assert len(finished.output) < process.KEPT_HEAD_BYTES + process.KEPT_TAIL_BYTES + 100


def test_a_command_with_no_timeout_has_the_longest(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "LONGEST_SECONDS", 0.1)
    launch = Launch(["sleep", "600"], tmp_path, os.environ, str(tmp_path))
    assert run_process(launch, threading.Event()).ending is Ending.TIMED_OUT


def test_a_run_unlike_the_earlier_ones_may_take_long_but_not_loop():
    timeouts, base = Timeouts(None), Probe(EMPTY, purpose=Purpose.BASE, is_unlike_earlier=True)
    timeouts.learn(Probe(EMPTY, purpose=Purpose.FULL), Run(Ending.EXITED, 1, 2.0))
    assert (timeouts.limits(base).total, timeouts.limits(base).repetition) == (3610, 130)
    timeouts.learn(base, Run(Ending.TIMED_OUT, None, 130.0))
    assert timeouts.limits(base).repetition == 40
