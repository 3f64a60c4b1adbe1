"""`--backend podman` and `--backend docker`, with real containers."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from notes import edit_notes, shell
from probe.common import CHECK, essence, eventually, finish, reduced, two_hunks
from probe.engines import IMAGE, Podman
from questions import ask, each_question
from support import Repo, needs
from worktree.kit import UNITTESTS, journal, outputs, start, temporary_files

pytestmark = [pytest.mark.slow, needs("podman", "runc", "busybox")]

PODMAN = ("--backend", "podman", "--image", IMAGE)
BRIEF = ("--confirm", "0", "--fast")
ONE_RUN = ("--max-probes", "1")
HOG = "tail /dev/zero"


@pytest.fixture(scope="module")
def engine():
    # podman refuses a long path for its sockets, such as pytest's folders have.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        podman = Podman.create(Path(folder))
        yield podman
        podman("rm", "--all", "--force", "--time=0")
        podman("rmi", "--all", "--force")


@pytest.fixture(autouse=True)
def podman(engine, monkeypatch, tmp_path):
    for name, value in engine.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no.sock")
    yield engine
    assert engine.containers() == []


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Put a shell script first on PATH. In it, $PODMAN is the real one."""
    folder, real = tmp_path / "bin", shutil.which("podman")
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)

    def write(name, script):
        (folder / name).write_text(f"#!/bin/sh\nPODMAN={real}\n{script}\n")
        (folder / name).chmod(0o755)

    return write


def printed(repo, script, *options):
    """The lines that a script prints in the first probe."""
    failing = shell(f"{script}\nfalse")
    (output,) = outputs(repo, repo.search(*PODMAN, *ONE_RUN, *options, *failing, exits=3))
    return output.decode().splitlines()


def start_stalled(repo):
    two_hunks(repo)
    process = start(repo, *PODMAN, *shell("trap '' TERM; touch started; sleep 600"))
    eventually(lambda: list(Path(os.environ["TMPDIR"]).glob("*/*/tree/*/started")))
    return process


def test_the_result_and_log_are_the_hosts(repo, podman):
    edit_notes(repo, {6: "BUG"})
    before = repo.state()
    result = repo.search(*PODMAN, "--jobs", 2, *shell(CHECK))
    assert result["culprits"] == ["H6"]
    assert essence(result) == essence(repo.search(*shell(CHECK)))
    facts = {"name": "podman", "image": IMAGE, "imageId": podman.id_of(IMAGE), "network": "none"}
    assert result["backend"] == facts | {"isolation": "container"}
    assert repo.state() == before
    assert temporary_files() == []


@each_question
def test_other_questions_have_the_hosts_answer(repo, question):
    search = question(repo)
    assert essence(ask(repo, search, *PODMAN)) == essence(ask(repo, search))


def test_reduce_gives_the_hosts_payload_and_resolves_the_image_once(
    repo, podman, program, tmp_path
):
    repo.write({"notes.txt": "BUG\n", "other.txt": "idle\n"})
    given = '[ "$WORD $LINES" = "B U G made""up\n#2" ] || exit 0; '
    command = ("--env", "WORD=B U G", "--env", "LINES=madeup\n#2", *shell(given + CHECK))
    podman("tag", IMAGE, "localhost/moving")
    # The tag is gone as soon as the first container is made.
    untag = f"$PODMAN untag {IMAGE} localhost/moving 2>/dev/null"
    program(
        "podman", f'echo "$@" >>{tmp_path}/calls; [ $1 = create ] && {untag}; exec $PODMAN "$@"'
    )
    options = ("--backend", "podman", "--image", "localhost/moving")
    files, report = reduced(repo, tmp_path / "boxed", *options, *command)
    assert files == reduced(repo, tmp_path / "plain", *command)[0] == {"notes.txt": b"BUG\n"}
    assert report["backend"]["imageId"] == podman.id_of(IMAGE)
    calls = (tmp_path / "calls").read_text()
    assert "WORD=" not in calls and "madeup" not in calls


def test_a_container_is_confined(repo, tmp_path, monkeypatch):
    two_hunks(repo, {"data/shared": "shared\n"})
    (tmp_path / "private").write_text("private\n")
    (repo.root / "link").symlink_to(tmp_path / "private")
    for name in ("TOKEN", "https_proxy"):
        monkeypatch.setenv(name, "secret")
    script = f"""
        ls /sys/class/net
        awk '/CapBnd|NoNewPrivs/ {{print $1 $2}}' /proc/self/status
        env | grep -c secret
        ls {repo.root}; cat data/shared
        (echo >data/shared) 2>/dev/null || echo read-only
        awk '$5 ~ "^{tmp_path.parent}" && $6 ~ /^rw/ {{print $5}}' /proc/self/mountinfo | sort
        ls -A | grep -x .git; cat link 2>/dev/null
    """
    assert printed(repo, script, "--link", "data", "--no-trace") == [
        "lo",
        *("CapBnd:0000000000000000", "NoNewPrivs:1"),
        "0",
        *("data", "shared", "read-only"),
        "$PROBE/plan",  # where runners write their results
        ".",  # the candidate's root
    ]


def test_files_come_back_owned_by_the_user(repo):
    two_hunks(repo)
    printed(repo, "touch made", "--keep-worktrees")
    (made,) = Path(os.environ["TMPDIR"]).glob("*/*/tree/*/made")
    assert (made.stat().st_uid, made.stat().st_gid) == (os.getuid(), os.getgid())


def test_limits_reach_the_kernel(repo):
    two_hunks(repo)
    version_1 = "cpu/cpu.cfs_quota_us memory/memory.limit_in_bytes pids/pids.max"
    script = f"cd /sys/fs/cgroup; cut -d' ' -f1 {version_1} cpu.max memory.max pids.max 2>&- || :"
    limits = ("--cpus", "0.5", "--memory", "64m", "--pids-limit", "33")
    assert printed(repo, script, *limits) == ["50000", str(64 * 2**20), "33"]


def test_setup_build_and_command_run_inside_in_the_users_folder(repo):
    repo.write({"src/keep": ""})
    two_hunks(repo)
    inside = "[ -e /run/.containerenv ] &&"
    steps = ("--setup", f"{inside} echo set >a", "--build", f"{inside} echo built >b")
    command = ("--", "sh", "-c", 'cat a b; ls keep; echo "$0"; false', "$(one) 'word'")
    result = repo.search(*PODMAN, *ONE_RUN, *steps, *command, cwd="src", exits=3)
    assert outputs(repo, result) == [b"set\nbuilt\nkeep\n$(one) 'word'\n"]


@needs("/usr/bin/python3")
def test_a_runner_inside_reports_each_test_and_runs_a_focus(repo, podman, tmp_path):
    root = shutil.copytree(podman.folder / "root", tmp_path / "root", symlinks=True)
    python = os.path.realpath("/usr/bin/python3")
    libraries = re.findall(r"/\S+", subprocess.check_output(["ldd", python], text=True))
    for path in (python, *libraries):
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    standard, unused = f"usr/lib/{os.path.basename(python)}", ("config-*", "test", "__pycache__")
    shutil.copytree(f"/{standard}", root / standard, ignore=shutil.ignore_patterns(*unused))
    podman.make_image("localhost/python", root)
    repo.write({"test_it.py": UNITTESTS})
    two_hunks(repo)
    options = ("--backend", "podman", "--image", "localhost/python")
    result = repo.search(*options, *BRIEF, "--", python, "-m", "unittest")
    assert (result["culprits"], len(result["tests"]["broken"])) == (["H2"], 1)
    assert {len(run["results"]) for run in journal(repo)} == {1, 2}


def test_docker_and_its_aliases_share_the_code(repo, program, tmp_path):
    two_hunks(repo)
    program("docker", f'echo "$@" >>{tmp_path}/calls; exec $PODMAN "$@"')
    options = ("--backend", "docker", "--docker-image", IMAGE, "--docker-network", "host")
    result = repo.search(*options, *BRIEF, *shell(CHECK))
    assert result["culprits"] == ["H2"]
    assert (result["backend"]["name"], result["backend"]["network"]) == ("docker", "host")
    calls = (tmp_path / "calls").read_text()
    assert "--network=host" in calls and "--pull=never" in calls
    assert "--http-proxy" not in calls  # Docker has no such option
    assert "--env=HTTPS_PROXY= " in calls


def test_a_missing_image_is_not_pulled(repo, program, tmp_path):
    two_hunks(repo)
    program("podman", f'echo $1 >>{tmp_path}/calls; exec $PODMAN "$@"')
    result = repo.search("--backend", "podman", "--image", "localhost/no", *shell(CHECK), exits=2)
    assert result["error"]["code"] == "no-image"
    assert (tmp_path / "calls").read_text().split() == ["image", "info"]


def test_no_daemon_is_not_a_missing_image(repo, program):
    two_hunks(repo)
    program("docker", "echo Cannot connect to the Docker daemon >&2; exit 1")
    error = repo.search("--backend", "docker", "--image", IMAGE, *shell(CHECK), exits=1)["error"]
    assert error["code"] == "engine-failed"
    assert error["output"] == ["Cannot connect to the Docker daemon"]


@pytest.mark.parametrize(("step", "code"), [("create", 125), ("start", 1)])
def test_an_engine_failure_is_no_verdict_and_can_be_resumed(repo, program, tmp_path, step, code):
    two_hunks(repo)
    third = f"echo >>{tmp_path}/calls && [ $(wc -l <{tmp_path}/calls) = 3 ]"
    program("podman", f'[ $1 = {step} ] && {third} && exit {code}; exec $PODMAN "$@"')
    search = (*BRIEF, *shell(CHECK))
    assert repo.search(*PODMAN, *search, exits=1)["error"]["code"] == "engine-failed"
    assert [run["code"] for run in journal(repo)] == [1, 1]
    assert essence(repo.search(*PODMAN, "--resume", *search)) == essence(repo.search(*search))


def test_an_image_that_cannot_start_is_no_verdict(repo, podman, tmp_path):
    two_hunks(repo)
    (tmp_path / "bare/etc").mkdir(parents=True)
    podman.make_image("localhost/bare", tmp_path / "bare")
    result = repo.search("--backend", "podman", "--image", "localhost/bare", "--", "true", exits=1)
    assert result["error"]["code"] == "engine-failed"
    assert '"sh"' in "".join(result["error"]["output"])


def test_the_commands_own_125_is_unresolved(repo):
    two_hunks(repo)
    error = repo.search(*PODMAN, *shell(f"{CHECK} || exit 125"), exits=2)["error"]
    assert "UNRESOLVED (exit 125)" in error["message"]


@pytest.mark.parametrize("hog", [f"exec {HOG}", f"{HOG}; exit 1", f"{HOG}; exit 0"])
def test_running_out_of_memory_is_no_verdict(repo, hog):
    two_hunks(repo)
    command = shell(f"{CHECK} || {{ {hog}; }}")
    error = repo.search(*PODMAN, "--memory", "32m", *command, exits=2)["error"]
    assert "UNRESOLVED" in error["message"]
    assert "ran out of memory" in error["output"][-1]


def test_resume_with_more_memory_repeats_the_probe_that_ran_out(repo):
    two_hunks(repo)
    only_halves = "[ $(grep -c old notes.txt) = 1 ] && head -c 60000000 /dev/zero | tail >/dev/null"
    search = (*BRIEF, *shell(f"{only_halves}; {CHECK}"))
    starved = repo.search(*PODMAN, "--memory", "32m", *search, exits=3)
    assert "UNRESOLVED" in [entry["verdict"] for entry in starved["log"]]
    assert repo.search(*PODMAN, "--memory", "1g", "--resume", *search)["culprits"] == ["H2"]


def test_a_timeout_removes_the_container(repo):
    two_hunks(repo)
    hang = shell("trap '' TERM; sleep 600")
    error = repo.search(*PODMAN, "--timeout", "1", "--no-trace", *hang, exits=2)["error"]
    assert "timed out" in error["message"]


def test_ctrl_c_removes_the_container(repo):
    process = start_stalled(repo)
    process.send_signal(signal.SIGINT)
    assert finish(process, exits=130)["log"] == []
    assert temporary_files() == []


def test_reset_removes_the_container_of_a_killed_run(repo, podman):
    process = start_stalled(repo)
    process.kill()
    process.communicate()
    assert len(podman.containers()) == 1
    assert repo.diffbisect("reset").returncode == 0
    assert temporary_files() == []


def test_a_folder_that_cannot_be_mounted_is_named(tmp_path):
    repo = Repo.create(tmp_path / "a:b")
    two_hunks(repo)
    assert repo.search(*PODMAN, *shell(CHECK), exits=2)["error"]["code"] == "unmountable"
