"""Waiting for probes."""

import signal
import threading
from types import SimpleNamespace

from git_diffbisect.probe.running import RunningProbes


def test_a_signal_that_another_thread_receives_ends_the_wait():
    probes, heard = RunningProbes(SimpleNamespace(slots=1)), []
    before = signal.signal(signal.SIGUSR1, lambda *_: (heard.append("signal"), probes.wake()))
    sender = threading.Timer(0.1, lambda: signal.pthread_kill(sender.ident, signal.SIGUSR1))
    rescue = threading.Timer(30, lambda: (heard.append("rescue"), probes.wake()))
    try:
        sender.start()
        rescue.start()
        probes.wait(None)
    finally:
        rescue.cancel()
        signal.signal(signal.SIGUSR1, before)
    assert heard == ["signal"]
