import re
from pathlib import Path

import pytest
from commands.manual.person import BUGGY, look, say
from support import Repo, culprit_paths
from terminal import Terminal

pytestmark = pytest.mark.slow

PROMPT = r"\[q\]uit: "


def judge_to_the_end(terminal):
    while shown := terminal.until(PROMPT):
        place = re.search(r"(?m)^  (/.*)$", shown)[1]
        terminal.type(look(Repo(Path(place)))[0] + "\n")
    return terminal.finish()


def test_loop_asks_until_it_has_the_culprit(pages):
    pages.git("switch", "-qc", "feature")
    pages.commit()
    with Terminal(["git", "diffbisect", "--target", "main..feature"], pages.root) as terminal:
        code, shown = judge_to_the_end(terminal)
    assert code == 0 and BUGGY in shown
    assert culprit_paths(say(pages, "show")) == [BUGGY]


@pytest.mark.parametrize(("leave", "exits"), [("q\n", 3), ("\x03", 130), ("\x04", 130)])
def test_loop_forgives_and_goes_on_later(pages, leave, exits):
    with Terminal(["git-diffbisect"], pages.root) as terminal:
        terminal.until(PROMPT)
        for reply, expected in [
            ("what", "Answer good if"),
            ("undo", "No answer"),
            ("bad", "not recorded"),
            (" Good ", "Step 2"),
            ("u", "Step 1"),
            ("g", "Step 2"),
        ]:
            terminal.type(f"{reply}\n")
            assert expected in terminal.until(PROMPT)
        terminal.wait_until_reading()
        terminal.type(leave)
        code, shown = terminal.finish()
    assert code == exits and "The search is saved" in shown
    assert say(pages, "status")["answers"] == 1
    with Terminal(["git", "diffbisect"], pages.root) as terminal:
        assert judge_to_the_end(terminal)[0] == 0


def test_closing_the_terminal_loses_nothing(pages):
    with Terminal(["git-diffbisect"], pages.root) as terminal:
        terminal.until(PROMPT)
        terminal.type("g\n")
        terminal.until(PROMPT)
    assert say(pages, "bad")["answers"] == 2


def test_loop_does_not_answer_twice_for_one_candidate(pages):
    with Terminal(["git", "diffbisect"], pages.root) as terminal:
        terminal.until(PROMPT)
        say(pages, "good")
        terminal.type("b\n")
        assert "not recorded" in terminal.until(PROMPT)
    assert say(pages, "status")["answers"] == 1
