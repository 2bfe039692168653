"""Completes the part of a maze that has been seen, by the way that all mazes are built."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import product

from pacbench.game.engine.actors import DOORSTEP
from pacbench.game.engine.arcade import ARCADE_MAZE
from pacbench.game.engine.geometry import (
    COLUMNS,
    RING,
    ROWS,
    TILES,
    TUNNEL_ROW,
    column_of,
    neighbour,
    row_of,
    tile_at,
)
from pacbench.game.engine.maze import Maze

Tiles = frozenset[int]

_UPPER_ROWS = [(4, 8), (5, 8), (4, 7)]
_LOWER_ROWS = [(20, 23, 26), (20, 25), (21, 25), (21, 26), (20, 24), (22, 26)]
_NEIGHBOURS = [frozenset(neighbour(tile, way) for way in range(4)) for tile in TILES]
_ALWAYS_OPEN = {tile_at(x, y) for x, y in [(1, 1), (1, ROWS - 2), (0, TUNNEL_ROW)]}
_ARCADE_FLOOR = frozenset(tile for tile in TILES if ARCADE_MAZE.exits[tile])
_FARTHEST_FROM_THE_HOUSE_FIRST = sorted(
    (tile for tile in TILES if column_of(tile) < COLUMNS),
    key=lambda tile: -abs(2 * column_of(tile) - COLUMNS + 1) - 2 * abs(row_of(tile) - TUNNEL_ROW),
)


def _with_mirror_image(tiles: Tiles) -> Tiles:
    return tiles | {tile_at((COLUMNS - 1 - column_of(each)) % RING, row_of(each)) for each in tiles}


@lru_cache(maxsize=1)
def _lattices() -> list[Tiles]:
    """Returns the floor of each lattice that a new maze may be cut from."""
    lattices = []
    for column, upper, lower in product((5, 4, 6), _UPPER_ROWS, _LOWER_ROWS):
        rows = (1, *upper, 11, 17, *lower, ROWS - 2)
        spots = [(x % RING, TUNNEL_ROW) for x in range(-2, 10)]
        spots += product(range(1, COLUMNS // 2), rows)
        spots += product((column, 9), range(1, ROWS - 1))
        spots += product((1, 12), (*range(1, 12), *range(17, ROWS - 1)))
        lattices.append(_with_mirror_image(frozenset(tile_at(x, y) for x, y in spots)))
    return lattices


def _pruned(floor: Tiles) -> Tiles:
    """Drops the dead ends, and all that is cut off from the house, as no maze has either."""
    left, doubtful = set(floor), list(floor)
    for tile in doubtful:
        if tile in left and len(exits := _NEIGHBOURS[tile] & left) < 2:
            left.remove(tile)
            doubtful += exits
    reached = [DOORSTEP]
    for tile in reached:
        reached += _NEIGHBOURS[tile] & left
        left -= _NEIGHBOURS[tile]
    return frozenset(reached)


@lru_cache(maxsize=256)
def whole_floor(floor: Tiles, walls: Tiles, *, is_arcade: bool) -> Tiles:
    """Returns the floor of a maze that fits these tiles. A corridor is open unless seen shut."""
    if is_arcade:
        return _ARCADE_FLOOR
    floor, walls = _with_mirror_image(floor | _ALWAYS_OPEN), _with_mirror_image(walls)
    guesses = (_pruned(each - walls) for each in _lattices() if floor <= each)
    return next(guess for guess in guesses if floor <= guess)  # The real lattice always fits.


def maze_with(floor: Tiles, seen: Mapping[int, str]) -> Maze:
    """Returns a maze with the pellets that were seen, and one to lure him to unseen ground."""
    symbols = dict.fromkeys(floor, "_")
    symbols |= {tile: symbol for tile, symbol in seen.items() if symbol in ".o"}
    for tile in _FARTHEST_FROM_THE_HOUSE_FIRST:
        if tile in floor and tile not in seen:
            symbols[tile] = "."
            break
    text = "".join([symbols.get(tile, "#") for tile in TILES])
    return Maze(tuple(text[start : start + COLUMNS] for start in range(0, len(text), RING)))
