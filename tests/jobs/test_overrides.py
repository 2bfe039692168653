"""What would change a score's meaning stops the job, and an override shows beside the score."""

import json
import threading
import time
from pathlib import Path

import pytest
from playing import lines_of, relabel
from servers import WARM_UP, Response, except_at, first_legal
from writers import CHAT, completion, may_think

import pacbench
from pacbench.game.replay.overrides import OVERRIDES


def slow(request):
    time.sleep(0.03 * (request.body["tick"] == 0))  # The warm-up asks only first questions.
    return first_legal(request)


def blind(request):
    return {"up": 1, "left": 2, "down": 3, "right": 4}


def learning(request):
    return {request.body["legal"][request.number > 20]: 1}


CAUSES = {
    "slow": (slow, "", [], 3),
    "dropped-pictures": (blind, "", ["--view", "image", "--clock", "paused"], 3),
    "thinking-off": (may_think, CHAT, ["--clock", "paused"], 3),
    "changing-model": (learning, "", ["--clock", "paused"], 1),
}


@pytest.mark.parametrize("name", CAUSES)
def test_it_stops_the_job_until_it_is_allowed_and_is_then_noted(cli, serve, monkeypatch, name):
    monkeypatch.setitem(pacbench.game.referee.DEFAULT_DEADLINE_MS, "realtime", 15)
    behaviour, path, flags, code = CAUSES[name]
    command = ("record", serve(behaviour).url + path, "-o", "run", "--seeds", 0, *flags)
    cli(*command).expect(code, err=f"--allow {name}")
    assert not list(Path("run").glob("*.zst"))
    cli(*command, "--allow", name).expect(0, out=f"Overrides   {OVERRIDES[name].label}")
    cli("trim", "run", "-o", "copy", "--keep-thoughts", 0).expect(0)
    assert lines_of("copy/seed-000.zst")[0]["overrides"] == [name]


def test_an_override_that_was_not_needed_is_not_noted(cli, serve):
    url = serve(first_legal).url
    cli("record", url, "-o", "game.zst", "--reuse", "--allow", "slow").expect(0)
    assert "overrides" not in lines_of("game.zst")[0]


def test_a_function_that_is_too_slow_stops_too(monkeypatch):
    monkeypatch.setitem(pacbench.game.referee.DEFAULT_DEADLINE_MS, "realtime", 5)
    with pytest.raises(pacbench.EndpointError, match="allow='slow'"):
        pacbench.record(lambda question: time.sleep(0.02) or "left", "run")


def test_the_board_the_site_and_compare_show_an_override(cli, replays):
    relabel(replays / "slow", overrides=["reuse", "slow", "<unknown>"])
    rows = json.loads(cli("leaderboard", "--json").out)["entries"]
    assert {row["id"]: row["overrides"] for row in rows} == {
        "slow": ["reuse", "slow"],
        "slower": [],
    }
    for form in ("table", "markdown", "latex"):
        assert "resumed unchecked" in " ".join(
            cli("leaderboard", "--format", form).out.lower().split()
        )
    cli("leaderboard", "--format", "csv").expect(0, out="reuse")
    assert OVERRIDES["reuse"].meaning in pacbench.compare(*replays.iterdir()).warnings[0]
    cli("site", "replays", "-o", "site").expect(0)
    assert "resumed unchecked" in Path("site/index.html").read_text("utf-8").lower()
    assert "--allow slow" in Path("site/entries/slow/index.html").read_text("utf-8")


@pytest.mark.parametrize("parallel", [None, 4])
def test_games_that_would_queue_are_played_in_turn_or_labelled(serve, parallel):
    one_at_a_time = threading.Lock()

    def queueing(request):
        with one_at_a_time:
            time.sleep(0.11 * (request.number < WARM_UP + 8))
        return first_legal(request)

    player = pacbench.endpoint(serve(queueing).url)
    player.games_at_once = 4  # As over https.
    games = pacbench.record(player, "run", seeds=range(4), parallel=parallel)
    assert any("played one at a time" in note for note in games.notes) == (not parallel)
    assert games.to_dict()["overrides"] == ["queueing"] * bool(parallel)


def test_a_paid_job_says_what_it_will_cost_before_it_plays(cli, serve):
    stop = except_at(
        [0], lambda _: Response(status=402), lambda r: first_legal(r) | {"usage": {"cost": 0.01}}
    )
    ran = cli("record", serve(stop).url, "-o", "run")
    ran.expect(3, err="Forecast: 2,000 to 36,000 questions, $20.00 to $360.00")
    ran.expect(3, err="Nothing limits its cost without --max-cost")


def test_a_glitch_is_no_change_of_model(cli, serve):
    def glitch(request):
        return {request.body["legal"][1]: 1} if request.number == 8 else Response(b"nonsense")

    cli("record", serve(except_at(range(5, 9), glitch)).url, "-o", "game.zst").expect(0)


def test_a_model_that_rambles_because_its_question_was_cut_is_not_blamed(cli, serve, monkeypatch):
    monkeypatch.setattr("pacbench.players.http.token_limit._RUNNING_ON_SECONDS", 0)

    def cutting(request):
        read = min(256, len(str(request.body["messages"])) // 4)
        usage = {"prompt_tokens": read, "completion_tokens": 99, "total_tokens": read + 99}
        return completion("la " * 99, finish="length", usage=usage)

    ran = cli("record", serve(cutting).url + CHAT, "-o", "run", "--prompt", 3).expect(
        3, err="context"
    )
    assert "--max-tokens" not in ran.err


def test_reuse_cannot_skip_the_last_check_unseen(cli, serve):
    server = serve(lambda request: learning(request) | {"usage": {"cost": 0.01}})
    command = ("record", server.url, "-o", "run", "--seeds", 0, "--reuse", "--max-cost")
    cli("record", serve(learning).url, "-o", "free.zst", "--allow", "changing-model").expect(0)
    just_enough = (WARM_UP + lines_of("free.zst")[-1]["decisions"] + 1) / 100
    cli(*command, just_enough).expect(3, err="checking that the model is the same takes")
    cli(*command, 0.05).expect(0, out="Overrides   resumed unchecked")
