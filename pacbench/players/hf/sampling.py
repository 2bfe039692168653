"""Sampling that depends only on the question, so that no batch, resume or audit changes a draw."""

import random
from bisect import bisect_right
from itertools import accumulate

from pacbench.game.engine.chance import draw
from pacbench.game.referee import Referee


def luck_of(referee: Referee) -> int:
    """Returns the seed for one question's draws."""
    return draw(referee.game.seed, f"sample:{len(referee.decisions)}", 1 << 32)


def sampled_move(odds: dict[str, float], temperature: float, luck: int) -> str:
    """Draws a direction, each in proportion to its odds to the power of 1 / temperature."""
    likeliest = max(odds.values())  # Scaled by it, no low temperature makes every weight 0.
    weights = [(share / likeliest) ** (1 / temperature) for share in odds.values()]
    # Python keeps `random()` the same in every version, and promises that of nothing else.
    point = random.Random(luck).random() * sum(weights)
    return list(odds)[bisect_right(list(accumulate(weights)), point, hi=len(odds) - 1)]
