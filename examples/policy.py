"""A small policy that learns from exported games.

    python examples/policy.py models/teacher.jsonl
    pacbench serve examples/policy.py:decide

One network scores each exit from its route facts. docs/training.md is the walk-through.
"""

import argparse
import json
import os
import sys
from functools import cache
from pathlib import Path

import torch
from torch import nn

DIRECTIONS = ["up", "left", "down", "right"]
DISTANCES = [
    "nearest_pellet",
    "nearest_power_pellet",
    "nearest_ghost",
    "ghost_to_junction",
    "nearest_frightened",
    "fruit",
]
FEATURES = 2 * len(DISTANCES) + 8
WEIGHTS = Path(os.environ.get("POLICY_WEIGHTS", "models/policy.pt"))
PUBLISHED = Path(__file__).parent / "weights" / "policy.pt"
torch.set_num_threads(1)


def exit_features(question: dict, direction: str) -> list[float]:
    route = question["routes"].get(direction)
    if route is None:
        return [0.0] * FEATURES
    steps = [60 if route[key] is None else route[key] for key in DISTANCES]
    lead = (route["ghost_to_junction"] or 60) - route["length"]
    turn = DIRECTIONS.index(direction) - DIRECTIONS.index(question["pacman"]["dir"])
    return [
        *(count / 30 for count in steps),
        *(4 / (4 + count) for count in steps),
        route["length"] / 10,
        route["pellets"] / 10,
        float(route["ghost_approaching"]),
        float(bool(route["ghosts_in_corridor"])),
        max(-1, min(1, lead / 6)),
        float(abs(turn) == 2),
        question["frightened_ticks"] / 360,
        float(question["mode"] == "chase"),
    ]


def encode(questions: list[dict]) -> tuple[torch.Tensor, torch.Tensor]:
    features = [[exit_features(each, way) for way in DIRECTIONS] for each in questions]
    legal = [[way in each["legal"] for way in DIRECTIONS] for each in questions]
    return torch.tensor(features), torch.tensor(legal)


class Policy(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(FEATURES, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1)
        )

    def forward(self, features: torch.Tensor, legal: torch.Tensor) -> torch.Tensor:
        return self.layers(features)[..., 0].masked_fill(~legal, -torch.inf)


def train(rows_path: Path, epochs: int = 30) -> None:
    torch.manual_seed(0)
    with rows_path.open(encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    features, legal = encode([row["request"] for row in rows])
    moves = torch.tensor([DIRECTIONS.index(row["move"]) for row in rows])
    split = len(rows) * 9 // 10  # Rows are in game order, so the last tenth is other games.
    policy = Policy()
    optimiser = torch.optim.AdamW(policy.parameters(), lr=3e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs)
    for _ in range(epochs):
        for batch in torch.randperm(split).split(256):
            loss = nn.functional.cross_entropy(policy(features[batch], legal[batch]), moves[batch])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        schedule.step()
    agreed = policy(features[split:], legal[split:]).argmax(1) == moves[split:]
    print(f"Trained on {split:,} moves; agrees with {agreed.float().mean():.0%} of the rest.")
    WEIGHTS.parent.mkdir(parents=True, exist_ok=True)
    torch.save(policy.state_dict(), WEIGHTS)


@cache
def trained() -> Policy:
    policy = Policy()
    weights = WEIGHTS if WEIGHTS.exists() or "POLICY_WEIGHTS" in os.environ else PUBLISHED
    print(f"Playing with {weights}.", file=sys.stderr)
    policy.load_state_dict(torch.load(weights, weights_only=True))
    return policy


@torch.inference_mode()
def decide(question: dict) -> dict[str, float]:
    odds = trained()(*encode([question]))[0].softmax(0)
    return dict(zip(DIRECTIONS, odds.tolist(), strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=f"Train a small policy, and write {WEIGHTS}.")
    parser.add_argument("rows", type=Path, help="from `pacbench export`")
    train(parser.parse_args().rows)
