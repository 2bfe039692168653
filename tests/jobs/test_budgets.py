"""A budget holds, every cent is reported, and no paid answer is lost."""

import json
import os
import pty
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from playing import PACBENCH, contents, first_legal_ending, lines_of, posix_only, rewrite
from servers import WARM_UP, Response, except_at, first_legal, nearest_pellet
from writers import CHAT, completion, writer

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
def test_paid_answers_outlive_a_run_with_other_settings(cli, serve, is_a_bot):
    url = serve(at_a_cent(writer())).url + CHAT
    command, journals = stop_with_a_system_prompt(cli, url)
    ran = cli("record", "bot:greedy" if is_a_bot else url, *command[2:]).expect(0, err="17 answers")
    ran.expect(0, err='protocol is "chat", not "bot"' if is_a_bot else 'system is "X", not null')
    ran.expect(0, err="in a new folder, to which you have moved run/.*.pacbench-journal")
    Path("new").mkdir()
    for name in journals:
        Path("run", name).rename(Path("new", name))
    ran = cli("record", url, "-o", "new", "--seeds", 0, "--system", "X")
    ran.expect(0, err="Resuming 1 game after 17 answers")


@posix_only
@pytest.mark.parametrize(
    ("typed", "code", "is_kept"), [("", 1, True), ("keep", 0, True), ("Delete", 0, False)]
)
def test_a_user_at_a_terminal_is_asked_about_them(cli, serve, typed, code, is_kept):
    command, journals = stop_with_a_system_prompt(cli, serve(at_a_cent(writer())).url + CHAT)
    ours, theirs = pty.openpty()
    os.write(ours, f"{typed}\n".encode())
    streams = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.DEVNULL}
    done = subprocess.run([*PACBENCH, *map(str, command)], **streams, timeout=60)
    os.close(theirs)
    assert b"Stop to add that setting" in os.read(ours, 1 << 16)
    os.close(ours)
    assert (done.returncode, journals.items() <= contents(Path("run")).items()) == (code, is_kept)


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
    command = ("audit", "run", server.url, "--sample", 10, "--fresh", 3)
    ran = cli(*command, "--dry-run").expect(0, out="Cost        $")
    assert (spent(ran), "Passed" in ran.out) == (0.03, False)
    before = len(server.requests)
    cli(*command, "--max-cost", 0.1).expect(3, err="Kept 7 answers").expect(
        3, err="Spent       $0.10"
    )
    broke_at = len(server.requests) + 30
    server.behaviour = lambda r: Response(status=402) if r.number == broke_at else model(r)
    cli(*command).expect(3, err="Kept 34 answers").expect(3, err="Agreement   100.0%")
    ran = cli(*command, "--json").expect(0, err="Resuming after 34 answers")
    found = json.loads(ran.out)
    assert (found["verdict"], found["fresh"]["games"]) == ("passed", 3)
    assert found["spent_usd"] == pytest.approx((len(server.requests) - broke_at - 1) / 100)
    warm_up = [request.body for request in server.requests[:WARM_UP]]
    asked = [json.dumps(r.body) for r in server.requests[before:] if r.body not in warm_up]
    assert len(asked) - len(set(asked)) <= 3, "only the refused one, and chance twins"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run"]
    assert not list(Path(os.environ["XDG_STATE_HOME"]).rglob("*.jsonl"))


def test_an_audit_does_not_resume_with_another_models_answers(cli, serve):
    url = serve(at_a_cent(first_legal)).url
    cli("record", url, "-o", "run", "--seeds", 0).expect(0)
    cli("audit", "run", url, "--max-cost", 0.2).expect(3, err="Kept 17 answers")
    cli("audit", "run", serve(nearest_pellet).url).expect(1, err="the audit starts again")


def test_billed_failures_are_in_what_was_spent(cli, serve):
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


def test_a_resume_on_a_budget_spends_three_requests_on_checks(cli, serve):
    server = serve(at_a_cent(first_legal))
    command = (
        "record",
        server.url,
        "-o",
        "run",
        "--seeds",
        "0-1",
        "--clock",
        "paused",
        "--max-cost",
        0.16,
    )
    resumes = 0
    while cli(*command).code:
        resumes += 1
    answers = sum(first_legal_ending(seed)["decisions"] for seed in (0, 1))
    assert len(server.requests) == answers + 3 * (resumes + 1)
    cli(
        "record", serve(at_a_cent(nearest_pellet)).url, *command[2:5], "0-2", *command[6:-1], 1
    ).expect(1, err="another model's")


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


def test_a_price_that_was_never_stored_is_asked_for(cli, serve):
    url = serve(writer(usage=TOKENS)).url + CHAT
    cli("record", url, "-o", "run", "--seeds", 0, "--price", "1,1").expect(0)
    rewrite(Path("run/seed-000.zst"), lambda lines: lines[0].pop("price"))
    cli("record", url, "-o", "run", "--seeds", "0-1").expect(0, err="give --price again")


@pytest.mark.parametrize(
    ("model", "told", "asked", "factor"),
    [
        ("gpt-5", {"service_tier": "priority"}, {}, 2),
        ("gpt-5", {"service_tier": "default"}, {"service_tier": "priority"}, 1),
        ("gpt-5", {}, {"service_tier": "flex"}, 0.5),
        ("gemini-2.5-pro", {}, {"serviceTier": "PRIORITY"}, 2),
        ("claude-opus-5", {"usage": TOKENS | {"speed": "fast"}}, {}, 2),
        ("claude-opus-4-6", {}, {"speed": "fast"}, 2),
    ],
)
def test_tiers_and_fast_mode_have_their_own_price(cli, serve, model, told, asked, factor):
    def cost(fields, extra):
        url = serve(lambda r: writer(usage=TOKENS)(r) | {"model": model} | fields).url + CHAT
        ran = cli("record", url, "--dry-run", "--json", "--extra-body", json.dumps(extra))
        return json.loads(ran.expect(0).out)["spent_usd"]

    assert cost(told, asked) == pytest.approx(factor * cost({}, {}))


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
