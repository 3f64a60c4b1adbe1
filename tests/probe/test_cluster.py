"""`--backend dask` on a cluster that stays well."""

import re
import signal
import subprocess
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from notes import edit_notes, notes, shell
from probe.clusters import Cluster, listening_hosts
from probe.common import CHECK, essence, eventually, finish, reduced, two_hunks
from questions import ask, each_question
from support import Repo, culprit_paths
from worktree.kit import (
    UNITTESTS,
    is_alive,
    journal,
    outputs,
    stall,
    stalled,
    start,
    temporary_files,
)

pytestmark = pytest.mark.slow

ON_A_WORKER = '[ -n "$WORKER" ] || exit 200'


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    with closing(Cluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        yield cluster.add_workers("a", "b", threads=2)


@pytest.fixture
def cluster(shared_cluster):
    yield shared_cluster
    assert shared_cluster.stations() == []


def printed(repo, cluster, script, *options):
    """What a script prints in the first probe."""
    once = ("--max-probes", 1, "--jobs", 1)
    failing = shell(f"{script}; false")
    (output,) = outputs(repo, repo.search(*cluster.options, *once, *options, *failing, exits=3))
    return output


def test_the_result_and_log_are_the_hosts(repo, cluster):
    edit_notes(repo, {5: "BUG", 27: "BUG"}, count=32)
    before = repo.state()
    result = repo.search(*cluster.options, *shell(CHECK))
    assert result["culprits"] == ["H5", "H27"]
    assert essence(result) == essence(repo.search(*shell(CHECK)))
    assert result["backend"] == {"name": "dask", "isolation": "copy"}
    assert result["probes"]["speculative"] > 0
    assert repo.state() == before
    assert temporary_files() == []
    for process in cluster.processes.values():
        assert listening_hosts(process.pid) == {"127.0.0.1"}


@each_question
def test_other_questions_have_the_hosts_answer(repo, cluster, question):
    search = question(repo)
    assert essence(ask(repo, search, *cluster.options)) == essence(ask(repo, search))


def test_a_traced_search_down_to_lines_is_the_hosts(repo, cluster):
    functions = "".join(f"def f{n}():\n    a = 0\n    b = 0\n    return a\n\n\n" for n in range(6))
    repo.commit({"src/lib.py": functions, "src/check.py": "import lib\nassert not lib.f4()\n"})
    repo.write({"src/lib.py": functions.replace("= 0", "= 1")})
    search = ("--lines", "--", "python", "check.py")
    result = repo.search(*cluster.options, *search, cwd="src")
    assert result["culprits"] == ["H5.1"]
    assert essence(result) == essence(repo.search(*search, cwd="src"))


def test_a_runner_on_a_worker_reports_each_test_and_runs_a_focus(repo, cluster):
    repo.write({"test_it.py": UNITTESTS})
    two_hunks(repo)
    result = repo.search(*cluster.options, "--", "python", "-m", "unittest")
    assert (result["culprits"], len(result["tests"]["broken"])) == (["H2"], 1)
    assert {len(run["results"]) for run in journal(repo)} >= {1, 2}


def test_reduce_gives_the_hosts_payload_byte_for_byte(repo, cluster, tmp_path):
    # A checkout that heeded the attributes would give the file CRLF endings.
    files = {"notes.txt": "BUG\n", ".gitattributes": "* text eol=crlf\n"}
    repo.write(files | {"idle.txt": "idle\n", ".env": "secret\n"})
    check = "! grep -qx BUG notes.txt"
    command = shell(f"{ON_A_WORKER}; [ -e .env ] && exit 0; {check}")
    payload, report = reduced(repo, tmp_path / "far", *cluster.options, *command)
    assert payload == reduced(repo, tmp_path / "near", *shell(check))[0] == {"notes.txt": b"BUG\n"}
    assert report["backend"] == {"name": "dask", "isolation": "copy"}


def test_workers_need_nothing_of_the_users_disk_and_get_no_history(repo, cluster, tmp_path):
    repo.commit({"notes.txt": "an old secret\n"})
    edit_notes(repo, {3: "BUG"})
    script = f"git rev-parse --path-format=absolute --git-common-dir >>{tmp_path}/seen; "
    script += "git cat-file --batch-all-objects --batch | grep -aq secret && exit 200; "
    script += f"grep -rq {repo.root} $(git rev-parse --git-common-dir) && exit 200; "
    assert repo.search(*cluster.options, *shell(script + CHECK))["culprits"] == ["H3"]
    seen = (tmp_path / "seen").read_text().split()
    assert seen and all(place.startswith(f"{cluster.folder}/") for place in seen)


def test_each_slot_has_one_warm_worktree(repo, cluster, tmp_path):
    edit_notes(repo, {40: "BUG"}, count=64)
    setup = ("--setup", "echo prepared >>ready", "--confirm", 0)
    script = f'echo "$WORKER $PWD $(cat ready)" >>{tmp_path}/runs; sleep 0.3; {CHECK}'
    assert repo.search(*cluster.options, *setup, *shell(script))["culprits"] == ["H40"]
    runs = [tuple(line.split()) for line in (tmp_path / "runs").read_text().splitlines()]
    assert {run[2:] for run in runs} == {("prepared",)}
    worktrees = Counter(worker for worker, *_ in set(runs))
    assert worktrees.keys() == {"a", "b"} and max(worktrees.values()) <= 2
    assert len(runs) >= 8


def test_ignored_files_are_sent_only_if_named(repo, cluster):
    ignored = (".env", "keys/private", "data/rows", "data/private", "shared/tool")
    two_hunks(repo, dict.fromkeys(ignored, "hush\n"))
    everywhere = f"grep -rl hush {cluster.folder}/$WORKER | wc -l"
    assert printed(repo, cluster, everywhere).strip() == b"0"
    named = ("--send", ".env", "--send", "data", "--without", "data/private", "--link", "shared")
    listing = printed(repo, cluster, "grep -rl hush . | sort", *named)
    assert listing.split() == [b"./.env", b"./data/rows", b"./shared/tool"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--send", "absent"), "There is no absent"),
        (("--send", "notes.txt"), "does not ignore notes.txt"),
        (("--send", ".git"), "does not ignore .git"),
        (("--send", "../outside"), "not inside the project"),
        (("--send", ".env", "--max-copy", 0), "raise --max-copy"),
    ],
)
def test_what_cannot_be_sent_is_refused(repo, cluster, options, words):
    two_hunks(repo, {".env": "hush\n"})
    error = repo.search(*cluster.options, *options, *shell(CHECK), exits=2)["error"]
    assert words in error["message"]


def test_every_kind_of_file_arrives_as_on_the_host(tmp_path, cluster):
    repo = Repo.create(tmp_path / "wide repo", "--object-format=sha256")
    repo.git("config", "core.autocrlf", "true")
    repo.commit({"caf\udce9": b"\xff\0", "dos.txt": "a\r\n", "gone": "x", "notes.txt": notes()})
    repo.write({"caf\udce9": b"\0\xfe", "gone": None, "notes.txt": notes({2: "BUG"})})
    (repo.root / "link").symlink_to("dos.txt")
    (repo.root / "dos.txt").chmod(0o755)
    command = shell(f"cksum * 2>&1; find . -type l -o -type f -perm -100 | sort; {CHECK}")
    far, near = repo.search(*cluster.options, "--jobs", 1, *command), repo.search(*command)
    assert essence(far) == essence(near)
    assert sorted(outputs(repo, far)) == sorted(outputs(repo, near))


def test_a_submodule_is_sent_at_both_its_commits(repo, cluster, tmp_path):
    library = Repo.create(tmp_path / "library")
    library.commit({"notes.txt": "fine\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", library.root, "deps/lib")
    repo.commit({"other": "old\n"})
    Repo(repo.root / "deps/lib").commit({"notes.txt": "BUG\n"})
    repo.write({"other": "new\n"})
    result = repo.search(*cluster.options, *shell("grep -q fine deps/lib/notes.txt"))
    assert culprit_paths(result) == ["deps/lib"]


def test_a_failed_setup_is_reported_with_its_output(repo, cluster):
    two_hunks(repo)
    result = repo.search(*cluster.options, "--setup", "echo no; false", *shell(CHECK), exits=2)
    assert (result["error"]["code"], result["error"]["output"]) == ("setup-failed", ["no"])


def test_speculation_that_is_not_needed_is_ended_while_the_search_goes_on(repo, cluster, tmp_path):
    edit_notes(repo, {1: "BUG"})
    pid = tmp_path / "pid"
    script = f"""
        case $(grep -c old notes.txt) in
        6) sleep 600 & echo $! >{pid}; wait;;  # what would follow if reverting half failed
        4) until [ -s {pid} ]; do sleep 0.05; done;;
        1) until [ -s {pid} ] && ! grep -qs '^State:.[RS]' /proc/$(cat {pid})/status
           do sleep 0.05; done;;
        esac; {CHECK}"""
    result = repo.search(*cluster.options, "--timeout", 60, *shell(script))
    assert essence(result) == essence(repo.search(*shell(CHECK)))
    assert not is_alive(int(pid.read_text()))


def test_ctrl_c_leaves_nothing_on_the_workers(repo, cluster, tmp_path):
    two_hunks(repo)
    process = start(repo, *cluster.options, "--jobs", "1", *shell(f"{stall(tmp_path, 2)}; {CHECK}"))
    pid = stalled(process, tmp_path)
    process.send_signal(signal.SIGINT)
    assert len(finish(process, exits=130)["log"]) == 1
    assert not is_alive(pid)


def test_a_killed_client_leaves_nothing_on_the_workers(repo, cluster, tmp_path):
    two_hunks(repo)
    process = start(repo, *cluster.options, "--jobs", "1", *shell(f"{stall(tmp_path, 1)}; {CHECK}"))
    pid = stalled(process, tmp_path)
    assert cluster.stations()
    process.kill()
    process.communicate()
    eventually(lambda: not is_alive(pid) and not cluster.stations())
    # Nor is the code left in the scheduler, for workers that join later.
    held = "lambda dask_scheduler: [*dask_scheduler.plugins, *dask_scheduler.worker_plugins]"
    ask = f"import distributed; print(distributed.Client({cluster.address!r}).run_on_scheduler"
    assert b"diffbisect" not in subprocess.check_output(["python", "-c", f"{ask}({held}))"])


def test_with_no_address_a_cluster_starts_on_loopback(repo, tmp_path):
    edit_notes(repo, {6: "BUG"})
    options = ("--backend", "dask", "--jobs", "3")
    wait = f"echo $$ >>{tmp_path}/pids; until [ -e {tmp_path}/go ]; do sleep 0.05; done"
    process = start(repo, *options, *shell(f"{wait}; {CHECK}"))
    eventually((tmp_path / "pids").exists)
    hosts = listening_hosts(process.pid)
    (tmp_path / "go").touch()
    assert essence(finish(process, exits=0)) == essence(repo.search(*shell(CHECK)))
    assert hosts == {"127.0.0.1"}
    assert temporary_files() == []


def test_kept_worktrees_outlast_the_cluster(repo):
    two_hunks(repo)
    done = repo.diffbisect("--backend", "dask", "--jobs", 1, "--keep-worktrees", *shell(CHECK))
    (place,) = re.findall("^Kept the worktrees in (.*)", done.stderr, re.MULTILINE)
    assert len(list(Path(place).rglob("notes.txt"))) == 1


def test_a_guess_that_is_dropped_does_not_take_other_results_with_it(repo, new_cluster):
    """Dask fetches results that are ready together in one request, and long outputs queue up."""
    cluster = new_cluster().add_workers("a", threads=12)
    edit_notes(repo, {5: "BUG", 27: "BUG"}, count=32)
    loud = f"head -c 8000000 /dev/zero; {CHECK}"
    done = repo.diffbisect(*cluster.options, "--exit-code-only", *shell(loud))
    assert "Found 2 culprits" in done.stdout, done.stderr
    assert "Task" not in done.stderr  # asyncio's complaints of work that was left
