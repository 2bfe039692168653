import json

import pytest
from playing import first_legal_ending, lines_of
from servers import WARM_UP, first_legal
from writers import CHAT, writer

from pacbench._util import progress
from pacbench.jobs.asking.same_model import QUESTIONS

TOKENS = {"prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 1010}


def billing(model="m-1", **usage):
    return lambda request: writer()(request) | {"model": model, "usage": TOKENS | usage}


def upstream(cost):
    return {"cost_details": {"upstream_inference_cost": cost}}


@pytest.mark.parametrize(
    ("behaviour", "flags", "cost", "is_estimate", "tokens_out"),
    [
        (billing(cost=0.5), ["--price", "1,1"], 0.5, False, 10),
        (billing("gpt-4o"), ["--price", "$2, $100"], 0.003, True, 10),
        (billing(total_tokens=1100), ["--price", "2,100"], 0.012, True, 100),
        (billing("gpt-4o"), [], 0.0026, True, 10),  # $2.50 and $10 a million
        (billing("gpt-4o", prompt_tokens_details={"cached_tokens": 800}), [], 0.0016, True, 10),
        (billing(cost=0, **upstream(0.2)), [], 0.2, False, 10),
        (billing(cost=0.01, is_byok=True, **upstream(0.2)), [], 0.21, False, 10),
        (billing(cost=0.2, is_byok=False, **upstream(0.2)), [], 0.2, False, 10),
        (billing(), [], None, False, 10),
    ],
)
def test_prices_come_from_the_server_the_user_or_the_list(
    cli, serve, behaviour, flags, cost, is_estimate, tokens_out
):
    ran = cli("record", serve(behaviour).url + CHAT, "-o", "runs/a", "--seeds", 0, *flags)
    answers = first_legal_ending(0)["decisions"]
    ran.expect(0, out=f"Tokens      {answers * 1000:,} in, {answers * tokens_out:,} out")
    (entry,) = json.loads(cli("leaderboard", "runs", "--format", "json").out)["unranked"]
    assert entry["cost_per_game_usd"] == (cost and pytest.approx(cost * answers))
    assert (entry["tokens_in"], entry["tokens_out"]) == (answers * 1000, answers * tokens_out)
    assert entry["cost_is_estimate"] == ("(estimated)" in ran.out) == is_estimate
    assert ("Cost" in ran.out) == (cost is not None)


def test_a_dry_run_only_warms_up(cli, serve, tmp_path):
    server = serve(billing())
    ran = cli("record", server.url + CHAT, "-o", "run", "--dry-run", "--price", "2,100")
    ran.expect(0, out="2,000,000 to 36,000,000 in, 20,000 to 360,000 out")
    ran.expect(0, out="$6.00 to $108.00, estimated from --price")
    assert (len(server.requests), list(tmp_path.iterdir())) == (WARM_UP, [])
    ran = cli("record", server.url + CHAT, "--dry-run", "--seeds", "0-9", "--max-rpm", 600)
    ran.expect(0, out="Cost        unknown").expect(0, out="0.0056 to 0.1 hours")


def test_a_budget_stops_the_run_and_loses_no_answer(cli, serve):
    server = serve(billing(cost=0.125))
    command = ("record", server.url + CHAT, "-o", "run", "--seeds", "0-1", "--parallel", 2)
    cli(*command, "--max-cost", 2.5).expect(3, err="and --max-cost is 2.5")
    assert len(server.requests + server.probes) == 20
    cli(*command).expect(0)
    ends = [lines_of(f"run/seed-00{seed}.zst")[-1] for seed in (0, 1)]
    assert ends == [first_legal_ending(0), first_legal_ending(1)]
    assert (
        len(server.requests) == 2 * WARM_UP + 15 + sum(end["decisions"] for end in ends) + QUESTIONS
    )


def test_a_budget_needs_a_price(cli, serve, tmp_path):
    server = serve(billing())
    cli("record", server.url + CHAT, "-o", "run", "--max-cost", 5).expect(
        2, err="no price is known"
    )
    assert (len(server.requests), list(tmp_path.iterdir())) == (WARM_UP, [])


def test_progress_moves_within_a_game(cli, serve, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_TO_FIRST_LINE", -1)
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", -1)
    cli("record", serve(first_legal).url, "-o", "game.zst").expect(0, err="0/1 games, 2 answers\n")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-o", "replays/a", "--deadline-ms", 5000], "a deadline of 5000 ms, not 2000"),
        (["-o", "a", "--by", "me", "--seeds", "1-100"], "extra seeds 100"),
        (["-o", "replays/My Model"], "not a valid id"),
        (["-o", "replays/a.zst", "--by", "me"], "one file"),
        (["-o", "replays/a", "--clock", "paused", "--deadline-ms", 600_001], "30000 to 600000"),
        (["-o", "replays/a", "--clock", "paused", "--deadline-ms", 600_000, "--seeds", 3], None),
        (["-o", "runs/a", "--deadline-ms", 5000], None),
    ],
)
def test_settings_that_can_never_be_ranked_are_named_first(cli, serve, flags, cause):
    ran = cli("record", serve(lambda _: None).url, *flags, "--patience", 0)
    assert ("can never be a full entry" in ran.err) == bool(cause), ran.err
    ran.expect(3, err=cause or "")
