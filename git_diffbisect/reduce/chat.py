"""Ask an OpenAI-compatible chat endpoint for edits. They are proposals: probes decide."""

import json
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from http.client import HTTPException
from typing import Any

from git_diffbisect.files import Mode, Overlay
from git_diffbisect.reduce.units import Files
from git_diffbisect.worktree.job import Notify

TOKEN_VARIABLE = "DIFFBISECT_SEMANTIC_TOKEN"
MAX_SENT_BYTES = 200_000
MAX_REPLY_BYTES = 4 * 2**20
MAX_EDITS = 20

_TASK = (
    "You shrink a bug reproduction. The user gives a failure and the project's files as JSON. "
    "Propose edits that make the project smaller while it still fails in the same way. Reply with "
    'JSON alone: {"edits": [{"path": PATH, "replace": NEW_CONTENT} or {"path": PATH, "delete": '
    "true}, ...]}. Edit only the files listed as editable."
)


@dataclass(frozen=True)
class ChatEndpoint:
    endpoint: str
    model: str
    timeout: float
    token: str = field(repr=False)

    def proposals(
        self, failure: str, notify: Notify, files: Files, editable: frozenset[str]
    ) -> Iterator[Overlay]:
        """All the edits together, then each by itself."""
        try:
            edits = _edits_in(self._ask(failure, files, editable))
        except (OSError, HTTPException) as error:
            notify(self._redacted(f"The semantic endpoint failed ({error}); going on without it."))
            return
        except (ValueError, LookupError, TypeError, RecursionError):
            notify("The semantic endpoint's reply holds no list of edits; going on without it.")
            return
        allowed: list[Overlay] = []
        for path, content in edits:
            if path not in editable or files[path].mode is Mode.SYMLINK:
                note = f"Refused an edit to {path[:200]}, which is outside the tree or protected."
                notify(self._redacted(note))
            else:
                allowed.append(
                    {path: None if content is None else replace(files[path], data=content)}
                )
        if len(allowed) > 1:
            yield {path: file for edit in allowed for path, file in edit.items()}
        yield from allowed

    def _ask(self, failure: str, files: Files, editable: frozenset[str]) -> Any:
        shown = dict(_smallest_texts(files))
        question = {"failure": failure, "files": shown, "editable": sorted(editable & shown.keys())}
        messages = [
            {"role": "system", "content": _TASK},
            {"role": "user", "content": json.dumps(question)},
        ]
        url = self.endpoint.rstrip("/")
        request = urllib.request.Request(
            f"{url}/chat/completions" if url.endswith("/v1") else self.endpoint,
            json.dumps({"model": self.model, "messages": messages, "temperature": 0}).encode(),
            {"Content-Type": "application/json"},
        )
        if self.token:  # it must not follow a redirect to another host
            request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        with urllib.request.urlopen(request, timeout=self.timeout) as response:
            reply = json.loads(response.read(MAX_REPLY_BYTES))
        return reply["choices"][0]["message"]["content"]

    def _redacted(self, message: str) -> str:
        return message.replace(self.token, "[token]") if self.token else message


def _smallest_texts(files: Files) -> Iterator[tuple[str, str]]:
    room = MAX_SENT_BYTES
    for path, file in sorted(files.items(), key=lambda item: len(item[1].data)):
        if b"\0" not in file.data and (room := room - len(file.data)) >= 0:
            yield path, file.data.decode(errors="replace")


def _edits_in(reply: Any) -> list[tuple[str, bytes | None]]:
    """Models like to put a code fence or a sentence around their JSON."""
    edits = json.JSONDecoder().raw_decode(reply, str.index(reply, "{"))[0]["edits"]
    return [
        (str(edit["path"]), None if dict(edit).get("delete") else str.encode(edit["replace"]))
        for edit in edits[:MAX_EDITS]
    ]
