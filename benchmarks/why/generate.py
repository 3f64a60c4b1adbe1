"""A seeded history with renames, merges, notes, squashes, supersessions and expiry.

Most paths get one or two records, and a few busy ones get dozens.
"""

import random
import string
import subprocess
from pathlib import Path

_WORDS = """a the every one no only never before after while without because retry cache index
lock token parser worker queue timeout header socket schema migration buffer client upstream
request handler snapshot journal rejects keeps drops holds expects rewrites blocks leaks returns
stale empty shared nested atomic partial older concurrent"""
_START = 1_600_000_000
_BUSY = (0.17, 0.14, 0.12, 0.08, 0.05)  # the chance that a commit changes each busy path


def generate(folder: Path, commits: int, files: int = 1_000, seed: int = 1) -> None:
    subprocess.run(["git", "init", "-q", "-b", "main", folder], check=True)
    stream = _History(random.Random(seed), files).stream(commits)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=stream, check=True)
    subprocess.run(["git", "reset", "-q", "--hard"], cwd=folder, check=True)


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"


class _History:
    def __init__(self, rng: random.Random, files: int) -> None:
        self.rng = rng
        self.paths = [self._name(number) for number in range(files)]
        self.ids: list[str] = []
        self.notes: dict[int, str] = {}
        self.commands: list[str] = []
        self.mark = 0

    def stream(self, commits: int) -> bytes:
        self._commit("Start", [self._write(file) for file in range(len(self.paths))], [])
        while self.mark < commits:
            if self.rng.random() < 0.03:
                self._rename_beside_an_edit()
            else:
                self._change()
        notes = "".join(f"N inline :{mark}\n{_data(text)}" for mark, text in self.notes.items())
        header = f"commit refs/notes/commitlore\ncommitter Dev <dev@example.invalid> {_START} +0000"
        return "".join([*self.commands, f"{header}\n{_data('Notes')}{notes}"]).encode()

    def _change(self) -> None:
        rng = self.rng
        files = {file for file, chance in enumerate(_BUSY) if rng.random() < chance}
        files.update(rng.sample(range(len(self.paths)), rng.randint(1, 4)))
        edits = [self._write(file) for file in sorted(files)]
        if rng.random() < 0.04:
            edits.append(self._rename(self._any_file(), avoiding=files))
        records = [self._record() for _ in range(rng.choices([0, 1, 2], [35, 60, 5])[0])]
        if len(records) == 1 and rng.random() < 0.15:
            self.notes[self.mark + 1] = records[0] if rng.random() < 0.5 else records.pop()
        self._commit(self._message(*records), edits, [self.mark])

    def _rename_beside_an_edit(self) -> None:
        """One branch renames a file while another records a decision under its old name."""
        fork, file = self.mark, self._any_file()
        edit = self._write(file)
        old = self.paths[file]
        self._commit(self._message(), [self._rename(file, avoiding=set())], [fork])
        self._commit(self._message(self._record()), [edit], [fork])
        self._commit("Merge", [edit.replace(old, self.paths[file], 1)], [fork + 1, fork + 2])

    def _commit(self, message: str, edits: list[str], parents: list[int]) -> None:
        self.mark += 1
        lineage = [f"{'merge' if n else 'from'} :{mark}\n" for n, mark in enumerate(parents)]
        self.commands += [
            f"commit refs/heads/main\nmark :{self.mark}\n",
            f"committer Dev <dev@example.invalid> {_START + 600 * self.mark} +0000\n",
            _data(message + "\n"),
            *lineage,
            *edits,
        ]

    def _any_file(self) -> int:
        """A busy file is renamed about twice in a history of any length."""
        is_busy = self.rng.random() < 20 / (self.mark + 20)
        busy, quiet = range(len(_BUSY)), range(len(_BUSY), len(self.paths))
        return self.rng.choice(busy if is_busy else quiet)

    def _name(self, number: int) -> str:
        return f"src/part{self.rng.randrange(40)}/file{number}.py"

    def _write(self, file: int) -> str:
        lines = [f"{file} {line} {file * 7919 * line}\n" for line in range(1, 12)]
        return f"M 100644 inline {self.paths[file]}\n{_data(''.join(lines) + str(self.mark))}"

    def _rename(self, file: int, avoiding: set[int]) -> str:
        if file in avoiding:
            return ""
        old, self.paths[file] = self.paths[file], self._name(len(self.paths) + self.mark)
        return f"R {old} {self.paths[file]}\n"

    def _sentence(self, least: int, most: int) -> str:
        return " ".join(self.rng.choices(_WORDS.split(), k=self.rng.randint(least, most)))

    def _message(self, *records: str) -> str:
        return "\n\n".join([self._sentence(4, 8).capitalize(), self._sentence(10, 40), *records])

    def _record(self) -> str:
        rng = self.rng
        lines = []
        for key in rng.choices(["Limit", "Warn", "Ruled-out"], k=rng.randint(1, 4)):
            alternative = f"{self._sentence(3, 8)} | " if key == "Ruled-out" else ""
            folded = f"\n  {self._sentence(3, 8)}" if rng.random() < 0.2 else ""
            lines.append(f"{key}: {alternative}{self._sentence(6, 18)}{folded}")
        if rng.random() < 0.5:
            lines += [f"Verified: {self._sentence(4, 10)}", "Blast: module", "Certainty: firm"]
        if self.ids and rng.random() < 0.1:
            lines.append(f"Supersedes: {rng.choice(self.ids)}")
        if rng.random() < 0.12:
            lines.append(f"Expires: {rng.choice(['2021-06-30', '2999-01-01', 'when v2 ships'])}")
        if self.ids and rng.random() < 0.03:
            return "\n".join([*lines[:1], f"Record-Id: {rng.choice(self.ids)}"])
        self.ids.append("r-" + "".join(rng.choices(string.ascii_lowercase + string.digits, k=8)))
        return "\n".join([*lines, f"Record-Id: {self.ids[-1]}"])
