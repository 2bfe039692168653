"""Every kind of player, from Python."""

import asyncio
import os
import re
import signal
import subprocess
import sys
import threading
import time
import zlib
from pathlib import Path

import pytest
from playing import first_legal_ending, lines_of, posix_only
from servers import WARM_UP, first_legal
from writers import CHAT, completion

import pacbench
from pacbench.players.serving import serving

STYLES = ["{way}", "<think>Hmm.</think>Answer: {way}", "Not {way}.", "Go {way}!", "Answer: north"]


def first_way(messages):
    return re.search(r"Go (\w+): ", messages[-1]["content"])[1]


def last_way(messages):
    return re.findall(r"Go (\w+): ", messages[-1]["content"])[-1]


def moody(messages):
    """Often unreadable, and for long stretches once it has points, but always the same."""
    text = messages[-1]["content"]
    if re.search(r"Score: [2-9]\d\d\.", text):
        return "No idea."
    return STYLES[zlib.crc32(text.encode()) % len(STYLES)].format(way=first_way(messages))


async def moody_async(messages):
    await asyncio.sleep(0)
    return moody(messages)


def decisions(path):
    unlike = ("latency_ms", "served_by")
    return [{k: v for k, v in line.items() if k not in unlike} for line in lines_of(path)[1:]]


def test_a_chat_function_plays_the_same_games_however_it_is_reached(serve):
    settings = {"prompt": 2, "system": "Be brave."}
    server = serve(lambda request: completion(moody(request.body["messages"])))
    with serving(lambda r: moody_async(r["messages"]), "127.0.0.1", 0, True) as url:
        ways = {
            "sync": (pacbench.chat_player(moody, **settings), 1),
            "threads": (pacbench.chat_player(moody, **settings), 2),
            "async": (pacbench.chat_player(moody_async, **settings), 2),
            "lambda": (pacbench.chat_player(lambda asked: moody_async(asked), **settings), 1),
            "http": (pacbench.endpoint(server.url + CHAT, **settings), 2),
            "served": (pacbench.endpoint(url, **settings), 1),
        }
        for name, (player, parallel) in ways.items():
            pacbench.record(player, name, seeds=[0, 1], parallel=parallel, clock="paused")
    for seed in (0, 1):
        game = pacbench.Game(seed, clock="paused")
        while not game.over:
            game.reply(moody(game.messages(**settings)))
        game.save(f"stepped-{seed}.zst")
        stepped = decisions(f"stepped-{seed}.zst")
        assert "invalid " * 11 in " ".join(line.get("outcome", "") for line in stepped)
        for name in ways:
            assert decisions(f"{name}/seed-00{seed}.zst") == stepped, name


def test_a_late_or_cut_off_reply_gets_the_backup_move():
    for arguments, options in [(["right", 2001], {}), (["Go right"], {"cut_off": True})]:
        assert pacbench.Game(0).reply(*arguments, **options) == "left"
    assert pacbench.Game(0).reply("Go right") == "right"


def test_every_job_works_inside_a_running_loop(serve):
    url, loops = serve(first_legal).url, set()

    async def model(messages):
        loops.add(asyncio.get_running_loop())
        return first_way(messages)

    async def cell():
        for name, player in {"chat": pacbench.chat_player(model), "http": url}.items():
            (game,) = games = pacbench.record(player, name, seeds=[0], clock="paused")
            assert game.score == first_legal_ending(0)["score"]
            assert pacbench.quiz(player, f"{name}.jsonl", 4).invalid == 0
            assert pacbench.audit(games, player, sample=5).verdict == "passed"
        assert len(loops) == 1, "an async client works on one loop only"
        loops.clear()
        await pacbench.record_async(pacbench.chat_player(model), "own.zst")
        assert loops == {asyncio.get_running_loop()}

    asyncio.run(cell())


def test_a_plain_function_is_called_as_its_owner_would_call_it():
    threads = []

    async def inner(question):
        return question["legal"][0]

    def outer(question):
        threads.append(threading.current_thread())
        return asyncio.run(inner(question))  # This fails inside a running loop.

    results = pacbench.record(outer, "run", seeds=[0], clock="paused")
    assert isinstance(results, list)
    assert set(threads) == {threading.current_thread()}
    assert pacbench.record(inner, "async", seeds=[0], clock="paused") == results
    assert pacbench.record(outer, "none", seeds=[]) == []


def failing_after(calls, answer, error=KeyError):
    def player(asked):
        if player.calls == calls:
            raise error("mine")
        player.calls += 1
        return answer(asked)

    player.calls = 0
    return player


@pytest.mark.parametrize("error", [KeyError, StopIteration, KeyboardInterrupt])
def test_a_plain_function_keeps_its_unfinished_game(error):
    def way(question):
        return question["legal"][0]

    with pytest.raises(error, match="mine"):
        pacbench.record(failing_after(12, way, error), "run", seeds=[0], clock="paused")
    assert len(lines_of(*Path("run").glob(".*"))) == 1 + 12
    again = failing_after(None, way)
    (game,) = pacbench.record(again, "run", seeds=[0], clock="paused")
    assert (game.digest, again.calls) == (first_legal_ending(0)["digest"], 2 * game.decisions)
    assert not list(Path("run").glob(".*"))


def test_a_function_that_exits_among_parallel_games_comes_through():
    with pytest.raises(SystemExit, match="mine"):
        pacbench.record(
            pacbench.chat_player(failing_after(9, first_way, SystemExit)), "run", parallel=3
        )


def test_an_edited_function_does_not_inherit_the_old_ones_moves():
    with pytest.raises(KeyError):
        pacbench.record(failing_after(12, lambda asked: asked["legal"][-1]), "run", seeds=[0])
    (game,) = pacbench.record(
        failing_after(None, lambda asked: asked["legal"][0]), "run", seeds=[0]
    )
    assert game.digest == first_legal_ending(0)["digest"]


def test_another_checkpoint_is_not_mixed_into_a_chat_functions_run():
    pacbench.record(pacbench.chat_player(first_way, model="m"), "run", seeds=[0])
    with pytest.raises(pacbench.ChangedModelError, match="another `out`"):
        pacbench.record(pacbench.chat_player(last_way, model="m"), "run", seeds=[0, 1])


def test_a_chat_function_has_a_budget_and_resumes():
    def priced(messages):
        return pacbench.ChatReply(first_way(messages), tokens_in=1000, tokens_out=0)

    model = failing_after(None, priced)
    player = pacbench.chat_player(model, price=(1000, 0))
    with pytest.raises(pacbench.BudgetError, match="`max_cost` is 10") as stop:
        pacbench.record(player, "run", seeds=[0], max_cost=10)
    assert "Kept 5 answers" in stop.value.__notes__[0]
    games = pacbench.record(player, "run", seeds=[0])
    assert model.calls == 2 * (WARM_UP + 2) + 5 + 2 * games[0].decisions
    assert games.to_dict()["cost_per_game_usd"] == games[0].decisions
    assert pacbench.forecast(player, questions=100).cost_usd == (50, 200)
    for unpriced in (pacbench.chat_player(first_way), lambda question: "left"):
        with pytest.raises(pacbench.UsageError, match="no price is known"):
            pacbench.record(unpriced, "other", max_cost=1)


def test_a_chat_function_that_gives_no_move_or_no_text_is_told_so():
    with pytest.raises(
        pacbench.EndpointError, match=r"no usable answer to the warm-up.*`prompt=2`"
    ):
        pacbench.record(pacbench.chat_player(lambda messages: None), "run")
    with pytest.raises(TypeError, match="not dict"):
        pacbench.record(pacbench.chat_player(lambda messages: {"content": "left"}), "run")


def test_a_run_is_audited_in_its_own_words(serve):
    run = pacbench.record(
        pacbench.chat_player(first_way, prompt=2, view="routes"), "run", seeds=[0]
    )
    asked = []

    def live(messages):
        asked.append(messages[-1]["content"])
        return first_way(messages)

    url = serve(lambda request: completion(live(request.body["messages"]))).url + CHAT
    for player in (pacbench.chat_player(live), url):
        assert pacbench.audit(run, player, sample=5).verdict == "passed"
    assert all("Answer: WORD" in text and "Legend" not in text for text in asked)
    assert pacbench.audit(run, pacbench.chat_player(last_way)).verdict == "failed"


def test_a_key_given_directly_is_sent_and_never_shown(serve):
    server = serve(first_legal)
    player = pacbench.endpoint(server.url, api_key="sk-MARKER-0123456789")
    games = pacbench.record(player, "game.zst")
    assert server.requests[0].headers["Authorization"] == "Bearer sk-MARKER-0123456789"
    assert "MARKER" not in f"{player} {vars(player)} {games.to_dict()}"


NOTEBOOK = """
import asyncio, signal, pacbench

async def model(messages):
    model.calls += 1
    if model.calls == 13:
        print("stuck", flush=True)
        await asyncio.sleep(60)
    return pacbench.read_reply(messages[-1]["content"].split("word: ")[1].split()[0])

def run():
    try:
        pacbench.record(pacbench.chat_player(model), "run", seeds=[0], verbose=True)
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        pacbench.record(pacbench.chat_player(model), "run", seeds=[0], verbose=True)

async def cell():
    run()

model.calls = 0
signal.signal(signal.SIGINT, signal.default_int_handler)
"""


@posix_only
@pytest.mark.parametrize("start", ["run()", "asyncio.new_event_loop().run_until_complete(cell())"])
@pytest.mark.parametrize("presses", [1, 2])
def test_an_interrupted_call_says_what_it_kept_and_resumes_in_the_same_process(start, presses):
    command, pipe = [sys.executable, "-c", NOTEBOOK + start], subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as process:
        process.stdout.readline()
        for _ in range(presses):
            os.kill(process.pid, signal.SIGINT)
            time.sleep(0.0002)  # Or the system would merge the two.
        said = process.communicate(timeout=60)[1]
    assert process.returncode == 0, said
    assert "Kept 9 answers of games under way in run. Run the same call" in said
    assert "Resuming 1 game after 9 answers" in said


def test_a_run_that_will_outgrow_an_entry_is_warned_of_once(caplog):
    def thinker(messages):
        return pacbench.ChatReply(messages[0]["content"].split()[-1], thought="Hm. " * 25_000)

    player = pacbench.chat_player(thinker, keep_thoughts=100_000)
    pacbench.record(player, "run", seeds=range(3), clock="paused")
    (warning,) = [each for each in caplog.messages if "an entry may have 150 MB" in each]
    assert "lower `keep_thoughts`" in warning
