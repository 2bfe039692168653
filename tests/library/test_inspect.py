"""The Inspect tasks, through Inspect's real runner."""

import json
import re
from pathlib import Path

import pytest
from playing import first_legal_ending, lines_of, relabel
from processes import run_module
from remembering import chat_server
from servers import Response, except_at
from writers import completion, writer

import pacbench

pytestmark = pytest.mark.slow

USAGE = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 105}


def first_way(messages):
    return re.search(r"Go (\w+): ", messages[-1]["content"])[1]


def evaluate(server, task, *flags):
    """The log of `inspect eval`, against a chat server on loopback."""
    pytest.importorskip("inspect_ai")  # Once, for all the processes.
    options = ["--model", "openai-api/local/m", "--log-format", "json", "--display", "none"]
    own = {"LOCAL_BASE_URL": f"{server.url}/v1", "LOCAL_API_KEY": "none", "XDG_DATA_HOME": "data"}
    task = task if task.endswith(".py") else f"pacbench/{task}"
    run_module("inspect_ai", ["eval", task, *flags, *options], own)
    logs = sorted(Path("logs").glob("*_*.json"))
    return json.loads(logs[-1].read_text())


def metrics(log):
    scores = log["results"]["scores"]
    return {(s["name"], name): m["value"] for s in scores for name, m in s["metrics"].items()}


def test_games_are_scored_from_replays_that_verify(cli, serve):
    model = writer("{Other} is bad.\nAnswer: {way}", usage=USAGE)
    troubles = {4: Response(status=503), 9: completion("")}
    server = serve(lambda request: troubles.get(request.number) or model(request))
    wording = ["-T", "prompt=2", "-T", "system=Be brave, and get 1,000."]
    log = evaluate(server, "games", "-T", "seeds=0-1,5", "--epochs", 2, *wording)
    scores = [first_legal_ending(seed)["score"] for seed in (0, 1, 5)]
    assert metrics(log)["points", "mean"] == pytest.approx(sum(scores) / 3)
    assert metrics(log)["backup_rate", "mean"] == 0
    (folder,) = Path("runs/inspect").iterdir()
    cli("verify", folder).expect(0, out="6 replays verified")
    cli("review", folder, "--sample", 1).expect(0)
    header, first, *_ = lines_of(folder / "seed-000.zst")
    assert (header["clock"], header["player"]["model"]) == ("paused", "openai-api/local/m")
    assert (first["tokens_in"], first["said"].split()[-1]) == (100, first["move"])
    expected = pacbench.Game(0).messages(prompt=2, system="Be brave, and get 1,000.")
    assert expected in [request.body["messages"] for request in server.requests]


@pytest.mark.parametrize("trouble", ["a 401", "a token limit", "an older game"])
def test_a_game_that_was_not_played_out_gets_no_score(serve, trouble):
    broken = range(5, 999) if trouble == "a 401" else ()
    server = serve(except_at(broken, lambda _: Response(status=401), writer(usage=USAGE)))
    if trouble == "an older game":
        pacbench.record("bot:greedy", "mine", seeds=[0])
    limit = ["--token-limit", 500] if trouble == "a token limit" else []
    log = evaluate(server, "games", "-T", "seeds=0", "-T", "out=mine", *limit)
    values = [score["value"] for score in (log["samples"][0].get("scores") or {}).values()]
    assert log["status"] == "error"
    assert [value for value in values if value is not None and value == value] == []
    assert Path("mine/seed-000.zst").exists() == (trouble == "an older game")


def test_the_quiz_gives_the_accuracy_that_pacbench_gives(serve):
    log = evaluate(serve(writer(usage=USAGE)), "quiz", "-T", "questions=22")
    own = pacbench.quiz(pacbench.chat_player(first_way), "own.jsonl", 22)
    assert metrics(log)["right_move", "mark"] == pytest.approx(own.accuracy)
    assert metrics(log)["right_move", "trap"] == pytest.approx(own.skills["trap"].rate)


def test_a_picture_under_wild_rules_reaches_the_model_with_a_template(serve):
    Path("mine.txt").write_text("Look, and go? $legal")
    server = serve(writer(usage=USAGE))
    evaluate(
        server,
        "games",
        "-T",
        "seeds=0",
        "-T",
        "out=mine",
        *(f"-T{each}" for each in ("view=image", "rules=wild-1", "prompt=mine.txt")),
    )
    game = pacbench.Game(0, rules="wild-1")
    picture, text = game.messages(view="image", prompt="Look, and go? $legal")[0]["content"]
    sent = server.requests[0].body["messages"][0]["content"]
    assert (sent[0]["image_url"]["url"], sent[1]) == (picture["image_url"]["url"], text)
    assert lines_of("mine/seed-000.zst")[0]["rules"] == "wild-1"


@pytest.mark.parametrize("typed", ["Rules: avoid ghosts, then eat", "Mind ghost #1,always"])
def test_the_header_has_what_the_model_was_really_told(serve, typed):
    server = serve(writer(usage=USAGE))
    own = ["--system-message", "Be calm.", "--reasoning-effort", "low"]
    evaluate(server, "games", "-T", "seeds=0", "-T", "out=mine", "-T", f'system="{typed}"', *own)
    *systems, _ = server.requests[0].body["messages"]
    player = lines_of("mine/seed-000.zst")[0]["player"]
    assert "\n\n".join(each["content"] for each in systems) == f"Be calm.\n\n{typed}"
    assert (player["system"], player["think"]) == (f"Be calm.\n\n{typed}", "low")


@pytest.mark.parametrize(
    "typed", ["Rules: avoid ghosts", "[calm, brave]", "Rule #1 is to eat", "Be\ncalm", "no"]
)
def test_a_system_prompt_that_yaml_changes_is_refused(serve, capfd, typed):
    server = serve(writer(usage=USAGE))
    with pytest.raises(IndexError):  # It writes no log.
        evaluate(server, "games", "-T", f"system={typed}")
    assert "quote it twice" in " ".join("".join(capfd.readouterr()).split())
    assert server.requests == []


def test_options_that_the_header_would_lack_are_refused(serve):
    Path("mine.py").write_text(
        "from inspect_ai import task, task_with\n"
        "from inspect_ai.model import GenerateConfig\n"
        "from pacbench.inspect_tasks import games\n"
        "@task\n"
        "def calm():\n"
        "    return task_with(games(0, 'mine'), config=GenerateConfig(system_message='Be calm.'))"
    )
    log = evaluate(serve(writer(usage=USAGE)), "mine.py")
    assert "cannot record `system_message`" in log["error"]["message"]
    assert not list(Path().rglob("*.zst"))


@pytest.mark.parametrize(("flags", "wording"), [([], 2), (["-T", "wording=1"], 1)])
def test_the_quiz_asks_in_its_wording_and_no_retry_can_mix_two(serve, flags, wording):
    server = serve(writer(usage=USAGE))
    log = evaluate(server, "quiz", "-T", "questions=4", *flags)
    asked = [request.body["messages"] for request in server.requests]
    assert all(game.messages(wording=wording) in asked for game in pacbench.positions(4))
    assert {"wording-2" in sample["id"] for sample in log["samples"]} == {wording == 2}


def test_the_models_temperature_and_a_memory_are_in_the_header(serve):
    server = serve(chat_server())
    flags = (
        "-T",
        "out=run",
        "-T",
        "memory=history",
        "-T",
        "view=fog",
        "--temperature",
        "0.5",
        "--top-p",
        "0.9",
    )
    evaluate(server, "games", "-T", "seeds=0", *flags)
    player = lines_of("run/seed-000.zst")[0]["player"]
    assert (player["temperature"], player["memory"]) == (0.5, "history")
    assert [each["role"] for each in server.requests[1].body["messages"]] == [
        "user",
        "assistant",
        "user",
    ]
    assert player.pop("extra_body") == {"top_p": 0.9}
    del player["temperature"]  # As an earlier release wrote it.
    relabel(Path("run"), player=player)
    evaluate(server, "games", "-T", "seeds=1", *flags)
    assert lines_of("run/seed-001.zst")[0]["player"] == player
