import dataclasses
import json

import pytest
from playing import KNOWN, ODDS_PLAYER, STANDARD, as_text, lines_of

from pacbench.game.replay.verification import verify_bytes
from pacbench.prompts.questions import prompts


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


def test_a_run_is_exported_in_the_prompt_that_it_names(cli, monkeypatch, tmp_path):
    newer = prompts.PROMPTS[1]._replace(question="Newer words")
    monkeypatch.setitem(prompts.PROMPTS, 9, newer)
    for prompt, question in [(1, "Answer with one word"), (9, "Newer words")]:
        lines = lines_of(KNOWN / "test-player-700ms.jsonl")
        lines[0]["player"] = {"protocol": "chat", "prompt": prompt}
        (tmp_path / "game.jsonl").write_bytes(as_text(lines))
        row = json.loads(cli("export", "game.jsonl", "-o", "-").out.splitlines()[0])
        assert question in row["messages"][0]["content"].splitlines()[-1]
