"""A temperature reaches every language model, and above 0 the move that it samples is played."""

import json
import math
import random
from collections import Counter

import pytest
from natives import ALL_APIS, JSON
from playing import lines_of, relabel, rewrite
from remembering import legal_in, move_for
from tiny_models import Library, save, torch
from writers import CHAT, completion, refusal

import pacbench
from pacbench.jobs.agents.served_agent import ServedAgent
from pacbench.players.hf.sampling import sampled_move
from pacbench.players.hf.source import Checkpoint, Source
from pacbench.players.serving import on_messages, serving

hf = Library("pacbench.players.hf.model")
PAUSED = ("--clock", "paused", "--view", "routes")


def sampler(seed=0):
    """A chat server whose favourite is the first legal move, and which reports its raw odds."""
    dice = random.Random(seed)

    def behaviour(request):
        legal, temperature = legal_in(request.body["messages"]), request.body["temperature"]
        odds = dict(zip(legal, [0.6, 0.25, 0.1, 0.05], strict=False))
        weights = [each ** (1 / (temperature or 0.01)) for each in odds.values()]
        (way,) = dice.choices(legal, weights)
        reply = completion(way, [way])
        listed = [{"token": each, "logprob": math.log(share)} for each, share in odds.items()]
        reply["choices"][0]["logprobs"]["content"][0]["top_logprobs"] = listed
        return reply

    return behaviour


def share_of_favourites(file):
    decisions = lines_of(file)[1:-1]
    return sum(e["move"] == max(e["odds"], key=e["odds"].get) for e in decisions) / len(decisions)


@pytest.mark.parametrize(
    "flags", [["--temperature", "2"], ["--extra-body", '{"temperature": 2}']], ids=lambda f: f[0]
)
def test_the_sampled_move_is_played_and_the_odds_are_kept(cli, serve, tmp_path, flags):
    server = serve(sampler())
    cli("record", server.url + CHAT, "-o", "hot.zst", *flags, *PAUSED).expect(0)
    header, *decisions, _ = lines_of("hot.zst")
    assert header["player"]["temperature"] == 2
    assert "temperature" not in header["player"]["parameters"] | header["player"].get(
        "extra_body", {}
    )
    assert {request.body["temperature"] for request in server.requests} == {2}
    assert all(each["choice"] == each["move"] for each in decisions)
    assert share_of_favourites("hot.zst") < 0.7
    cli("record", server.url + CHAT, "-o", "cold.zst", "--temperature", "0", *PAUSED).expect(0)
    assert share_of_favourites("cold.zst") == 1
    rewrite(
        tmp_path / "hot.zst", lambda lines: lines[0]["player"].update(temperature=2)
    )  # As jq writes it.
    cli("record", server.url + CHAT, "-o", "hot.zst", "--temperature", "2", *PAUSED).expect(0)


def test_a_sampled_word_that_is_no_move_is_not_replaced_by_the_favourite(serve):
    def model(request):
        reply = sampler()(request)
        if request.number == 6:
            reply["choices"][0]["message"]["content"] = "The"
            reply["choices"][0]["logprobs"]["content"][0]["token"] = "The"
        return reply

    pacbench.record(pacbench.endpoint(serve(model).url + CHAT, temperature=1), "game.zst")
    assert [each["outcome"] for each in lines_of("game.zst")[1:-1]].count("invalid") == 1


def test_a_sampling_run_resumes_and_passes_its_audit_but_picked_moves_fail(serve):
    url = serve(sampler()).url + CHAT
    player = pacbench.endpoint(url, temperature=1, view="routes")
    for games in (2, 6):
        pacbench.record(player, "run", seeds=range(games), clock="paused")
    assert pacbench.audit("run", url, sample=60).verdict == "passed"
    picked = pacbench.record("bot:flood", "picked", seeds=range(3), clock="paused")
    relabel(picked.path, player=lines_of("run/seed-000.zst")[0]["player"])
    assert pacbench.audit("picked", url, sample=100).verdict == "failed"


def test_a_run_that_began_with_it_in_the_extra_body_goes_on_as_it_began(cli, serve, tmp_path):
    url, extra = serve(sampler()).url + CHAT, {"temperature": 2}
    cli("record", url, "-o", "run", "--seeds", "0", *PAUSED).expect(0)
    relabel(
        tmp_path / "run", player=lines_of("run/seed-000.zst")[0]["player"] | {"extra_body": extra}
    )
    cli(
        "record", url, "-o", "run", "--seeds", "0-1", "--extra-body", json.dumps(extra), *PAUSED
    ).expect(0)
    assert "temperature" not in lines_of("run/seed-001.zst")[0]["player"]
    assert share_of_favourites("run/seed-001.zst") == 1
    cli("record", url, "-o", "run", "--temperature", "2", *PAUSED).expect(1, err="other settings")


@pytest.mark.parametrize("api", ["chat", "gemini", "responses"])
@pytest.mark.parametrize("think", [None, "low"])
def test_each_protocol_sends_it_whatever_the_thinking(serve, api, think):
    path, model = ALL_APIS[api]
    server = serve(lambda request: model(request, reply=JSON))
    player = pacbench.endpoint(server.url + path, model="m", prompt=3, think=think, temperature=0.5)
    pacbench.quiz(player, "quiz.jsonl", 4)
    bodies = (each.body.get("generationConfig", each.body) for each in server.requests)
    assert {body["temperature"] for body in bodies} == {0.5}


def test_geminis_own_place_for_it_counts_too():
    extra = {"generationConfig": {"temperature": 1, "topP": 0.5}}
    info = pacbench.endpoint(
        "http://127.0.0.1:1/v1beta/models/m:generateContent", extra_body=extra
    ).info
    assert (info.temperature, info.extra_body) == (1, {"generationConfig": {"topP": 0.5}})


@pytest.mark.parametrize("path", [CHAT, "/v1/messages"])
@pytest.mark.parametrize("temperature", ["0", "1"])
def test_a_server_that_refuses_it_stops_the_job(cli, serve, path, temperature):
    server = serve(lambda request: refusal("`temperature` is not supported.", "temperature"))
    ran = cli("record", server.url + path, "--temperature", temperature, "-o", "run")
    ran.expect(3, err="does not take that --temperature")
    assert all("temperature" in request.body for request in server.requests)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--temperature", "-1"], "from 0 to 100"),
        (["--temperature", "nan"], "from 0 to 100"),
        (["--temperature", "1", "--protocol", "odds"], "is for the chat protocol"),
        (["--temperature", "1", "--extra-body", '{"temperature": 2}'], "give only one"),
        (["--temperature", "1", "--extra-body", '{"temperature": null}'], "give only one"),
        (["--extra-body", '{"temperature": "hot"}'], "from 0 to 100"),
    ],
)
def test_a_senseless_temperature_is_refused(cli, flags, cause):
    cli("record", f"http://127.0.0.1:1{CHAT}", *flags, "-o", "run").expect(2, err=cause)


def test_a_chat_function_gets_it_as_a_keyword_or_is_refused():
    given = set()

    def chat(messages, temperature=None):
        given.add(temperature)
        return move_for(messages)

    pacbench.quiz(pacbench.chat_player(chat, temperature=0.5), "here.jsonl", 4)
    with serving(on_messages(chat), "127.0.0.1", 0, is_chat=True) as url:
        pacbench.quiz(pacbench.endpoint(url, temperature=1.5), "served.jsonl", 4)
    assert given == {0.5, 1.5}
    for make in (pacbench.chat_player, pacbench.agent_player):
        with pytest.raises(pacbench.UsageError, match="would ignore"):
            pacbench.quiz(make(move_for, temperature=1), "never.jsonl", 4)
    for served, is_agent in [(on_messages(move_for), None), (ServedAgent(lambda: print), True)]:
        with (
            serving(served, "127.0.0.1", 0, is_chat=True) as url,
            pytest.raises(pacbench.EndpointError, match=r"does not take that `?temperature"),
        ):
            pacbench.quiz(pacbench.endpoint(url, temperature=1, agent=is_agent), "never.jsonl", 4)


@pytest.mark.parametrize("temperature", [0.5, 1, 2])
def test_odds_are_sampled_in_proportion_to_their_power(temperature):
    odds = {"up": 0.6, "left": 0.3, "down": 0.1, "right": 0.0}
    drawn = Counter(sampled_move(odds, temperature, luck) for luck in range(4000))
    whole = sum(share ** (1 / temperature) for share in odds.values())
    for way, share in odds.items():
        assert drawn[way] / 4000 == pytest.approx(share ** (1 / temperature) / whole, abs=0.025)


@pytest.mark.slow
def test_hf_samples_from_its_odds_alike_in_any_batch_and_in_an_audit():
    save("chat")
    player = pacbench.hf_player("./chat", view="routes", wording=1, temperature=2)
    runs = [
        pacbench.record(player, f"by-{n}", seeds=range(3), clock="paused", parallel=n)
        for n in (1, 3)
    ]
    assert list(runs[0]) == list(runs[1])
    assert share_of_favourites("by-1/seed-000.zst") < 0.8
    found = pacbench.audit("by-3", "hf/./chat", sample=20)
    assert (found.verdict, found.agreement.agreed) == ("passed", 20)


@pytest.mark.slow
def test_hf_samples_as_it_writes_alike_in_any_batch():
    save("chat")
    model = hf.LoadedModel.of(
        Checkpoint(Source.named("chat")), {"chat_template_kwargs": {}}, None, False
    )
    texts = [[{"role": "user", "content": "up " * length}] for length in (1, 1, 2, 2, 3, 3)]
    asked = [hf.Question(messages, ["up"], 1.0, luck) for luck, messages in enumerate(texts)]
    model.choose_shortcuts(asked[::5], 6)
    state = torch.get_rng_state()
    together = [each.raw for each in model.write(asked, 6)]
    assert model.shortcuts.batches
    assert together == [model.write([each], 6)[0].raw for each in asked]
    assert len(set(together)) == 6
    assert torch.equal(state, torch.get_rng_state())
