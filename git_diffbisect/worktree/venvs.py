"""Stand-ins for the user's Python environments.

A stand-in is a real virtual environment with an empty site-packages, which reads the user's
packages where they are. It costs no copy, and whatever pip or uv installs lands in it.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

_MAX_SCRIPT_BYTES = 2**20
_PYTHON_SHEBANG = re.compile(rb"#!\S*/python[\d.]*(?=\s)")
# An absolute path in a script or a shell line, as far as a `bin` folder.
_PATH = re.compile(
    r"""(?<![\w./}~-]) (~|\$HOME|\$\{HOME\})? (/(?!bin/)[^\s\0/'"`:;&|()<>]+)+""", re.VERBOSE
)


def active_venvs(env: Mapping[str, str]) -> list[Path]:
    folders = [os.path.dirname(entry.rstrip("/")) for entry in env.get("PATH", "").split(":")]
    folders += [env.get(name, "") for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")]
    return [Path(f) for f in dict.fromkeys(folders) if os.path.isabs(f) and _is_venv(Path(f))]


def named_venvs(texts: Iterable[str]) -> list[Path]:
    """Those that a command spells out, as in `~/envs/shop/bin/pip install -e .`."""
    folders = (_folder(match) for text in texts for match in _PATH.finditer(text))
    return [folder for folder in dict.fromkeys(folders) if _is_venv(folder)]


def repointed(text: str, stand_ins: Mapping[Path, Path]) -> str:
    """With each of these environments replaced, however its path is spelled."""
    places = {os.path.realpath(venv): str(place) for venv, place in stand_ins.items()}
    return _PATH.sub(lambda match: places.get(os.path.realpath(_folder(match)), match[0]), text)


def make_stand_in(venv: Path, place: Path, startup: str, *, empty: bool = False) -> None:
    """`startup` is a line of Python for each interpreter to run once its path is complete."""
    packages = [found for found in venv.glob("lib*/*/site-packages") if found.is_dir()]
    shutil.copytree(
        venv,
        place,
        symlinks=True,
        ignore=lambda *_: ["site-packages"],
        copy_function=lambda source, target: _adopt(Path(source), Path(target), venv, place),
    )
    for theirs in packages:
        ours = place / theirs.relative_to(venv)
        ours.mkdir(exist_ok=True)
        borrow = "" if empty else f"import site; site.addsitedir({str(theirs.resolve())!a}); "
        (ours / "zz-diffbisect.pth").write_text(f"{borrow}{startup}\n")


def make_over_system(place: Path, env: Mapping[str, str]) -> bool:
    """Shield a Python that is no virtual environment from installs. False if there is none."""
    python = shutil.which("python3", path=env.get("PATH"))
    program = (
        "import sys, sysconfig, venv; print(sysconfig.get_path('scripts'), end='');"
        "venv.create(sys.argv[1], system_site_packages=True, symlinks=True)"
    )
    if not python:
        return False
    made = subprocess.run([python, "-Ic", program, place], capture_output=True, check=False)
    if made.returncode:
        return False
    for script in Path(os.fsdecode(made.stdout)).glob("*"):
        target = place / "bin" / script.name
        if not target.exists() and _PYTHON_SHEBANG.match(text := _script(script)):
            _write_script(
                target, _PYTHON_SHEBANG.sub(lambda _: b"#!%s/bin/python" % place, text, 1)
            )
    return True


def _folder(match: re.Match[str]) -> Path:
    return Path(os.path.expanduser("~" * bool(match[1]) + match[0].removeprefix(match[1] or "")))


def _is_venv(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg")


def _adopt(source: Path, target: Path, venv: Path, place: Path) -> None:
    """Scripts name their environment, so they are rewritten. Other files are only pointed to."""
    is_text = source.parent in (venv, venv / "bin")
    if is_text and (text := _script(source)):
        names = dict.fromkeys(re.escape(bytes(name)) for name in (venv, venv.resolve()))
        text = re.sub(b"|".join(names), lambda _: bytes(place), text)
        _write_script(target, os.fsencode(repointed(os.fsdecode(text), {venv: place})))
    else:
        target.symlink_to(source)


def _script(path: Path) -> bytes:
    """Nothing for a program that is compiled."""
    if not os.access(path, os.R_OK) or not path.is_file():
        return b""
    with path.open("rb") as file:
        start = file.read(512)
        is_script = b"\0" not in start and path.stat().st_size <= _MAX_SCRIPT_BYTES
        return start + file.read() if is_script else b""


def _write_script(path: Path, text: bytes) -> None:
    path.write_bytes(text)
    path.chmod(0o755)
