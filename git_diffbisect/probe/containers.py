"""Run each command of a worktree in a container of its own, with Docker or podman."""

import json
import os
import secrets
import shutil
import subprocess
import threading
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

from git_diffbisect.ecosystems.environment import Site
from git_diffbisect.errors import Refusal, RuntimeFault
from git_diffbisect.probe.options import Confinement
from git_diffbisect.worktree.job import Ending
from git_diffbisect.worktree.lease import CONTAINER_LABEL
from git_diffbisect.worktree.process import Finished, Launch, run_process

_KILLED = 137
_MAX_LISTED = 16_000  # characters; an engine reads lines of up to 64 KiB
_PROXIES = [
    spell(f"{kind}_proxy")
    for kind in ("http", "https", "ftp", "all", "no")
    for spell in (str.lower, str.upper)
]
# The command must not be process 1, which the kernel spares most signals.
_AS_A_CHILD = ("-c", '"$@"; exit $?', "sh")


@dataclass(frozen=True)
class Engine:
    program: str
    confinement: Confinement
    image_id: str = ""
    env: Mapping[str, str] = field(default_factory=dict)  # the image's own, with a home folder

    @classmethod
    @cache  # `reduce` opens its backend several times
    def find(cls, program: str, confinement: Confinement) -> Self:
        """The image's name is resolved once, so a tag that moves cannot change the search."""
        if not shutil.which(program):
            raise Refusal("no-engine", f"{program} is not on PATH; install it, or drop --backend.")
        engine = cls(program, confinement)
        try:
            (image, *_) = json.loads(engine.call("image", "inspect", "--", confinement.image))
        except RuntimeFault as error:
            engine.call("info")  # if the engine is down, that is the cause
            raise Refusal(
                "no-image",
                f"{program} has no image '{confinement.image}', and none is ever pulled for you; "
                f"build it, or run `{program} pull`.",
            ) from error
        env = dict(
            pair.partition("=")[::2] for pair in (image.get("Config") or {}).get("Env") or []
        )
        return replace(engine, image_id=image["Id"], env=env | {"HOME": "/tmp"})

    def create(self, args: Iterable[str], env: Mapping[str, str]) -> None:
        """No value goes on the command line, which every user of the machine can read."""
        # The list has a line for each. Other values come from the client's own environment.
        plain = {n: v for n, v in env.items() if v.isprintable() and len(v) < _MAX_LISTED}
        others = {n: v for n, v in env.items() if n not in plain and v != self.env.get(n)}
        options = ["--env-file=/dev/stdin", *(f"--env={name}" for name in others)]
        if self.program == "docker":  # it adds the proxies of its own settings, unless given
            options += [f"--env={name}=" for name in _PROXIES if name not in env]
        listing = os.fsencode("".join(f"{name}={value}\n" for name, value in plain.items()))
        self.call("create", *options, *args, stdin=listing, env=os.environ | others)

    def call(
        self, *args: str, check: bool = True, stdin: bytes = b"", env: dict[str, str] | None = None
    ) -> bytes:
        done = subprocess.run(
            [self.program, *args],
            input=stdin,
            env=env,
            capture_output=True,
            check=False,
            process_group=0,  # Ctrl-C must not stop the removal of a container
        )
        if check and done.returncode:
            raise self.fault(done.stderr)
        return done.stdout

    def fault(self, output: bytes) -> RuntimeFault:
        return RuntimeFault(
            "engine-failed",
            f"{self.program} itself failed, which says nothing of the test; check it with "
            f"`{self.program} info`, then add --resume to go on.",
            output.decode(errors="replace"),
        )

    def restrictions(self) -> Iterator[str]:
        limits = self.confinement
        yield from ("--pull=never", "--cap-drop=ALL", "--security-opt=no-new-privileges")
        yield from (f"--network={limits.network}", f"--user={os.getuid()}:{os.getgid()}")
        yield "--stop-timeout=0"  # so that removing a running container does not wait for it
        yield "--no-healthcheck"  # the image's own would run beside the test
        yield "--log-driver=none"  # we keep the output, within bounds
        if self.program == "podman":
            yield "--http-proxy=false"
            yield from ["--userns=keep-id"] * bool(os.getuid())
        given = {
            "--cpus": limits.cpus,
            "--memory": limits.memory,
            "--memory-swap": limits.memory,
            "--pids-limit": limits.pids,
        }
        yield from (f"{option}={value}" for option, value in given.items() if value)


class Containers:
    """Paths are the same inside as outside, so output and traces read as they do on the host."""

    def __init__(self, engine: Engine, shared: Iterable[Path]) -> None:
        self._engine = engine
        self._shared = list(filter(os.path.exists, shared))  # what --link names

    def run(self, launch: Launch, site: Site, plan: Path, cancel: threading.Event) -> Finished:
        engine, name = self._engine, f"diffbisect-{secrets.token_hex(6)}"
        home = Path(launch.mark)
        # podman's monitor reports a kill for memory by this file, in the client's folder.
        out_of_memory = home / "oom"
        out_of_memory.unlink(missing_ok=True)
        try:
            # In steps, because `run` gives the engine's exit 125 and the command's alike.
            engine.create([f"--name={name}", *self._arguments(launch, site, plan)], launch.env)
            # A signal that is passed on goes unheard, and the client would sit out its grace.
            unproxied = ["--sig-proxy=false"] * (engine.program == "podman")
            attach = (engine.program, "start", "--attach", *unproxied, name)
            client = replace(launch, command=attach, folder=home, env=os.environ)
            finished = run_process(client, cancel)
            if finished.code is None:
                return finished
            state = json.loads(engine.call("inspect", name))[0]["State"]
            return self._judged(finished, state, out_of_memory.exists())
        finally:
            engine.call("rm", "--force", "--volumes", name, check=False)

    def _judged(
        self, finished: Finished, state: dict[str, Any], monitor_saw_kill: bool
    ) -> Finished:
        has_run = not state["StartedAt"].startswith("0001")
        if state.get("Error") or state["Running"] or not has_run:
            raise self._engine.fault(finished.output)
        code = state["ExitCode"]
        # The victim may be a child, after which the command can exit with any code, even 0.
        was_seen = state["OOMKilled"] or monitor_saw_kill
        # Not every engine sees the kill, but under a memory limit nothing else sends one.
        if was_seen or (code == _KILLED and self._engine.confinement.memory):
            note = b"\n[killed: the container ran out of memory]\n"
            return Finished(Ending.LOST, None, finished.seconds, finished.output + note)
        return replace(finished, ending=Ending.EXITED, code=code)

    def _arguments(self, launch: Launch, site: Site, plan: Path) -> Iterator[str]:
        engine = self._engine
        yield from engine.restrictions()
        yield f"--label={CONTAINER_LABEL}={Path(launch.mark).parent.name}"
        # Not the folder above: a command could then swap the root for a link that we follow.
        yield from (_volume(path, "z") for path in filter(os.path.exists, (site.root, plan)))
        yield _volume(site.folder, "ro,z")
        yield from (_volume(path, "ro") for path in self._shared)  # the user's: never relabelled
        yield from (f"--workdir={launch.folder}", "--entrypoint=sh", engine.image_id)
        yield from (*_AS_A_CHILD, *launch.command)


def _volume(path: Path, options: str) -> str:
    if ":" in str(path):
        raise Refusal(
            "unmountable", f"A container cannot mount {path}, for it holds a colon; rename it."
        )
    return f"--volume={path}:{path}:{options}"
