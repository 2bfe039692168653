"""A run with a memory resumes, is audited, exported and ranked from its decisions alone."""

import json
from functools import partial
from itertools import pairwise

import pytest
from playing import ROOT, cycling, lines_of, play, rewrite, settings_of, write_games, write_manifest
from remembering import chat_server, legal_in, note_in, reply_to
from writers import CHAT

import pacbench
from pacbench.game.replay.batch import summarise_bytes
from pacbench.jobs.suite.reading import read_suite
from pacbench.players.bots import bot

MEMORIES = ["history", "notes"]
record = partial(pacbench.record, rules="wild-1", clock="paused")


def remembering(memory, function=reply_to, **more):
    return pacbench.chat_player(function, model="m", memory=memory, view="fog", **more)


@pytest.mark.parametrize("memory", MEMORIES)
def test_a_resume_goes_on_in_the_middle_of_a_game_to_the_same_end(memory, capsys):
    whole, calls = record(remembering(memory), "whole.zst"), []

    def breaks(messages):
        calls.append(messages)
        if len(calls) == 18:
            raise KeyError("killed")
        return reply_to(messages)

    with pytest.raises(KeyError):
        record(remembering(memory, breaks), "game.zst")
    resumed = record(remembering(memory), "game.zst", verbose=True)
    assert "Resuming 1 game after 1" in capsys.readouterr().err
    assert list(resumed) == list(whole)
    notes = [[each.get("notes") for each in lines_of(file)] for file in ("game.zst", "whole.zst")]
    assert notes[0] == notes[1]
    with pytest.raises(pacbench.PacbenchError, match="memory"):
        record(remembering("none", prompt=3 if memory == "notes" else 1), "game.zst")


def test_an_audit_asks_single_questions_with_their_history(serve):
    record(remembering("history"), "run", seeds=range(2))
    found = pacbench.audit("run", serve(chat_server()).url + CHAT, sample=30)
    assert (found.verdict, found.agreement.agreed, found.fresh) == ("passed", 30, None)
    forgetful = pacbench.chat_player(lambda messages: reply_to(messages[-1:]))
    assert pacbench.audit("run", forgetful, sample=60).verdict == "failed"
    for player in (
        "bot:flood",
        lambda question: "up",
        pacbench.endpoint("http://[::1]:1", protocol="odds"),
    ):
        with pytest.raises(pacbench.UsageError, match="audit it with a language model"):
            pacbench.audit("run", player)


def test_forged_notes_agree_with_every_move_but_fail_on_fresh_games():
    def obedient(messages):
        legal, advice = legal_in(messages), note_in(messages)
        return json.dumps({"notes": "", "move": advice if advice in legal else legal[0]})

    def forge(lines):
        lines[0]["player"] = remembering("notes").info.header()
        for decision, following in pairwise(lines[1:-1]):
            decision["notes"] = following["move"]

    run = record("bot:flood", "run", seeds=range(12)).path
    for file in run.glob("*.zst"):
        rewrite(file, forge)
    found = pacbench.audit("run", pacbench.chat_player(obedient), sample=20, min_agreement=0.9)
    assert found.agreement.agreed >= 19
    assert (found.verdict, found.fresh.fresh.games) == ("failed", 30)
    assert any("wrote the recorded notes" in gap for gap in found.untested)


@pytest.mark.parametrize(("memory", "prompt"), [("history", 1), ("notes", 2), ("notes", 3)])
def test_an_export_holds_what_was_sent_and_a_reply_that_means_the_same(cli, memory, prompt):
    asked = []

    def model(messages):
        asked.append(messages)
        return reply_to(messages)

    record(remembering(memory, model, prompt=prompt), "run", seeds=[1000])
    rows = [json.loads(line) for line in cli("export", "run", "-o", "-").out.splitlines()]
    for row in rows:
        assert row["messages"][:-1] == row["request"]["messages"] in asked
        assert row["messages"][-1]["content"] == reply_to(row["messages"][:-1]).removeprefix(
            "Hmm. "
        )
    plain = cli("export", "run", "-o", "-", "--memory", "none", "--prompt", "1").out.splitlines()
    assert [len(json.loads(line)["messages"]) for line in plain] == [2] * len(rows)


def test_a_bots_games_export_with_a_history_but_have_no_notes(cli):
    record("bot:greedy", "run", seeds=[1000])
    export = ("export", "run", "-o", "-", "--messages-only", "--memory")
    assert len(json.loads(cli(*export, "history").out.splitlines()[8])["messages"]) == 18
    cli(*export, "notes", "--prompt", "3").expect(2, err="have no notes")


def test_an_entry_with_a_memory_stands_among_the_agents_and_is_not_assisted(tmp_path):
    for name, more in {"plain": {}, "history": {"memory": "history"}}.items():
        settings = settings_of(protocol="chat", view="fog", **more)
        folder = write_games(tmp_path / name, range(100), cycling(len(name) * 100), settings)
        write_manifest(folder, name.title(), "someone")
    board = pacbench.leaderboard(tmp_path)
    rows = {(each.id, each.rank, each.shown, each.agent, each.memory) for each in board.entries}
    assert rows == {("plain", 1, "fog", False, None), ("history", 1, "fog", True, "history")}
    assert not any(each.assisted for each in board.entries)
    assert "History (with history, self-reported)" in board.text("markdown")


def test_the_gate_does_not_take_long_notes_for_unknown_fields():
    def ask(referee):
        reply = bot("flood")(referee)
        reply.notes = '"' * 2000
        return reply

    replay = play(1000, ask, settings_of(protocol="chat", prompt=3, memory="notes"))
    assert summarise_bytes(replay.to_bytes()).excess is None


def test_the_example_suite_has_each_memory_with_fog_and_without():
    cells = read_suite(ROOT / "examples" / "memory.toml").cells
    models = [cell.player.info for cell in cells if cell.player.info.protocol != "bot"]
    assert {(each.memory, each.view) for each in models} == {
        (memory, view) for memory in (None, *MEMORIES) for view in ("maze", "fog")
    }
    assert len({(each.model, each.prompt) for each in models}) == 1


def test_a_suites_memory_is_for_its_models_and_names_their_rows(tmp_path):
    (tmp_path / "suite.toml").write_text(
        'memory = "notes"\nplayers = ["bot:flood", "vllm/m", {player = "vllm/m", memory = "none"}]'
    )
    rows = {cell.row: cell.player.info.memory for cell in read_suite(tmp_path / "suite.toml").cells}
    assert rows == {"bot:flood": None, "vllm/m with notes": "notes", "vllm/m": None}
