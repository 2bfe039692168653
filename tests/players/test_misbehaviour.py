"""Each mistake and outage in docs/running.md, against real servers."""

import socket
import ssl
import sys
import threading
import time
from email.utils import formatdate

import pytest
import trustme
from playing import first_legal_ending, lines_of
from servers import WARM_UP, Response, except_at, first_legal

from pacbench.players.http import connection

pytestmark = pytest.mark.usefixtures("no_last_check")

FOR_EVER = range(10**9)


def record_one(cli, server, *flags):
    ran = cli("record", server.url, "-o", "game.zst", *flags)
    ran.expect(0)
    cli("verify", "game.zst").expect(0)
    return lines_of("game.zst")[1:-1]


def test_the_warm_up_waits_for_a_server_that_is_loading(cli, serve):
    server = serve(except_at(range(-3, 0), lambda _: Response({"error": "Loading"}, 503)))
    assert all("retries" not in decision for decision in record_one(cli, server))


def test_nothing_listening_stops_and_leaves_nothing(cli, tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        ran = cli("record", url, "-o", "run", "--patience", 0.1)
    ran.expect(3, err=f"nothing answers at {url}")
    assert not list(tmp_path.iterdir())


def test_a_handler_that_crashes_is_waited_for_aloud(cli, serve, monkeypatch):
    monkeypatch.setattr(connection, "_START_UP_SECONDS", 0)
    ran = cli("record", serve(lambda _: None).url, "-o", "run", "--patience", 0.5)
    assert (ran.code, ran.err.count("Waiting up to")) == (3, 1)
    assert "(the connection was dropped): look at the server's log" in ran.err


def test_no_usable_warm_up_answer_stops_with_advice(cli, serve):
    ran = cli("record", serve(lambda _: Response(b"<html>Hello")).url, "-o", "run")
    ran.expect(3, err="not JSON: <html>Hello")
    assert "--protocol" in ran.err


def slowly(seconds):
    def behaviour(request):
        time.sleep(seconds)
        return first_legal(request)

    return behaviour


def test_a_model_that_is_always_late_is_warned_about_and_plays_on(cli, serve):
    ran = cli("record", serve(slowly(0.02)).url, "-o", "game.zst", "--deadline-ms", 5)
    *decisions, end = lines_of("game.zst")[1:]
    ran.expect(0)
    assert end["backups"] == len(decisions) > 10
    assert "past the deadline of 5 ms" in ran.err
    assert "100.0% of answers missed the deadline" in ran.err


def test_a_stall_is_a_timeout_that_runs_on_before_the_next_question(cli, serve):
    asked_meanwhile = []

    def stall(request):
        time.sleep(0.8)
        asked_meanwhile.append(len(server.requests) - 1 - request.number)
        return first_legal(request)

    server = serve(except_at([2], stall))
    decision = record_one(cli, server, "--deadline-ms", 500)[2]
    assert (decision["outcome"], decision["latency_ms"]) == ("timeout", 500)
    assert asked_meanwhile == [0]


def test_a_drip_is_a_timeout(cli, serve):
    def drip(request):
        request.handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
        for byte in b'{"up":1,"left":1}':
            request.handler.wfile.write(bytes([byte]))
            time.sleep(0.04)

    decisions = record_one(cli, serve(except_at([2], drip)), "--deadline-ms", 400)
    assert decisions[2]["outcome"] == "timeout"


@pytest.mark.parametrize(
    ("response", "outcome", "detail"),
    [
        (Response({"move": "up"}), "invalid", "no probability"),
        (Response(b'{"up": NaN, "left": 1}'), "invalid", "up is nan"),
        (Response({"error": {"code": 400, "message": "No."}}), "invalid", "(No.)"),
        (Response(b"\xff" * 5000), "invalid", "not JSON"),
        (Response({"detail": [{"loc": ["body", "x"], "msg": "Bad"}]}, 422), "error", "x: Bad"),
        (Response(b"teapot", 418), "error", "HTTP 418 (teapot)"),
        (Response(b'{"up":1,"left":1}' + b" " * 2**20), "error", "larger than 1 MiB"),
    ],
)
def test_a_mistake_costs_a_backup_move(cli, serve, response, outcome, detail):
    decision = record_one(cli, serve(except_at([1], lambda _: response)))[1]
    assert (decision["outcome"], "retries" in decision) == (outcome, False)
    assert detail in decision["detail"]
    assert decision["wait"] > 0


@pytest.mark.parametrize(
    "response",
    [
        *(Response(status=status) for status in (408, 409, 429, 500, 502, 503, 529)),
        Response({"error": {"code": 429, "message": "Slow down"}}),
        Response({"choices": [{"error": {"code": "502"}}]}),
        Response([{"error": {"code": 503, "message": "From Google"}}], 503),
        *(
            Response({"choices": [{"message": {"content": ""}, "error": {"code": code}}]})
            for code in (409, 500)
        ),
        Response(b"{", headers={"Content-Length": 100}),
        Response(b""),
        None,
    ],
)
def test_a_passing_outage_leaves_the_moves_unchanged(cli, serve, response):
    paused = ("--clock", "paused")  # So that a slow answer on a busy machine costs no move.
    decisions = record_one(cli, serve(except_at(range(4, 7), lambda _: response)), *paused)
    assert (decisions[4]["outcome"], decisions[4]["retries"]) == ("answer", 3)
    assert lines_of("game.zst")[-1] == first_legal_ending(0)


def test_a_server_that_restarts_is_waited_for(cli, serve):
    def go_away(request):
        server.close()
        threading.Timer(0.3, serve, [first_legal], {"port": server.port}).start()

    server = serve(except_at([3], go_away))
    decisions = record_one(cli, server)
    assert decisions[3]["retries"] >= 1
    assert {decision["outcome"] for decision in decisions} == {"answer"}


@pytest.mark.parametrize(
    "headers",
    [
        lambda: {"Retry-After": "0.5"},
        lambda: {"retry-after-ms": "500", "Retry-After": "9999"},
        pytest.param(
            lambda: {"Retry-After": formatdate(time.time() + 2, usegmt=True)},
            marks=pytest.mark.slow,
        ),
    ],
)
def test_retry_after_is_honoured(cli, serve, headers):
    times = {}

    def behaviour(request):
        times[request.number] = time.monotonic()
        is_limited = request.number == WARM_UP
        return Response(status=429, headers=headers()) if is_limited else first_legal(request)

    record_one(cli, serve(behaviour))
    assert times[WARM_UP + 1] - times[WARM_UP] >= 0.45


def test_max_rpm_spaces_the_requests(cli, serve):
    started, server = time.monotonic(), serve(first_legal)
    record_one(cli, server, "--max-rpm", 3000)
    assert time.monotonic() - started >= (len(server.requests) - 1) * 0.02


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (Response(status=429), "unavailable for 0.2 s (HTTP 429)"),
        (Response(status=429, headers={"Retry-After": 3600}), "a pause of 3600 s"),
        (None, "the connection was dropped"),
        (Response(status=401), "PACBENCH_API_KEY"),
        (Response(status=402), "credit"),
        (Response({"error": {"code": "insufficient_quota"}}, 429), "waiting will not help"),
        (
            Response({"error": {"message": "Failed", "metadata": {"raw": "Why"}}}, 502),
            "Failed: Why",
        ),
        (Response(status=500), "unavailable for 0.2 s (HTTP 500)"),
        (Response(status=403), "HTTP 403"),
        (Response(status=404), "path"),
        (Response(status=307, headers={"Location": "/elsewhere"}), "redirect to /elsewhere"),
        (Response(b"nonsense"), "10 questions in a row"),
        (Response(status=400), "10 questions in a row"),
    ],
)
def test_a_stop_keeps_finished_games_and_the_run_resumes(cli, serve, tmp_path, response, cause):
    first_game = first_legal_ending(0)["decisions"]
    server = serve(except_at(FOR_EVER[first_game + 2 :], lambda _: response))
    command = ("record", server.url, "-o", "run", "--seeds", "0-1", "--patience", 0.2)
    ran = cli(*command)
    assert (ran.code, ran.out) == (3, "")
    assert cause in ran.err
    assert "Kept 1 finished game" in ran.err
    assert [path.name for path in tmp_path.glob("run/*.zst")] == ["seed-000.zst"]
    server.behaviour = first_legal
    cli(*command).expect(0)
    assert lines_of("run/seed-001.zst")[-1] == first_legal_ending(1)


def test_nine_failures_in_a_row_do_not_stop_the_run(cli, serve):
    server = serve(except_at(range(9), lambda _: Response(b"nonsense")))
    ran = cli("record", server.url, "-o", "run", "--seeds", "0-1")
    ran.expect(0, err="errors or unusable (the last: the reply is not JSON: nonsense)")


def test_a_tls_failure_stops(cli, serve):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    ran = cli("record", serve(first_legal, tls=context).url, "-o", "run")
    ran.expect(3, err="TLS failed")
    assert "certificate verify failed" in ran.err
    assert "SSL_CERT_FILE" in ran.err
    assert "http://" not in ran.err


@pytest.mark.slow
def test_queueing_is_named_with_its_remedy(cli, serve):
    one_at_a_time = threading.Lock()

    def behaviour(request):
        with one_at_a_time:
            return slowly(0.012)(request)

    flags = ("--seeds", "0-9", "--parallel", 10)
    ran = cli("record", serve(behaviour).url, "-o", "run", *flags)
    assert "queueing at the server" in ran.err
    assert "--parallel 1" in ran.err


@pytest.mark.parametrize("parallel", [1, 2])
def test_an_http_connection_is_reused_only_by_one_game_at_a_time(cli, serve, parallel):
    server = serve(first_legal)
    record_one(cli, server, "--parallel", parallel)
    is_reused = parallel == 1 and sys.platform == "linux"
    assert len({each.handler for each in server.requests}) == (
        1 if is_reused else len(server.requests)
    )


KEY = "sk-MARKER/0123456789+abcdefghij"


@pytest.mark.parametrize("status", [200, 400, 401, 429, 500])
def test_no_secret_or_url_reaches_a_file_or_a_message(cli, serve, tmp_path, monkeypatch, status):
    def echo(request):
        secrets = f"{request.headers['Authorization']} {request.headers['X-Team']} {KEY[:14]}***"
        said = f"{request.headers['Host']}{request.path} " + "x" * 100 + secrets
        return Response({"error": {"message": said, "code": 400}, "model": secrets}, status)

    monkeypatch.setenv("PACBENCH_API_KEY", KEY + "\n")
    monkeypatch.setenv("TEAM", "MARKER-of-the-team")
    server = serve(except_at(range(2, 8) if status <= 400 else FOR_EVER[2:], echo))
    url = f"{server.url}/private?token=MARKER-in-the-query"
    ran = cli("record", url, "-o", "game.zst", "--header-env", "X-Team=TEAM", "--patience", 0.1)
    stored = "".join(str(lines_of(path)) for path in tmp_path.iterdir())
    everything = ran.out + ran.err + stored
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert "[hidden]" in everything
    assert "MARKER" not in everything
    assert "127.0.0.1" not in stored
    assert "private" not in stored


@pytest.mark.parametrize(
    "flags", [("--api-key-env", KEY), ("--header-env", f"X={KEY}"), ("--model", KEY)]
)
def test_a_key_typed_in_the_wrong_place_is_not_echoed(cli, serve, monkeypatch, flags):
    monkeypatch.setenv("PACBENCH_API_KEY", KEY)
    ran = cli("record", serve(first_legal).url, "-o", "run", *flags)
    ran.expect(2)
    assert "MARKER" not in ran.err
