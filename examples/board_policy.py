"""A small policy that learns from the board alone, with no hints and no path finding.

    pacbench record bot:search --rules wild-1 --seeds 1000-1399 -o runs/wild-teacher
    pacbench export runs/wild-teacher --view maze -o - | python examples/board_policy.py wild
    pacbench serve examples/board_policy.py:wild

One network scores each exit from the squares around Pac-Man, turned so that the exit points up.
"""

import argparse
import json
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import nn

DIRECTIONS = ["up", "left", "down", "right"]
STEPS = {"up": (0, -1), "left": (-1, 0), "down": (0, 1), "right": (1, 0)}
REACH = 8  # squares to each side
WALLS, PELLETS, POWER, HUNTERS, HUNTERS_NEXT, PREY, FRUIT = PLANES = range(7)
WEIGHTS, PUBLISHED = Path("models"), Path(__file__).parent / "weights"
torch.set_num_threads(1)


def encode(question: dict) -> tuple[np.ndarray, np.ndarray]:
    """The planes around Pac-Man, and a few numbers for each direction."""
    cells = np.frombuffer("".join(question["maze"]).encode(), np.uint8).reshape(31, 28)
    planes = np.zeros((len(PLANES), 31 + 2 * REACH, 28), np.uint8)
    planes[WALLS] = 1
    board = planes[:, REACH:-REACH]
    board[WALLS] = (cells == ord("#")) | (cells == ord("-"))
    board[PELLETS], board[POWER] = cells == ord("."), cells == ord("o")
    for ghost in question["ghosts"]:
        x, y, (across, down) = ghost["x"], ghost["y"], STEPS[ghost["dir"]]
        if ghost["state"] in ("chase", "scatter"):
            board[HUNTERS, y, x] = board[HUNTERS_NEXT, y + down, (x + across) % 28] = 1
        elif ghost["state"] == "frightened":
            board[PREY, y, x] = 1
    if fruit := question["fruit"]:
        board[FRUIT, fruit["y"], fruit["x"]] = 1
    x, y, heading = (question["pacman"][key] for key in ("x", "y", "dir"))
    near = planes[:, y : y + 2 * REACH + 1].take(range(x - REACH, x + REACH + 1), 2, mode="wrap")
    food = board[PELLETS] + board[POWER]
    sides = [food[:y], food[:, :x], food[y + 1 :], food[:, x + 1 :]]
    numbers = [
        [
            way in question["legal"],
            side.sum() / max(1, food.sum()),
            abs(DIRECTIONS.index(way) - DIRECTIONS.index(heading)) == 2,
            question["frightened_ticks"] / 360,
        ]
        for way, side in zip(DIRECTIONS, sides, strict=True)
    ]
    return near, np.array(numbers, np.float32)


class Policy(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.eyes = nn.Parameter(torch.randn(96, len(PLANES), 2 * REACH + 1, 2 * REACH + 1) / 50)
        self.numbers = nn.Linear(4, 96)
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(96, 64), nn.ReLU(), nn.Linear(64, 1))
        # Ghosts are rare among the squares, so each counts for more.
        self.register_buffer("loudness", torch.tensor([0.5, 0.5, 2, 4, 4, 4, 4])[:, None, None])

    def forward(self, near: torch.Tensor, numbers: torch.Tensor) -> torch.Tensor:
        eyes = torch.cat([self.eyes.rot90(turns, (2, 3)).flatten(1) for turns in range(4)])
        seen = ((near * self.loudness).flatten(1) @ eyes.T).unflatten(1, (4, -1))
        scores = self.head(seen + self.numbers(numbers))[..., 0]
        return scores.masked_fill(numbers[..., 0] == 0, -torch.inf)


def train(rows: Iterable[str], name: str, epochs: int = 8) -> None:
    torch.manual_seed(0)
    examples = [
        (*encode(row["request"]), DIRECTIONS.index(row["move"])) for row in map(json.loads, rows)
    ]
    near, numbers, moves = (torch.tensor(np.array(each)) for each in zip(*examples, strict=True))
    split = len(moves) * 19 // 20  # Rows are in game order, so the rest are other games.
    policy = Policy()
    optimiser = torch.optim.AdamW(policy.parameters(), lr=2e-3, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs)
    mirrored = torch.tensor([0, 3, 2, 1])
    for _ in range(epochs):
        for step, batch in enumerate(torch.randperm(split).split(512)):
            seen, given, move = near[batch], numbers[batch], moves[batch]
            if step % 2:
                seen, given, move = seen.flip(3), given[:, mirrored], mirrored[move]
            optimiser.zero_grad()
            nn.functional.cross_entropy(policy(seen, given), move).backward()
            optimiser.step()
        schedule.step()
    agreed = policy(near[split:], numbers[split:]).argmax(1) == moves[split:]
    print(f"Trained on {split:,} moves; agrees with {agreed.float().mean():.0%} of the rest.")
    WEIGHTS.mkdir(exist_ok=True)
    torch.save(policy.half().state_dict(), WEIGHTS / f"board-{name}.pt")


@cache
def trained(name: str) -> Policy:
    policy = Policy()
    own = WEIGHTS / f"board-{name}.pt"
    weights = own if own.exists() else PUBLISHED / own.name
    print(f"Playing with {weights}.", file=sys.stderr)
    policy.load_state_dict(torch.load(weights, weights_only=True))
    return policy


@torch.inference_mode()
def decide(name: str, question: dict) -> dict[str, float]:
    odds = trained(name)(*(torch.tensor(each)[None] for each in encode(question)))[0].softmax(0)
    return {way: round(share, 4) for way, share in zip(DIRECTIONS, odds.tolist(), strict=True)}


def classic(question: dict) -> dict[str, float]:
    return decide("classic", question)


def wild(question: dict) -> dict[str, float]:
    return decide("wild", question)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train on the exported rows in standard input.")
    parser.add_argument("name", choices=["classic", "wild"], help="which weights to write")
    train(sys.stdin, parser.parse_args().name)
