# Compiled with mypyc: annotations are checked at run time.
"""One maze: its walls, its pellets, and the lengths of the paths through it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from pacbench.engine.geometry import (
    COLUMNS,
    TILES,
    TUNNEL_ROW,
    column_of,
    neighbour,
    opposite,
    row_of,
)

if TYPE_CHECKING:
    from mypy_extensions import i64

NO_PELLET: Final = 255
UNREACHED: Final = 255

_FLOOR: Final = "._o"


class Maze:
    """In a layout, `#` is wall, `.` dot, `o` energizer, `_` bare floor, `-` door and `H` house.

    Many games share one, so nothing may change it. Paths are measured when they are first wanted.
    """

    def __init__(self, layout: tuple[str, ...]) -> None:
        symbols = [_symbol(layout, tile) for tile in TILES]
        self.layout = layout
        self.exits = exits = [_exits(symbols, tile) for tile in TILES]
        self.junctions = [tile for tile in TILES if len(exits[tile]) > 2]
        self.pellets = [tile for tile in TILES if symbols[tile] in ".o"]
        self.is_junction = bytes([len(ways) > 2 for ways in exits])
        self.is_energizer = bytes([symbol == "o" for symbol in symbols])
        places = {tile: place for place, tile in enumerate(self.pellets)}
        self.pellet_index = bytes([places.get(tile, NO_PELLET) for tile in TILES])
        self._open_ways = bytes([sum([1 << way for way in ways]) for ways in exits])
        self._onward = bytes([_onward(ways, heading) for ways in exits for heading in range(4)])
        self._distances: dict[int, Distances] = {}
        self._corridors: dict[int, Corridor] = {}

    def is_open(self, tile: i64, direction: i64) -> bool:
        return (self._open_ways[tile] >> direction) & 1 == 1

    def way_onward(self, tile: i64, heading: i64) -> i64:
        """Straight on if that is open, else the first exit that is not straight back."""
        return self._onward[tile * 4 + heading]

    def pellets_among(self, tiles: list[int]) -> bytes:
        """Their places in `GameState.pellets`."""
        places = self.pellet_index
        return bytes([places[tile] for tile in tiles if places[tile] != NO_PELLET])

    def distances_from(self, tile: int) -> Distances:
        found = self._distances.get(tile)
        if found is None:
            found = self._distances[tile] = Distances(self, tile, 0, -1)
        return found

    def corridor(self, junction: int, way: int) -> Corridor:
        found = self._corridors.get(junction * 4 + way)
        if found is None:
            found = self._corridors[junction * 4 + way] = Corridor(self, junction, way)
        return found

    def survey(self) -> None:
        """Measures every corridor now, so that no game holds up another's clock to do it later."""
        for junction in self.junctions:
            for way in self.exits[junction]:
                self.corridor(junction, way)


class Distances:
    """Steps to every tile from a start, never passing through the tile to avoid."""

    def __init__(self, maze: Maze, start: int, steps_to_start: int, avoid: int) -> None:
        steps = [UNREACHED] * len(TILES)
        steps[start] = steps_to_start
        reached = [start]
        for tile in reached:
            for way in maze.exits[tile]:
                beyond = neighbour(tile, way)
                if steps[beyond] == UNREACHED and beyond != avoid:
                    steps[beyond] = steps[tile] + 1
                    reached.append(beyond)
        self.steps = bytes(steps)
        self.pellets = maze.pellets_among(reached)  # Nearest first.
        self.power_pellets = maze.pellets_among([at for at in reached if maze.is_energizer[at]])
        self._steps_to_pellet = bytes([steps[tile] for tile in maze.pellets])

    def to_nearest(self, uneaten: bytes, pellets: bytes) -> int | None:
        for rank in range(len(pellets)):
            if uneaten[pellets[rank]] == 1:
                return self._steps_to_pellet[pellets[rank]]
        return None


class Corridor:
    """What lies down one exit of a junction. Its tiles run up to the next junction, inclusive."""

    def __init__(self, maze: Maze, junction: int, way: int) -> None:
        tile = neighbour(junction, way)
        self.junction = junction
        self.distances = Distances(maze, tile, 1, junction)
        self.tiles = [tile]
        while not maze.is_junction[tile]:
            way = maze.way_onward(tile, way)
            tile = neighbour(tile, way)
            self.tiles.append(tile)
        self.pellets = maze.pellets_among(self.tiles)
        self.from_far_end = maze.distances_from(tile)


def _symbol(layout: tuple[str, ...], tile: i64) -> str:
    column, row = column_of(tile), row_of(tile)
    if column < COLUMNS:
        return layout[row][column]
    return "_" if row == TUNNEL_ROW else "#"


def _exits(symbols: list[str], tile: i64) -> list[int]:
    if symbols[tile] not in _FLOOR:
        return []
    return [way for way in range(4) if symbols[neighbour(tile, way)] in _FLOOR]


def _onward(exits: list[int], heading: int) -> int:
    if not exits or heading in exits:
        return heading
    ways = [way for way in exits if way != opposite(heading)]
    return ways[0] if ways else heading
