"""`--html`: one page, in which other people's text stays text."""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from itertools import count

import pytest
from notes import NO_BUG, edit_notes, notes, shell
from support import needs

from git_diffbisect.git import Repository
from git_diffbisect.report.highlight import highlighted
from git_diffbisect.report.model import Diff, Line
from git_diffbisect.report.probe_map import WIDTH, lay_out
from git_diffbisect.report.store import load_last

MARKUP = "\"'><img src=x onerror=alert(1)>{{7*7}}&amp;"
CHROMIUM_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe"),
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]


class Tab:
    """Speaks the DevTools protocol over Chromium's pipes, so no port is opened."""

    def __init__(self, process):
        self.process, self.numbers, self.session = process, count(1), {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Page.enable")

    def send(self, method, **params):
        message = {"id": next(self.numbers), "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        return message["id"]

    def receive(self, key, value):
        while True:
            data = bytearray()
            while (byte := self.process.stdout.read(1)) != b"\0":
                assert byte, "Chromium has exited"
                data += byte
            if (message := json.loads(data)).get(key) == value:
                return message

    def call(self, method, **params):
        return self.receive("id", self.send(method, **params))["result"]

    def open(self, path):
        self.send("Page.navigate", url=path.as_uri())
        while self.value("location.protocol + document.readyState") != "file:complete":
            pass

    def value(self, expression):
        reply = self.send("Runtime.evaluate", expression=expression, returnByValue=True)
        return self.receive("id", reply).get("result", {}).get("result", {}).get("value")

    def click(self, selector):
        element = f"document.querySelector('{selector}')"
        self.value(f"{element}.scrollIntoView({{block: 'center'}})")
        box = self.value(f"{element}.getBoundingClientRect().toJSON()")
        point = {"x": box["x"] + 3, "y": box["y"] + 3, "button": "left", "clickCount": 1}
        for action in ("mouseMoved", "mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=action, **point)


@contextmanager
def chromium(profile):
    script = 'exec timeout 120 chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
    command = ["sh", "-c", script, "sh", f"--user-data-dir={profile}", *CHROMIUM_FLAGS]
    # Its socket goes in TMPDIR, and pytest's is too long a path for one.
    environment = {name: value for name, value in os.environ.items() if name != "TMPDIR"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, **pipes) as process:
        yield Tab(process)  # it quits when its pipe is closed


@needs("chromium")
def test_in_a_browser(repo, say, tmp_path):
    name = f"a{MARKUP}.js"
    line = f"BUG </script></td><script>document.title = 1</script>{MARKUP}"
    repo.commit({name: notes()})
    repo.commit({name: notes({6: line}, "new")}, message=f"Subject {MARKUP}")
    page = tmp_path / "page.html"
    test = shell(r"printf '\033[31mred\033[0m\n'; ! grep BUG a*.js")
    say("run", "--target", "HEAD^!", "--html", page, *test)
    with chromium(tmp_path / "profile") as tab:
        tab.open(page)
        assert tab.value("document.title").startswith("1 culprit among 8 hunks")
        assert tab.value("document.querySelectorAll('img, script, link').length") == 1
        culprit = tab.value("H6.innerText")
        assert all(text in culprit for text in (f"{name}:11", line, f"Subject {MARKUP}"))

        assert line not in tab.value("map.innerText")
        tab.click(".probe.FAIL svg")
        assert f"red\n{line}" in tab.value("map.innerText")
        assert tab.value("tip.textContent") == f"H1  {name}:1"

        backgrounds = set()
        for scheme in ("light", "dark"):
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            tab.call("Emulation.setEmulatedMedia", features=features)
            backgrounds.add(tab.value("getComputedStyle(document.body).backgroundColor"))
        assert len(backgrounds) == 2


@pytest.mark.parametrize(
    ("options", "exits", "words"),
    [
        (("--lines",), 0, 'id="H6.'),
        (("--max-probes", 4), 3, "Some of these may be innocent"),
        (("--max-probes", 1), 3, "No result"),
    ],
)
def test_every_outcome_has_a_page_with_a_row_for_each_probe(repo, options, exits, words):
    edit_notes(repo, {6: "fine\nBUG\nfine"}, count=40)
    result = repo.search(*options, "--", *NO_BUG, exits=exits)
    page = repo.diffbisect("show", "--html", "-").stdout
    assert words in page
    verdicts = re.findall(r'<details class="probe (\w+)', page)
    assert verdicts == [probe["verdict"] for probe in result["log"] if not probe["memoized"]]
    assert not re.search(r"https?:|src=|url\(", page)


def test_the_map_closes_in_on_a_culprit_that_is_wide_enough_to_see(repo):
    edit_notes(repo, {1234: "BUG"}, count=3000)
    repo.search("--", *NO_BUG)
    layout = lay_out(load_last(Repository.discover(repo.root)))
    counts = [row.suspect_count for row in layout.rows]
    assert (counts[0], counts[-1]) == (3000, 1)
    assert counts == sorted(counts, reverse=True)
    distinct = {row.probe.off for row in layout.rows}
    assert len({row.reverted for row in layout.rows}) == len(distinct)
    [culprit] = [band for band in layout.places if band.name.startswith("H1234 ")]
    assert culprit.stop - culprit.start > WIDTH / 50
    assert layout.marked == layout.rows[-1].suspects == f"M{culprit.start} 0v1H{culprit.stop}V0z"


def test_highlighting_keeps_the_text_and_marks_what_changed():
    lines = (Line("-", 1, "\ufeffif n >= 5:\r # é"), Line("+", 1, "\ufeffif n > 5:\r # é"))
    coloured = highlighted("a.py", Diff("", lines, 1, 1))
    assert ["".join(t.text for t in line.tokens) for line in coloured] == [x.text for x in lines]
    assert [t.text for line in coloured for t in line.tokens if t.changed] == [">=", ">"]
    assert [t.text for t in coloured[1].tokens if t.style == "keyword"] == ["if"]
