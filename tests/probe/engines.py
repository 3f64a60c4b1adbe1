"""A podman of the tests' own, with one image made from busybox. Nothing is pulled."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

IMAGE = "localhost/box"
_CONTAINERS_CONF = """\
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "{folder}/tmp"
[network]
network_config_dir = "{folder}/networks"
"""
_STORAGE_CONF = """\
[storage]
driver = "vfs"
graphroot = "{folder}/graph"
rootless_storage_path = "{folder}/graph"
runroot = "{folder}/run"
"""


@dataclass
class Podman:
    folder: Path

    @classmethod
    def create(cls, folder):
        podman = cls(folder)
        (folder / "containers.conf").write_text(_CONTAINERS_CONF.format(folder=folder))
        (folder / "storage.conf").write_text(_STORAGE_CONF.format(folder=folder))
        programs = folder / "root/bin"
        programs.mkdir(parents=True)
        shutil.copy(shutil.which("busybox"), programs)
        for name in set(subprocess.check_output(["busybox", "--list"], text=True).split()):
            if name != "busybox":
                (programs / name).symlink_to("busybox")
        (folder / "root/tmp").mkdir()
        (folder / "root/tmp").chmod(0o1777)
        # A user and an entry point that would spoil every probe, were they heeded.
        podman.make_image(IMAGE, folder / "root", "USER=1234", "ENTRYPOINT=/bin/false")
        return podman

    @property
    def env(self):
        return {
            "CONTAINERS_CONF": str(self.folder / "containers.conf"),
            "CONTAINERS_STORAGE_CONF": str(self.folder / "storage.conf"),
        }

    def __call__(self, *args):
        done = subprocess.run(
            ["podman", *args], env=os.environ | self.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def make_image(self, name, root, *changes):
        archive = shutil.make_archive(self.folder / "image", "tar", root)
        self("import", "--quiet", *(f"--change={change}" for change in changes), archive, name)

    def id_of(self, name):
        return self("image", "inspect", "--format={{.Id}}", name)

    def containers(self):
        return self("ps", "--all", "--quiet").split()
