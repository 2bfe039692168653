import dataclasses
import json

import pytest
from playing import KNOWN, ODDS_PLAYER, STANDARD, as_text, cycling, lines_of, play

from pacbench import rulebook
from pacbench.questions import prompts
from pacbench.referee import new_referee
from pacbench.replay.verification import verify_bytes


@pytest.mark.parametrize(
    "player",
    [
        {"protocol": "bot"},
        ODDS_PLAYER,
        {"later": {"a": [1]}, "empty": None, "protocol": "chat", "prefill": 5, "parameters": "x"},
    ],
)
def test_a_header_keeps_its_content(player):
    lines = lines_of(KNOWN / "all-timeouts.jsonl")
    lines[0]["player"] = player
    rewritten = lines_of(verify_bytes(as_text(lines)).to_bytes())[0]["player"]
    assert list(rewritten.items()) == list(player.items())


def test_a_player_cannot_be_changed():
    with pytest.raises(dataclasses.FrozenInstanceError):
        STANDARD.player.model = "another"


def test_a_replay_is_played_by_the_rules_that_it_names(monkeypatch):
    def two_lives(seed, clock, deadline_ms):
        referee = new_referee(seed, clock, deadline_ms)
        referee.game.lives = 2
        return referee

    monkeypatch.setitem(rulebook.REFEREES, "short-1", two_lives)
    short, classic = (
        play(0, cycling(1500), STANDARD._replace(rules=rules)) for rules in ("short-1", "classic-1")
    )
    assert short.ending.ticks < classic.ending.ticks
    assert verify_bytes(short.to_bytes()).ending == short.ending
    assert verify_bytes(classic.to_bytes()).ending == classic.ending


def test_a_run_is_exported_in_the_prompt_that_it_names(cli, monkeypatch, tmp_path):
    newer = prompts.PROMPTS[1]._replace(chat=lambda game, view: "Newer words")
    monkeypatch.setitem(prompts.PROMPTS, 9, newer)
    for prompt, opening in [(1, "You steer Pac-Man"), (9, "Newer words")]:
        lines = lines_of(KNOWN / "test-player-700ms.jsonl")
        lines[0]["player"] = {"protocol": "chat", "prompt": prompt}
        (tmp_path / "game.jsonl").write_bytes(as_text(lines))
        row = json.loads(cli("export", "game.jsonl", "-o", "-").out.splitlines()[0])
        assert row["messages"][0]["content"].startswith(opening)
