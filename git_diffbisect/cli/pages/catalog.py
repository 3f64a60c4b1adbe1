"""Which documents there are, and where each is kept."""

from git_diffbisect.cli.pages.bash import bash_script
from git_diffbisect.cli.pages.fish import fish_script
from git_diffbisect.cli.pages.man_page import man_page
from git_diffbisect.cli.pages.outline import outline
from git_diffbisect.cli.pages.zsh import zsh_bridge, zsh_script

SCRIPTS = {"bash": bash_script, "zsh": zsh_script, "fish": fish_script}
_WRITERS = {
    "completions/git-diffbisect.bash": bash_script,
    "completions/git-diffbisect.zsh": zsh_script,
    "completions/git-diffbisect-bridge.zsh": zsh_bridge,
    "completions/git-diffbisect.fish": fish_script,
    "man/git-diffbisect.1": man_page,
}


def documents() -> dict[str, str]:
    """Each text, by its path from the root of the project."""
    root = outline()
    return {path: write(root) for path, write in _WRITERS.items()}
