# Compiled with mypyc: annotations are checked at run time.
"""The judge's search over copies of a game: can he stay alive, and how much can he gain?

After the first turn, answers are instant and may reverse.
"""

from __future__ import annotations

from typing import Final

from pacbench.game.engine.game import take_turn
from pacbench.game.engine.geometry import FRUIT_TILE, opposite
from pacbench.game.engine.state import GameState
from pacbench.game.engine.tables import DOT_POINTS, MAX_TICKS, PIXEL_COST

CLEARED_POINTS: Final = 500
NO_WAY: Final = -1

_MOST_TURNS: Final = 20_000


class Search:
    """A search with a limit on its turns. Once it `has_given_up`, its answers mean nothing."""

    def __init__(self, most_turns: int = _MOST_TURNS) -> None:
        self.has_given_up = False
        self._turns_left = most_turns

    def after(self, before: GameState, way: int, wait: int = 0) -> GameState:
        self._turns_left -= 1
        self.has_given_up = self._turns_left < 0
        game = before.clone()
        take_turn(game, way, wait)
        return game

    def survives(self, before: GameState, way: int, wait: int, until: int) -> bool:
        """Whether he can be alive at the end of tick `until`. Clearing the level counts."""
        return self.lives_on(before, self.after(before, way, wait), until)

    def lives_on(self, before: GameState, game: GameState, until: int) -> bool:
        if game.lives < before.lives:
            return game.tick > until
        if game.tick >= until or game.rounds != before.rounds or game.is_over():
            return True
        for way in _onward_first(game):
            if not self.has_given_up and self.survives(game, way, 0, until):
                return True
        return False

    def most_points(
        self, before: GameState, game: GameState, until: int, to_beat: int = NO_WAY
    ) -> int:
        """Returns the most that he can gain alive, from `before` to the junction after `until`.

        The corridor that crosses that tick counts in proportion. The result is exact if it is above
        `to_beat`, and NO_WAY if he must die.
        """
        if game.lives < before.lives:
            return NO_WAY
        has_cleared = game.level.number > before.level.number
        gained = game.score - before.score + (CLEARED_POINTS if has_cleared else 0)
        if game.tick >= until:
            return gained * (until - before.tick) // (game.tick - before.tick)
        if has_cleared or game.is_over():
            return gained
        best = NO_WAY
        for way in _onward_first(game):
            bar = max(best, to_beat - gained)
            if not self.has_given_up and _may_gain_more(game, way, until, bar):
                best = max(best, self.most_points(game, self.after(game, way), until, bar))
        return NO_WAY if best == NO_WAY else gained + best


def _onward_first(game: GameState) -> list[int]:
    """Returns the exits with the way back last, as it is seldom best and early finds prune."""
    back = opposite(game.pacman.direction)
    exits = game.exits()
    return [way for way in exits if way != back] + [way for way in exits if way == back]


def _may_gain_more(game: GameState, way: int, until: int, bar: int) -> bool:
    """Whether an exit could beat `bar`. Only a last corridor with too few dots cannot."""
    if bar < 0 or game.fright > 0:
        return True
    tiles = game.maze.corridor(game.pacman.tile, way).tiles
    dots = 0
    for tile in tiles:
        if game.has_pellet(tile):
            dots += 1
            if game.maze.is_energizer[tile]:
                return True
        elif tile == FRUIT_TILE and game.fruit_timer > 0:
            return True
    least_ticks = len(tiles) * 4 * PIXEL_COST // game.level.pacman_speed + dots - 2
    ticks_left = until - game.tick
    if least_ticks < ticks_left or dots == game.pellets_left or until + 300 > MAX_TICKS:
        return True
    return dots * DOT_POINTS * ticks_left // least_ticks > bar
