"""Trains a language model on whole games, which it plays by calling a tool. See docs/training.md.

python examples/grpo_games.py --model Qwen/Qwen3-0.6B --steps 200
"""

import argparse

import torch
from trl import GRPOConfig, GRPOTrainer

import pacbench

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="Qwen/Qwen3-0.6B", help="one whose template has tools")
parser.add_argument("--steps", type=int, default=200, help="each takes one game")
parser.add_argument("--replies", type=int, default=8, help="how many playings to compare at each")
parser.add_argument("--tokens", type=int, default=30_000, help="for a playing: about 220 a move")
parser.add_argument("--out", default="models/grpo-games")
settings = parser.parse_args()

has_gpu = torch.cuda.is_available()
config = GRPOConfig(
    output_dir=settings.out,
    max_steps=settings.steps,
    num_generations=settings.replies,
    per_device_train_batch_size=settings.replies,
    max_completion_length=settings.tokens,
    chat_template_kwargs={"enable_thinking": False},
    learning_rate=1e-5,
    logging_steps=1,
    save_strategy="no",
    use_cpu=not has_gpu,
    bf16=has_gpu,
)
trainer = GRPOTrainer(settings.model, args=config, environment_factory=pacbench.ToolEnvironment)
trainer.train()
trainer.save_model()
