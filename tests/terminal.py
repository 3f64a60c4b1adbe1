"""A program on a real pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import time

import psutil

_PATIENCE = 60


def _adopt_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits it ignored


class Terminal:
    def __init__(self, command, cwd, env=None):
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
        self._unread = ""
        self._process = subprocess.Popen(
            command,
            cwd=cwd,
            env=os.environ | {"TERM": "xterm"} | (env or {}),
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=_adopt_terminal,
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._master)

    def type(self, keys):
        os.write(self._master, keys.encode())

    def wait_until_reading(self):
        """Python misses a Ctrl-C that falls between its prompt and its read."""
        while psutil.Process(self._process.pid).status() == psutil.STATUS_RUNNING:
            time.sleep(0.01)

    def until(self, pattern):
        """All that is shown up to the end of the next match, or None if the program ends first."""
        while not (found := re.search(pattern, self._unread)):
            if not self._read():
                return None
        shown, self._unread = self._unread[: found.end()], self._unread[found.end() :]
        return shown

    def finish(self):
        """The exit code, and whatever was not read yet."""
        while self._read():
            pass
        return self._process.wait(_PATIENCE), self._unread

    def _read(self):
        assert select.select([self._master], [], [], _PATIENCE)[0], self._unread
        try:
            data = os.read(self._master, 65536)
        except OSError:  # Linux's way to say that the other end is closed
            return False
        self._unread += data.decode(errors="replace").replace("\r", "")
        return bool(data)
