"""Keep cargo out of the user's build folders. Checkouts that share one run each other's code."""

import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path

from git_diffbisect.ecosystems.environment import Environment, Site, Usage, script

# Each setting in the `build` table, with its variables. The first one overrides all else.
_SETTINGS = {
    "target-dir": ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"),
    "build-dir": ("CARGO_BUILD_BUILD_DIR",),
}
_IN_COMMAND = re.compile(r"""(?:--target-dir[= ]|CARGO_\w*_DIR=)["']?([/~][^\s"';&|]*)""")


def _configured(usage: Usage, setting: str) -> Path | None:
    """The folder that the user's own cargo takes for a setting, if one is set."""
    for name in _SETTINGS[setting]:
        if value := usage.env.get(name):
            return usage.start / value
    home = Path(usage.env.get("CARGO_HOME") or usage.home / ".cargo")
    for folder in (*(above / ".cargo" for above in (usage.start, *usage.start.parents)), home):
        for name in ("config", "config.toml"):
            with suppress(ValueError, KeyError, TypeError):
                value = tomllib.loads(script(folder / name).decode("utf-8-sig"))["build"][setting]
                value = str(value).replace("{cargo-cache-home}", str(home))
                return folder.parent / value.replace("{workspace-root}", str(usage.start))
    return None


def _in_command(usage: Usage) -> list[Path]:
    return [Path(os.path.expanduser(path)) for path in _IN_COMMAND.findall(usage.text)]


def _prepare(site: Site) -> dict[str, str]:
    usage, env = site.usage, {}
    if not usage.is_on_host:
        return {}
    for setting, (variable, *_) in _SETTINGS.items():
        if (folder := _configured(usage, setting)) and not site.is_private(folder):
            folder = Path(os.path.normpath(folder))
            if folder.is_relative_to(usage.checkout) and site.is_elsewhere:
                env[variable] = str(site.root / folder.relative_to(usage.checkout))
            else:
                env[variable] = str(site.stand_ins.setdefault(folder, site.folder / setting))
    for number, folder in enumerate(_in_command(usage)):
        if not site.is_private(folder):
            site.stand_ins.setdefault(folder, site.folder / f"target-dir-{number}")
    return env


ENVIRONMENTS = (
    Environment(
        caches=(".cargo/registry", ".cargo/git"),
        stores=(".cargo", ".rustup"),
        markers=(".rustc_info.json",),
        builds="cargo",
        prepare=_prepare,
    ),
)
