"""Anthropic's, Google's and OpenAI's own APIs, held to the types in their SDKs."""

import json

import pytest
from natives import APIS, THOUGHT, gemini
from playing import lines_of, played
from servers import WARM_UP, Response, except_at
from writers import refusal

pytestmark = pytest.mark.slow

KEY = "sk-0123456789abcdef"


def record(cli, serve, protocol, behaviour, *flags):
    server = serve(behaviour)
    url = server.url + APIS[protocol][0]
    return server, cli("record", url, "-o", "game.zst", "--model", "m", "--clock", "paused", *flags)


@pytest.mark.parametrize(
    ("protocol", "headers"),
    [
        ("anthropic", {"Authorization": f"Bearer {KEY}", "Anthropic-Version": "2026-10-21"}),
        ("gemini", {"X-Goog-Api-Key": KEY}),
        ("responses", {"Authorization": f"Bearer {KEY}"}),
    ],
)
def test_each_records_audits_and_exports(cli, serve, monkeypatch, protocol, headers):
    monkeypatch.setenv("PACBENCH_API_KEY", KEY)
    path, behaviour = APIS[protocol]
    server, ran = record(cli, serve, protocol, behaviour, "--system", "Be brave.")
    ran.expect(0, out="Backups     0%")
    header, first, *_ = lines_of("game.zst")
    assert header["player"]["protocol"] == protocol
    assert [first[key] for key in ("tokens_in", "tokens_out", "served_by")] == [340, 20, "m-1"]
    sent = server.requests[0].headers
    assert {name: sent[name] for name in sent if KEY in sent[name] or name in headers} == headers
    rows = [json.loads(line) for line in cli("export", "game.zst", "-o", "-").out.splitlines()]
    assert [row["request"] for row in rows] == [each.body for each in played(server)]
    assert [turn["role"] for turn in rows[0]["messages"]] == ["system", "user", "assistant"]
    assert "Be brave." in json.dumps(rows[0]["request"])
    cli("audit", "game.zst", server.url + path).expect(0, out="Agreement   100.0%")


@pytest.mark.parametrize(
    ("protocol", "level", "refused", "sent"),
    [
        ("anthropic", "high", None, '"output_config": {"effort": "high"}'),
        ("anthropic", "low", "adaptive", '{"type": "enabled", "budget_tokens": 1024}'),
        ("anthropic", "3000", None, '"budget_tokens": 3000'),
        ("anthropic", "off", None, '{"type": "disabled"}'),
        ("anthropic", "off", "disabled", '{"type": "between_tools"}'),
        ("gemini", "minimal", None, '"thinkingLevel": "MINIMAL"'),
        ("gemini", "medium", "thinkingLevel", '"thinkingBudget": 4096'),
        ("gemini", "off", None, '"thinkingBudget": 0'),
        ("responses", "xhigh", None, '{"effort": "xhigh", "summary": "auto"}'),
        ("responses", "low", "summary", '{"effort": "low"}'),
        ("responses", "off", None, '{"effort": "none"}'),
    ],
)
def test_think_maps_to_each_api(cli, serve, protocol, level, refused, sent):
    def behaviour(request):
        if refused and refused in json.dumps(request.body):
            return refusal("Not for this model.")
        return APIS[protocol][1](request, "" if level == "off" else THOUGHT)

    server, ran = record(cli, serve, protocol, behaviour, "--think", level, "--view", "routes")
    ran.expect(0, out="Backups     0%")
    assert sent in json.dumps(server.requests[-1].body)
    assert lines_of("game.zst")[0]["player"]["think"] == level


@pytest.mark.parametrize("protocol", APIS)
def test_a_long_thought_gets_a_higher_token_limit(cli, serve, protocol):
    def behaviour(request):
        return APIS[protocol][1](request, THOUGHT * (200))

    _, ran = record(cli, serve, protocol, behaviour)
    ran.expect(0, out="Backups     0%")
    assert "16384" in json.dumps(lines_of("game.zst")[0]) or "32768" in ran.err


@pytest.mark.parametrize(
    ("protocol", "stop"),
    [("anthropic", "refusal"), ("gemini", "SAFETY"), ("responses", "content_filter")],
)
def test_a_stopped_reply_is_invalid_whatever_it_says(cli, serve, protocol, stop):
    model = APIS[protocol][1]
    record(cli, serve, protocol, except_at([1], lambda request: model(request, stop=stop), model))
    assert "refused" in lines_of("game.zst")[2]["detail"]


def google_error(status, message, **detail):
    return Response([{"error": {"code": status, "message": message, "details": [detail]}}], status)


def anthropic_error(status, kind, message, **fields):
    return Response(
        {"type": "error", "error": {"type": kind, "message": message, **fields}}, status
    )


@pytest.mark.parametrize(
    ("protocol", "response"),
    [
        ("anthropic", anthropic_error(529, "overloaded_error", "Overloaded")),
        ("anthropic", anthropic_error(200, "overloaded_error", "Overloaded")),
        ("gemini", google_error(429, "Check your plan and billing details.", retryDelay="0.1s")),
        ("responses", Response({"status": "failed", "error": {"code": "server_error"}})),
    ],
)
def test_each_apis_outages_are_asked_again(cli, serve, protocol, response):
    record(cli, serve, protocol, except_at([1], lambda _: response, APIS[protocol][1]))
    decision = lines_of("game.zst")[2]
    assert (decision["outcome"], decision["retries"]) == ("answer", 1)


SPEND_CAP = {"error_code": "enforced_spend_limit_reached"}


@pytest.mark.parametrize(
    ("protocol", "response", "said"),
    [
        ("anthropic", anthropic_error(429, "rate_limit_error", "No.", details=SPEND_CAP), "credit"),
        ("anthropic", anthropic_error(400, "x", "Your credit balance is too low"), "needs credit"),
        (
            "gemini",
            google_error(400, "Bad key.", reason="API_KEY_INVALID"),
            "(Bad key.): no key was sent",
        ),
        ("gemini", google_error(429, "Slow down.", retryDelay="3600s"), "a pause of 3600 s"),
        ("responses", Response({"error": {"type": "insufficient_quota"}}, 429), "needs credit"),
    ],
)
def test_each_apis_lasting_errors_stop_at_once(cli, serve, protocol, response, said):
    server, ran = record(
        cli, serve, protocol, except_at([1], lambda _: response, APIS[protocol][1])
    )
    ran.expect(3, err=said)
    assert len(server.requests) == WARM_UP + 2


def test_geminis_model_comes_from_its_url(cli, serve):
    url = serve(gemini).url + APIS["gemini"][0]
    cli("record", url, "-o", "game.zst", "--model", "other").expect(2, err="goes by the URL")
    cli("record", url, "-o", "game.zst").expect(0)
    assert lines_of("game.zst")[0]["player"]["model"] == "m"
