"""Mask secrets in whatever is made to be shared.

The data is masked before a format sees it, so no format can split a secret or forget a field.
"""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from itertools import pairwise
from typing import Any, Self, TypeVar, cast
from urllib.parse import quote, unquote

from git_diffbisect.failure.noise import scrubbed
from git_diffbisect.git import Repository, split_nul
from git_diffbisect.report.model import Report
from git_diffbisect.text import without_escapes

MASK = "***"
_SHORTEST = 4  # characters of a secret, or of the part of one that is left beside a cut
_WHOLE_WORD = 8  # a shorter secret may be inside another word by chance
_TELLING = 12  # so much of a secret's start or end is masked wherever it stands

_SECRET_NAME = re.compile(
    r"(?i)(?:token(?!i)|secret|passw(?:or)?d|passphrase|credential|authorization|webhook|\w_?pwd$"
    r"|(?:api|access|private)key|(?<![a-z])(?:key(?:_id|_base)?|pass|pw|pat|auth|sig|signature)$)"
    r"(?!.*[_-](?:file|path|dir|name|type|backend|store)$)"
)
# References to other variables, switches and counts.
_PLACEHOLDER = re.compile(r"(?i)\$[{(].*|(?-i:\$[A-Z_]+)|true|false|null|none|test|\d{1,5}")
_ENV_FILE = re.compile(r"(?:^|/)\.env(?:rc|\.(?!.*(?:example|sample|template))[^/]*)?$|\.env$")
_QUOTED = r"""(?:"((?:\\.|[^"\\])*)"|'([^']*)'|"""
_ENV_LINE = re.compile(rf"(?m)^[ \t#]*(?:export +)?([\w.-]+) *[=:] *{_QUOTED}(.*?)(?:\s+#.*)?$)")
# NAME=value, --name value or a header. It looks ahead, since a value may hold another.
_ARGUMENT = re.compile(
    r"(?<![\w.-])(?!--no-)(?=(-[\w.-]+(?= [^-])|[\w.-]+(?==|: ))(?:=|:? (?:Bearer |Basic |token )?)"
    rf"""{_QUOTED}([^\s;&|'"]+)))"""
)
# The second form was clipped before its @. A password such as ${NAME} or %s is a template.
_URL_USER = re.compile(
    r"""(?<=://)(?!git@|[^\s/:@]*:?(?:\$?\{|%[s(]|\$[A-Z_]+[:@]))"""
    r"""(?:[^\s/'"`]+(?=@)|[^\s/'"`:\[]*:(?!\d*[.…])[^\s/'"`]+(?=…|\.\.\.))"""
)
_URL_QUERY = re.compile(r"""(?<=[?&])([\w.-]+)=(?![${%])([^\s&#'"`\\)]{8,})""")
# Where text was clipped, read forwards or backwards. Long text may be clipped without a mark.
_CUT = re.compile(r"…|\.\.\.|\n\[[\d,]+ bytes|\n\]|(?<=.{290})\n|(?<=[^\0]{290})(?:\0|\Z)")

T = TypeVar("T")


@dataclass(frozen=True)
class Secrets:
    values: frozenset[str]

    @classmethod
    def around(cls, repository: Repository | None, command: Sequence[str]) -> Self:
        """Those of the environment, the command and the checkout's `.env` files."""
        pairs = [*os.environ.items(), *_arguments(command), *_arguments(sys.argv)]
        for text in _env_files(repository) if repository else ():
            pairs += [*_pairs(_ENV_LINE, text), ("", text)]
        return cls(_secret_values([*pairs, *(("", word) for word in command)]))

    @classmethod
    def of(cls, repository: Repository, report: Report) -> Self:
        """Also those that its search knew, and those that its URLs and diffs give away."""
        pairs = [("", _all_text(report)), *(("secret", value) for value in report.secrets)]
        for hunk in report.hunks:
            if (diff := report.diffs.get(hunk.id)) and _ENV_FILE.search(hunk.path):
                pairs += _pairs(_ENV_LINE, "\n".join(line.text for line in diff.lines))
        return cls(cls.around(repository, report.command).values | _secret_values(pairs))

    def seen_in(self, data: object) -> tuple[str, ...]:
        text = _all_text(data)
        return tuple(sorted({text[start:stop] for start, stop in self._spans(text)}))

    def are_in(self, patch: bytes) -> bool:
        text = patch.decode(errors="surrogateescape")
        return self._masked_text(text) != text

    def masked(self, data: T) -> T:
        return cast(T, _with_texts(data, self._masked_text))

    def _masked_text(self, text: str) -> str:
        plain, parts, position = without_escapes(text), [], 0  # a colour may split a secret
        for start, stop in sorted(self._spans(plain)):
            parts += [plain[position:start], MASK] * (start >= position)
            position = max(position, stop)
        masked = _URL_USER.sub(MASK, "".join(parts) + plain[position:])
        masked = _URL_QUERY.sub(
            lambda f: f"{f[1]}={MASK}" if _is_secret(*f.groups()) else f[0], masked
        )
        return text if masked == plain else masked

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        backwards, size = text[::-1], len(text)
        for value in self.values:
            yield from _starts(value, text)
            yield from ((size - b, size - a) for a, b in _starts(value[::-1], backwards))


def shared(repository: Repository, report: Report, extra: T) -> tuple[Report, T]:
    """The report, and what is shown with it, as they may be published."""
    secrets = Secrets.of(repository, report)
    if report.revert and secrets.are_in(report.revert.patch):  # masked, it would not apply
        report = replace(report, revert=replace(report.revert, patch=b"", holds_secret=True))
    return secrets.masked((report, extra))


def _starts(value: str, text: str) -> Iterator[tuple[int, int]]:
    """Where the text holds the value, or what clipping has left of its start."""
    at = -1
    while (at := text.find(value[:_SHORTEST], at + 1)) >= 0:
        stop = at + len(os.path.commonprefix([value, text[at : at + len(value)]]))  # noqa: RUF071
        is_word = not (text[at - 1 : at].isalnum() or text[stop : stop + 1].isalnum())
        is_whole = stop - at == len(value) and (is_word or len(value) >= _WHOLE_WORD)
        if is_whole or stop - at >= _TELLING or _CUT.match(text, stop):
            yield at, stop


def _is_secret(name: str, value: str) -> bool:
    """A value that its own name gives away, as in POSTGRES_PASSWORD=postgres, is none."""
    if not _SECRET_NAME.search(name) or len(value) < _SHORTEST or _PLACEHOLDER.fullmatch(value):
        return False
    return value.lower() not in name.lower() and not ("/" in value and os.path.exists(value))


def _secret_values(pairs: Iterable[tuple[str, str]]) -> frozenset[str]:
    """The secrets among these variables and in their URLs, in each spelling that output gives."""
    named = []
    for name, value in pairs:
        named += [(name, value.strip()), *_URL_QUERY.findall(value)]
        for user, _, password in (found.partition(":") for found in _URL_USER.findall(value)):
            named.append((f"{user} password", password))
    spellings = set()
    for value in {value for name, value in named if _is_secret(name, value)}:
        spellings |= {value, unquote(value), quote(os.fsencode(value), safe=""), repr(value)[1:-1]}
        spellings |= {value.replace("'", "'\"'\"'"), " ".join(value.split())}
        parts = [scrubbed(value), *re.split(r"\r?\n|\\n", value)]
        spellings |= {part for part in parts if len(part) >= _WHOLE_WORD}
    return frozenset(spelling for spelling in spellings if len(spelling) >= _SHORTEST)


def _pairs(pattern: re.Pattern[str], text: str) -> list[tuple[str, str]]:
    return [(name, "".join(value)) for name, *value in pattern.findall(text)]


def _arguments(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    for before, word in pairwise(["", *words]):
        yield from _pairs(_ARGUMENT, word)
        if re.fullmatch(r"(?!--no-)--?[\w-]+", before) and word[:1] != "-":
            yield before, word
        if not re.fullmatch(r"-\w*c", before) and re.match(r"[^\s=]+=", word):  # no shell's line
            yield word.partition("=")[::2]


def _env_files(repository: Repository) -> Iterator[str]:
    """Untracked folders may be huge, so only a `.env` at the top of each is read."""
    for name in split_nul(repository.run("ls-files", "-z", "--cached", "--others", "--directory")):
        path = name + ".env" * name.endswith("/")
        with suppress(OSError):
            if _ENV_FILE.search(path) and (repository.root / path).is_file():
                yield (repository.root / path).read_text("utf-8-sig", "surrogateescape")


def _all_text(data: object) -> str:
    texts: set[str] = set()
    _with_texts(data, lambda text: texts.add(text) or text)  # type: ignore[func-returns-value]
    return without_escapes("\0\n".join(texts))


def _with_texts(data: Any, change: Callable[[str], str]) -> Any:
    """The same data with each of its strings changed, however deep it lies."""
    if data is None or isinstance(data, (str, int)):
        return change(data) if type(data) is str else data  # not an enum
    if isinstance(data, (tuple, list, set, frozenset)):
        return getattr(data, "_make", type(data))(_with_texts(each, change) for each in data)
    if isinstance(data, Mapping):  # a plain word is a key of ours
        keys = (k if str(k).isalpha() else _with_texts(k, change) for k in data)
        return dict(zip(keys, _with_texts(list(data.values()), change), strict=True))
    if is_dataclass(data) and not isinstance(data, type):
        old = {field.name: getattr(data, field.name) for field in fields(data) if field.init}
        new = {name: _with_texts(value, change) for name, value in old.items()}
        return data if new == old else replace(data, **new)
    return data
