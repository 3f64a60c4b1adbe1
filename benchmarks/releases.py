"""The files of a published release, downloaded once from the registries that this machine uses."""

import contextlib
import os
import re
import shutil
import sys
import tempfile
import urllib.request
from collections.abc import Callable
from functools import cache
from pathlib import Path
from urllib.parse import urljoin

from benchmarks.corpus.programs import CACHE, run
from git_diffbisect.errors import Refusal

_DEBIAN_RELEASES = "bullseye", "bookworm", "trixie", "oldstable", "stable"
_PIP = sys.executable, "-m", "pip"


def release(form: str, package: str, version: str) -> Path:
    """`form` is wheel, sdist, npm or debian. A Debian version is a release, such as bookworm."""
    cached = CACHE.absolute() / form / f"{package.replace('/', '+')}@{version}"
    if cached.exists():
        return cached
    cached.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cached.parent) as scratch:
        files = Path(scratch, "files")
        _DOWNLOADS[form](package, version, files)
        with contextlib.suppress(OSError):  # another build cached it first
            files.rename(cached)
    return cached


def _download_wheel(package: str, version: str, files: Path) -> None:
    options = ("-q", "--no-deps", "--no-compile", "--only-binary=:all:", "--target", files)
    run(*_PIP, "install", *options, f"{package}=={version}")
    for extra in [*files.glob("*.dist-info"), files / "bin"]:
        shutil.rmtree(extra, ignore_errors=True)


def _download_sdist(package: str, version: str, files: Path) -> None:
    """It is read from the index's page, because `pip download` would build it."""
    page = f"{_pip_index().rstrip('/')}/{package}/"
    with urllib.request.urlopen(page, timeout=120) as reply:
        link = re.search(
            rf'href="([^"#]*-{re.escape(version)}\.tar\.gz)[#"]', reply.read().decode()
        )
    if not link:
        raise Refusal("no-release", f"{page} lists no sdist of {version}; correct the case.")
    archive = files.with_name("sdist.tar.gz")
    with urllib.request.urlopen(urljoin(page, link[1]), timeout=120) as reply:
        archive.write_bytes(reply.read())
    _unpack(archive, files)
    for metadata in [*files.glob("*.egg-info"), *files.glob("*/*.egg-info")]:
        shutil.rmtree(metadata)


def _download_npm(package: str, version: str, files: Path) -> None:
    printed = run("npm", "pack", "--silent", f"{package}@{version}", cwd=files.parent)
    _unpack(files.with_name(printed.split()[-1]), files)


def _download_debian(package: str, version: str, files: Path) -> None:
    """The upstream tarball of a source package, without Debian's patches."""
    only_download = "--only-source", "--download-only"
    run("apt-get", *_apt_options(version), "source", *only_download, package, cwd=files.parent)
    _unpack(next(f for f in files.parent.glob("*.orig.tar.*") if f.suffix != ".asc"), files)


def _unpack(archive: Path, files: Path) -> None:
    files.mkdir()
    run("tar", "xmf", archive, "--no-same-owner", "--strip-components=1", cwd=files)


@cache
def _pip_index() -> str:
    """Only pip's help gives the index in use, whether it is configured or built in."""
    text = run(*_PIP, "download", "--help", env={"COLUMNS": "1000"})
    if found := re.search(r"--index-url <url>[^(]*\(default\s+(\S+?)\)", text):
        return found[1]
    raise Refusal("no-index", "`pip download --help` names no index; try another version of pip.")


@cache
def _apt_options(debian_release: str) -> list[str]:
    """Options that give apt fresh source lists in the cache, beside the system's own."""
    home = CACHE.absolute() / "apt" / debian_release
    for folder in ("lists/partial", "cache/archives/partial"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    (home / "sources.list").write_text(f"deb-src {_debian_mirror()} {debian_release} main\n")
    options = [
        f"-oDir::Etc::sourcelist={home / 'sources.list'}",
        f"-oDir::Etc::sourceparts={os.devnull}",
        f"-oDir::State::lists={home / 'lists'}",
        f"-oDir::Cache={home / 'cache'}",
    ]
    run("apt-get", *options, "update")
    return options


def _debian_mirror() -> str:
    fields = "$(RELEASE) $(COMPONENT) $(REPO_URI)"
    for line in run(
        "apt-get", "indextargets", "--no-release-info", "--format", fields
    ).splitlines():
        name, component, address = line.rsplit(" ", 2)
        if name in _DEBIAN_RELEASES and component == "main":
            return address
    raise Refusal("no-mirror", "apt has no Debian mirror; leave out Debian's cases with --only.")


_DOWNLOADS: dict[str, Callable[[str, str, Path], None]] = {
    "wheel": _download_wheel,
    "sdist": _download_sdist,
    "npm": _download_npm,
    "debian": _download_debian,
}
