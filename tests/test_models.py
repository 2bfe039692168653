"""Real models. `make test-models` runs these; `make test` does not, as they download weights."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playing import ROOT, lines_of
from remembering import play_twice_with_a_kill

import pacbench

pytestmark = [pytest.mark.models, pytest.mark.timeout(1800)]
EXAMPLES = ROOT / "examples"


@contextmanager
def serving(*arguments):
    command = [sys.executable, *arguments, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.kill()


@pytest.mark.parametrize("model", ["cross-encoder/ms-marco-MiniLM-L6-v2", "google/flan-t5-small"])
def test_a_hugging_face_model_plays_and_passes_its_audit(cli, model):
    with serving(EXAMPLES / "systemone_server.py", model) as url:
        url += "/v1/systemone"
        ran = cli("record", url, "--view", "routes", "--seeds", "1000-1001", "-o", "run")
        assert "Backups     0% of" in ran.out
        cli("audit", "run", url, "--sample", 20).expect(0)
    assert lines_of("run/seed-1000.zst")[1]["served_by"] == model


def test_a_policy_trained_on_search_beats_random_on_unseen_seeds(cli):
    cli("record", "bot:search", "--seeds", "1000-1004", "-o", "teacher")
    cli("export", "teacher", "-o", "rows.jsonl")
    subprocess.run([sys.executable, EXAMPLES / "policy.py", "rows.jsonl"], check=True)
    with serving("-m", "pacbench", "serve", f"{EXAMPLES}/policy.py:decide") as url:
        cli("record", url, "--seeds", "0-19", "-o", "policy")
    found = json.loads(cli("compare", "policy", ROOT / "replays" / "bot-random", "--json").out)
    assert found["interval"][0] > 0


@pytest.mark.parametrize("observation", ["routes", "grid"])
@pytest.mark.filterwarnings("error")
def test_stable_baselines_checker_passes(observation):
    import gymnasium
    from stable_baselines3.common.env_checker import check_env

    check_env(gymnasium.make("pacbench.gym:PacBench-v0", observation=observation).unwrapped)


def test_a_short_spell_of_ppo_beats_random_over_http(cli):
    subprocess.run([sys.executable, EXAMPLES / "ppo.py", "--steps", "150000"], check=True)
    with serving("-m", "pacbench", "serve", f"{EXAMPLES}/ppo.py:decide") as url:
        cli("record", url, "--seeds", "0-19", "-o", "ppo").expect(0, out="Backups     0%")
    found = json.loads(cli("compare", "ppo", ROOT / "replays" / "bot-random", "--json").out)
    assert found["interval"][0] > 0


def test_two_steps_of_grpo_reward_a_small_model(tmp_path):
    command = [
        sys.executable,
        EXAMPLES / "grpo.py",
        "--steps",
        "2",
        "--replies",
        "4",
        "--out",
        "out",
    ]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    rewards = re.findall(r"'rewards/right_move/mean': '?(-?[\d.]+)", printed)
    assert [-1 <= float(each) <= 1 for each in rewards] == [True, True]
    assert (tmp_path / "out" / "model.safetensors").exists()


@pytest.mark.parametrize("model", ["google/flan-t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_model_on_the_hub_plays_by_name_at_a_recorded_revision(cli, model):
    cli("record", f"hf/{model}", "--view", "routes", "--clock", "paused", "-o", "game.zst").expect(
        0, out="Backups     0%"
    )
    assert re.fullmatch("[0-9a-f]{40}", lines_of("game.zst")[0]["player"]["revision"])
    cli("audit", "game.zst", f"hf/{model}", "--sample", 5).expect(0)


def taught_tiny_model(folder, conversations, template, **tools):
    """It learns the conversations by heart, and ends a turn with another token than its eos."""
    import tiny_models
    import torch
    import transformers
    from tokenizers import ByteLevelBPETokenizer

    marks = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator(
        [str(conversations)], 900, show_progress=False, special_tokens=marks
    )
    words = transformers.PreTrainedTokenizerFast(
        tokenizer_object=trained, eos_token=marks[0], pad_token=marks[0], chat_template=template
    )
    size = tiny_models.SMALL | {"hidden_size": 64, "intermediate_size": 64}
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        **size, vocab_size=len(words), eos_token_id=[0, 2], max_position_embeddings=8192
    )
    model = transformers.LlamaForCausalLM(config)
    optimizer = torch.optim.Adam(model.parameters(), 0.005)
    texts = [words.apply_chat_template(each, tokenize=False, **tools) for each in conversations]
    for text in texts * (300 // len(texts)):
        tokens = words(text, return_tensors="pt").input_ids
        model(tokens, labels=tokens).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(folder)
    words.save_pretrained(folder)


def logged(example, figure, *flags):
    command = [sys.executable, EXAMPLES / example, "--model", "tiny", "--steps", "3", *flags]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return list(map(float, re.findall(rf"'{figure}': '?(-?[\d.]+)", printed)))


def test_grpo_takes_a_turns_own_end_mark_for_the_end():
    from trl.chat_template_utils import qwen2_5_chat_template

    games = pacbench.positions(3, fresh=True)
    chats = [
        [
            *game.messages(view="routes"),
            {"role": "assistant", "content": f"Go {game.judge().right[0]}"},
        ]
        for game in games
    ]
    taught_tiny_model("tiny", chats, qwen2_5_chat_template)
    assert min(logged("grpo.py", "rewards/right_move/mean")) > -1


def test_trl_trains_a_tiny_model_over_many_turns_of_tool_calls():
    from trl.chat_template_utils import qwen3_chat_template

    environment, chats = pacbench.ToolEnvironment(), []
    for turns in [1, 1, 1, 1, 2] * 2:  # The template writes only the last turn as it is asked for.
        chats.append(chat := [{"role": "user", "content": environment.reset()}])
        for _ in range(turns):
            way = re.search(r"Call move with (\w+)", chat[-1]["content"])[1]
            call = {
                "type": "function",
                "function": {"name": "move", "arguments": {"direction": way}},
            }
            chat.append({"role": "assistant", "content": "", "tool_calls": [call]})
            chat.append({"role": "tool", "content": environment.move(way)})
        chat.pop()
    taught_tiny_model("tiny", chats, qwen3_chat_template, tools=[environment.move])
    rewards = logged(
        "grpo_games.py", "rewards/ToolEnvironment/mean", "--tokens", "900", "--replies", "4"
    )
    assert len(rewards) == 3
    assert max(rewards) > 0


def test_a_model_with_a_history_is_killed_and_resumes_to_the_same_game(cli):
    flags = ("--memory", "history", "--view", "routes", "--rules", "wild-1", "--clock", "paused")
    whole = play_twice_with_a_kill(cli, "hf/HuggingFaceTB/SmolLM2-135M-Instruct", *flags, after=10)
    assert whole[9]["tokens_in"] > 3 * whole[1]["tokens_in"]
