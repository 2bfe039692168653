"""A provider's trouble is never scored, and seldom fatal."""

import json
import socket
import threading
import time
from base64 import b64encode
from pathlib import Path

import pytest
from natives import ALL_APIS, chat, claude, gemini
from playing import first_legal_ending, lines_of
from servers import WARM_UP, Response, except_at, first_legal
from writers import completion, refusal

from pacbench.players.http import connection, sender, transport

REAL_PAUSES = [
    (connection, "_FIRST_PAUSE_SECONDS", connection._FIRST_PAUSE_SECONDS),
    (sender, "_FIRST_GAP_SECONDS", sender._FIRST_GAP_SECONDS),
]
NO_OUTPUT = {"prompt_tokens": 9, "completion_tokens": 0, "total_tokens": 9}
TOO_MANY = {
    "message": "Request too large on tokens per minute (TPM)",
    "code": "rate_limit_exceeded",
}


def record(cli, server, protocol="chat", *flags):
    url = server.url + ALL_APIS[protocol][0]
    return cli(
        "record", url, "--model", "m", "--prompt", 2, "--clock", "paused", "-o", "game.zst", *flags
    )


@pytest.mark.parametrize(
    ("protocol", "trouble"),
    [
        ("chat", Response(status=498)),
        ("chat", Response(status=499)),
        ("chat", Response({"error": TOO_MANY}, 413)),
        ("chat", Response(b" \n\n ")),
        ("chat", Response(b"<html>Just a moment")),
        ("chat", {"error": {"message": "Provider returned error"}}),
        ("chat", {"error": "upstream timed out"}),
        ("chat", {"choices": [{"message": {"content": "down"}, "error": {"code": "upstream"}}]}),
        ("chat", completion("", usage=NO_OUTPUT)),
        ("chat", completion(None)),
        ("chat", {"choices": [], "usage": NO_OUTPUT}),
        ("anthropic", {"content": [], "stop_reason": "end_turn", "usage": {"output_tokens": 0}}),
        ("anthropic", {"content": [{"type": "text", "text": "Hm"}], "stop_reason": "failed"}),
        ("anthropic", {"content": [{"type": "text", "text": "Hm"}], "stop_reason": "gremlins"}),
        ("gemini", {"candidates": [{"finishReason": "MALFORMED_RESPONSE"}]}),
        ("anthropic", {"content": [], "stop_reason": "schema_enforcement_failed"}),
        (
            "gemini",
            {"candidates": [{"finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 9}},
        ),
        ("responses", {"output": [], "status": "completed"}),
    ],
)
@pytest.mark.usefixtures("no_last_check")
def test_a_passing_trouble_gives_the_game_of_an_untroubled_run(cli, serve, protocol, trouble):
    server = serve(except_at(range(4, 7), lambda _: trouble, ALL_APIS[protocol][1]))
    record(cli, server, protocol).expect(0)
    _, *decisions, end = lines_of("game.zst")
    assert (decisions[4]["retries"], end) == (3, first_legal_ending(0))


@pytest.mark.parametrize("trouble", [Response(b" "), {"error": "Upstream went away"}])
def test_so_does_a_blank_from_an_odds_endpoint(cli, serve, trouble):
    cli("record", serve(except_at(range(4, 7), lambda _: trouble)).url, "-o", "game.zst").expect(0)
    assert lines_of("game.zst")[-1] == first_legal_ending(0)


def always_at(number, trouble, model):
    """Troubles one question, however often it is asked."""
    hard = []

    def behaviour(request):
        hard.extend([request.body] * (request.number == WARM_UP + number))
        return trouble if request.body in hard else model(request)

    return behaviour


def test_a_model_with_nothing_to_say_to_one_question_is_invalid(cli, serve):
    record(cli, serve(always_at(4, completion("", usage=NO_OUTPUT), chat))).expect(0)
    _, *decisions, end = lines_of("game.zst")
    assert (decisions[4]["outcome"], end["backups"]) == ("invalid", 1)


def test_our_own_token_limit_is_lowered_when_it_exceeds_the_tokens_a_minute(cli, serve):
    server = serve(
        lambda r: Response({"error": TOO_MANY}, 413) if r.body["max_tokens"] > 3000 else chat(r)
    )
    record(cli, server).expect(0, out="Backups     0%")
    assert lines_of("game.zst")[0]["player"]["parameters"] == {"max_tokens": 2048, "temperature": 0}


@pytest.mark.slow
def test_a_steady_rate_limit_is_found_and_kept_to(cli, serve, monkeypatch):
    for module, name, seconds in REAL_PAUSES:
        monkeypatch.setattr(module, name, seconds)
    lock, allowed = threading.Lock(), []

    def limited(request):
        with lock:
            now = time.monotonic()
            if len(allowed) >= 20 and allowed[-20] > now - 1:
                return Response(status=429)
            allowed.append(now)
        return first_legal(request)

    server = serve(limited)
    flags = ("--questions", 120, "--parallel", 120, "--patience", 2, "--view", "routes")
    cli("quiz", server.url, "-o", "a.jsonl", *flags).expect(0, out="Invalid     0")
    assert len(server.requests) < 4 * 120


@pytest.mark.parametrize("parallel", [1, 3])
def test_one_stuck_question_does_not_hold_up_the_other_games(cli, serve, parallel):
    server = serve(always_at(7, Response(status=504), first_legal))
    flags = (
        "-o",
        "run",
        "--seeds",
        "0-4",
        "--patience",
        0.3,
        "--parallel",
        parallel,
        "--clock",
        "paused",
    )
    ran = cli("record", server.url, *flags).expect(3, err="Kept 4 finished games")
    (stuck,) = {0, 1, 2, 3, 4} - {int(path.stem[-3:]) for path in Path("run").glob("*.zst")}
    ran.expect(3, err=f"of seed {stuck} (HTTP 504)")
    server.behaviour = first_legal
    cli("record", server.url, *flags).expect(0, out="Backups     0%")


def test_one_stuck_position_does_not_hold_up_a_quiz(cli, serve):
    server = serve(always_at(2, Response(status=524), first_legal))
    ran = cli(
        "quiz", server.url, "-o", "a.jsonl", "--questions", 8, "--parallel", 1, "--patience", 0.1
    )
    ran.expect(3, err="never position 2 (HTTP 524)").expect(3, err="Kept 7 answers")


def long_at_times(protocol):
    def behaviour(request):
        is_hard = request.number >= WARM_UP and request.number % 4 == 0
        return ALL_APIS[protocol][1](request, "Hm " * (12_000 if is_hard else 5))

    return behaviour


@pytest.mark.parametrize(
    ("protocol", "level"),
    [("anthropic", "max"), ("responses", "xhigh"), ("chat", "max"), ("gemini", "xhigh")],
)
@pytest.mark.usefixtures("no_last_check")
def test_the_highest_levels_get_the_limit_that_providers_advise(cli, serve, protocol, level):
    server = serve(long_at_times(protocol))
    record(cli, server, protocol, "--think", level).expect(0, out="Backups     0%")
    assert "64000" in json.dumps(server.requests[-1].body)


def test_reaching_the_token_limit_names_the_flag_that_raises_it(cli, serve):
    server = serve(long_at_times("chat"))
    ran = record(cli, server, "chat", "--think", "low").expect(0, err="with --max-tokens 32768")
    assert ran.err.count("reached the token limit of 8,192") == 1
    Path("game.zst").unlink()
    record(cli, server, "chat", "--think", "low", "--max-tokens", 13_000).expect(
        0, out="Backups     0%"
    )
    assert (
        server.requests[-1].body["max_tokens"],
        lines_of("game.zst")[0]["player"]["max_tokens"],
    ) == (13_000, 13_000)


def test_anthropics_usage_limit_is_about_money(cli, serve):
    limit = refusal("You have reached your specified API usage limits.")
    server = serve(lambda _: limit)
    ran = record(cli, server, "anthropic", "--think", "high").expect(3, err="higher spending limit")
    assert ("--think" in ran.err, len(server.requests)) == (False, 1)


def test_a_refusal_keeps_its_reason(cli, serve):
    details = {"type": "refusal", "category": "reasoning_extraction", "explanation": "It asks."}
    refusing = except_at(
        [1], lambda r: claude(r, stop="refusal") | {"stop_details": details}, claude
    )
    record(cli, serve(refusing), "anthropic").expect(0)
    assert lines_of("game.zst")[2]["detail"] == "the model refused (reasoning_extraction: It asks.)"


def test_geminis_unfinished_reply_is_continued_and_each_part_is_counted(cli, serve):
    token = b64encode(b"next").decode()

    def in_two_parts(request):
        if request.body.get("continuationToken") == token:
            return gemini(request, "", reply="swer: {way}")
        first = gemini(request, stop="CONTINUATION", reply="{Other} is a trap. An")
        first["candidates"][0]["continuationToken"] = token
        return first

    record(cli, serve(in_two_parts), "gemini").expect(0)
    _, first, *_, end = lines_of("game.zst")
    assert (first["tokens_in"], first["tokens_out"], end) == (680, 40, first_legal_ending(0))


def test_sockets_are_kept_alive(cli, serve, monkeypatch):
    options, make = [], transport._keep_alive_socket

    def spying(address):
        opened = make(address)
        options.append(opened.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))
        return opened

    monkeypatch.setattr(transport, "_keep_alive_socket", spying)
    cli("record", serve(first_legal).url, "--dry-run").expect(0)
    assert options
    assert all(options)
