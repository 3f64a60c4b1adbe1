"""Press TAB in the real shells, with the scripts where an installer puts them."""

import os
import re
import shutil
import tomllib
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import needs
from terminal import Terminal

ROOT = Path(__file__).parents[2]
BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
# git's own completion for zsh, contrib/completion/git-completion.zsh. Debian leaves it out.
GITS_ZSH = os.environ.get("DIFFBISECT_TEST_GIT_ZSH")

# Ctrl-T prints the line as it stands, between marks, and clears it.
BASH = r"""
show() { printf '\n<%s%s>>\n' '<' "$READLINE_LINE"; READLINE_LINE=; }
bind -x '"\C-t": show'
"""
ZSH = r"""
autoload -U compinit; compinit -u -D; setopt no_auto_menu complete_in_word; bindkey -e
show() { printf '\n<%s%s>>\n' '<' "$BUFFER"; BUFFER=; }
zle -N show; bindkey '^T' show
"""
FISH = r"""
function show; printf '\n<%s%s>>\n' '<' "$(commandline)"; commandline ''; end
bind \ct show
"""
LOAD = 'eval "$(git diffbisect completion {})"'
STARTUP = {
    "bash": f". {BASH_COMPLETION}\n{BASH}",
    "bash-bare": BASH + LOAD.format("bash"),
    "zsh": f"fpath=($XDG_DATA_HOME/zsh/site-functions $fpath)\n{ZSH}",
    "zsh-eval": ZSH + LOAD.format("zsh"),
    "zsh-git": "fpath=(~/functions $XDG_DATA_HOME/zsh/site-functions $fpath)\n"
    f"zstyle ':completion:*:*:git:*' script {BASH_COMPLETION.parent}/completions/git\n{ZSH}",
    "fish": FISH,
    "fish-source": FISH + "git diffbisect completion fish | source",
}
# What is typed before TAB, and what TAB adds.
CASES = [
    ("redu", "ce"),
    ("report val", "idate"),
    ("completion fi", "sh"),
    ("--targ", "et"),
    ("--staged --max-pr", "obes"),
    ("run --jobs 2 --fla", "ky"),
    ("show --trai", "lers"),
    ("report compare --form", "at"),
    ("--backend pod", "man"),
    ("--backend=pod", "man"),
    ("report compare --format mark", "down"),
    ("--base rel", "ease-1"),
    ("--base=origin/ma", "in"),
    ("--target feat", "ure/cart"),
    ("start --target main..feat", "ure/cart"),
    ("--target=main...feat", "ure/cart"),
    ("--target refs/bisect/b", "ad"),
    ("--html not", "es.txt"),
    ("--patch=not", "es.txt"),
    ("--keep source/ca", "rt.py"),
    ("why not", "es.txt"),
    ("why notes.txt source/ca", "rt.py"),
    ("report validate not", "es.txt"),
    ("reduce --output sou", "rce/"),
    ("-- my-own-te", "st"),
    ("--target main..feature/cart --jobs=2 -- my-own-te", "st"),
    ("reduce --output out -- my-own-te", "st"),
    ("run my-own-te", "st"),
    ("-- my-own-test not", "es.txt"),
    # Nothing fits here.
    ("--jobs not", ""),
    ("good not", ""),
    ("show --targ", ""),
    ("-- my-own-test --targ", ""),
]
# These go on to the completion of the user's own command.
HANDED_ON = [("-- git cherry-pi", "ck"), ("run git checkout feat", "ure/cart")]


@pytest.fixture
def project(repo, tmp_path, monkeypatch):
    repo.commit({"notes.txt": "", "source/cart.py": ""})
    refs = ("heads/feature/cart", "tags/release-1", "remotes/origin/main", "bisect/bad")
    for ref in (*refs, "heads/odd$(true);name"):
        repo.git("update-ref", f"refs/{ref}", "HEAD")
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    for source, target in settings["tool"]["hatch"]["build"]["targets"]["wheel"][
        "shared-data"
    ].items():
        (tmp_path / target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / source, tmp_path / target)
    (tmp_path / "share/fish/generated_completions").mkdir()  # or fish would read every man page
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/my-own-test").touch(mode=0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "share"))
    return repo


@contextmanager
def shell(kind, folder):
    """Gives a function from what is typed to the line after it."""
    name, home = kind.partition("-")[0], Path.home()
    if kind == "bash" and not BASH_COMPLETION.exists():
        pytest.skip("needs bash-completion")
    if kind == "zsh-git":
        if not GITS_ZSH:
            pytest.skip("needs DIFFBISECT_TEST_GIT_ZSH, the path of git-completion.zsh")
        (home / "functions").mkdir()
        shutil.copy(GITS_ZSH, home / "functions/_git")
    (home / ".zshrc").write_text(f"{STARTUP[kind]}\necho READY\n")
    command = {
        "bash": ["bash", "--rcfile", home / ".zshrc"],
        "zsh": ["zsh", "--no-globalrcs"],
        "fish": ["fish", "--init-command", "source ~/.zshrc"],
    }[name]
    with Terminal(command, folder, {"ZDOTDIR": str(home)}) as terminal:
        terminal.until("READY")
        terminal.until(r"\x1b\[\?2004h")  # the line editor has taken over

        def after(keys):
            terminal.type(keys + "\x14")
            shown = terminal.until(r"<<.*>>\n")
            assert not re.search("not found|error|unknown|invalid", shown, re.IGNORECASE), shown
            return shown.rpartition("<<")[2].removesuffix(">>\n").rstrip(" =")

        yield after


def shells(*kinds):
    return [pytest.param(kind, marks=needs(kind.partition("-")[0])) for kind in kinds]


def check(after, program, cases):
    lines = {typed: after(f"{program} {typed}\t") for typed, _ in cases}
    assert lines == {typed: f"{program} {typed}{added}" for typed, added in cases}


@pytest.mark.parametrize("kind", shells("bash", "zsh", "zsh-eval", "zsh-git", "fish-source"))
def test_git_subcommand(project, kind):
    with shell(kind, project.root) as after:
        check(after, "git diffbisect", CASES + HANDED_ON)
        check(after, "git --no-pager diffbisect", CASES[:4])
        assert after("git checkout feat\t") == "git checkout feature/cart"
        assert after("git add not\t") in ("git add not", "git add notes.txt")


@pytest.mark.parametrize("kind", shells("bash", "bash-bare", "zsh", "zsh-eval", "fish"))
def test_dashed_name(project, kind):
    with shell(kind, project.root) as after:
        check(after, "git-diffbisect", CASES + HANDED_ON * (kind != "bash-bare"))


@pytest.mark.parametrize("kind", shells("bash", "zsh", "fish"))
def test_odd_ref_is_quoted(project, kind):
    with shell(kind, project.root) as after:
        assert after("git-diffbisect --base od\t") == r"git-diffbisect --base odd\$\(true\)\;name"


@pytest.mark.parametrize("kind", shells("bash", "zsh"))  # fish completes only whole words
def test_left_side_of_a_range_that_is_already_typed(project, kind):
    back = "\x02" * len("..main")
    with shell(kind, project.root) as after:
        line = after(f"git-diffbisect --target rel..main{back}\t")
        assert line == "git-diffbisect --target release-1..main"


@pytest.mark.parametrize("kind", shells("bash", "zsh", "fish"))
def test_outside_a_repository_nothing_complains(project, kind):
    with shell(kind, project.root.parent) as after:
        check(after, "git-diffbisect", [("--target fat", ""), ("dem", "o")])
