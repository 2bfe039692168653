"""Fine-tunes a small language model with LoRA to copy bot:hints. docs/training.md explains it.

python examples/lora.py
pacbench record hf/./models/lora --view routes --wording 1 --clock paused --trained -o runs/lora
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import torch
from huggingface_hub import resolve_revision
from peft import LoraConfig, get_peft_model
from torch.nn.functional import cross_entropy
from transformers import AutoModelForCausalLM, AutoTokenizer, get_cosine_schedule_with_warmup

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="EleutherAI/pythia-14m", help="one with no chat template")
parser.add_argument("--steps", type=int, default=2400)
parser.add_argument("--batch", type=int, default=8)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--threads", type=int, default=1)
parser.add_argument("--out", default="models/lora")
settings = parser.parse_args()

FIRST_HELD_OUT_SEED, FIRST_TRAINING_SEED = 1000, 1010
MOVES_IN_A_GAME = 100  # A little under the teacher's mean, so that no move is shown twice.
CHECKS = 8
WAYS = ["up", "left", "down", "right"]

torch.set_num_threads(settings.threads)
torch.manual_seed(settings.seed)
chance = random.Random(settings.seed)
revision = str(resolve_revision(settings.model).resolved)
tokenizer = AutoTokenizer.from_pretrained(settings.model, revision=revision)
way_tokens = [tokenizer.encode(f" {way}", add_special_tokens=False)[0] for way in WAYS]


class Move(NamedTuple):
    question: list[int]  # Its tokens, ending as `hf/` ends them.
    way: int
    named_at: int  # The token at which the question starts to describe that exit.


def move_of(question: str, way: str) -> Move:
    up_to_the_exit = question[: question.index(f"Go {way}:")] + f"Go {way}"
    tokens = tokenizer.encode(question + "\nAnswer:")
    return Move(tokens, WAYS.index(way), len(tokenizer.encode(up_to_the_exit)))


def teachers_moves(first_seed: int, games: int) -> list[Move]:
    pacbench = [sys.executable, "-m", "pacbench"]
    with tempfile.TemporaryDirectory() as folder:
        run, rows = f"{folder}/teacher", Path(folder, "chat.jsonl")
        seeds = f"{first_seed}-{first_seed + games - 1}"
        subprocess.run([*pacbench, "record", "bot:hints", "--seeds", seeds, "-o", run], check=True)
        asked = ["--view", "routes", "--wording", "1"]  # The hints that the teacher reads.
        export = ["export", run, "--messages-only", *asked, "-o", str(rows)]
        subprocess.run([*pacbench, *export], check=True)
        chats = [json.loads(line)["messages"] for line in rows.read_text("utf-8").splitlines()]
    return [move_of(question["content"], answer["content"]) for question, answer in chats]


def in_batches(moves: list[Move]) -> list[list[Move]]:
    """Questions of about one length go together, which saves padding."""
    chance.shuffle(moves)
    moves.sort(key=lambda move: len(move.question) // 16)
    batches = [moves[at : at + settings.batch] for at in range(0, len(moves), settings.batch)]
    chance.shuffle(batches)
    return batches


def states_of(batch: list[Move]) -> list[torch.Tensor]:
    """From each move's exit to its question's end. A causal model cannot see the padding after."""
    rows = [torch.tensor(move.question) for move in batch]
    padded = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
    states = network.base_model(input_ids=padded, use_cache=False).last_hidden_state
    return [
        row[move.named_at : len(move.question)] for row, move in zip(states, batch, strict=True)
    ]


def loss_of(batch: list[Move]) -> torch.Tensor:
    """One word a question is too little to learn from, so it must also know the move on the way."""
    states, head = states_of(batch), network.get_output_embeddings()
    ways = torch.tensor([move.way for move in batch])
    all_along = ways.repeat_interleave(torch.tensor([len(row) for row in states]))
    on_the_way = cross_entropy(torch.cat(states) @ head.weight[way_tokens].T, all_along)
    last = torch.stack([row[-1] for row in states])
    return on_the_way + 0.3 * cross_entropy(head(last), torch.tensor(way_tokens)[ways])


@torch.no_grad()
def agreement(batches: list[list[Move]]) -> float:
    head = network.get_output_embeddings().weight[way_tokens]
    marks = [
        (head @ row[-1]).argmax().item() == move.way
        for batch in batches
        for row, move in zip(states_of(batch), batch, strict=True)
    ]
    return sum(marks) / len(marks)


held_out = in_batches(teachers_moves(FIRST_HELD_OUT_SEED, 5))
games = settings.steps * settings.batch // MOVES_IN_A_GAME + 1
training = in_batches(teachers_moves(FIRST_TRAINING_SEED, games))[: settings.steps]

network = AutoModelForCausalLM.from_pretrained(settings.model, revision=revision, dtype="float32")
lora = LoraConfig(r=32, lora_alpha=32, target_modules="all-linear", task_type="CAUSAL_LM")
tuned = get_peft_model(network, lora, revision=revision)
optimizer = torch.optim.AdamW(tuned.parameters(), lr=5e-4, betas=(0.9, 0.98), weight_decay=0)
schedule = get_cosine_schedule_with_warmup(optimizer, len(training) // 40, len(training))

best = -1.0
for step, batch in enumerate(training, 1):
    loss_of(batch).backward()
    torch.nn.utils.clip_grad_norm_(tuned.parameters(), 1.0)
    optimizer.step()
    schedule.step()
    optimizer.zero_grad()
    if step * CHECKS % len(training) < CHECKS:
        agreed = agreement(held_out)
        print(f"Step {step}: it agrees with the teacher on {agreed:.1%} of new moves.", flush=True)
        tuned.save_pretrained(f"{settings.out}/checkpoint-{step}")  # For a learning curve.
        if agreed > best:
            best = agreed
            tuned.save_pretrained(settings.out)
Path(settings.out, "README.md").unlink()  # PEFT's empty model card.
print(f"{settings.out} has the best checkpoint, at {best:.1%}.")
