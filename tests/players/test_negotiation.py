"""The warm-up against chat servers of every temper."""

import json
import time

import pytest
from playing import first_legal_ending, lines_of
from servers import WARM_UP, Response
from writers import CHAT, refusal, writer

from pacbench.players.http.endpoint import EndpointPlayer

pytestmark = pytest.mark.usefixtures("no_last_check")

LONG_THOUGHT = "Up, or not up? " * 300
LOGPROBS = {"temperature": 0, "logprobs": True, "top_logprobs": 20}
AMPLE = {"temperature": 0, "max_tokens": 4096}
SNUG = AMPLE | {"max_tokens": 256}
plain, thinker = writer(), writer(thought=LONG_THOUGHT)


def optional_thinker(request):
    return (plain if request.body.get("reasoning_effort") == "none" else thinker)(request)


def openai_reasoner(request):
    body = request.body
    if "max_tokens" in body:
        return refusal("Unsupported. Use 'max_completion_tokens' instead.", "max_tokens")
    if body.get("logprobs") and body.get("reasoning_effort") != "none":
        return refusal("Not supported with this model.", "logprobs")
    if body.get("top_logprobs", 0) > 5:
        return refusal("Must be at most 5.", "top_logprobs")
    if body["max_completion_tokens"] < 16:
        return refusal("max_tokens or model output limit was reached")
    return optional_thinker(request)


def openai_must_think(request):
    body = request.body
    if "max_tokens" in body:
        return refusal("Unsupported. Use 'max_completion_tokens' instead.", "max_tokens")
    if body.get("reasoning_effort") == "none":
        return refusal("Supported values are low, medium and high.", "reasoning_effort")
    if "logprobs" in body:
        return refusal("You are not allowed to request logprobs from this model", status=403)
    if "temperature" in body:
        return refusal("Only the default is supported.", "temperature")
    reply = thinker(request)
    reply["choices"][0]["message"]["reasoning"] = None  # It shows no sign of its thoughts.
    return reply


def refusing(*keys, then=plain, response=None):
    """Names no culprit."""
    response = response or refusal("Bad request")
    return lambda request: response if set(keys) & set(request.body) else then(request)


def short_context(request):
    if request.body["max_tokens"] > 3000:
        return refusal("This model's maximum context length is 4096 tokens.")
    return thinker(request)


def template_thinker(request):
    is_off = request.body.get("chat_template_kwargs") == {"enable_thinking": False}
    return (plain if is_off else thinker)(request)


NO_ENDPOINTS = refusal("No endpoints found that can handle the requested parameters.", status=404)
SERVERS = {
    "plain": (plain, [], LOGPROBS | {"max_tokens": 1}),
    "capitals": (writer("{Way}. It is nearest."), [], LOGPROBS | {"max_tokens": 1}),
    "wordy": (writer("He goes {way}."), [], LOGPROBS | {"max_tokens": 16}),
    "answer first": (writer("Go {way}. " + "It is good. " * 9), [], LOGPROBS | {"max_tokens": 16}),
    "rejects first": (writer("{Other} is a trap. Go **{Way}**."), [], SNUG),
    "changes its mind": (writer("Go {other}. " + "Well. " * 9 + "Answer: {way}"), [], SNUG),
    "tags": (writer("<thinking>{other}?</thinking>{way}"), [], AMPLE),
    "closing tag": (writer("{Other}, maybe. " * 9 + "</think>{way}"), [], AMPLE),
    "may think": (optional_thinker, [], LOGPROBS | {"max_tokens": 1, "reasoning_effort": "none"}),
    "must think": (thinker, [], AMPLE | {"max_tokens": 8192}),
    "thinks long": (writer(thought=LONG_THOUGHT * 5), [], AMPLE | {"max_tokens": 32768}),
    "short context": (short_context, [], AMPLE | {"max_tokens": 2048}),
    "curt": (refusing("logprobs", "temperature"), [], {"max_tokens": 16}),
    "one culprit": (
        refusing("temperature"),
        [],
        {"max_tokens": 1, "logprobs": True, "top_logprobs": 20},
    ),
    "OpenRouter": (
        refusing("logprobs", then=thinker, response=NO_ENDPOINTS),
        [],
        AMPLE | {"max_tokens": 8192},
    ),
    "OpenAI": (
        openai_reasoner,
        [],
        LOGPROBS | {"max_completion_tokens": 16, "top_logprobs": 5, "reasoning_effort": "none"},
    ),
    "OpenAI, must think": (openai_must_think, [], {"max_completion_tokens": 8192}),
    "--think high": (
        openai_reasoner,
        ["--think", "High"],
        {"max_completion_tokens": 8192, "reasoning_effort": "high"},
    ),
    "--think off, vLLM": (
        template_thinker,
        ["--think", "off"],
        LOGPROBS
        | {"max_tokens": 1, "reasoning_effort": "none"}
        | {"chat_template_kwargs": {"enable_thinking": False}},
    ),
    "--think off, no such thing": (
        refusing("reasoning_effort", response=refusal("Unknown: reasoning_effort")),
        ["--think", "off"],
        LOGPROBS | {"max_tokens": 1},
    ),
    "--prompt 2": (writer("{Other} is bad.\nAnswer: {way}"), ["--prompt", 2], SNUG),
}


@pytest.mark.parametrize("name", SERVERS)
def test_every_move_is_the_one_meant_with_no_handmade_flag(cli, serve, name):
    behaviour, flags, parameters = SERVERS[name]
    command = ("-o", "run", "--clock", "paused", *flags, "--allow", "thinking-off")
    ran = cli("record", serve(behaviour).url + CHAT, *command, "--seeds", 0).expect(0)
    header, *_, end = lines_of("run/seed-000.zst")
    assert header["player"]["parameters"] == parameters
    assert end == first_legal_ending(0)
    assert ("turned thinking off" in ran.err) == (name in ("may think", "OpenAI")), ran.err


def test_a_plain_model_gets_the_same_body_every_time(cli, serve, monkeypatch):
    monkeypatch.setattr(EndpointPlayer, "may_change_in_a_job", True)
    server = serve(plain)
    cli("record", server.url + CHAT, "-o", "game.zst").expect(0)
    decisions = lines_of("game.zst")[-1]["decisions"]
    assert len(server.requests) == WARM_UP + 2 * decisions  # The game, and the last check.
    for request in server.requests:
        assert request.body == {"messages": request.body["messages"], "max_tokens": 1} | LOGPROBS


def test_parameters_are_settled_once_for_the_whole_run(cli, serve):
    url = serve(openai_reasoner).url + CHAT
    ran = cli("record", url, "-o", "run", "--seeds", 0, "--allow", "thinking-off")
    parameters = lines_of("run/seed-000.zst")[0]["player"]["parameters"]
    ran.expect(0, err=json.dumps(parameters, separators=(",", ":")))
    lenient = serve(plain)
    cli("record", lenient.url + CHAT, "-o", "run", "--seeds", "0-1").expect(0)
    for request in lenient.requests:
        assert request.body == {"messages": request.body["messages"], **parameters}


@pytest.mark.parametrize("extra", [{"max_tokens": 4000}, {"reasoning_effort": "low"}])
def test_thinking_stays_on_when_the_user_provides_for_it(cli, serve, extra):
    server = serve(optional_thinker)
    flags = ("-o", "game.zst", "--extra-body", json.dumps(extra))
    cli("record", server.url + CHAT, *flags).expect(0, out="Backups     0%")
    assert all(request.body.get("reasoning_effort") != "none" for request in server.requests)


@pytest.mark.parametrize(
    ("behaviour", "flags", "advice"),
    [
        (thinker, ["--think", "off"], "thinks in spite of --think off: use --think low"),
        (refusing("reasoning_effort"), ["--think", "high"], "Try another --think level"),
        (refusing("messages"), ["--prefill", "Go"], "take no --prefill"),
        (writer("Not {other}."), [], "Try --prompt 2 or --prefill"),
        (lambda _: NO_ENDPOINTS, [], "No endpoints found"),
        (lambda _: Response(status=403), [], "check that the key may use this model"),
    ],
)
def test_a_stop_says_what_to_try(cli, serve, tmp_path, behaviour, flags, advice):
    cli("record", serve(behaviour).url + CHAT, "-o", "run", *flags).expect(3, err=advice)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("response", [Response(status=404), Response({"hello": 1})])
def test_a_base_url_is_told_the_paths_to_try(cli, serve, response):
    ran = cli("record", serve(lambda _: response).url + "/v1/", "-o", "run")
    for path in ("/chat/completions", "/messages", "/responses", ":generateContent"):
        ran.expect(3, err=path)


def test_warm_answers_near_the_deadline_get_advice(cli, serve):
    def slow_at_first(request):
        time.sleep(0.65 if request.number == 1 else 0)
        return plain(request)

    flags = ("-o", "game.zst", "--clock", "paused", "--deadline-ms", 1000)
    cli("record", serve(slow_at_first).url + CHAT, *flags).expect(0, err="--deadline-ms 60000")


def test_a_system_prompt_from_a_windows_file_is_sent_stored_and_exported(cli, serve, tmp_path):
    (tmp_path / "system.txt").write_bytes("Be brave,\r\nZoë.\r\n".encode("utf-16"))
    server = serve(writer("Answer: {way}"))
    flags = ("--system", "@system.txt", "--prompt", 2, "--think", "low")
    cli("record", server.url + CHAT, "-o", "runs/a", "--seeds", 0, *flags).expect(0)
    system, question = server.requests[WARM_UP].body["messages"]
    assert system == {"role": "system", "content": "Be brave,\nZoë."}
    assert question["content"].endswith("replacing WORD with your move: up, left or right.")
    row = json.loads(cli("export", "runs/a/seed-000.zst", "-o", "-").out.splitlines()[0])
    assert row["request"] == server.requests[WARM_UP].body
    assert row["messages"] == [system, question, {"role": "assistant", "content": "Answer: up"}]
    cli("leaderboard", "runs").expect(0)
    (entry,) = json.loads(cli("leaderboard", "runs", "--format", "json").out)["unranked"]
    assert (entry["prompt"], entry["think"], entry["system"]) == (2, "low", system["content"])
