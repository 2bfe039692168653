"""`hf/`, on tiny models with random weights that are built here. Nothing is downloaded."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from playing import lines_of
from tiny_models import plain_odds, save, transformers

import pacbench

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("kind", "wrapping"),
    [("chat", "user:\n{}</s>assistant:\n"), ("base", "{}\nAnswer:"), ("seq2seq", "{}")],
)
def test_the_odds_are_the_likelihoods_of_the_legal_directions(cli, kind, wrapping):
    network, words = save(kind)
    cli("record", f"hf/{kind}", "--view", "maze", "--clock", "paused", "-o", "game.zst").expect(0)
    header, *decisions, ending = lines_of("game.zst")
    assert (header["player"]["model"], header["player"]["revision"][:7]) == (kind, "sha256:")
    assert ending["backups"] == 0
    game = pacbench.Game(0, clock="paused")
    for decision in decisions[:4]:
        text = wrapping.format(game.messages(view="maze")[0]["content"])
        expected = plain_odds(network, words, text, game.question()["legal"])
        assert decision["odds"] == pytest.approx(expected, rel=1e-2)
        game.answer(decision["move"])


def test_the_fixed_start_is_read_once(monkeypatch):
    save("chat")
    forward, lengths = transformers.LlamaForCausalLM.forward, []

    def counting(self, input_ids, **others):
        lengths.append(input_ids.shape[1])
        return forward(self, input_ids, **others)

    monkeypatch.setattr(transformers.LlamaForCausalLM, "forward", counting)
    pacbench.quiz("hf/chat", "q.jsonl", 8, view="routes")
    last_read = [length for length in lengths if length > 20][-1]
    assert last_read < lines_of("q.jsonl")[-1]["tokens_in"] - 60


def test_it_is_audited_and_other_weights_are_neither_passed_nor_mixed_in(cli):
    save("chat")
    record = ["record", "hf/./chat", "--view", "routes", "--clock", "paused", "-o", "replays/a"]
    cli(*record, "--seeds", 0).expect(0)
    (row,) = json.loads(cli("leaderboard", "--json").out)["unranked"]
    assert (row["kind"], row["reason"]) == ("model", "missing seeds 1-99")
    cli("audit", "replays/a", "hf/chat", "--sample", 10).expect(0, out="Passed")
    save("chat", seed=1)
    cli("audit", "replays/a", "hf/chat", "--sample", 20).expect(1)
    cli(*record, "--seeds", "0-1").expect(1, err="the earlier answers are from revision sha256:")


def test_a_vision_model_is_given_the_picture(cli):
    save("vision")
    cli("quiz", "hf/vision", "--view", "image", "--questions", 4, "-o", "seen.jsonl").expect(0)
    template = "$goal"  # The same words each time, so only the picture can move the odds.
    player = pacbench.hf_player("vision", view="image", prompt=template)
    pacbench.quiz(player, "alike.jsonl", 12)
    all_four = [
        line["odds"]["up"] for line in lines_of("alike.jsonl")[1:] if len(line["odds"]) == 4
    ]
    assert len(set(all_four)) == len(all_four) > 1
    cli("quiz", "hf/vision", "--view", "maze", "--questions", 4, "-o", "text.jsonl").expect(0)


@pytest.mark.parametrize(
    ("kind", "flags", "code", "message"),
    [
        ("chat", ["--view", "image"], 3, "chat takes no pictures: use --view maze"),
        ("chat", ["--prompt", 2, "--max-tokens", 3], 3, "Try --prompt 1 or a higher --max-tokens"),
        ("chat", ["--system", "long " * 5000], 3, "the model reads 4,096 at most"),
        ("classifier", [], 3, "lacks weights that a language model needs"),
        ("chat", ["--stream"], 2, "--stream is for endpoints"),
        ("chat", ["--extra-body", '{"chat_template_kwargs": {"chat_template": "x"}}'], 2, "only"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_work_is_refused_with_the_reason(cli, kind, flags, code, message):
    save(kind)
    cli("record", f"hf/{kind}", *flags, "-o", "run").expect(code, err=message)
    assert not Path("run").exists()


def test_a_models_own_code_is_never_run(cli):
    Path("custom").mkdir()
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "own.Config"}}
    Path("custom/config.json").write_text(json.dumps(config))
    Path("custom/own.py").write_text("open('ran', 'w')")
    cli("record", "hf/custom", "-o", "run").expect(
        3, err="code of its own, which pacbench never runs"
    )
    assert not Path("ran").exists()
    cli("record", "hf/./nowhere", "-o", "run").expect(2, err="neither a folder")


def test_without_the_extra_it_says_what_to_install():
    code = "import sys; sys.modules['torch'] = None; from pacbench.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", code, "record", "hf/a/b", "-o", "run"], capture_output=True
    )
    assert (done.returncode, b'pip install ".[hf]"' in done.stderr) == (2, True)
