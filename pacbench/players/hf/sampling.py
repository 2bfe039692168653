"""Sampling that depends only on the question, so that no batch, resume or audit changes a draw."""

import math
import random

from pacbench.game.engine.chance import draw
from pacbench.game.referee import Referee


def luck_of(referee: Referee) -> int:
    """Returns the seed for one question's draws."""
    return draw(referee.game.seed, f"sample:{len(referee.decisions)}", 1 << 32)


def sampled_move(odds: dict[str, float], temperature: float, luck: int) -> str:
    """Draws a direction, each in proportion to its odds to the power of 1 / temperature."""
    dice = random.Random(luck)  # Python keeps `random()` the same in every version.
    times = {way: -math.log(1 - dice.random()) or math.ulp(0) for way in odds}
    possible = (way for way in odds if odds[way])
    return max(possible, key=lambda way: math.log(odds[way]) - temperature * math.log(times[way]))
