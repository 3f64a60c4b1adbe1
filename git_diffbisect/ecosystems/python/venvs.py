"""Find the user's virtual environments, and make stand-ins for them.

A stand-in is a real virtual environment with an empty site-packages, which reads the user's
packages where they are. It costs no copy, and whatever pip or uv installs lands in it.
"""

import base64
import hashlib
import os
import re
import shutil
import subprocess
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from git_diffbisect.ecosystems.environment import Usage, repointed, script

MARKER = "pyvenv.cfg"
STARTUP_FILE = "zz-diffbisect.pth"  # last in order, so that it finds the path complete
_PYTHON_SHEBANG = re.compile(rb"#!\S*/python[\d.]*(?=\s)")


def is_venv(folder: Path) -> bool:
    return os.path.isfile(folder / MARKER)


def active_venvs(env: Mapping[str, str]) -> list[Path]:
    folders = [os.path.dirname(entry.rstrip("/")) for entry in env.get("PATH", "").split(":")]
    folders += [env.get(name, "") for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")]
    return [Path(f) for f in dict.fromkeys(folders) if os.path.isabs(f) and is_venv(Path(f))]


def managed_venvs(usage: Usage) -> list[Path]:
    """Those that Poetry and Pipenv keep elsewhere, and find by the project's path."""
    above = (usage.start, *usage.start.parents)
    projects = [folder for folder in above if folder.is_relative_to(usage.checkout)]
    found = [*_of_poetry(usage, projects), *_of_pipenv(usage, projects)]
    return list(filter(is_venv, found))


def _of_poetry(usage: Usage, projects: list[Path]) -> Iterator[Path]:
    if "poetry" not in usage.text:
        return
    import platformdirs

    env = usage.env
    config = Path(env.get("POETRY_CONFIG_DIR") or platformdirs.user_config_dir("pypoetry"))
    for project in projects:
        settings = _toml(config / "config.toml") | _toml(project / "poetry.toml")
        cache = env.get("POETRY_CACHE_DIR") or settings.get("cache-dir")
        table = settings.get("virtualenvs")
        place = env.get("POETRY_VIRTUALENVS_PATH") or (
            isinstance(table, dict) and table.get("path")
        )
        place = str(place or "{cache-dir}/virtualenvs")
        cache = str(cache or platformdirs.user_cache_dir("pypoetry"))
        home = Path(place.replace("{cache-dir}", cache)).expanduser()
        key = base64.urlsafe_b64encode(hashlib.sha256(bytes(project.resolve())).digest())[:8]
        # `poetry env use` notes which of several Python versions is meant.
        chosen = _toml(home / "envs.toml")
        venvs = sorted(home.glob(f"*-{key.decode()}-py*"))
        for venv in venvs:
            name, _, version = venv.name.rpartition("-py")
            choice = chosen.get(name)
            if not isinstance(choice, dict) or choice.get("minor") == version:
                yield venv


def _of_pipenv(usage: Usage, projects: list[Path]) -> Iterator[Path]:
    if "pipenv" not in usage.text:
        return
    data = Path(usage.env.get("XDG_DATA_HOME") or usage.home / ".local/share")
    home = Path(usage.env.get("WORKON_HOME") or data / "virtualenvs").expanduser()
    for note in sorted(home.glob("*/.project")):
        if Path(os.fsdecode(script(note)).strip()).resolve() in projects:
            yield note.parent


def _toml(path: Path) -> dict[str, object]:
    with suppress(ValueError):
        return tomllib.loads(script(path).decode("utf-8-sig"))
    return {}


def package_folders(venv: Path) -> list[Path]:
    return [found for found in venv.glob("lib*/*/site-packages") if found.is_dir()]


def make_stand_in(venv: Path, place: Path, startup: str, *, empty: bool = False) -> None:
    """`startup` is a line of Python for each interpreter to run once its path is complete."""
    shutil.copytree(
        venv,
        place,
        symlinks=True,
        ignore=lambda *_: ["site-packages"],
        copy_function=lambda source, target: _adopt(Path(source), Path(target), venv, place),
    )
    for theirs in package_folders(venv):
        ours = place / theirs.relative_to(venv)
        ours.mkdir(exist_ok=True)
        borrow = "" if empty else f"import site; site.addsitedir({str(theirs.resolve())!a}); "
        (ours / STARTUP_FILE).write_text(f"{borrow}{startup}\n")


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
    for path in Path(os.fsdecode(made.stdout)).glob("*"):
        target = place / "bin" / path.name
        if not target.exists() and _starts_python(path):
            ours = b"#!%s/bin/python" % place
            target.write_bytes(ours + _PYTHON_SHEBANG.sub(b"", path.read_bytes(), 1))
            target.chmod(0o755)
    return True


def _starts_python(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return bool(_PYTHON_SHEBANG.match(file.read(512)))
    return False


def _adopt(source: Path, target: Path, venv: Path, place: Path) -> None:
    """Scripts name their environment, so they are rewritten. Compiled programs are linked."""
    if source.parent in (venv, venv / "bin") and (text := script(source)):
        names = dict.fromkeys(re.escape(bytes(name)) for name in (venv, venv.resolve()))
        text = re.sub(b"|".join(names), lambda _: bytes(place), text)
        target.write_bytes(os.fsencode(repointed(os.fsdecode(text), {venv: place})))
        shutil.copymode(source, target)
    elif os.access(source, os.X_OK):
        target.symlink_to(source)
    elif source.is_file() and os.access(source, os.R_OK):
        shutil.copy2(source, target)
