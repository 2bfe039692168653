"""Streamed replies, in all four APIs of language models."""

import json
import time

import pytest
from natives import ALL_APIS, APIS, chat, claude
from playing import first_legal_ending, lines_of
from servers import WARM_UP, except_at
from streams import EVENTS, asks_for_a_stream, send_events, streaming
from writers import CHAT, refusal, writer

from pacbench.players.http.sender import events_in

pytestmark = pytest.mark.usefixtures("no_last_check")

PROTOCOLS = ["chat", *(pytest.param(name, marks=pytest.mark.slow) for name in APIS)]
ERRORS = {
    "chat": {"error": {"message": "Upstream went away"}},
    "anthropic": {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}},
    "gemini": {"error": {"code": 503, "message": "Overloaded"}},
    "responses": {"type": "error", "code": None, "message": "Failed", "param": None},
}


def record(cli, server, protocol, out, *flags):
    url = server.url + ALL_APIS[protocol][0]
    ran = cli("record", url, "--model", "m", "--prompt", 2, "--clock", "paused", "-o", out, *flags)
    ran.expect(0)
    return lines_of(out)


def without(lines, *keys):
    return [{key: value for key, value in line.items() if key not in keys} for line in lines]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_stream_gives_the_same_replay_whether_it_was_asked_for_or_not(cli, serve, protocol):
    model = ALL_APIS[protocol][1]
    asked = serve(streaming(protocol, model))
    whole = record(cli, asked, protocol, "whole.zst")
    assert not any("stream" in each.body or asks_for_a_stream(each) for each in asked.requests)
    streamed = record(cli, asked, protocol, "asked.zst", "--stream")
    assert asks_for_a_stream(asked.requests[-1])
    eager = serve(lambda r: send_events(r, EVENTS[protocol](model(r)), kind="application/json"))
    unasked = record(cli, eager, protocol, "unasked.zst")
    assert {"thought", "said", "tokens_out", "served_by"} <= set(whole[1])
    assert (
        without(whole, "latency_ms")
        == without(streamed, "latency_ms")
        == without(unasked, "latency_ms")
    )


def test_a_stream_keeps_its_logprobs(cli, serve):
    cli(
        "record", serve(streaming("chat", writer())).url + CHAT, "-o", "game.zst", "--stream"
    ).expect(0)
    assert lines_of("game.zst")[1]["odds"] == {"up": pytest.approx(0.99)}


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("trouble", ["breaks off", "an error", "no event"])
def test_a_stream_that_fails_is_an_outage(cli, serve, protocol, trouble):
    model = ALL_APIS[protocol][1]

    def failing(request):
        events = EVENTS[protocol](model(request, reply="Answer: {other}. " * 3))
        start = events[: -3 if protocol == "chat" else -1]  # With all of another move's text.
        sent = {"breaks off": start, "an error": [*start, ERRORS[protocol]], "no event": []}
        send_events(request, sent[trouble])

    server = serve(except_at(range(1, 5), failing, streaming(protocol, model)))
    lines = record(cli, server, protocol, "game.zst", "--stream")
    assert (lines[2]["retries"], lines[-1]["backups"]) == (4, 0)
    assert lines[-1] == record(cli, serve(model), protocol, "calm.zst")[-1]


def test_a_stream_that_broke_off_is_charged_as_an_average_request(cli, serve):
    def broken(request):
        send_events(request, EVENTS["anthropic"](claude(request))[:-2])

    server = serve(except_at([-2], broken, streaming("anthropic", claude)))
    flags = ("--model", "m", "--stream", "--price", "0,50000", "--dry-run")  # A dollar a reply.
    cli("record", server.url + "/v1/messages", *flags).expect(
        0, out="$6.00 (estimated) on 6 requests"
    )


@pytest.mark.slow
def test_a_long_thought_is_heard_out_and_timed_to_its_end(cli, serve, monkeypatch):
    """It outlasts the wait for a silent server, and is neither bought twice nor on time."""
    monkeypatch.setattr("pacbench.players.player._RUN_ON_SECONDS", 0)

    def slow(request):
        send_events(
            request, EVENTS["chat"](chat(request)), {1: 0.4, 2: 2.2}[request.number - WARM_UP]
        )

    server = serve(except_at([1, 2], slow, streaming("chat", chat)))
    lines = record(cli, server, "chat", "game.zst", "--stream", "--deadline-ms", 900)
    assert (lines[2]["outcome"], lines[2]["latency_ms"] >= 300) == ("answer", True)
    assert (lines[3]["outcome"], "retries" in lines[3], lines[3]["tokens_out"]) == (
        "timeout",
        False,
        20,
    )


def test_a_stream_that_falls_silent_is_asked_again(cli, serve, monkeypatch):
    monkeypatch.setattr("pacbench.players.player._RUN_ON_SECONDS", 0)

    def stalling(request):
        send_events(request, EVENTS["chat"](chat(request))[:5])
        server.closing.wait()

    server = serve(except_at([1], stalling, streaming("chat", chat)))
    lines = record(cli, server, "chat", "game.zst", "--stream", "--deadline-ms", 500)
    assert (lines[2]["outcome"], lines[2]["retries"]) == ("answer", 1)


@pytest.mark.parametrize(
    ("refused", "complaint", "still_streams"),
    [
        ("stream_options", "stream_options: Extra inputs are not permitted", True),
        ("stream", "Your organization must be verified to stream this model.", False),
    ],
)
def test_a_server_that_refuses_the_way_of_streaming_is_asked_another(
    cli, serve, refused, complaint, still_streams
):
    server = serve(
        streaming("chat", lambda r: refusal(complaint) if r.body.get(refused) else chat(r))
    )
    assert record(cli, server, "chat", "game.zst", "--stream")[-1]["backups"] == 0
    assert server.requests[-1].body["stream"] is still_streams


def data(event):
    return f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n"


def send_raw(request, *parts):
    """Each part is text to send, or seconds to wait."""
    write = request.handler.wfile.write
    write(b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
    for part in parts:
        write(part.encode()) if isinstance(part, str) else time.sleep(part)


def keeping_alive(seconds, sign=": waiting\n\n"):
    return [0.05, sign] * int(seconds / 0.05)


@pytest.mark.parametrize(
    ("protocol", "ending"),
    [
        ("chat", data("[DONE]")),
        ("anthropic", data({"type": "message_stop"})),
        *(
            (protocol, error + last)
            for protocol, last in [("chat", data("[DONE]")), ("anthropic", "")]
            for error in [
                "event: error\ndata: upstream died\n\n",
                'event: error\ndata: {"message": "upstream died"}\n\n',
                'error: {"code": 503, "message": "no slot"}\n\n',
                data({"object": "error", "message": "engine dead", "code": 500}),
                'data: {"choices": [{"del\n\n',
            ]
        ),
    ],
)
def test_a_stream_that_a_gateway_ends_is_an_outage(cli, serve, protocol, ending):
    model = ALL_APIS[protocol][1]

    def failing(request):
        whole = EVENTS[protocol](model(request, reply="Answer: {other}. " * 3))
        is_only_cut = ending in (data("[DONE]"), data({"type": "message_stop"}))
        send_raw(request, *map(data, whole[:-3] if is_only_cut else whole), ending)

    server = serve(except_at([1, 2], failing, streaming(protocol, model)))
    lines = record(cli, server, protocol, "game.zst", "--stream")
    assert (lines[2]["retries"], lines[-1]) == (2, first_legal_ending(0))


def test_a_server_that_never_gives_a_finish_reason_is_read(cli, serve):
    server = serve(lambda r: send_raw(r, *map(data, [*EVENTS["chat"](chat(r))[:-3], "[DONE]"])))
    assert record(cli, server, "chat", "game.zst", "--stream")[-1] == first_legal_ending(0)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_the_whole_standard_is_followed(newline):
    text = '\ufeffdata:{"a":\ndata: 1}\nid: 7\nretry: 5\nx: y\n\n: a\n\nevent: p\n\ndata: b\n\n'
    assert events_in(text.replace("\n", newline).encode()) == [{"a": 1}, "b"]


@pytest.mark.parametrize("sign", [": waiting\n\n", 'event: ping\ndata: {"type": "ping"}\n\n'])
@pytest.mark.parametrize(
    "when",
    [pytest.param("in a queue", marks=pytest.mark.slow), "for ever", "afterwards", "before [DONE]"],
)
def test_keep_alives_are_never_scored(cli, serve, monkeypatch, when, sign):
    monkeypatch.setattr("pacbench.players.player._RUN_ON_SECONDS", 0)
    monkeypatch.setattr("pacbench.players.http.transport._SECONDS_FOR_THE_COUNTS", 0.2)

    def padded(request):
        *whole, done = map(data, EVENTS["chat"](chat(request)))
        parts = {
            "in a queue": [*keeping_alive(0.7, sign), *whole, done],
            "for ever": keeping_alive(600, sign),
            "afterwards": [*whole, done, *keeping_alive(600, sign)],
            "before [DONE]": [*whole, *keeping_alive(600, sign)],
        }
        send_raw(request, *parts[when])

    numbers = range(1, 4) if when == "in a queue" else [1]
    server = serve(except_at(numbers, padded, streaming("chat", chat)))
    lines = record(cli, server, "chat", "game.zst", "--stream", "--deadline-ms", 500)
    assert lines[-1] == first_legal_ending(0)
    assert ("retries" in lines[2]) == (when in ("in a queue", "for ever"))


@pytest.mark.slow
def test_keep_alives_win_a_slow_model_no_time(cli, serve):
    slow = []

    def thinking(request):
        slow.extend([request.body] * (request.number == WARM_UP + 1))
        pause = keeping_alive(0.7) if request.body in slow else []
        send_raw(request, *pause, *map(data, EVENTS["chat"](chat(request))))

    lines = record(cli, serve(thinking), "chat", "game.zst", "--stream", "--deadline-ms", 500)
    assert (lines[2]["outcome"], lines[-1]["backups"]) == ("timeout", 1)
