# Compiled with mypyc: annotations are checked at run time.
"""What lies down each exit of a junction, counted in steps of one tile."""

from __future__ import annotations

from typing import Final

from pacbench.engine.actors import ROAMING, Ghost
from pacbench.engine.maze import (
    EXITS,
    FRUIT_X,
    FRUIT_Y,
    IS_ENERGIZER,
    IS_JUNCTION,
    NO_PELLET,
    PELLET_INDEX,
    PELLETS,
    TILES,
    neighbour,
    opposite,
    tile_at,
    way_onward,
)
from pacbench.engine.state import GameState
from pacbench.engine.tables import GHOST_NAMES

FRUIT_TILE: Final = tile_at(FRUIT_X // 8, FRUIT_Y // 8)
_UNREACHED: Final = 255


class Route:
    """A plain class, which compiles to a struct. None stands for no such thing in reach."""

    def __init__(self, length: int) -> None:
        self.length = length
        self.pellets = 0
        self.nearest_pellet: int | None = None
        self.nearest_power_pellet: int | None = None
        self.nearest_ghost: int | None = None
        self.ghost_approaching = False
        self.ghosts_in_corridor: list[str] = []
        self.ghost_to_junction: int | None = None
        self.nearest_frightened: int | None = None
        self.fruit: int | None = None
        self.first_to_junction: str | None = None  # The ghost that `ghost_to_junction` counts from.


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
        self.pellets = _pellets_among(reached)  # Nearest first.
        self.power_pellets = _pellets_among([tile for tile in reached if IS_ENERGIZER[tile]])

    def to_nearest(self, uneaten: bytes, pellets: bytes) -> int | None:
        for rank in range(len(pellets)):
            if uneaten[pellets[rank]] == 1:
                return self.steps[PELLETS[pellets[rank]]]
        return None


def _pellets_among(tiles: list[int]) -> bytes:
    """Their places in `GameState.pellets`."""
    return bytes([PELLET_INDEX[tile] for tile in tiles if PELLET_INDEX[tile] != NO_PELLET])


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
        self.pellets = _pellets_among(self.corridor)
        self.from_far_end = distances_from(tile)


_distances: Final[dict[int, Distances]] = {}
_exits: Final[dict[int, _Exit]] = {}


def distances_from(tile: int) -> Distances:
    if tile not in _distances:
        _distances[tile] = Distances(tile, 0, -1)
    return _distances[tile]


def _exit(junction: int, way: int) -> _Exit:
    key = junction * 4 + way
    out = _exits.get(key)
    if out is None:
        out = _exits[key] = _Exit(junction, way)
    return out


def corridor(junction: int, way: int) -> list[int]:
    """The tiles up to the next junction, inclusive. The list is shared, so it must not change."""
    return _exit(junction, way).corridor


def survey_maze() -> None:
    """Measure every exit now, so that no game holds up another's clock by doing it later."""
    for tile in TILES:
        if IS_JUNCTION[tile]:
            for way in EXITS[tile]:
                _exit(tile, way)


def route(game: GameState, way: int) -> Route:
    """The facts about one exit of the junction where Pac-Man stands."""
    out, uneaten = _exit(game.pacman.tile, way), bytes(game.pellets)
    distances = out.distances
    facts = Route(len(out.corridor))
    for rank in range(len(out.pellets)):
        facts.pellets += uneaten[out.pellets[rank]]
    facts.nearest_pellet = distances.to_nearest(uneaten, distances.pellets)
    facts.nearest_power_pellet = distances.to_nearest(uneaten, distances.power_pellets)
    if game.fruit_timer > 0:
        facts.fruit = distances.steps[FRUIT_TILE]
    for ghost in game.ghosts():
        if ghost.state == ROAMING:
            _add_ghost(facts, ghost, out)
    return facts


def _add_ghost(facts: Route, ghost: Ghost, out: _Exit) -> None:
    steps = out.distances.steps[ghost.tile]
    if ghost.blue:
        if _is_nearer(steps, facts.nearest_frightened):
            facts.nearest_frightened = steps
        return
    if _is_nearer(steps, facts.nearest_ghost):
        facts.nearest_ghost = steps
        facts.ghost_approaching = _is_approaching(ghost, out)
    if steps <= facts.length:  # The corridor is the only way to anything farther.
        facts.ghosts_in_corridor.append(GHOST_NAMES[ghost.who])
    to_junction = out.from_far_end.steps[ghost.tile]
    if _is_nearer(to_junction, facts.ghost_to_junction):
        facts.ghost_to_junction = to_junction
        facts.first_to_junction = GHOST_NAMES[ghost.who]


def _is_nearer(steps: int, nearest: int | None) -> bool:
    return steps < (_UNREACHED if nearest is None else nearest)


def _is_approaching(ghost: Ghost, out: _Exit) -> bool:
    heading_for = ghost.next_tile
    if heading_for == ghost.tile:  # It is in that tile already, so look at the one after.
        way = opposite(ghost.direction) if ghost.reverse else ghost.plan
        heading_for = neighbour(ghost.tile, way)
    steps = out.distances.steps
    if heading_for == out.junction:
        return steps[ghost.tile] == 1
    return steps[heading_for] < steps[ghost.tile]
