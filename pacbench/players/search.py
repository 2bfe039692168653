"""`bot:search`: tries a few junctions ahead on clones of the game."""

from __future__ import annotations

from typing import Final

from pacbench.engine.game import take_turn
from pacbench.engine.maze import EXITS, opposite
from pacbench.engine.state import Game
from pacbench.questions.routes import distances_from

_DEPTH: Final = 4  # junctions
_STAND_IN_SEED: Final = -1  # No game has it, so the bot cannot foresee a blue ghost's turns.
_DEATH: Final = -1_000_000
_CLEARED: Final = 3_000
_TICK_COST: Final = 1
_STEP_COST: Final = 16  # More than the ticks that a step takes, or he would never set off.


def best_way(game: Game) -> int:
    blind = game.clone()
    blind.seed = _STAND_IN_SEED
    ways = EXITS[game.pacman.tile]
    values = [_value_of(blind, way, _DEPTH) for way in ways]
    return ways[values.index(max(values))]


def _value_of(before: Game, way: int, depth: int) -> int:
    game = before.clone()
    ticks = take_turn(game, way, 0)
    if game.lives < before.lives:
        return _DEATH + game.tick  # The later the better: a blue ghost may turn another way.
    gain = game.score - before.score - ticks * _TICK_COST
    if game.level.number > before.level.number:
        return gain + _CLEARED
    if game.is_over():
        return gain
    if depth == 1:
        distances = distances_from(game.pacman.tile)
        return gain - _STEP_COST * (distances.to_nearest(game, distances.pellets) or 0)
    back = opposite(game.pacman.direction)
    later = max([_value_of(game, on, depth - 1) for on in EXITS[game.pacman.tile] if on != back])
    # Points now beat the same points later, which stops him putting them off for ever.
    return gain + gain // 8 + later
