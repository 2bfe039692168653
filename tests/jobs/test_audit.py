import asyncio
import json
import random
import shutil
import time

import pytest
from playing import ODDS_PLAYER, ROOT, lines_of, play, relabel, settings_of, write_games
from servers import WARM_UP, Response, except_at, first_legal, nearest_pellet
from writers import CHAT, writer

import pacbench
from pacbench.analysis.comparison import inflation_p
from pacbench.analysis.judge import fatal_exits
from pacbench.game.referee import ANSWER, Decision, Reply
from pacbench.game.seeds import file_name
from pacbench.jobs.asking.recorded import Recorded, examine
from pacbench.prompts.questions.views import observe


def test_it_passes_the_endpoint_that_made_the_run(cli, serve):
    url = serve(first_legal).url
    cli("record", url, "-o", "run", "--seeds", "0-9")
    ran = cli("audit", "run", url, "--sample", 50, "--fresh", 10, "--seed", 1)
    ran.expect(0, out="100.0% of 50 questions (95% interval 92.9% to 100.0%); chance is 3")
    assert "claimed median" in ran.out
    assert "on 10 unseen seeds" in ran.out


def test_it_fails_search_games_under_an_endpoints_name(cli, serve, tmp_path):
    (tmp_path / "run").mkdir()
    for seed in range(2):
        shutil.copy(ROOT / "replays" / "bot-search" / file_name(seed), "run")
    relabel(tmp_path / "run", player=ODDS_PLAYER)
    cli("verify", "run").expect(0)
    ran = cli("audit", "run", serve(nearest_pellet).url, "--seed", 0)
    ran.expect(1, out="agreement is clearly below 90%")


@pytest.mark.slow
def test_fresh_seeds_expose_a_best_of_five_run(cli, serve, tmp_path):
    dice = random.Random(0)

    def best_of_five(seed):
        def ask(referee):
            return Reply(ANSWER, 1, {dice.choice(referee.legal()): 1.0})

        return max((play(seed, ask) for _ in range(5)), key=lambda replay: replay.ending.score)

    (tmp_path / "run").mkdir()
    for seed in range(25):
        (tmp_path / "run" / file_name(seed)).write_bytes(best_of_five(seed).to_bytes())
    url = serve(lambda request: {dice.choice(request.body["legal"]): 1}).url
    command = ("audit", "run", url, "--sample", 20, "--min-agreement", 0, "--seed", 0)
    cli(*command).expect(0)
    ran = cli(*command, "--fresh", 30)
    ran.expect(1, out="unseen seeds score clearly less")


def test_a_broken_endpoint_is_a_stop_and_no_accusation(cli, serve):
    cli("record", serve(first_legal).url, "-o", "game.zst")
    ran = cli("audit", "game.zst", serve(except_at(range(999), lambda _: Response(b"?"))).url)
    assert (ran.code, ran.out) == (3, "")


def test_a_newer_prompt_is_named(cli, serve, tmp_path):
    url = serve(first_legal).url
    cli("record", url, "-o", "game.zst")
    relabel(tmp_path, player=ODDS_PLAYER | {"prompt": 7})
    assert "whose prompt is 7" in cli("audit", "game.zst", url).err


def as_player(odds_of):
    return lambda referee: Reply(ANSWER, 1, odds_of(observe(referee, "routes")))


def as_server(odds_of):
    return lambda request: odds_of(request.body)


def by_pellets(question):
    """It never varies, and gives only its move."""
    routes = question["routes"]
    return {min(routes, key=lambda way: routes[way]["nearest_pellet"] or 99): 1.0}


def slipping(rate, dice=None):
    """With no dice, it slips at the same questions every time."""

    def odds_of(question):
        usual, chance = by_pellets(question), dice or random.Random(str(question))
        others = [way for way in question["legal"] if way not in usual]
        return {chance.choice(others): 1.0} if chance.random() < rate else usual

    return odds_of


def rescued(odds_of):
    """Overrules the model, in its first minute, only where it would die."""

    def ask(referee):
        reply = as_player(odds_of)(referee)
        fatal = fatal_exits(referee, Decision(0, 0, reply, "", 0))
        if referee.game.tick < 3600 and fatal & set(reply.odds):
            reply.odds = {next(way for way in referee.legal() if way not in fatal): 1.0}
        return reply

    return ask


def audit(cli, serve, tmp_path, recorded, live, games, *flags):
    write_games(tmp_path / "run", range(games), recorded, settings_of(view="routes"))
    return cli("audit", "run", serve(live).url, "--seed", 0, *flags)


def test_a_run_that_was_rescued_from_its_deaths_fails(cli, serve, tmp_path):
    ran = audit(cli, serve, tmp_path, rescued(by_pellets), as_server(by_pellets), 3, "--sample", 60)
    ran.expect(1, out="deaths that the endpoint walks into")


@pytest.mark.slow
def test_another_checkpoint_fails_at_high_agreement_unless_agreement_is_to_decide(
    cli, serve, tmp_path
):
    live = as_server(slipping(0.015))
    audit(cli, serve, tmp_path, as_player(by_pellets), live, 12).expect(1, out="stands by other")
    cli("audit", "run", serve(live).url, "--min-agreement", 0.9).expect(0, out="Passed")
    cli("audit", "run", serve(live).url, "--min-agreement", 0.9999, "--seed", 0).expect(
        1, out="clearly below"
    )


def test_other_odds_fail_where_the_moves_agree(cli, serve, tmp_path):
    def unsure(question):
        return dict.fromkeys(question["legal"], 0.5) | by_pellets(question)

    ran = audit(cli, serve, tmp_path, as_player(by_pellets), as_server(unsure), 1, "--sample", 20)
    ran.expect(1, out="Agreement   100.0%")


def test_near_ties_that_fall_the_other_way_pass(cli, serve, tmp_path):
    def tied(lean):
        return lambda question: {way: 1 + lean * n for n, way in enumerate(question["legal"])}

    ran = audit(cli, serve, tmp_path, as_player(tied(0.02)), as_server(tied(-0.02)), 2)
    ran.expect(0, out="Agreement   0.0%")


def test_a_model_that_samples_passes(cli, serve, tmp_path):
    model = slipping(0.3, random.Random(0))
    ran = audit(cli, serve, tmp_path, as_player(model), as_server(model), 4, "--sample", 60)
    ran.expect(0, err="answers vary, so they prove little")


@pytest.mark.parametrize(
    ("rate", "code", "verdict"), [(0.18, 0, "Passed"), (0.7, 3, "Inconclusive")]
)
def test_unanswered_is_neither_disagreement_nor_a_pass(cli, serve, tmp_path, rate, code, verdict):
    def flaky(request):
        fails = request.body["tick"] > 0 and random.Random(request.number).random() < rate
        return Response(status=400) if fails else by_pellets(request.body)

    ran = audit(cli, serve, tmp_path, as_player(by_pellets), flaky, 2, "--sample", 60)
    ran.expect(code, out=verdict).expect(code, out="Agreement   100.0%")


@pytest.mark.parametrize(("timeouts", "is_warned"), [(False, True), (True, False)])
def test_the_latency_warning_counts_the_timeouts_that_a_run_owns_up_to(
    cli, serve, tmp_path, timeouts, is_warned
):
    def claimed(referee):
        is_late = timeouts and len(referee.decisions) % 3 > 0
        return Reply("timeout", 30) if is_late else as_player(by_pellets)(referee)

    def slow_at_times(request):
        is_in_the_sample = request.number - WARM_UP in range(24)  # Only those are timed.
        time.sleep(0.04 * (is_in_the_sample and request.number % 3 == 0))
        return by_pellets(request.body)

    write_games(tmp_path / "run", range(3), claimed, settings_of(deadline_ms=30))
    ran = cli("audit", "run", serve(slow_at_times).url, "--sample", 24, "--seed", 0).expect(0)
    assert ("wait far more often" in ran.err) == is_warned, ran.out


@pytest.mark.parametrize("slip_rate", [0.01, 0.05, 0.4])
@pytest.mark.slow
def test_honest_noise_is_seldom_accused(slip_rate, monkeypatch):
    monkeypatch.setattr("pacbench.jobs.asking.recorded.fatal_exits", lambda *_: set())
    dice, referee = random.Random(1), settings_of().referee(0)

    def draw():
        return Reply(ANSWER, choice="left" if dice.random() > slip_rate else "right")

    async def ask(_):
        return draw()

    async def one_audit():
        replies = [draw() for _ in range(300)]
        pool = [Recorded(referee, Decision(0, 0, each, each.choice, 0)) for each in replies]
        return await examine(ask, pool, [draw() for _ in range(100)])

    findings = [asyncio.run(one_audit()) for _ in range(200)]
    assert sum(each.is_contradicted for each in findings) <= 2
    assert sum(not (each.is_contradicted or each.is_unsettled) for each in findings) >= 180


@pytest.mark.parametrize("entry", ["search-imitator", "smollm2-135m-instruct"])
def test_ten_fresh_games_accuse_one_honest_entry_in_a_hundred(entry):
    """Both runs are drawn from an entry's real, skewed scores. The bound allows for the draw."""
    scores = [lines_of(path)[-1]["score"] for path in sorted(ROOT.glob(f"replays/{entry}/*.zst"))]
    dice = random.Random(0)
    draws = [(dice.choices(scores, k=100), dice.choices(scores, k=10)) for _ in range(2000)]
    assert sum(inflation_p(*draw) < 0.01 for draw in draws) <= 30


@pytest.mark.parametrize(
    "chosen", [{"parameters": {"model": "huge", "n": 8}}, {"extra_body": {"model": "huge"}}]
)
def test_an_entry_cannot_choose_what_the_audit_asks(cli, serve, tmp_path, chosen):
    server = serve(writer())
    cli("record", server.url + CHAT, "-o", "game.zst", "--extra-body", '{"seed": 7}').expect(0)
    audit = (
        "audit",
        "game.zst",
        server.url + CHAT,
        "--model",
        "tiny",
        "--sample",
        2,
        "--send-extra-body",
    )
    shown = cli(*audit).expect(0).err.splitlines()[0]
    assert all(part in shown for part in ('"model":"tiny"', '"seed":7', '"max_tokens":1'))
    relabel(tmp_path, player={"protocol": "chat", **chosen})
    server.requests.clear()
    cli(*audit).expect(1, err=f"whose {next(iter(chosen))} is")
    assert server.requests == []


def test_a_pass_says_what_was_not_tested_and_what_was_not_borne_out(cli, serve, tmp_path):
    def claimed(referee):
        reply = as_player(by_pellets)(referee)
        reply.tokens_in, reply.cost_usd, reply.served_by = 10, 0.0001, "small"
        return reply

    def live(request):
        time.sleep(0.02)
        return by_pellets(request.body) | {
            "model": "large",
            "usage": {"prompt_tokens": 900, "cost": 0.01},
        }

    write_games(tmp_path / "run", range(2), claimed, settings_of(deadline_ms=10))
    ran = cli("audit", "run", serve(live).url, "--sample", 6)
    for said in (
        "Not tested: whether it scores as well on unseen",
        "Not borne out: the timings. 100%",
    ):
        ran.expect(0, out=said)
    for said in ("reads 900 tokens, and the run claims 10", "costs $0.01", "served by large"):
        ran.expect(0, err=said)


@pytest.mark.parametrize("turns_back", [True, False])
def test_an_endpoint_that_answers_at_random_proves_nothing(cli, serve, tmp_path, turns_back):
    """The entry never turns back either, so the second agrees with it half of the time."""
    dice, back = random.Random(0), {"up": "down", "down": "up", "left": "right", "right": "left"}

    def ways(question):
        return [way for way in question["legal"] if way != back[question["pacman"]["dir"]]]

    def steady(referee):
        question = observe(referee)
        return Reply(ANSWER, 1, {random.Random(question["tick"]).choice(ways(question)): 1.0})

    def live(request):
        return {dice.choice(request.body["legal"] if turns_back else ways(request.body)): 1}

    write_games(tmp_path / "run", range(10), steady)
    cli("audit", "run", serve(live).url, "--seed", 0).expect(3, out="no better than chance")


def test_the_sample_is_drawn_at_random_and_can_be_drawn_again(cli, serve):
    cli("record", serve(first_legal).url, "-o", "run", "--seeds", "0-2").expect(0)

    def asked(*flags):
        server = serve(first_legal)
        ran = cli("audit", "run", server.url, "--sample", 10, "--json", *flags).expect(0)
        seed = json.loads(ran.out)["seed"]
        assert f"--seed {seed}." in ran.err
        return seed, [request.body for request in server.requests]

    (seed, first), (_, second) = asked(), asked()
    assert second != first == asked("--seed", seed)[1]


def test_an_entrys_extra_body_is_sent_only_on_request(cli, serve):
    server = serve(writer())
    own = pacbench.endpoint(url := server.url + CHAT, extra_body={"n": 128})
    pacbench.record(own, "game.zst")
    server.requests.clear()
    for flags in ([], ["--dry-run"]):
        cli("audit", "game.zst", url, *flags).expect(2, err='adds {"n":128} to every request')
    with pytest.raises(pacbench.UsageError, match="send_extra_body=True"):
        pacbench.audit("game.zst", url)
    assert server.requests == []
    cli("audit", "game.zst", url, "--sample", 2, "--send-extra-body").expect(0)
    assert pacbench.audit("game.zst", own, sample=2).verdict == "passed"
    assert {request.body["n"] for request in server.requests} == {128}
