"""`--backend dask` where a worker, the scheduler or the way to it gives out."""

import signal
import socket

import pytest
from notes import edit_notes, shell
from probe.clusters import tls_settings
from probe.common import CHECK, essence, eventually, finish, reduced, two_hunks
from support import needs
from worktree.kit import is_alive, journal, stall, stalled, start, temporary_files

pytestmark = pytest.mark.slow

IMPATIENT = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"}


def python_with(folder, line):
    """The environment in which every Python first runs a line."""
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(f"import sys; {line}")
    return {"PYTHONPATH": str(folder)}


def test_a_lost_workers_probe_is_run_again_elsewhere(repo, new_cluster, tmp_path):
    edit_notes(repo, {11: "BUG"}, count=16)
    on_the_host = essence(repo.search(*shell(CHECK)))
    cluster = new_cluster().add_workers("a", "b")
    orphans = []
    for blow in (signal.SIGKILL, signal.SIGTERM):
        folder = tmp_path / blow.name
        folder.mkdir()
        # A probe that passes hangs once. Ended by its worker, it would seem to fail.
        hang = f"trap 'exit 1' TERM; echo $WORKER >{folder}/worker; {stall(folder, 1)}"
        script = f"if [ $(grep -c old notes.txt) = 12 ]; then {hang}; fi; {CHECK}"
        process = start(repo, *cluster.options, "--timeout", "100", *shell(script))
        pid = stalled(process, folder)
        victim = (folder / "worker").read_text().strip()
        cluster.processes[victim].send_signal(blow)
        assert essence(finish(process, exits=0)) == on_the_host
        assert (folder / "worker").read_text().strip() != victim
        if blow == signal.SIGKILL:  # the next search in its folder clears up after it
            orphans.append(pid)
            cluster.add_workers(victim)
        else:
            eventually(lambda pid=pid: not is_alive(pid))
    assert not any(map(is_alive, orphans))
    eventually(lambda: not cluster.stations())


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGTERM, signal.SIGSTOP])
def test_a_lost_scheduler_ends_the_run_ready_for_resume(
    repo, new_cluster, tmp_path, monkeypatch, blow
):
    edit_notes(repo, {6: "BUG"})
    cluster = new_cluster().add_workers("a")
    command = shell(f"{stall(tmp_path, 5)}; {CHECK}")
    # Silence alone takes a time limit to notice.
    limit = "2s" if blow == signal.SIGSTOP else "600s"
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", limit)
    process = start(repo, *cluster.options, *command)
    pid = stalled(process, tmp_path)
    cluster.processes["scheduler"].send_signal(blow)
    error = finish(process, exits=1)["error"]
    assert error["code"] == "cluster-lost" and "--resume" in error["message"]
    assert len(journal(repo)) == 4
    cluster.processes["scheduler"].kill()
    eventually(lambda: not is_alive(pid) and not cluster.stations())

    resumed = repo.search("--backend", "dask", "--jobs", 1, "--resume", *command)
    assert essence(resumed) == essence(repo.search(*shell(CHECK)))
    assert (tmp_path / "runs").read_text().count("\n") == resumed["probes"]["run"] + 1
    assert temporary_files() == []


def test_reduce_outlives_a_worker_and_resumes_after_the_last(repo, new_cluster, tmp_path):
    repo.write({"notes.txt": "BUG\n"} | {f"idle{n}": "idle\n" for n in range(4)})
    cluster = new_cluster().add_workers("a", "b")
    # From the fourth run on, each takes its worker down and would seem to pass.
    fatal = f'echo >>{tmp_path}/runs; [ "$WORKER" ] && [ $(wc -l <{tmp_path}/runs) -ge 4 ]'
    command = shell(f"{fatal} && kill -9 $PPID && exit 0; {CHECK}")
    output, options = tmp_path / "payload", (*cluster.options, "--jobs", 1)
    env = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "2s"}
    done = repo.diffbisect("reduce", "--output", output, *options, *command, env=env)
    assert done.returncode == 1 and "has no worker" in done.stderr
    assert [cluster.processes[name].wait() for name in "ab"] == [-signal.SIGKILL] * 2
    payload, report = reduced(repo, output, "--resume", *command)
    assert payload == {"notes.txt": b"BUG\n"}
    assert (tmp_path / "runs").read_text().count("\n") == report["probes"] + 2


def test_a_cluster_that_cannot_serve_is_refused_before_any_probe(repo, new_cluster, tmp_path):
    two_hunks(repo)
    cluster, command = new_cluster(), shell(f"touch {tmp_path}/ran")
    error = repo.search(*cluster.options, *command, env=IMPATIENT, exits=1)["error"]
    assert "has no worker" in error["message"]
    without_us = python_with(tmp_path / "site", "sys.modules['git_diffbisect'] = None")
    cluster.add_workers("a", env=without_us)
    error = repo.search(*cluster.options, *command, exits=1)["error"]
    assert error["code"] == "cluster-version" and "worker tcp://" in error["message"]
    cluster.processes["a"].kill()
    cluster.add_workers("b", env={"PATH": str(tmp_path / "site")})
    error = repo.search(*cluster.options, *command, exits=1)["error"]
    assert error["code"] == "worker-failed" and "'git'" in error["output"][0]
    cluster = new_cluster(env=without_us).add_workers("a")
    error = repo.search(*cluster.options, *command, exits=1)["error"]
    assert "scheduler lacks git-diffbisect" in error["message"]
    assert not (tmp_path / "ran").exists()


@needs("openssl")
def test_dasks_tls_settings_are_honoured(repo, new_cluster, tmp_path):
    two_hunks(repo)
    ours, strangers = tls_settings(tmp_path / "ours"), tls_settings(tmp_path / "strangers")
    cluster = new_cluster(protocol="tls", env=ours).add_workers("a", env=ours)
    assert cluster.address.startswith("tls://127.0.0.1:")
    for options in (cluster.options, ("--backend", "dask")):
        assert repo.search(*options, *shell(CHECK), env=ours)["culprits"] == ["H2"]
    in_the_clear = ("--backend", "dask", "--scheduler", cluster.address.replace("tls", "tcp"))
    for options, env in ((cluster.options, {}), (cluster.options, strangers), (in_the_clear, ours)):
        result = repo.search(*options, *shell(CHECK), env=env | IMPATIENT, exits=1)
        assert result["error"]["code"] == "scheduler-unreachable"


@pytest.mark.parametrize("form", ["tcp://127.0.0.1:{}", "http://127.0.0.1:{}", "127.0.0.1:port"])
def test_an_unreachable_scheduler_gets_one_clear_error(repo, form):
    two_hunks(repo)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = form.format(closed.getsockname()[1])
        options = ("--backend", "dask", "--scheduler", address)
        done = repo.diffbisect(*options, *shell(CHECK), env=IMPATIENT)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith(f"error: No Dask scheduler answers at {address}")
    assert "Traceback" not in done.stderr


def test_a_missing_extra_is_named(repo, tmp_path):
    two_hunks(repo)
    env = python_with(tmp_path / "site", "sys.modules['distributed'] = None")
    error = repo.search("--backend", "dask", *shell(CHECK), env=env, exits=2)["error"]
    assert error["code"] == "missing-extra" and "[cluster]" in error["message"]
    assert repo.search(*shell(CHECK), env=env)["culprits"] == ["H2"]
