"""The source pass, in every grammar."""

import subprocess
from codecs import BOM_UTF8

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reduce.harness import DIVISION, REDUCED_DIVISION
from reduce.source_samples import SAMPLES
from support import needs

from git_diffbisect.ecosystems.syntax import language_of, languages
from git_diffbisect.reduce.pieces import PieceRole, pieces_of


@pytest.mark.parametrize("language", languages(), ids=lambda language: language.name)
def test_the_queries_of_every_language_fit_its_grammar(language):
    assert pieces_of(language, b"\n").without([]) == b"\n"


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=needs(sample.program)) for name, sample in SAMPLES.items()]
)
@pytest.mark.slow
def test_imports_definitions_and_statements_go(project, name):
    sample = SAMPLES[name]
    project.write({sample.path: sample.text} | dict([sample.driver] if sample.driver else []))
    project.reduce("--command", sample.command)
    left = project.left[sample.path]
    assert "spare" not in left.lower(), left
    assert language_of(sample.path).parses(left.encode())
    again = subprocess.run(sample.command, shell=True, cwd=project.payload, capture_output=True)
    assert again.returncode
    assert b"boom 7" in again.stdout + again.stderr


def test_guards_and_unused_parameters_go(project):
    sample = SAMPLES["python"]
    project.write({sample.path: sample.text} | dict([sample.driver]))
    project.reduce("--", "python", "main.py")
    assert project.left["lib.py"] == 'def go(n):\n    raise ValueError(f"boom {n}")\n'


def test_a_file_saved_on_windows_is_reduced_alike_and_stays_so(project):
    def saved(text):
        return "\ufeff" + text.replace("\n", "\r\n")

    project.write(DIVISION | {"calc.py": saved(DIVISION["calc.py"].replace("s)\n", "s)  # x\n"))})
    project.reduce("--", "python", "check.py")
    assert project.left["calc.py"] == saved(REDUCED_DIVISION["calc.py"])


def test_a_file_in_another_encoding_keeps_its_bytes(project):
    needed = "# coding: latin-1\ndef go():\n    raise ValueError('é')\n".encode("latin-1")
    project.write({"lib.py": needed + b"spare = 1\n", "main.py": "import lib\nlib.go()\n"})
    project.reduce("--", "python", "main.py")
    assert (project.payload / "lib.py").read_bytes() == needed


def test_source_reducer_none_edits_no_file(project):
    project.write(DIVISION).reduce("--source-reducer", "none", "--", "python", "check.py")
    assert project.left == {path: DIVISION[path] for path in REDUCED_DIVISION}


@given(st.sampled_from(sorted(SAMPLES)), st.data())
def test_any_pieces_leave_the_same_text_whatever_the_line_ends(name, data):
    language, plain = language_of(SAMPLES[name].path), SAMPLES[name].text.encode()
    clean = pieces_of(language, plain)
    windows = pieces_of(language, BOM_UTF8 + plain.replace(b"\n", b"\r\n"))
    chosen = data.draw(st.sets(st.integers(0, len(clean.all) - 1), max_size=6))
    expected = BOM_UTF8 + clean.without([clean.all[n] for n in chosen]).replace(b"\n", b"\r\n")
    assert windows.without([windows.all[n] for n in chosen]) == expected


@pytest.mark.parametrize(
    ("path", "text", "results"),
    [
        ("a.py", "if a:\n  b\n  c\nelse:\n  d\ne\n", {"b\nc\ne\n", "d\ne\n"}),
        (
            "a.py",
            "x = a if b else c and d",
            {"x = a", "x = c and d", "x = a if b else c", "x = a if b else d"},
        ),
        ("a.js", "if (a) { b(); }\n", {"b();\n"}),
        ("a.js", "x = a ? b : c;", {"x = b;", "x = c;"}),
        ("a.c", "void f() {\n  while (a) {\n    b();\n  }\n}\n", {"void f() {\n  b();\n}\n"}),
        ("a.rb", "if a\n  b\nend\n", {"b\n"}),
    ],
)
def test_a_part_can_stand_for_the_whole(path, text, results):
    pieces = pieces_of(language_of(path), text.encode())
    shortcuts = [piece for piece in pieces.all if piece.role is PieceRole.SHORTCUT]
    assert {pieces.without([piece]).decode() for piece in shortcuts} == results
