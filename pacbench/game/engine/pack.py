# Compiled with mypyc: annotations are checked at run time.
"""The ghosts of `wild-1`, which close Pac-Man's exits together."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from pacbench.game.engine.actors import DOORSTEP, EYES, ROAMING, Ghost
from pacbench.game.engine.geometry import UP, neighbour, opposite, tile_at
from pacbench.game.engine.maze import UNREACHED
from pacbench.game.engine.state import GameState, Mind

if TYPE_CHECKING:
    from mypy_extensions import i64

_CORNERS: Final = [tile_at(26, 1), tile_at(1, 1), tile_at(26, 29), tile_at(1, 29)]


def target(game: GameState, ghost: Ghost) -> i64:
    if ghost.state == EYES:
        return DOORSTEP
    if game.pacman.tile == 0:  # He has no place yet during the head start.
        return _CORNERS[ghost.who]
    post = _post_of(game, ghost)
    return game.pacman.tile if post == ghost.next_tile else post


def _post_of(game: GameState, ghost: Ghost) -> i64:
    """A junction has three exits or more, so there is a post for each ghost."""
    maze = game.maze
    ahead = maze.junction_ahead(game.pacman.tile, game.pacman.direction)
    posts = [ahead] + [maze.junction_ahead(neighbour(ahead, way), way) for way in maze.exits[ahead]]
    free = [each for each in game.ghosts() if each.state == ROAMING and not each.blue]
    for post in posts:
        steps, nearest = maze.steps_from(post), free[0]
        for other in free:
            if steps[other.next_tile] < steps[nearest.next_tile]:
                nearest = other
        if nearest is ghost:
            break
        free.remove(nearest)
    return post


def turn_along_path(game: GameState, ghost: Ghost) -> i64:
    steps = game.maze.steps_from(target(game, ghost))
    best_way: i64 = UP
    fewest: i64 = UNREACHED
    way: i64
    for way in game.maze.exits[ghost.next_tile]:
        if way != opposite(ghost.direction) and steps[neighbour(ghost.next_tile, way)] < fewest:
            best_way, fewest = way, steps[neighbour(ghost.next_tile, way)]
    return best_way


PACK_MIND: Final = Mind(turn_along_path, scatters=False)
