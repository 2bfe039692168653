# Compiled with mypyc: annotations are checked at run time.
"""`bot:search`: tries a few junctions ahead on clones of the game."""

from __future__ import annotations

from typing import Final

from pacbench.game.engine.game import take_turn
from pacbench.game.engine.geometry import opposite
from pacbench.game.engine.state import GameState
from pacbench.game.engine.tables import DOT_POINTS

_DEPTH: Final = 4  # junctions
_CLEARED_POINTS: Final = 3_000
_DEATH: Final = -1_000_000_000_000
_HALF_WORTH_TICKS: Final = 240
_TICKS_A_STEP: Final = 8


def best_way(game: GameState) -> int:
    blind = game.blind_clone()
    ways = game.exits()
    values = [_value_of(blind, way, _DEPTH, game.tick) for way in ways]
    return ways[values.index(max(values))]


def _worth(points: int, ticks_away: int) -> int:
    """Discounts points by their delay. Otherwise Pac-Man would put them off for ever."""
    return points * 1_000_000 // (ticks_away + _HALF_WORTH_TICKS)


def _value_of(before: GameState, way: int, depth: int, now: int) -> int:
    game = before.clone()
    take_turn(game, way, 0)
    ticks_away = game.tick - now
    if game.lives < before.lives:
        return _DEATH + ticks_away  # The later the better: a blue ghost may turn another way.
    value = _worth(game.score - before.score, ticks_away)
    if game.level.number > before.level.number:
        return value + _worth(_CLEARED_POINTS, ticks_away)
    if game.is_over():
        return value
    if depth == 1:
        distances = game.maze.distances_from(game.pacman.tile)
        steps = distances.to_nearest_pellet(bytes(game.pellets)) or 0
        return value + _worth(DOT_POINTS, ticks_away + steps * _TICKS_A_STEP)
    back = opposite(game.pacman.direction)
    onward = [each for each in game.exits() if each != back]
    return value + max([_value_of(game, each, depth - 1, now) for each in onward])
