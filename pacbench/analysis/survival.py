"""Searches copies of a game for a way to stay alive."""

from pacbench.engine.game import take_turn
from pacbench.engine.maze import DIRECTION_NAMES, EXITS
from pacbench.engine.state import Game
from pacbench.referee import Decision, Referee

_NEAR_TICKS = 120


def fatal_exits(referee: Referee, decision: Decision) -> set[str]:
    """Those after which nothing saves him for two seconds, unless that is so of them all."""
    game, wait = referee.game, decision.wait
    until = game.tick + wait + _NEAR_TICKS
    fatal = {
        DIRECTION_NAMES[way] for way in referee.exits() if not survives(game, way, wait, until)
    }
    return fatal if len(fatal) < len(referee.exits()) else set()


def survives(before: Game, way: int, wait: int, until: int) -> bool:
    """Whether some run of instant answers after this turn is still alive at the end of `until`."""
    game = before.clone()
    take_turn(game, way, wait)
    if game.lives < before.lives:
        return game.tick > until
    if game.tick >= until or game.rounds != before.rounds or game.is_over():
        return True
    return any(survives(game, onward, 0, until) for onward in EXITS[game.pacman.tile])
