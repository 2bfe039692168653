import http.client
import json
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest
from playing import PACBENCH, first_legal_ending, lines_of, posix_only

from pacbench.players.serving import serving

MODEL = """
import time
import numpy
from helper import first

def word(question):
    return first(question)

def odds(question):
    return {first(question): numpy.float32(0.5)}

def hangs(question):
    print("stuck", flush=True)
    time.sleep(999)

async def blocks(question):
    hangs(question)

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
def served(target, **options):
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
    with served(target, cwd=cwd) as url:
        assert url.startswith("http://127.0.0.1:")
        cli("record", url, "-o", "run", "--seeds", "0-1", "--parallel", 2).expect(0)
    assert lines_of("run/seed-001.zst")[-1] == first_legal_ending(1)


def test_an_exception_is_printed_and_never_scored(cli, tmp_path):
    with served("mine/model.py:fragile") as url:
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
        ("os:sep", 2, "not a function"),
        ("broken.py:f", 1, "No module named 'no_such_library'"),
    ],
)
def test_a_bad_target_is_named(cli, monkeypatch, target, code, cause):
    monkeypatch.setattr(sys, "path", [*sys.path])
    cli("serve", target).expect(code, err=cause)


def test_a_port_that_is_taken_is_named(cli, serve):
    cli("serve", "os:getenv", "--port", serve(None).port).expect(1, err="already in use")


def connect(url):
    return closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=60))


def post(url, body, **headers):
    with connect(url) as connection:
        connection.request("POST", "/any/path", body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


@pytest.mark.parametrize("body", [b"", b"[1]", b"{", b"\xff", b"{}" + b" " * (1 << 20)], ids=len)
def test_what_is_no_small_json_object_is_refused(body):
    with serving(lambda request: "left", "127.0.0.1", 0) as url:
        status, text = post(url, body)
        assert (status, "send a JSON object" in text) == (400, True)
        assert post(url, b"{}") == (200, '{"left": 1}')


def test_a_chat_function_names_its_own_address():
    with serving(lambda request: "left", "127.0.0.1", 0, is_chat=True) as url:
        assert url.endswith("/v1/chat/completions")
        assert post(url, b"{}") == (
            400,
            json.dumps({"error": f"this is a chat function: ask it at {url}"}),
        )


def test_it_listens_on_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    with serving(lambda request: "left", "::1", 0) as url:
        assert (url.startswith("http://[::1]:"), post(url, b"{}")[0]) == (True, 200)


@pytest.mark.parametrize("error", [ValueError, SystemExit, StopIteration])
def test_no_error_shows_a_key_or_stops_the_server(error, capsys, caplog):
    key = "sk-MARKER0123456789abcdefghij"

    def fail(request):
        raise error(key)

    with serving(fail, "127.0.0.1", 0) as url:
        assert post(url, b"{}", Authorization=key * 999)[0] == 400
        answers = [post(url, b"{}") for _ in range(2)]
    assert all(status == 500 and error.__name__ in text for status, text in answers)
    assert "MARKER" not in f"{answers} {capsys.readouterr()} {caplog.text}"


def test_requests_reach_the_function_one_at_a_time():
    inside = threading.Lock()

    def alone(request):
        assert inside.acquire(blocking=False)
        threading.Event().wait(0.01)
        inside.release()
        return "left"

    with serving(alone, "127.0.0.1", 0) as url, ThreadPoolExecutor(8) as pool:
        assert {status for status, _ in pool.map(post, [url] * 8, [b"{}"] * 8)} == {200}


@posix_only
@pytest.mark.parametrize("function", ["hangs", "blocks"])
def test_ctrl_c_stops_the_server_while_its_function_hangs(function):
    command, pipe = (
        [*PACBENCH, "serve", f"mine/model.py:{function}", "--port", "0"],
        subprocess.PIPE,
    )
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as server:
        try:
            with connect(server.stdout.readline().removeprefix("Listening on ").strip()) as client:
                client.request("POST", "/", b"{}")
                assert server.stdout.readline() == "stuck\n"
                server.send_signal(signal.SIGINT)
                assert (server.communicate(timeout=60)[1].strip(), server.returncode) == (
                    "Interrupted.",
                    130,
                )
        finally:
            server.kill()
