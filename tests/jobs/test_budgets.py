"""A budget holds, every cent is reported, and no paid answer is lost."""

import json
import os
import re
import shutil
import time
from pathlib import Path

import pytest
from playing import contents, first_legal_ending, lines_of
from servers import WARM_UP, Response, except_at, first_legal, nearest_pellet
from writers import CHAT, completion, writer

import pacbench
from pacbench.jobs.asking.same_model import QUESTIONS
from pacbench.players.http.presets import seller_of
from pacbench.players.prices import listed

TOKENS = {"prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 1010}
FOR_EVER = range(10**9)


def at_a_cent(behaviour):
    return lambda request: behaviour(request) | {"usage": {"cost": 0.01}}


def spent(ran):
    return float(re.search(r"Spent +\$([\d.]+)", ran.out + ran.err)[1])


@pytest.mark.parametrize("cents_after_the_warm_up", [[1], [5], [1, 1, 1, 8]])
def test_the_cap_holds_at_any_parallelism(cli, serve, cents_after_the_warm_up):
    bills, cents = [], cents_after_the_warm_up

    def billing(request):
        bills.append(
            cost := (1 if request.number < WARM_UP else cents[request.number % len(cents)]) / 100
        )
        time.sleep(0.02)
        return first_legal(request) | {"usage": {"cost": cost}}

    flags = ("--parallel", 400, "--questions", 80, "--max-cost", 0.5, "--view", "routes")
    ran = cli("quiz", serve(billing).url, "-o", "a.jsonl", *flags).expect(
        3, err="--max-cost is 0.5"
    )
    assert 0.5 - 1e-6 <= sum(bills) <= 0.5 + max(bills)
    assert spent(ran) == pytest.approx(sum(bills))
    assert len(lines_of("a.jsonl")) - 1 == len(bills) - WARM_UP


def stop_with_a_system_prompt(cli, url):
    command = ("record", url, "-o", "run", "--seeds", 0)
    cli(*command, "--system", "X", "--max-cost", 0.2).expect(3, err="Kept 17 answers")
    return command, {name: data for name, data in contents(Path("run")).items() if name[0] == "."}


@pytest.mark.parametrize("is_a_bot", [False, True])
def test_a_forgotten_setting_stops_the_job(cli, serve, is_a_bot):
    server = serve(at_a_cent(writer()))
    command, journals = stop_with_a_system_prompt(cli, url := server.url + CHAT)
    server.requests.clear()
    ran = cli("record", "bot:greedy" if is_a_bot else url, *command[2:]).expect(1, err="17 answers")
    ran.expect(1, err='protocol is "chat", not "bot"' if is_a_bot else 'system is "X", not null')
    assert (server.requests, journals.items() <= contents(Path("run")).items()) == ([], True)
    cli(*command, "--system", "X").expect(0, err="Resuming 1 game after 17 answers")


def test_a_forgotten_seed_stops_a_single_game(cli, serve):
    command = ("record", serve(at_a_cent(first_legal)).url, "-o", "game.zst")
    cli(*command, "--seeds", 3, "--max-cost", 0.1).expect(3)
    cli(*command).expect(1, err="the seed is 3")


def test_another_models_unfinished_answers_are_set_aside_for_it(cli, serve):
    old = serve(except_at(FOR_EVER[10:], lambda _: Response(status=402), nearest_pellet))
    cli("record", old.url, "-o", "run", "--seeds", 0).expect(3)
    ran = cli("record", serve(first_legal).url, "-o", "run", "--seeds", 0).expect(0)
    aside = re.search(r"with --out (\S+)\.", ran.err)[1]
    cli("record", serve(nearest_pellet).url, "-o", aside, "--seeds", 0).expect(
        0, err="after 10 answers"
    )


def test_an_audit_has_a_forecast_a_budget_and_a_memory(cli, serve, tmp_path):
    model = at_a_cent(first_legal)
    server = serve(model)
    cli("record", server.url, "-o", "run", "--seeds", "0-1", "--clock", "paused").expect(0)
    command = ("audit", "run", server.url, "--sample", 10, "--fresh", 3, "--seed", 0)
    ran = cli(*command, "--dry-run").expect(0, out="Cost        $")
    assert (spent(ran), "Passed" in ran.out) == (0.03, False)
    before = len(server.requests)
    cli(*command, "--max-cost", 0.1).expect(3, err="Kept 7 answers").expect(
        3, err="Spent       $0.10"
    )
    broke_at = len(server.requests) + 30 + 7
    server.behaviour = lambda r: Response(status=402) if r.number == broke_at else model(r)
    cli(*command).expect(3, err="of games under way").expect(3, err="Agreement   100.0%")
    ran = cli(*command, "--json").expect(0, err="Resuming 1 game after")
    found = json.loads(ran.out)
    assert (found["verdict"], found["fresh"]["games"]) == ("passed", 3)
    assert found["spent_usd"] == pytest.approx((len(server.requests) - broke_at - 1) / 100)
    warm_up = [request.body for request in server.requests[:WARM_UP]]
    asked = [json.dumps(r.body) for r in server.requests[before:] if r.body not in warm_up]
    assert len(asked) - len(set(asked)) <= 7 + 34 + QUESTIONS + 3, (
        "the checks, the refused one, and twins"
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run"]
    assert not list(Path(os.environ["XDG_STATE_HOME"]).rglob("*.jsonl"))


def test_billed_failures_are_in_what_was_spent(cli, serve, monkeypatch):
    monkeypatch.setattr("pacbench.players.http.connection._FIRST_PAUSE_SECONDS", 0.001)
    failed = at_a_cent(lambda _: {"choices": [{"finish_reason": "error"}]})
    server = serve(except_at(FOR_EVER[::2], failed, at_a_cent(writer())))
    ran = cli("record", server.url + CHAT, "-o", "game.zst").expect(0)
    assert spent(ran) == pytest.approx(len(server.requests) / 100)
    assert "in all" not in ran.out


def test_a_failed_warm_up_says_what_it_spent(cli, serve):
    server = serve(at_a_cent(lambda _: completion("No idea.")))
    for command in (["record", "-o", "run"], ["record", "--dry-run"], ["quiz", "-o", "a.jsonl"]):
        before = len(server.requests)
        ran = cli(command[0], server.url + CHAT, *command[1:]).expect(3)
        assert spent(ran) == pytest.approx((len(server.requests) - before) / 100)


def test_a_budget_too_small_for_the_check_is_not_spent_on_it(cli, serve):
    server = serve(at_a_cent(first_legal))
    command = (
        "record",
        server.url,
        "-o",
        "run",
        "--seeds",
        "0-3",
        "--clock",
        "paused",
        "--max-cost",
    )
    cli(*command, 0.6).expect(3)
    ran = cli(*command, 0.43).expect(
        3, err="takes about $0.48, and --max-cost 0.43 leaves too little"
    )
    assert spent(ran) == 0.03
    resumes = 1
    while cli(*command, 0.6).code:  # The last only checks, as the one before could not.
        resumes += 1
    answers = sum(first_legal_ending(seed)["decisions"] for seed in range(4))
    assert len(server.requests) == answers + 2 * WARM_UP + (WARM_UP + QUESTIONS) * resumes


@pytest.mark.parametrize(
    ("command", "cap"),
    [
        (["record", "-o", "run", "--seeds", "0-1"], 10),
        (["record", "-o", "run", "--seeds", "0-1"], WARM_UP + first_legal_ending(0)["decisions"]),
        (["quiz", "-o", "a.jsonl", "--questions", 12], 10),
    ],
    ids=["mid-game", "between games", "quiz"],
)
def test_a_price_is_remembered_on_a_resume(cli, serve, command, cap):
    url = serve(writer(usage=TOKENS)).url + CHAT
    cli(command[0], url, *command[1:], "--price", "1000,0", "--max-cost", cap).expect(3)
    ran = cli(command[0], url, *command[1:], "--json").expect(0, err="still applies: 1000,0")
    found = json.loads(ran.out)
    assert (found.get("cost_usd") or found["cost_per_game_usd"] * 2) == found["questions"]


@pytest.mark.parametrize(
    ("model", "told", "asked", "factor"),
    [
        ("gpt-5", {"service_tier": "priority"}, {}, 2),
        ("gpt-5", {"service_tier": "default"}, {"service_tier": "priority"}, 1),
        ("gpt-5", {}, {"service_tier": "flex"}, 0.5),
        ("gemini-2.5-pro", {}, {"serviceTier": "PRIORITY"}, None),
        ("claude-opus-5", {"usage": TOKENS | {"speed": "fast"}}, {}, 2),
        ("claude-opus-4-6", {}, {"speed": "fast"}, None),
    ],
)
def test_tiers_and_fast_mode_have_their_listed_price_or_none(
    cli, serve, model, told, asked, factor
):
    def cost(fields, extra):
        url = serve(lambda r: writer(usage=TOKENS)(r) | {"model": model} | fields).url + CHAT
        ran = cli("record", url, "--dry-run", "--json", "--extra-body", json.dumps(extra))
        return json.loads(ran.expect(0).out)["spent_usd"]

    assert cost(told, asked) == (factor and pytest.approx(factor * cost({}, {})))


@pytest.mark.parametrize("usage", [{"estimated_cost": 0.25}, {"cost_in_usd_ticks": 2_500_000_000}])
def test_more_ways_to_state_a_cost(cli, serve, usage):
    url = serve(lambda request: first_legal(request) | {"usage": usage}).url
    assert spent(cli("record", url, "--dry-run").expect(0)) == 0.75


@pytest.mark.parametrize("cap", [0.02, 0.1])
def test_a_budget_that_cuts_the_check_short_renames_nothing(cli, serve, cap):
    cli("record", serve(first_legal).url, "-o", "run", "--seeds", 0, "--name", "V1").expect(0)
    before, other = contents(Path("run")), serve(at_a_cent(nearest_pellet))
    ran = cli("record", other.url, "-o", "run", "--seeds", 0, "--name", "V2", "--max-cost", cap)
    ran.expect(3, err="Nothing was renamed")
    assert contents(Path("run")) == before


@pytest.mark.parametrize("deleted", ["run", "run/seed-001.zst"])
def test_games_that_are_deleted_mid_run_are_not_reported(cli, serve, deleted):
    def deleting(request):
        if Path("run/seed-001.zst").exists() and request.body["tick"] > 100 and not done:
            done.append(shutil.rmtree("run") if deleted == "run" else os.unlink(deleted))
        return first_legal(request)

    done = []
    command = ("record", serve(deleting).url, "-o", "run", "--seeds", "0-2")
    ran = cli(*command).expect(1, err="was moved or deleted during the run")
    assert f"Kept {len(list(Path('run').glob('*.zst')))} finished game" in ran.err
    cli(*command).expect(0, out="over 3 games")
    cli("verify", "run").expect(0, out="3 replays")


@pytest.mark.parametrize("failure", [None, Response(status=504)], ids=["dropped", "504"])
def test_a_request_that_gets_no_reply_counts_against_the_budget(cli, serve, failure):
    server = serve(except_at(FOR_EVER[::2], lambda _: failure, at_a_cent(first_legal)))
    ran = cli("record", server.url, "-o", "run", "--max-cost", 0.15).expect(3)
    assert (len(server.requests), spent(ran)) == (15, 0.15)


@pytest.mark.parametrize(
    ("player", "model", "seller"),
    [
        ("ollama/", "deepseek-r1:8b", None),
        ("vllm/", "gpt-oss-120b", None),
        ("http://localhost:11434/v1/chat/completions", "deepseek-r1", None),
        ("http://localhost:4000/v1/chat/completions", "gpt-5", "OpenAI"),
        ("together/", "mistralai/Mixtral-8x7B-Instruct-v0.1", "Together AI"),
        ("together/", "gpt-5", None),
        ("xai/", "grok-4", "X AI"),
    ],
)
def test_a_model_has_the_price_of_whoever_serves_it(monkeypatch, player, model, seller):
    for name in ("TOGETHER", "XAI"):
        monkeypatch.setenv(f"{name}_API_KEY", "a-key-0123456789")
    made = pacbench.endpoint(player + model * player.endswith("/"))
    listing = listed(model, seller_of(made.access.preset, made.access.url))
    assert (listing and listing.name.partition(" at ")[2]) == seller
