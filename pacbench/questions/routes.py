# Compiled with mypyc: annotations are checked at run time.
"""What lies down each exit of a junction, counted in steps of one tile."""

from __future__ import annotations

from typing import Final, NamedTuple

from pacbench.engine.actors import ROAMING, Ghost
from pacbench.engine.maze import (
    EXITS,
    FRUIT_X,
    FRUIT_Y,
    IS_ENERGIZER,
    IS_JUNCTION,
    PELLETS,
    TILES,
    neighbour,
    opposite,
    tile_at,
    way_onward,
)
from pacbench.engine.state import Game
from pacbench.engine.tables import GHOST_NAMES

FRUIT_TILE: Final = tile_at(FRUIT_X // 8, FRUIT_Y // 8)
_UNREACHED: Final = 255


class Route(NamedTuple):
    length: int
    pellets: int
    nearest_pellet: int | None
    nearest_power_pellet: int | None
    nearest_ghost: int | None
    ghost_approaching: bool
    ghosts_in_corridor: list[str]
    ghost_to_junction: int | None
    nearest_frightened: int | None
    fruit: int | None
    first_to_junction: str | None  # The ghost that `ghost_to_junction` counts from.


class Distances:
    """Steps to every tile from a start, never passing through the tile to avoid."""

    def __init__(self, start: int, steps_to_start: int, avoid: int) -> None:
        steps = [_UNREACHED] * len(TILES)
        steps[start] = steps_to_start
        reached = [start]
        for tile in reached:
            for way in EXITS[tile]:
                beyond = neighbour(tile, way)
                if steps[beyond] == _UNREACHED and beyond != avoid:
                    steps[beyond] = steps[tile] + 1
                    reached.append(beyond)
        self.steps = bytes(steps)
        self.pellets = [tile for tile in reached if tile in _PELLET_TILES]
        self.power_pellets = [tile for tile in reached if IS_ENERGIZER[tile]]

    def to_nearest(self, game: Game, pellets: list[int]) -> int | None:
        for tile in pellets:
            if game.has_pellet(tile):
                return self.steps[tile]
        return None

    def nearest(self, ghosts: list[Ghost]) -> Ghost | None:
        best: Ghost | None = None
        for ghost in ghosts:
            if self.steps[ghost.tile] < (_UNREACHED if best is None else self.steps[best.tile]):
                best = ghost
        return best

    def to_ghost(self, ghost: Ghost | None) -> int | None:
        return None if ghost is None else self.steps[ghost.tile]


class _Exit:
    """The facts about an exit that the maze alone settles."""

    def __init__(self, junction: int, way: int) -> None:
        tile = neighbour(junction, way)
        self.junction = junction
        self.distances = Distances(tile, 1, junction)
        self.corridor = [tile]
        while not IS_JUNCTION[tile]:
            way = way_onward(tile, way)
            tile = neighbour(tile, way)
            self.corridor.append(tile)
        self.from_far_end = distances_from(tile)


_PELLET_TILES: Final = frozenset(PELLETS)
_distances: Final[dict[int, Distances]] = {}
_exits: Final[dict[int, _Exit]] = {}


def distances_from(tile: int) -> Distances:
    if tile not in _distances:
        _distances[tile] = Distances(tile, 0, -1)
    return _distances[tile]


def _exit(junction: int, way: int) -> _Exit:
    key = junction * 4 + way
    if key not in _exits:
        _exits[key] = _Exit(junction, way)
    return _exits[key]


def corridor(junction: int, way: int) -> list[int]:
    """The tiles up to the next junction, inclusive. The list is shared, so it must not change."""
    return _exit(junction, way).corridor


def survey_maze() -> None:
    """Measure every exit now, so that no game holds up another's clock by doing it later."""
    for tile in TILES:
        if IS_JUNCTION[tile]:
            for way in EXITS[tile]:
                _exit(tile, way)


def route(game: Game, way: int) -> Route:
    """The facts about one exit of the junction where Pac-Man stands."""
    out = _exit(game.pacman.tile, way)
    distances = out.distances
    roaming = [ghost for ghost in game.ghosts() if ghost.state == ROAMING]
    dangerous = [ghost for ghost in roaming if not ghost.blue]
    nearest = distances.nearest(dangerous)
    first = out.from_far_end.nearest(dangerous)
    return Route(
        len(out.corridor),
        len([tile for tile in out.corridor if game.has_pellet(tile)]),
        distances.to_nearest(game, distances.pellets),
        distances.to_nearest(game, distances.power_pellets),
        distances.to_ghost(nearest),
        nearest is not None and _is_approaching(nearest, out),
        [GHOST_NAMES[ghost.who] for ghost in dangerous if ghost.tile in out.corridor],
        out.from_far_end.to_ghost(first),
        distances.to_ghost(distances.nearest([ghost for ghost in roaming if ghost.blue])),
        distances.steps[FRUIT_TILE] if game.fruit_timer > 0 else None,
        None if first is None else GHOST_NAMES[first.who],
    )


def _is_approaching(ghost: Ghost, out: _Exit) -> bool:
    heading_for = ghost.next_tile
    if heading_for == ghost.tile:  # It is in that tile already, so look at the one after.
        way = opposite(ghost.direction) if ghost.reverse else ghost.plan
        heading_for = neighbour(ghost.tile, way)
    steps = out.distances.steps
    if heading_for == out.junction:
        return steps[ghost.tile] == 1
    return steps[heading_for] < steps[ghost.tile]
