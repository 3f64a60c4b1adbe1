"""Any subset of a manifest's entries can go, and nothing else goes with it."""

import codecs
import json
import random
import subprocess
import tomllib
from xml.etree import ElementTree

import pytest
from ecosystems.packages.samples import SAMPLES, marks
from support import needs

from git_diffbisect.ecosystems.packages import manifests_in

SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "cp1252": lambda text: text.encode("cp1252"),
    "utf-16-le": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
}
OTHER_PARSERS = {
    "json": json.loads,
    "toml": tomllib.loads,
    "Pipfile": tomllib.loads,
    "xml": ElementTree.fromstring,
    "csproj": ElementTree.fromstring,
}


def read(name, content):
    return manifests_in({name: content}, "auto")[name]


def sample(name):
    return read(name, SAMPLES[name][1].encode())


def texts(manifest):
    return [manifest.text_of(entry) for entry in manifest.entries]


def without(manifest, numbers):
    return manifest.without([manifest.entries[number] for number in numbers])


def subsets(manifest, random_ones):
    everything = range(len(manifest.entries))
    rng = random.Random(0)
    yield set(everything)
    for _ in range(random_ones):
        yield set(rng.sample(everything, rng.randrange(len(everything))))


def is_subsequence(part, whole):
    remaining = iter(whole)
    return all(character in remaining for character in part)


@pytest.mark.parametrize("name", SAMPLES)
def test_the_entries_are_the_marked_ones(name):
    text = SAMPLES[name][1]
    assert list(map(marks, texts(sample(name)))) == [[each] for each in marks(text)]
    assert sample(name).without(()) == text.encode()


@pytest.mark.parametrize("name", SAMPLES)
def test_any_subset_parses_and_holds_just_the_remaining_entries(name):
    text, manifest = SAMPLES[name][1], sample(name)
    for removed in [*subsets(manifest, 60), *({each} for each in marks(text))]:
        reduced = without(manifest, removed).decode()
        remaining = [each for each in marks(text) if each not in removed]
        assert marks(reduced) == remaining
        assert [marks(each)[0] for each in texts(read(name, reduced.encode()))] == remaining
        assert reduced.count("stays") == text.count("stays")
        assert is_subsequence(reduced, text)
        if parse := OTHER_PARSERS.get(name.rpartition(".")[2]):
            parse(reduced)


@pytest.mark.parametrize(
    ("name", "check"),
    [
        pytest.param("Gemfile", ["ruby", "--disable-gems", "-c"], marks=needs("ruby")),
        pytest.param("go.mod", ["go", "mod", "edit", "-json"], marks=needs("go")),
        pytest.param("go.work", ["go", "work", "edit", "-json"], marks=needs("go")),
    ],
)
@pytest.mark.slow
def test_the_real_tool_parses_any_subset(name, check, tmp_path):
    manifest = sample(name)
    for removed in subsets(manifest, 15):
        (tmp_path / name).write_bytes(without(manifest, removed))
        done = subprocess.run([*check, name], cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_keeps_the_form_it_was_saved_in(name, form):
    save, clean = SAVED_AS[form], sample(name)
    saved = read(name, save(SAMPLES[name][1]))
    assert [entry.path for entry in saved.entries] == [entry.path for entry in clean.entries]
    for removed in [(), *subsets(clean, 5)]:
        assert without(saved, removed) == save(without(clean, removed).decode())


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_left_out_or_read_but_never_an_error(name):
    content, rng = SAMPLES[name][1].encode(), random.Random(0)
    for _ in range(100):
        start = rng.randrange(len(content))
        junk = bytes([rng.choice(b"\"'\\{}[](),=\n\0\xff")])
        damaged = content[:start] + junk + content[start + rng.choice([0, 1, 9, 9999]) :]
        for manifest in manifests_in({name: damaged}, "auto").values():
            assert is_subsequence(manifest.without(manifest.entries), damaged)


@pytest.mark.parametrize(
    ("name", "before", "removed", "after"),
    [
        ("package.json", '{"workspaces": ["a", "b", "c"]}', {0}, '{"workspaces": ["b", "c"]}'),
        ("package.json", '{"workspaces": ["a", "b", "c"]}', {1, 2}, '{"workspaces": ["a"]}'),
        ("package.json", '{"scripts": { "a": "", "b": "" }}', {1}, '{"scripts": { "a": "" }}'),
        (
            "package.json",
            '{"scripts": {\n  "a": "",\n  "b": ""\n}}\n',
            {1},
            '{"scripts": {\n  "a": ""\n}}\n',
        ),
        (
            "Cargo.toml",
            'workspace.members = [\n  "a",  # one\n  "b",  # two\n]\n',
            {1},
            'workspace.members = [\n  "a",  # one\n]\n',
        ),
        (
            "Cargo.toml",
            'workspace.members = [\n  "a",  # one\n  "b"\n]\n',
            {1},
            'workspace.members = [\n  "a"  # one\n]\n',
        ),
        pytest.param(
            "Cargo.toml",
            '[dependencies]\na = {\n  version = "1",\n}\nb = "1"\n',
            {0},
            '[dependencies]\nb = "1"\n',
            id="TOML 1.1",
        ),
        ("settings.gradle", "include 'a',\n  'b'\nx = 1\n", {0}, "include 'b'\nx = 1\n"),
        ("settings.gradle", "include 'a',\n  'b'\nx = 1\n", {1}, "include 'a'\nx = 1\n"),
        ("settings.gradle", "include 'a', \\\n  'b'\nx = 1\n", {1}, "include 'a'\nx = 1\n"),
        ("settings.gradle", "include 'a',\n  'b'\nx = 1\n", {0, 1}, "x = 1\n"),
        ("requirements.txt", "a \\\n  --hash=x\n\n# b\nb", {0}, "\n# b\nb"),
        ("Gemfile", "gem 'a'; gem 'b'\n", {0}, "gem 'b'\n"),
    ],
)
def test_what_is_left_looks_written_that_way(name, before, removed, after):
    assert without(read(name, before.encode()), removed).decode() == after
