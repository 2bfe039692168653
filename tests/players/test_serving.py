import subprocess
import sys
from contextlib import contextmanager

import pytest
from playing import PACBENCH, first_legal_ending, lines_of

MODEL = """
import numpy
from helper import first

def word(question):
    return first(question)

def odds(question):
    return {first(question): numpy.float32(0.5)}

def fragile(question):
    if question["lives"] == 2 and question["score"] % 20:
        raise KeyError("mine")
    return first(question)
"""


@pytest.fixture(autouse=True)
def _model(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "model.py").write_text(MODEL)
    (tmp_path / "mine" / "helper.py").write_text("first = lambda question: question['legal'][0]")
    (tmp_path / "broken.py").write_text("import no_such_library")


@contextmanager
def serving(target, **options):
    command = [*PACBENCH, "serve", target, "--port", "0"]
    with open("log", "w") as log:
        server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True, **options)
    with server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.kill()


@pytest.mark.parametrize(("target", "cwd"), [("mine/model.py:word", None), ("model:odds", "mine")])
def test_a_function_plays_as_a_model(cli, target, cwd):
    with serving(target, cwd=cwd) as url:
        assert url.startswith("http://127.0.0.1:")
        cli("record", url, "-o", "run", "--seeds", "0-1", "--parallel", 2).expect(0)
    assert lines_of("run/seed-001.zst")[-1] == first_legal_ending(1)


def test_an_exception_is_printed_and_never_scored(cli, tmp_path):
    with serving("mine/model.py:fragile") as url:
        cli("record", url, "-o", "game.zst", "--patience", 0).expect(3, err="raised KeyError")
    (journal,) = tmp_path.glob(".*journal")
    assert {line["outcome"] for line in lines_of(journal)[1:]} == {"answer"}
    assert 'raise KeyError("mine")' in (tmp_path / "log").read_text()


@pytest.mark.parametrize(
    ("target", "code", "cause"),
    [
        ("mine/model.py", 2, "FILE.py:FUNCTION"),
        ("none.py:f", 1, "no such file"),
        ("none.at.all:f", 1, "no module none.at.all"),
        ("mine/helper.py:last", 2, "has no last"),
        ("os:sep", 2, "no function"),
        ("broken.py:f", 1, "No module named 'no_such_library'"),
    ],
)
def test_a_bad_target_is_named(cli, monkeypatch, target, code, cause):
    monkeypatch.setattr(sys, "path", [*sys.path])
    cli("serve", target).expect(code, err=cause)


def test_a_port_that_is_taken_is_named(cli, serve):
    cli("serve", "os:getenv", "--port", serve(None).port).expect(1, err="already in use")
