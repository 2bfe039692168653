"""Providers by name, against stand-ins on loopback."""

import time
from functools import partial

import pytest
from natives import ALL_APIS, JSON, chat
from playing import first_legal_ending, lines_of
from servers import Response, first_legal
from streams import asks_for_a_stream, streaming
from writers import writer

import pacbench

KEY, OTHER_KEY = "sk-own-0123456789", "sk-other-9876543210"
CHAT = "/chat/completions"
GEMINI = "/v1beta/models/m:streamGenerateContent?alt=sse"


def provider(serve, monkeypatch, name, protocol="chat", base="", model=None):
    server = serve(streaming(protocol, model or partial(ALL_APIS[protocol][1], reply=JSON)))
    monkeypatch.setenv(f"{name}_BASE_URL", server.url + base)
    monkeypatch.setenv(f"{name}_API_KEY", KEY)
    return server


@pytest.mark.parametrize(
    ("prefix", "name", "protocol", "base", "path"),
    [
        ("openai", "OPENAI", "chat", "/v1/", f"/v1{CHAT}"),
        ("anthropic", "ANTHROPIC", "anthropic", "/proxy", "/proxy/v1/messages"),
        ("google", "GOOGLE", "gemini", "", GEMINI),
        ("gemini", "GEMINI", "gemini", "/v1beta", GEMINI),
        ("openrouter", "OPENROUTER", "chat", "/api/v1", f"/api/v1{CHAT}"),
        ("groq", "GROQ", "chat", "", f"/openai/v1{CHAT}"),
        ("together", "TOGETHER", "chat", "/v1", f"/v1{CHAT}"),
        ("together_ai", "TOGETHERAI", "chat", "", f"/v1{CHAT}"),
        ("deepseek", "DEEPSEEK", "chat", "", CHAT),
        ("mistral", "MISTRAL", "chat", f"/v1{CHAT}", f"/v1{CHAT}"),
        ("grok", "XAI", "chat", "/v1", f"/v1{CHAT}"),
        ("xai", "XAI", "chat", "/v1", f"/v1{CHAT}"),
        ("fireworks_ai", "FIREWORKS", "chat", "/v1", f"/v1{CHAT}"),
        ("openai/azure", "AZURE_OPENAI", "chat", "", f"/openai/v1{CHAT}"),
        ("ollama_chat", "OLLAMA", "chat", "", f"/v1{CHAT}"),
        ("hosted_vllm", "VLLM", "chat", "/v1", f"/v1{CHAT}"),
        ("lm_studio", "LM_STUDIO", "chat", "", f"/v1{CHAT}"),
    ],
)
def test_each_provider_gets_its_own_address_and_key(
    cli, serve, monkeypatch, prefix, name, protocol, base, path
):
    for other in ("PACBENCH", "OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{other}_API_KEY", OTHER_KEY)
    server = provider(serve, monkeypatch, name, protocol, base)
    cli("quiz", f"{prefix}/m", "-o", "a.jsonl", "--questions", 4).expect(0, out="Invalid     0")
    player, last = lines_of("a.jsonl")[0]["player"], server.requests[-1]
    assert (player["model"], player["prompt"], player["protocol"], last.path) == (
        "m",
        3,
        protocol,
        path,
    )
    assert player["schema"] == ("in words" if prefix == "deepseek" else "enforced")
    assert bool(asks_for_a_stream(last)) == (prefix != "groq")
    header = {"gemini": "X-Goog-Api-Key"}.get(
        protocol, "Api-Key" if "azure" in prefix else "Authorization"
    )
    assert [each for each, value in last.headers.items() if "sk-" in value] == [header]
    assert KEY in last.headers[header]


def test_the_usual_addresses_need_only_a_key(monkeypatch):
    """Nothing is sent to them."""
    expected = {
        "openai/m": f"https://api.openai.com/v1{CHAT}",
        "anthropic/m": "https://api.anthropic.com/v1/messages",
        "gemini/m": "https://generativelanguage.googleapis.com/v1beta/models/m:generateContent",
        "openrouter/maker/m": f"https://openrouter.ai/api/v1{CHAT}",
        "groq/m": f"https://api.groq.com/openai/v1{CHAT}",
        "ollama/m:8b": f"http://localhost:11434/v1{CHAT}",
    }
    for name in ("OPENAI", "ANTHROPIC", "GEMINI", "OPENROUTER", "GROQ"):
        monkeypatch.setenv(f"{name}_API_KEY", KEY)
    assert {name: pacbench.endpoint(name).access.url for name in expected} == expected
    assert pacbench.endpoint("openrouter/maker/m").info.model == "maker/m"


def test_no_key_goes_where_it_does_not_belong(cli, serve, monkeypatch):
    local, bare = serve(streaming("chat", partial(chat, reply=JSON))), serve(first_legal)
    monkeypatch.setenv("VLLM_BASE_URL", local.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    cli("record", bare.url, "--dry-run").expect(0)
    monkeypatch.setenv("PACBENCH_API_KEY", OTHER_KEY)
    cli("record", "vllm/m", "--dry-run").expect(0)
    assert not any("Authorization" in each.headers for each in local.requests + bare.requests)


@pytest.mark.parametrize(
    ("prefix", "level", "fields"),
    [
        ("openai", "off", {"reasoning_effort": "none"}),
        (
            "openrouter",
            "high",
            {"reasoning": {"effort": "high"}, "provider": {"require_parameters": True}},
        ),
        ("together", "off", {"reasoning": {"enabled": False}}),
        (
            "deepseek",
            "off",
            {"thinking": {"type": "disabled"}, "response_format": {"type": "json_object"}},
        ),
        ("deepseek", "max", {"reasoning_effort": "max", "max_tokens": 64_000}),
        ("mistral", "low", {"reasoning_effort": "low", "max_tokens": 25_000}),
    ],
)
def test_think_is_said_in_each_providers_words(cli, serve, monkeypatch, prefix, level, fields):
    model = partial(chat, thought="" if level == "off" else "Hmm.", reply=JSON)
    server = provider(serve, monkeypatch, prefix.upper(), model=model)
    cli("record", f"{prefix}/m", "--think", level, "--dry-run").expect(0)
    body = server.requests[-1].body
    assert body | fields == body
    assert len({"reasoning_effort", "reasoning", "thinking"} & set(body)) == 1


def test_a_named_model_is_recorded_and_audited(cli, serve, monkeypatch):
    provider(serve, monkeypatch, "ANTHROPIC", "anthropic")
    cli("record", "anthropic/m", "-o", "run", "--seeds", 0, "--clock", "paused").expect(0)
    assert lines_of("run/seed-000.zst")[-1] == first_legal_ending(0)
    cli("audit", "run", "anthropic/m", "--sample", 5).expect(0, out="Agreement   100.0%")
    assert pacbench.audit("run", "anthropic/m", sample=5).verdict == "passed"


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        (["anthropic/m"], {"PACBENCH_API_KEY": KEY}, "put it in ANTHROPIC_API_KEY"),
        (["google/m"], {"GOOGLE_API_KEY": " "}, "GOOGLE_API_KEY or GEMINI_API_KEY"),
        (["azure/m"], {"AZURE_OPENAI_API_KEY": KEY}, "put it in AZURE_OPENAI_BASE_URL"),
        (["vllm/m"], {"VLLM_BASE_URL": "127.0.0.1:1"}, "VLLM_BASE_URL must be an address"),
        (["antropic/m"], {}, "no provider antropic: give a whole URL, or one of openai, anthropic"),
        (["vertex_ai/m"], {}, "cannot be named yet"),
        (["openai/"], {}, "name the model too"),
        (["vllm/m", "--model", "other"], {}, "--model is other"),
        (["vllm/m", "--prompt", 3, "--prefill", "Go"], {}, "must be JSON alone"),
        (["http://127.0.0.1:1", "--stream"], {}, "--stream is for the chat protocol"),
    ],
)
def test_what_is_missing_is_named_before_any_request(
    cli, monkeypatch, tmp_path, arguments, variables, cause
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    cli("record", *arguments, "-o", "run").expect(2, err=cause)
    assert not list(tmp_path.iterdir())


def test_a_refused_key_is_named_by_its_own_variable(cli, serve, monkeypatch):
    provider(serve, monkeypatch, "GROQ", model=lambda _: Response(status=401))
    cli("record", "groq/m", "-o", "run").expect(3, err="the key in GROQ_API_KEY was sent")


@pytest.mark.slow
def test_a_model_too_slow_for_the_clock_buys_no_game_unless_that_is_chosen(
    cli, serve, monkeypatch, tmp_path
):
    def slow(request):
        time.sleep(0.06 * (request.number % 2))  # One quick answer must not hide the rest.
        return chat(request, reply=JSON)

    monkeypatch.setitem(pacbench.game.referee.DEFAULT_DEADLINE_MS, "realtime", 50)
    provider(serve, monkeypatch, "OPENAI", model=slow)
    cli("record", "openai/m", "-o", "run").expect(3, err="Use --clock paused --deadline-ms 60000")
    assert not list(tmp_path.iterdir())
    ran = cli("record", "openai/m", "-o", "game.zst", "--clock", "realtime")
    ran.expect(0, err="past the deadline of 50 ms")


def test_a_prefill_is_marked_as_each_provider_needs(cli, serve, monkeypatch):
    sent = {}
    for name in ("vllm", "mistral"):
        server = provider(serve, monkeypatch, name.upper(), model=writer())
        cli("record", f"{name}/m", "--prefill", "Go", "-o", f"{name}.zst").expect(0)
        sent[name] = server.requests[-1].body
        cli("audit", f"{name}.zst", f"{name}/m", "--sample", 2).expect(0)
    assert (sent["vllm"]["continue_final_message"], sent["vllm"]["add_generation_prompt"]) == (
        True,
        False,
    )
    assert sent["mistral"]["messages"][-1] == {"role": "assistant", "content": "Go", "prefix": True}


@pytest.mark.parametrize(
    ("host", "start"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":8000", "http://127.0.0.1:8000"),
        ("gpu-box", "http://gpu-box:11434"),
        ("[::1]:9", "http://[::1]:9"),
        ("https://example.com/ollama", "https://example.com/ollama"),
    ],
)
def test_ollamas_own_variable_gives_its_address(monkeypatch, host, start):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert pacbench.endpoint("ollama/m").access.url == f"{start}/v1/chat/completions"


def test_inspects_variables_for_azure_are_read(serve, monkeypatch):
    server = provider(serve, monkeypatch, "AZUREAI_OPENAI")
    pacbench.forecast("openai/azure/m")
    assert server.requests[0].headers["Api-Key"] == KEY


def test_an_empty_prepaid_balance_is_not_waited_out(cli, serve, monkeypatch):
    error = {"code": 429, "message": "Your prepayment credits are depleted."}
    server = provider(serve, monkeypatch, "GOOGLE", model=lambda _: Response({"error": error}, 429))
    cli("record", "google/m", "-o", "run").expect(3, err="needs credit")
    assert len(server.requests) == 1
