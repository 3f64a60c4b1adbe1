"""What is done while a probe runs."""

import time

from git_diffbisect.probe.spare_time import SpareTime


def noting(done, name, steps, seconds=0.0):
    for _ in range(steps):
        time.sleep(seconds)
        done.append(name)
        yield name


def drain(spare, has_ended):
    while (pause := spare.step(lambda: has_ended)) is not None:
        time.sleep(pause)


def test_the_next_choice_comes_before_the_preparation():
    done = []
    spare = SpareTime(noting(done, "prepare", 2))
    spare.begin(noting(done, "guess", 2))
    drain(spare, has_ended=False)
    assert done == ["guess", "guess", "prepare", "prepare"]


def test_guessing_ends_once_it_has_kept_a_result_waiting():
    done = []
    spare = SpareTime(iter(()))
    for name in ("slow", "later"):
        spare.begin(noting(done, name, 1, seconds=0.3))
        drain(spare, has_ended=True)
    assert done == ["slow"]
