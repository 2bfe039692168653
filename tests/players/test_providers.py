"""The ways of single providers, and `make test-providers`, all against stand-ins on loopback."""

import json
import os
import subprocess
import sys
from functools import partial

import pytest
from natives import ALL_APIS, JSON, chat
from playing import ROOT, first_legal_ending, lines_of
from servers import WARM_UP, Response, except_at
from streams import streaming

from pacbench.players import prices
from pacbench.players.http.presets import PRESETS

KEY = "sk-own-0123456789"
OUT_OF_TOKENS = "max completion tokens reached before generating a valid document"


@pytest.fixture
def provider(serve, monkeypatch):
    def start(name, model, protocol="chat"):
        server = serve(streaming(protocol, model))
        monkeypatch.setenv(f"{name}_BASE_URL", server.url)
        monkeypatch.setenv(f"{name}_API_KEY", KEY)
        return server

    return start


def groqs_refusal(written):
    error = {"message": "Failed to generate JSON.", "code": "json_validate_failed"}
    return Response({"error": error | {"failed_generation": written}}, 400)


@pytest.mark.parametrize("written", [OUT_OF_TOKENS, "", '{"move": "le'])
@pytest.mark.parametrize("first_long_thought", [0, WARM_UP + 10])
def test_a_reply_that_groq_cuts_off_gets_more_room(cli, provider, written, first_long_thought):
    def groq(request):
        is_long = request.number >= first_long_thought and request.number % 7 < 4
        if is_long and request.body["max_tokens"] < 6000:
            return groqs_refusal(written)
        return chat(request, reply=JSON)

    provider("GROQ", groq)
    cli("record", "groq/m", "--clock", "paused", "-o", "game.zst").expect(0)
    header, *_, end = lines_of("game.zst")
    assert (header["player"]["schema"], end) == ("enforced", first_legal_ending(0))


def test_a_whole_reply_that_breaks_groqs_schema_is_the_models_own(cli, provider):
    breaks = except_at([9], lambda _: groqs_refusal('{"way": 1}'), partial(chat, reply=JSON))
    provider("GROQ", breaks)
    cli("record", "groq/m", "--clock", "paused", "-o", "game.zst").expect(0)
    assert lines_of("game.zst")[-1]["backups"] == 1


def quota(name):
    details = [{"violations": [{"quotaId": name}]}, {"retryDelay": "0.01s"}]
    return Response({"error": {"message": "You exceeded your quota.", "details": details}}, 429)


@pytest.mark.parametrize(
    ("name", "refusal", "advice"),
    [
        ("gemini", quota("GenerateRequestsPerDayPerProjectPerModel"), "resume tomorrow"),
        (
            "gemini",
            Response({"candidates": [{"finishReason": "PUP_LIMITED_DISABLED"}]}),
            "has blocked",
        ),
        ("openrouter", Response({"error": "Limit exceeded: free-models-per-day"}, 429), "tomorrow"),
        (
            "anthropic",
            Response({"error": {"message": "anthropic-workspace-id is required"}}, 400),
            "--header-env, as anthropic-workspace-id=",
        ),
    ],
)
def test_a_refusal_that_no_wait_can_mend_stops_the_job_at_once(
    cli, provider, name, refusal, advice
):
    protocol = name if name in ALL_APIS else "chat"
    server = provider(name.upper(), lambda _: refusal, protocol)
    cli("quiz", f"{name}/m", "-o", "q.jsonl").expect(3, err=advice)
    assert len(server.requests) == 1


def test_a_quota_for_the_minute_is_waited_out(cli, provider):
    answer = partial(ALL_APIS["gemini"][1], reply=JSON)
    provider("GEMINI", except_at([4], lambda _: quota("RequestsPerMinute"), answer), "gemini")
    cli("quiz", "gemini/m", "--questions", 8, "-o", "q.jsonl").expect(0, out="Invalid     0")


def test_openrouters_providers_are_stored_and_one_can_be_pinned(cli, provider):
    def router(request):
        only = request.body["provider"].get("only", ["Fast", "Cheap"])
        assert request.body["provider"]["require_parameters"]
        return chat(request, reply=JSON) | {"provider": only[request.number % len(only)]}

    provider("OPENROUTER", router)
    record = ["record", "openrouter/m", "--no-stream", "--clock", "paused", "--json"]
    mixed = json.loads(cli(*record, "-o", "mixed.zst").expect(0).out)
    assert {line["provider"] for line in lines_of("mixed.zst")[1:-1]} == {"Fast", "Cheap"}
    (warning,) = [each for each in mixed["warnings"] if "more than one provider" in each]
    pin = warning[warning.index("{") : -1]
    ran = cli(*record, "--extra-body", pin, "-o", "pinned.zst").expect(0)
    assert (len(mixed["providers"]), len(json.loads(ran.out)["providers"])) == (2, 1)
    cli("compare", "mixed.zst", "pinned.zst", "--json").expect(0, out='"providers"')


def try_providers(*models):
    command = [sys.executable, ROOT / "scripts" / "try_providers.py", *models]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ)


def test_each_provider_with_a_key_gets_a_row_and_a_failure_stops_no_other(provider):
    assert "No provider's key is set" in try_providers().stderr
    for preset in (each for each in PRESETS if each.needs_key):
        answer = partial(ALL_APIS[preset.protocol][1], reply=JSON)
        provider(preset.names[0], answer, preset.protocol)
    provider("MISTRAL", lambda _: Response({"error": f"Bad key | {KEY}"}, 401))
    ran = try_providers("azure/mine")
    rows = [line.split(" | ") for line in ran.stdout.splitlines()[4:]]
    assert (ran.returncode, KEY in ran.stdout + ran.stderr) == (1, False)
    assert [row[1] for row in rows].count("4 of 4 answers usable") == len(rows) - 1 == 10


def test_trying_the_providers_costs_a_dollar_at_most(provider):
    spent = []

    def wordy(request):
        usage = {"prompt_tokens": 4000, "completion_tokens": request.body["max_tokens"]}
        spent.append(
            prices.listed("gpt-5.4", prices.Seller()).cost_of(prices.Usage(*usage.values()))
        )
        usage["total_tokens"] = sum(usage.values())
        return chat(request, reply=JSON) | {"usage": usage, "model": "gpt-5.4"}

    provider("OPENAI", wordy)
    ran = try_providers(*["openai/gpt-5.4"] * 5)
    assert ran.stdout.count("has spent") == 5
    assert 0.5 < sum(spent) <= 1
