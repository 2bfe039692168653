"""Searches copies of a game for a way to stay alive."""

from pacbench.engine.game import take_turn
from pacbench.engine.maze import EXITS
from pacbench.engine.state import Game


def survives(before: Game, way: int, wait: int, until: int) -> bool:
    """Whether some run of instant answers after this turn is still alive at the end of `until`."""
    game = before.clone()
    take_turn(game, way, wait)
    if game.lives < before.lives:
        return game.tick > until
    if game.tick >= until or game.rounds != before.rounds or game.is_over():
        return True
    return any(survives(game, onward, 0, until) for onward in EXITS[game.pacman.tile])
