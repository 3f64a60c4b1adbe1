"""A real Dask scheduler and workers: processes on loopback, each in a folder of its own."""

import json
import os
import subprocess
import sys

import psutil
from probe.common import eventually

_ON_LOOPBACK = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")


class Cluster:
    """A command can tell which worker runs it by $WORKER."""

    def __init__(self, folder, protocol="tcp", env=None):
        self.folder, self.processes = folder, {}
        self._protocol = protocol
        self._env = dict(os.environ)
        self._file = folder / "scheduler.json"
        self._start("scheduler", "scheduler", "--port=0", f"--scheduler-file={self._file}", env=env)
        self.address = eventually(self._address)

    @property
    def options(self):
        return "--backend", "dask", "--scheduler", self.address

    def add_workers(self, *names, threads=1, env=None):
        for name in names:
            place = f"--local-directory={self.folder / name}"
            sizes = (f"--nthreads={threads}", "--memory-limit=0")
            self._start(name, "worker", self.address, "--no-nanny", place, *sizes, env=env)
        for name in names:
            eventually(lambda name=name: "Registered to" in self.log(name))
        return self

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def stations(self):
        return list(self.folder.glob("*/dask-scratch-space/diffbisect-*"))

    def close(self):
        for process in self.processes.values():
            process.kill()
            process.wait()

    def _address(self):
        assert self.processes["scheduler"].poll() is None, self.log("scheduler")
        try:
            return json.loads(self._file.read_text())["address"]
        except (OSError, ValueError):
            return None

    def _start(self, name, role, *args, env):
        home = self.folder / name
        home.mkdir(parents=True, exist_ok=True)
        own = {"WORKER": name, "HOME": str(home), "TMPDIR": str(home)}
        own["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), self._env["PATH"]])
        program = (sys.executable, "-m", f"distributed.cli.dask_{role}")
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                [*program, *args, *_ON_LOOPBACK, f"--protocol={self._protocol}"],
                cwd=home,
                env=self._env | own | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )


def listening_hosts(pid):
    sockets = psutil.Process(pid).net_connections()
    return {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN}


def tls_settings(folder):
    """Dask's own settings, for a new self-signed certificate."""
    folder.mkdir()
    key, certificate = str(folder / "key.pem"), str(folder / "certificate.pem")
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = ("-keyout", key, "-out", certificate)
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    settings = {"REQUIRE_ENCRYPTION": "True", "TLS__CA_FILE": certificate}
    for role in ("CLIENT", "SCHEDULER", "WORKER"):
        settings |= {f"TLS__{role}__KEY": key, f"TLS__{role}__CERT": certificate}
    return {f"DASK_DISTRIBUTED__COMM__{name}": value for name, value in settings.items()}
