"""LoRA adapters, tokenizers from elsewhere and dtypes: what loads, and what the header pins."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playing import lines_of
from tiny_models import Library, plain_odds, save

import pacbench

pytestmark = pytest.mark.slow
peft = Library("peft")

GAME = ["--view", "routes", "--clock", "paused"]


def save_adapter(base="chat", more_tokens=(), **settings):
    network, words = save("chat")
    if more_tokens:
        words.add_tokens(list(more_tokens))
        network.resize_token_embeddings(len(words), mean_resizing=False)
        words.save_pretrained("adapter")
    settings = {"target_modules": ["q_proj", "v_proj"], "init_lora_weights": False} | settings
    tuned = peft.get_peft_model(network, peft.LoraConfig(**settings))
    tuned.peft_config["default"].base_model_name_or_path = base
    tuned.save_pretrained("adapter", save_embedding_layers=bool(more_tokens))
    return tuned.eval(), words


def first_odds(network, words):
    game = pacbench.Game(0, clock="paused")
    text = f"user:\n{game.messages(view='routes')[0]['content']}</s>assistant:\n"
    return pytest.approx(plain_odds(network, words, text, game.question()["legal"]), rel=1e-2)


@pytest.mark.parametrize(
    "settings",
    [{}, {"use_dora": True}, {"modules_to_save": ["lm_head"]}, {"more_tokens": ["Pac-Man"]}],
    ids=str,
)
def test_an_adapter_plays_as_peft_runs_it(cli, settings):
    tuned, words = save_adapter(**settings)
    cli("record", "hf/adapter", *GAME, "-o", "game.zst").expect(0, err="an adapter on chat")
    header, first, *_ = lines_of("game.zst")
    assert first["odds"] == first_odds(tuned, words)
    player = header["player"]
    assert (player["model"], player["base"]) == ("adapter", "chat")
    assert player["revision"][:7] == player["base_revision"][:7] == "sha256:"


def test_another_base_is_neither_mixed_in_nor_passed(cli):
    save_adapter()
    cli("record", "hf/adapter", *GAME, "--seeds", 0, "-o", "run").expect(0)
    cli("audit", "run", "hf/adapter", "--sample", 10).expect(0)
    save("chat", seed=1)
    cli("record", "hf/adapter", *GAME, "--seeds", 1, "-o", "run").expect(1, err="from a base at")
    cli("audit", "run", "hf/adapter", "--sample", 20).expect(1)


def test_a_base_that_was_on_another_machine_can_be_named(cli):
    save_adapter(base="/content/drive/model")
    cli("record", "hf/adapter", *GAME, "-o", "a.zst").expect(3, err="Name the base with --base")
    cli("record", "hf/adapter", "--base", "chat", *GAME, "-o", "a.zst").expect(0)
    cli("record", "hf/chat", "--base", "chat", "-o", "b.zst").expect(2, err="is for an adapter")
    cli("record", "bot:greedy", "--base", "chat", "-o", "b.zst").expect(2, err="runs here")


@pytest.mark.filterwarnings("ignore:Found missing adapter keys")
def test_an_adapter_that_would_load_only_in_part_is_refused(cli):
    from safetensors.torch import load_file, save_file

    save_adapter()
    path = "adapter/adapter_model.safetensors"
    save_file({f"module.{key}": value.clone() for key, value in load_file(path).items()}, path)
    cli("record", "hf/adapter", "-o", "run").expect(3, err="does not fit its base model")


def test_an_adapter_on_the_hub_is_audited_at_both_recorded_commits(tmp_path):
    def publish(folder, commit):
        repository = tmp_path / "hub" / f"models--ada--{folder}"
        shutil.copytree(folder, repository / "snapshots" / commit)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / "main").write_text(commit)

    def run(*arguments):
        offline = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
        command = [sys.executable, "-m", "pacbench", *arguments]
        subprocess.run(command, env=os.environ | offline, check=True)

    save_adapter(base="ada/chat")
    publish("chat", "a" * 40)
    publish("adapter", "b" * 40)
    run("record", "hf/ada/adapter", *GAME, "-o", "game.zst")
    player = lines_of("game.zst")[0]["player"]
    pins = [player[key] for key in ("model", "revision", "base", "base_revision")]
    assert pins == ["ada/adapter", "b" * 40, "ada/chat", "a" * 40]
    save("chat", seed=1)
    publish("chat", "c" * 40)
    run("audit", "game.zst", "hf/ada/adapter", "--sample", "20")


def test_the_dtype_is_stored_repeated_and_never_mixed(cli):
    save("chat")
    record = ["record", "hf/chat", *GAME, "-o", "run"]
    cli(*record, "--seeds", 0, "--dtype", "bfloat16").expect(0)
    assert lines_of("run/seed-000.zst")[0]["player"]["dtype"] == "bfloat16"
    cli("audit", "run", "hf/chat", "--sample", 5).expect(0, err="in bfloat16")
    cli(*record, "--seeds", 1, "--dtype", "float32").expect(1, err="from the dtype bfloat16")
    cli(*record, "--seeds", 1).expect(0, err="in bfloat16")


def test_a_tokenizer_from_elsewhere_is_stored_and_asked_for_again(cli):
    network, words = save("chat")
    words.save_pretrained("words")
    for path in Path("chat").glob("tokenizer*"):
        path.unlink()
    cli("record", "hf/chat", "--tokenizer", "words", *GAME, "-o", "game.zst").expect(0)
    header, first, *_ = lines_of("game.zst")
    assert (header["player"]["tokenizer"], first["odds"]) == ("words", first_odds(network, words))
    cli("audit", "game.zst", "hf/chat").expect(2, err="give that folder with --tokenizer")
    cli("audit", "game.zst", "hf/chat", "--tokenizer", "words", "--sample", 5).expect(0)


def test_accelerate_places_the_layers(cli):
    network, words = save("chat")
    cli("record", "hf/chat", "--device", "auto", "--dtype", "float32", *GAME, "-o", "a.zst").expect(
        0
    )
    assert lines_of("a.zst")[1]["odds"] == first_odds(network, words)
