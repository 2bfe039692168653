"""Teaches a language model to choose moves, by GRPO on TRL. docs/training.md is the walk-through.

python examples/grpo.py --model HuggingFaceTB/SmolLM2-135M-Instruct --steps 200
"""

import argparse

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

import pacbench

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--steps", type=int, default=200, help="each takes one position")
parser.add_argument("--replies", type=int, default=8, help="how many to compare at each")
parser.add_argument("--out", default="models/grpo")
settings = parser.parse_args()

games = pacbench.positions(settings.steps, fresh=True)
rows = [{"prompt": game.messages(view="routes"), "place": n} for n, game in enumerate(games)]


def right_move(completions, completion_ids, place, **_):
    """TRL gives no stop reason. Gemma and Phi end a turn with another mark than the tokenizer's."""
    stops = trainer.eos_token_ids
    return [
        pacbench.reward(games[n], reply, cut_off=tokens[-1] not in stops)
        for n, reply, tokens in zip(place, completions, completion_ids, strict=True)
    ]


has_gpu = torch.cuda.is_available()
config = GRPOConfig(
    output_dir=settings.out,
    max_steps=settings.steps,
    num_generations=settings.replies,
    per_device_train_batch_size=settings.replies,
    max_completion_length=16,
    learning_rate=1e-5,
    logging_steps=1,
    save_strategy="no",
    use_cpu=not has_gpu,
    bf16=has_gpu,
)
trainer = GRPOTrainer(settings.model, right_move, config, Dataset.from_list(rows))
trainer.train()
trainer.save_model()
