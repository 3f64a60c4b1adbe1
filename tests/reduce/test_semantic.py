"""--semantic-reducer http, against a chat endpoint on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from reduce.harness import texts_in

pytestmark = pytest.mark.slow

TOKEN = "tok-3141592653"
FILES = {"data": "a long way to say needle\n", "check.sh": "env; ! grep -o needle data\n"}


def saying(*edits):
    content = f"Here you are:\n```json\n{json.dumps({'edits': edits})}\n```"
    return 200, json.dumps({"choices": [{"message": {"content": content}}]})


@pytest.fixture
def consult(project):
    """Reduce with an endpoint that always gives `reply`, or with None never answers."""
    released = threading.Event()

    class Endpoint(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            server.requests.append((self.path, self.headers["Authorization"], body))
            if server.reply is None:
                released.wait()
                return
            self.send_response(server.reply[0], f"about {self.headers['Authorization']}")
            self.end_headers()
            self.wfile.write(server.reply[1].encode())

        def log_message(self, *_):
            pass

    def reduce(reply, *options):
        server.reply, server.requests = reply, []
        done = project.write(FILES | {"spare": "", ".env": "KEY=hidden-value"}).reduce(
            *("--semantic-reducer", "http", "--semantic-model", "small", "--match", "^needle"),
            *("--semantic-endpoint", f"http://127.0.0.1:{server.server_port}/v1", *options),
            *("--", "sh", "check.sh"),
            env={"DIFFBISECT_SEMANTIC_TOKEN": TOKEN, "no_proxy": "127.0.0.1"},
        )
        saved = texts_in(project.home) | texts_in(Path.home())
        assert TOKEN not in done.stdout + done.stderr + "".join(saved.values())
        return done.stderr, server.requests

    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield reduce
        released.set()
        server.shutdown()


def test_a_smaller_edit_that_still_fails_is_taken(project, consult):
    _, requests = consult(saying({"path": "data", "replace": "needle\n"}))
    assert project.left == FILES | {"data": "needle\n"}
    assert {"name": "semantic", "attempts": 1, "accepted": 1} in project.report["passes"]
    path, authorization, body = requests[0]
    assert (path, authorization) == ("/v1/chat/completions", f"Bearer {TOKEN}")
    assert json.loads(body)["model"] == "small"
    assert "a long way" in body
    assert "hidden-value" not in body


@pytest.mark.parametrize("content", ["hay\n", FILES["data"] * 2, FILES["data"].replace("a", "b")])
def test_an_edit_that_passes_or_is_no_smaller_is_not(project, consult, content):
    consult(saying({"path": "data", "replace": content}))
    assert project.left == FILES


def test_edits_outside_the_tree_or_to_the_script_are_refused(project, consult):
    paths = ["../escaped", str(project.home / "escaped"), "check.sh", ".env", "new"]
    edits = [{"path": path, "replace": ""} for path in paths]
    stderr, _ = consult(saying(*edits, {"path": "data", "replace": "needle"}))
    assert all(f"Refused an edit to {path}," in stderr for path in paths)
    assert project.left == FILES | {"data": "needle"}
    assert not (project.home / "escaped").exists()


@pytest.mark.parametrize(
    "reply",
    [
        None,
        (500, ""),
        (200, "<html>"),
        (200, '{"choices": []}'),
        (200, '{"choices": [{"message": {"content": null}}]}'),
        saying({"path": "data", "replace": 7}),
        saying("data"),
    ],
)
def test_a_bad_reply_or_none_is_reported_and_the_reduction_goes_on(project, consult, reply):
    stderr, _ = consult(reply, "--semantic-timeout", "60s" if reply else "200ms")
    assert "going on without it" in stderr
    assert project.left == FILES
