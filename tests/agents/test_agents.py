"""Agents in Python and behind HTTP: their memory is of one game, and survives no stop."""

import asyncio
import copy
import dataclasses
import json
import os
import pickle
import random
import re
import signal
import subprocess
import sys
import threading
import weakref
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import pytest
from playing import (
    contents,
    first_legal_ending,
    lines_of,
    posix_only,
    relabel,
    write_manifest,
)
from servers import Response, Server

import pacbench
from pacbench.jobs.agents.served_agent import ServedAgent
from pacbench.players.serving import serving

GAMES = {"seeds": range(3), "clock": "paused"}


def counting(step=1, on_turn=lambda turn: None):
    """Every move depends on all that it has been told."""

    def make():
        memory = 0

        def play(turn):
            nonlocal memory
            on_turn(turn)
            memory += step + sum(event.get("points", 0) // 10 for event in turn.events)
            legal = turn.question["legal"]
            return legal[memory % len(legal)]

        return play

    return make


def digests(games):
    return [game.digest for game in games]


def unbroken():
    return digests(pacbench.record(pacbench.agent_player(counting()), "unbroken", **GAMES))


def remembering(step=1, on_turn=lambda turn: None):
    """The same agent behind a server that keeps only to the protocol's docs."""
    agents, answers = defaultdict(counting(step, on_turn)), {}

    def behaviour(request):
        told = request.body["agent"]
        if (key := (told["game"], told["turn"])) not in answers:
            answers[key] = agents[told["game"]](pacbench.Turn([], request.body, told["events"]))
        return {answers[key]: 1, "usage": {"cost": 0.01}}

    return behaviour


def test_each_game_and_the_warm_up_have_an_agent_whose_events_tell_the_game():
    lives = []

    def make():
        lives.append(turns := [])
        return lambda turn: (
            turns.append(turn) or ("?" if turn.number == 4 else {"up": 1, "left": 2})
        )

    games = pacbench.record(pacbench.agent_player(make, view="maze"), "run", seeds=[987654321, 5])
    assert [{turn.is_warm_up for turn in turns} for turns in lives] == [
        {True},
        *[{False}] * 4,
    ]  # Two are the check's.
    turns, (header, *decisions, _) = lives[1], lines_of("run/seed-987654321.zst")
    assert header["player"]["agent"] is True
    assert [turn.number for turn in turns] == list(range(games[0].decisions))
    assert "987654321" not in repr(turns) + repr([turn.blind_copy().seed for turn in turns])
    game = pacbench.Game(987654321)
    assert (turns[0].events, turns[0].question) == ([], game.question("maze"))
    assert turns[0].messages == game.messages(view="maze")
    assert pickle.loads(pickle.dumps(turns[5])) == copy.deepcopy(turns[5]) == turns[5]
    assert dataclasses.asdict(turns[5])["events"] == turns[5].events
    assert turns[5].events[0]["why"] == "invalid"
    for before, turn, made in zip(turns, turns[1:], decisions, strict=False):
        told = {event["kind"]: event for event in turn.events}
        points = told["points"]["points"] if "points" in told else 0
        assert points == turn.question["score"] - before.question["score"]
        assert ("death" in told) == (turn.question["lives"] < before.question["lives"])
        assert ("backup" in told) == (made["outcome"] != "answer")
        has_moved = turn.question["tick"] > made["tick"] + made["wait"]
        assert told.get("move", {}).get("move") == (made["move"] if has_moved else None)


@pytest.mark.parametrize("parallel", [1, 3])
def test_an_async_agent_and_a_url_play_the_same_games(parallel, serve):
    def make():
        play = counting()()

        async def later(turn):
            await asyncio.sleep(0)
            return pacbench.ChatReply(play(turn))

        return later

    players = [
        pacbench.agent_player(counting()),
        pacbench.agent_player(make),
        pacbench.endpoint(serve(remembering()).url, agent=True),
    ]
    runs = [
        pacbench.record(p, f"run-{n}", parallel=parallel, **GAMES) for n, p in enumerate(players)
    ]
    assert list(map(digests, runs)) == [unbroken()] * 3


def test_a_stopped_run_resumes_to_the_same_games_and_says_what_that_costs(cli, serve):
    server = serve(remembering())
    command = ("record", server.url, "--agent", "-o", "run", "--seeds", "0-2", "--clock", "paused")
    whole = pacbench.record(pacbench.agent_player(counting()), "whole", **GAMES)
    budget = (3 + whole[0].decisions + 7) / 100
    loss = "the moves of 1 unfinished game. That means that 7 answers, which cost $0.07,"
    cli(*command, "--max-cost", budget).expect(3, err=loss)
    before, server.behaviour = contents(Path("run")), remembering(step=2)
    cli(*command).expect(1, err="the agent now answers")
    assert contents(Path("run")) == before
    server.behaviour = remembering()
    cli(*command).expect(0, err=loss)
    assert contents(Path("run")).keys() == contents(Path("whole")).keys()
    assert [pacbench.verify(f"run/seed-00{seed}.zst") for seed in range(3)] == whole


def test_what_an_agent_raises_is_never_scored_and_one_that_samples_can_resume():
    calls = iter(range(10**6))

    def failing(turn):
        if next(calls) == 60:
            raise ConnectionError

    player = pacbench.agent_player(counting(on_turn=failing))
    with pytest.raises(ConnectionError):
        pacbench.record(player, "run", **GAMES)
    assert digests(pacbench.record(player, "run", **GAMES)) == unbroken()
    dice = random.Random(0)
    sampler = pacbench.agent_player(lambda: lambda turn: dice.choice(turn.question["legal"]))
    for games in range(1, 12):
        assert len(pacbench.record(sampler, "sampled", seeds=range(games))) == games


@contextmanager
def hosted(make, how, **options):
    if how == "in Python":
        yield pacbench.agent_player(make)
        return
    with serving(ServedAgent(make), "127.0.0.1", 0, how == "served as chat") as url:
        yield pacbench.endpoint(url, agent=True, **options)


def first_way(turn):
    return turn.question.get("legal", [""])[0] or re.search(r"Go (\w+):", str(turn.messages))[1]


HOSTS = ["in Python", "served", "served as chat"]


@pytest.mark.parametrize("blank", ["", None, pacbench.ChatReply(" ")])
@pytest.mark.parametrize("how", HOSTS)
def test_after_a_blank_reply_an_agent_is_asked_again_but_not_told_the_news_twice(how, blank):
    seen = []

    def play(turn):
        seen.append((turn.number, bool(turn.events), turn.is_retry))
        is_blank = seen[-1] == (2, True, False)
        return blank if is_blank else pacbench.ChatReply(f"Answer: {first_way(turn)}", cost_usd=1)

    with hosted(lambda: play, how) as player:
        games = pacbench.record(player, "game.zst")
    assert games[0].digest == first_legal_ending(0)["digest"]
    assert games.to_dict()["cost_per_game_usd"] == games[0].decisions
    told = [each for each in seen if each[0]][:4]
    assert told == [(1, True, False), (2, True, False), (2, False, True), (3, True, False)]


@pytest.mark.parametrize("how", HOSTS[1:])
def test_a_turn_that_raised_comes_again_with_its_events(how):
    seen = []

    def play(turn):
        if turn.number == 2:
            seen.append(turn.events)
            assert turn.is_retry
        return first_way(turn)

    with hosted(lambda: play, how) as player:
        assert pacbench.record(player, "game.zst")[0].backups == 0
    assert seen[1] == seen[0] != []


@pytest.mark.parametrize("how", HOSTS)
def test_an_answered_first_turn_does_not_make_an_outage_the_agents_mistake(how, monkeypatch):
    monkeypatch.setattr("pacbench.players.blame.DEFAULT_OUTAGE_TIMEOUT", 0)
    monkeypatch.setattr("pacbench.players.blame._TRIES_FOR_A_BLANK", 2)
    with (
        hosted(lambda: lambda turn: "" if turn.number else first_way(turn), how, patience=0) as it,
        pytest.raises(pacbench.EndpointError),
    ):
        pacbench.record(it, "run", seeds=[0])
    (journal,) = Path("run").glob(".*journal")
    assert [line["outcome"] for line in lines_of(journal)[1:]] == ["answer"]


def test_an_agent_gets_its_prefill_and_its_reply_is_read_as_going_on_from_it():
    last_messages = []

    def play(turn):
        last_messages.append(turn.messages[-1])
        return f' "{turn.question["legal"][0]}"}}'

    player = pacbench.agent_player(lambda: play, prefill='{"move":')
    (game,) = pacbench.record(player, "game.zst")
    assert game.digest == first_legal_ending(0)["digest"]
    assert lines_of("game.zst")[0]["player"]["prefill"] == '{"move":'
    assert all(each == {"role": "assistant", "content": '{"move":'} for each in last_messages)


@pytest.mark.parametrize("how", HOSTS)
def test_a_sync_agent_may_run_an_event_loop_of_its_own(how):
    def play(turn):
        return asyncio.run(asyncio.sleep(0, first_way(turn)))

    with hosted(lambda: play, how, patience=0) as player:
        assert pacbench.record(player, "game.zst")[0].digest == first_legal_ending(0)["digest"]


def test_an_agent_is_let_go_once_its_game_is_over():
    alive, most = weakref.WeakSet(), []

    def make():
        play = counting(on_turn=lambda turn: most.append(len(alive)))()
        alive.add(play)
        return play

    pacbench.record(pacbench.agent_player(make), "run", seeds=range(5))
    pacbench.quiz(pacbench.agent_player(make), "quiz.jsonl", 8)
    assert max(most) <= 4


@posix_only
@pytest.mark.parametrize("parallel", [1, 2])
def test_an_agent_that_hangs_is_reported_and_ends_with_ctrl_c(parallel):
    script = (
        "import signal, time, pacbench, pacbench.players.player as player\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "player._RUN_ON_SECONDS = 0\n"
        "play = lambda turn: time.sleep(turn.number * 999) or turn.question['legal'][0]\n"
        "agent = pacbench.agent_player(lambda: play, model='mine')\n"
        f"pacbench.record(agent, 'run', deadline_ms=500, parallel={parallel})"
    )
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as job:
        try:
            assert job.stderr.readline().startswith(b"mine has not answered decision 1 of seed")
            job.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in job.communicate(timeout=60)[1]
        finally:
            job.kill()


@posix_only
@pytest.mark.slow
def test_ctrl_z_costs_an_agent_no_time_and_no_turn():
    script = (
        "import os, signal, pacbench\n"
        "def make():\n"
        "    def play(turn):\n"
        "        print(turn.number, flush=True)\n"
        "        turn.number == 3 and os.kill(os.getpid(), signal.SIGSTOP)\n"
        "        return turn.question['legal'][0]\n"
        "    return play\n"
        "agent = pacbench.agent_player(make)\n"
        "pacbench.record(agent, 'game.zst', deadline_ms=800, allow='changing-model')"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as job:
        os.waitpid(job.pid, os.WUNTRACED)
        threading.Timer(1.2, job.send_signal, [signal.SIGCONT]).start()
        turns = job.stdout.read().split()
    assert (turns.count(b"3"), pacbench.verify("game.zst").backups) == (1, 0)


def test_only_an_agents_requests_name_their_game_and_no_id_comes_twice(cli, serve):
    server = serve(lambda request: {request.body["legal"][0]: 1})
    unchecked = ("--allow", "changing-model")
    cli("record", server.url, "-o", "plain.zst", *unchecked).expect(0)
    plain = [request.body for request in server.requests]
    ids = []
    for out in ("one.zst", "two.zst"):
        server.requests.clear()
        cli("record", server.url, "-o", out, "--agent", *unchecked).expect(0)
        told = [request.body.pop("agent") for request in server.requests]
        assert [request.body for request in server.requests] == plain
        assert [each["warm_up"] for each in told[:4]] == [True, True, True, False]
        assert [each["turn"] for each in told[3:]] == list(range(len(plain) - 3))
        ids += {each["game"] for each in told}
    assert len(set(ids)) == len(ids) == 2 * (3 + 1)
    rows = map(json.loads, cli("export", "two.zst", "-o", "-").out.splitlines())
    assert [row["request"]["agent"]["events"] for row in rows] == [t["events"] for t in told[3:]]


@pytest.mark.parametrize("trouble", ["503", "410", "a new process"])
def test_an_outage_takes_back_no_move_even_if_the_memory_is_lost(trouble, serve):
    agent = remembering()

    def behaviour(request):
        if request.number != 20:
            return agent(request)
        if trouble != "a new process":
            return Response(status=int(trouble))
        server.close()
        threading.Timer(0.2, serve, [remembering()], {"port": server.port}).start()
        return None

    server = Server(behaviour)
    games = pacbench.record(pacbench.endpoint(server.url, agent=True), "run", **GAMES)
    server.close()
    is_lost = trouble != "503"
    assert digests(games)[is_lost:] == unbroken()[is_lost:]
    played, whole = (lines_of(f"{run}/seed-000.zst")[1:-1] for run in ("run", "unbroken"))
    handovers = [number for number, line in enumerate(played) if line.get("new_agent")]
    assert handovers == [17] * is_lost
    assert [line["state"] for line in played[:18]] == [line["state"] for line in whole[:18]]
    assert any("takes over at decision 17" in each for each in games.warnings) == is_lost


def test_a_new_agent_is_sent_a_new_game_and_a_stop_changes_none_of_that(cli, serve):
    agent = remembering()
    server = serve(lambda r: Response(status=410) if r.body["agent"]["turn"] == 9 else agent(r))
    record = ("record", server.url, "--agent", "--seeds", 0, "--clock", "paused")
    cli(*record, "-o", "whole.zst").expect(0)
    rows = map(json.loads, cli("export", "whole.zst", "-o", "-").out.splitlines())
    told = [row["request"]["agent"] for row in rows]
    assert [each["turn"] for each in told] == [number % 9 for number in range(len(told))]
    assert all(bool(each["events"]) == bool(each["turn"]) for each in told)
    cli(*record, "-o", "stopped.zst", "--max-cost", 0.17).expect(3)
    cli(*record, "-o", "stopped.zst").expect(0)
    assert pacbench.verify("stopped.zst") == pacbench.verify("whole.zst")


def test_a_server_that_keeps_no_memory_at_all_stops_the_job(cli, serve):
    agent = remembering()
    url = serve(lambda r: Response(status=410) if r.body["agent"]["turn"] else agent(r)).url
    cli("record", url, "--agent", "-o", "run").expect(3, err="must keep a memory for each game")


@pytest.mark.parametrize("is_chat", [False, True])
def test_a_served_agent_plays_as_it_does_in_python(cli, is_chat):
    def make():
        moves = []

        def play(turn):
            moves.extend(event for event in turn.events if event["kind"] == "move")
            text = turn.messages[-1]["content"] if is_chat else ""
            ways = [w for w in ("up", "left", "down", "right") if f"Go {w}:" in text]
            legal = ways or turn.question["legal"]
            return legal[len(moves) % len(legal)]

        return play

    here = pacbench.record(pacbench.agent_player(make), "here", **GAMES)
    with serving(ServedAgent(make), "127.0.0.1", 0, is_chat) as url:
        there = pacbench.record(pacbench.endpoint(url, agent=True), "there", **GAMES)
        cli("record", url, "-o", "plain").expect(3, err="record it with --agent")
        cli("audit", "here", url, "--fresh", 2).expect(0, out="Passed")
    assert digests(there) == digests(here)


@pytest.mark.slow
def test_an_audit_plays_whole_fresh_games_and_resumes(cli, serve):
    def greedy(request):
        routes = request.body["routes"]
        way = min(
            routes,
            key=lambda w: (bool(routes[w]["ghosts_in_corridor"]), routes[w]["nearest_pellet"]),
        )
        return {way: 1, "usage": {"cost": 0.01}}

    server = serve(greedy)
    cli("record", server.url, "--agent", "--view", "routes", "-o", "run", "--seeds", "0-9").expect(
        0
    )
    server.requests.clear()
    audit = ("audit", "run", server.url, "--fresh", 10, "--seed", 1, "--json")
    cli(*audit, "--max-cost", 3).expect(3, err="leads a new agent through")
    found = json.loads(cli(*audit).expect(0, err="Reused").out)
    assert (found["agreement"], found["fresh"]["games"], found["seed"]) == (None, 10, 1)
    assert all("agent" in request.body for request in server.requests)
    assert not any(Path(os.environ["XDG_STATE_HOME"]).rglob("*.zst"))
    server.behaviour = lambda request: {request.body["legal"][0]: 1}
    cli("audit", "run", server.url).expect(1, out="on 30 unseen seeds")
    cli("audit", "run", server.url, "--fresh", 10, "--keep", "--by", "ada").expect(1)
    assert pacbench.leaderboard(".").unranked[0].status == "contradicted"
    with pytest.raises(pacbench.UsageError, match="an agent played that run"):
        pacbench.audit("run", lambda question: "up")


def test_in_the_quiz_each_position_has_a_new_agent():
    made = []

    def make():
        made.append(turns := [])
        return lambda turn: turns.append(turn) or turn.question["legal"][0]

    pacbench.quiz(pacbench.agent_player(make), "quiz.jsonl", 8)
    assert [[(t.number, t.events) for t in turns] for turns in made[1:]] == [[(0, [])]] * (8 + 8)


def test_agents_have_tables_of_their_own(cli, replays):
    player = {"protocol": "odds", "model": None, "view": "full", "prompt": 1, "agent": True}
    relabel(replays / "slow", player=player)
    write_manifest(replays / "slow", "Slow", "alice")
    board = json.loads(cli("leaderboard", "--json").out)
    assert [(t["agent"], t["entries"]) for t in board["tables"]] == [
        (False, ["slower"]),
        (True, ["slow"]),
    ]
    assert [(row["rank"], row["agent"]) for row in board["entries"]] == [(1, False), (1, True)]
    for form in ("table", "markdown", "latex"):
        cli("leaderboard", "--format", form).expect(0, out="Among agents, arcade maze")


@pytest.mark.parametrize("player", ["bot:greedy", "hf/some/model", "ollama/qwen3"])
def test_a_player_with_no_memory_is_no_agent(cli, player):
    cli("record", player, "--agent", "-o", "run").expect(2, err="--agent is for")


@pytest.mark.slow
def test_an_agent_that_differs_only_late_in_a_game_gets_no_old_score():
    def steady(late):
        def play(turn):
            routes = turn.question["routes"]
            ways = sorted(
                routes,
                key=lambda w: (bool(routes[w]["ghosts_in_corridor"]), routes[w]["nearest_pellet"]),
            )
            return ways[late and turn.number >= 60]

        return pacbench.agent_player(lambda: play)

    assert max(game.decisions for game in pacbench.record(steady(False), "run", **GAMES)) > 70
    for reuse in (False, True):
        with pytest.raises(pacbench.ChangedModelError, match="another model's"):
            pacbench.record(steady(True), "run", reuse=reuse, **GAMES)


def test_one_odd_turn_needs_reuse_which_the_new_games_note():
    def odd_at(number):
        return pacbench.agent_player(
            lambda: lambda turn: turn.question["legal"][turn.number == number]
        )

    pacbench.record(odd_at(None), "run", seeds=[0])
    with pytest.raises(pacbench.ChangedModelError, match=r"may be chance.*reuse=True"):
        pacbench.record(odd_at(9), "run", seeds=[0, 1])
    assert pacbench.record(odd_at(9), "run", seeds=[0, 1], reuse=True).to_dict()["overrides"] == [
        "reuse"
    ]
    assert [lines_of(f"run/seed-00{n}.zst")[0].get("overrides") for n in (0, 1)] == [
        None,
        ["reuse"],
    ]


@pytest.mark.parametrize("how", HOSTS[::2])
@pytest.mark.parametrize(("context", "kept_turns"), [(3000, 999), (10**6, 999), (10**6, 5)])
def test_a_history_that_its_server_cuts_off_stops_the_job(how, context, kept_turns):
    def make():
        history = []

        def play(turn):
            history.append(len(str(turn.messages)) // 4)
            tokens = min(context, sum(history[-kept_turns:]))
            return pacbench.ChatReply(first_way(turn), tokens_in=tokens, tokens_out=1)

        return play

    with hosted(make, how) as player:
        if context == 3000:
            with pytest.raises(pacbench.EndpointError, match="seems to cut off its history"):
                pacbench.record(player, "game.zst", clock="paused")
        allow = ["cut-history"] * (context == 3000)
        assert (
            pacbench.record(player, "game.zst", clock="paused", allow=allow).to_dict()["overrides"]
            == allow
        )
