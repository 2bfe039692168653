"""Fine-tunes a small language model with LoRA to copy bot:hints. docs/fine-tuning.md explains it.

python examples/lora.py
pacbench record hf/./models/lora --view routes --clock paused --trained -o runs/lora
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from huggingface_hub import resolve_revision
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer, get_cosine_schedule_with_warmup

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="EleutherAI/pythia-14m", help="one with no chat template")
parser.add_argument("--steps", type=int, default=2400)
parser.add_argument("--batch", type=int, default=16)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--threads", type=int, default=1)
parser.add_argument("--out", default="models/lora")
settings = parser.parse_args()

FIRST_HELD_OUT_SEED, FIRST_TRAINING_SEED = 1000, 1010
MOVES_IN_A_GAME = 100  # A little under the teacher's mean, so that no move is shown twice.
CHECKS = 12

torch.set_num_threads(settings.threads)
torch.manual_seed(settings.seed)
chance = random.Random(settings.seed)
revision = str(resolve_revision(settings.model).resolved)
tokenizer = AutoTokenizer.from_pretrained(settings.model, revision=revision)


def teachers_moves(first_seed: int, games: int) -> list[tuple[list[int], int]]:
    """Each question's tokens, ending as `hf/` ends them, with the token of the teacher's move."""
    pacbench = [sys.executable, "-m", "pacbench"]
    with tempfile.TemporaryDirectory() as folder:
        run, rows = f"{folder}/teacher", Path(folder, "chat.jsonl")
        seeds = f"{first_seed}-{first_seed + games - 1}"
        subprocess.run([*pacbench, "record", "bot:hints", "--seeds", seeds, "-o", run], check=True)
        export = ["export", run, "--messages-only", "--view", "routes", "-o", str(rows)]
        subprocess.run([*pacbench, *export], check=True)
        chats = [json.loads(line)["messages"] for line in rows.read_text("utf-8").splitlines()]
    return [
        (
            tokenizer.encode(question["content"] + "\nAnswer:"),
            tokenizer.encode(" " + answer["content"], add_special_tokens=False)[0],
        )
        for question, answer in chats
    ]


def in_batches(moves: list) -> list[list]:
    """Questions of about one length go together, which saves padding."""
    chance.shuffle(moves)
    moves.sort(key=lambda move: len(move[0]) // 32)
    batches = [moves[at : at + settings.batch] for at in range(0, len(moves), settings.batch)]
    chance.shuffle(batches)
    return batches


def logits_and_answers(batch: list) -> tuple[torch.Tensor, torch.Tensor]:
    """The padding comes after each question, where a causal model cannot see it."""
    rows = [torch.tensor(question) for question, _ in batch]
    padded = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
    states = network.base_model(input_ids=padded, use_cache=False).last_hidden_state
    last = states[range(len(rows)), [len(row) - 1 for row in rows]]
    return network.get_output_embeddings()(last), torch.tensor([answer for _, answer in batch])


@torch.no_grad()
def agreement(batches: list[list]) -> float:
    marked = [logits.argmax(1) == answers for logits, answers in map(logits_and_answers, batches)]
    return torch.cat(marked).float().mean().item()


held_out = in_batches(teachers_moves(FIRST_HELD_OUT_SEED, 5))
games = settings.steps * settings.batch // MOVES_IN_A_GAME + 1
training = in_batches(teachers_moves(FIRST_TRAINING_SEED, games))[: settings.steps]

network = AutoModelForCausalLM.from_pretrained(settings.model, revision=revision, dtype="float32")
lora = LoraConfig(r=32, lora_alpha=64, target_modules="all-linear", task_type="CAUSAL_LM")
tuned = get_peft_model(network, lora, revision=revision)
optimizer = torch.optim.AdamW(tuned.parameters(), lr=1e-3, weight_decay=0)
schedule = get_cosine_schedule_with_warmup(optimizer, len(training) // 40, len(training))

best = -1.0
for step, batch in enumerate(training, 1):
    loss = torch.nn.functional.cross_entropy(*logits_and_answers(batch))
    loss.backward()
    torch.nn.utils.clip_grad_norm_(tuned.parameters(), 1.0)
    optimizer.step()
    schedule.step()
    optimizer.zero_grad()
    if step * CHECKS % len(training) < CHECKS:
        agreed = agreement(held_out)
        print(f"Step {step}: it agrees with the teacher on {agreed:.1%} of new moves.", flush=True)
        if agreed > best:
            best = agreed
            tuned.save_pretrained(settings.out)
print(f"{settings.out} has the best checkpoint, at {best:.1%}.")
