# Compiled with mypyc: annotations are checked at run time.
"""One maze: its walls, its pellets, and the lengths of the paths through it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from pacbench.game.engine.geometry import (
    RING,
    ROWS,
    TUNNEL_ROW,
    neighbour,
    opposite,
)

if TYPE_CHECKING:
    from mypy_extensions import i64

NO_PELLET: Final = 255
UNREACHED: Final = 255

_IS_FLOOR: Final = bytes([chr(code) in "._o" for code in range(256)])
_IS_ENERGIZER: Final = bytes([chr(code) == "o" for code in range(256)])


def _onward(exits: list[int], heading: int) -> int:
    if not exits or heading in exits:
        return heading
    ways = [way for way in exits if way != opposite(heading)]
    return ways[0] if ways else heading


# By a tile's open ways, of which each is a bit.
_EXITS: Final = [[way for way in range(4) if (ways >> way) & 1] for ways in range(16)]
_ONWARD: Final = bytes([_onward(exits, heading) for exits in _EXITS for heading in range(4)])
_IS_JUNCTION: Final = bytes([len(exits) > 2 for exits in _EXITS]).ljust(256)


class Maze:
    """In a layout, `#` is wall, `.` dot, `o` energizer, `_` bare floor, `-` door and `H` house.

    Many games share one, so nothing may change it. Paths are measured when they are first wanted.
    """

    def __init__(self, layout: tuple[str, ...]) -> None:
        rows = [text + ("____" if row == TUNNEL_ROW else "####") for row, text in enumerate(layout)]
        symbols = "".join(rows).encode()
        self.layout = layout
        self._open_ways = open_ways = _open_ways(symbols.translate(_IS_FLOOR))
        self.is_junction = open_ways.translate(_IS_JUNCTION)
        self.is_energizer = symbols.translate(_IS_ENERGIZER)
        self.exits: list[list[int]] = []
        self.junctions: list[int] = []
        self.pellets: list[int] = []
        pellet_index = bytearray([NO_PELLET]) * len(symbols)
        for tile in range(len(symbols)):
            self.exits.append(_EXITS[open_ways[tile]])
            if self.is_junction[tile]:
                self.junctions.append(tile)
            if symbols[tile] == ord(".") or symbols[tile] == ord("o"):
                pellet_index[tile] = len(self.pellets)
                self.pellets.append(tile)
        self.pellet_index = bytes(pellet_index)
        self._steps = [b""] * len(symbols)
        self._distances: dict[int, Distances] = {}
        self._corridors: dict[int, Corridor] = {}

    def is_open(self, tile: i64, direction: i64) -> bool:
        return (self._open_ways[tile] >> direction) & 1 == 1

    def way_onward(self, tile: i64, heading: i64) -> i64:
        """Straight on if that is open, else the first exit that is not straight back."""
        return _ONWARD[self._open_ways[tile] * 4 + heading]

    def junction_ahead(self, tile: i64, heading: i64) -> i64:
        """The tile itself, if it is one."""
        while not self.is_junction[tile]:
            heading = self.way_onward(tile, heading)
            tile = neighbour(tile, heading)
        return tile

    def steps_from(self, start: i64) -> bytes:
        """To each tile, by the shortest path."""
        if len(self._steps[start]) == 0:
            self._steps[start] = _flood(self, start, 0, -1, [])
        return self._steps[start]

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
        reached: list[int] = []
        self.steps = steps = _flood(maze, start, steps_to_start, avoid, reached)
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


def _open_ways(is_floor: bytes) -> bytes:
    found = bytearray(len(is_floor))
    tile: i64
    way: i64
    for tile in range(len(is_floor)):
        if is_floor[tile]:
            ways: i64 = 0
            for way in range(4):
                ways |= is_floor[neighbour(tile, way)] << way
            found[tile] = ways
    return bytes(found)


def _flood(maze: Maze, start: i64, steps_to_start: i64, avoid: i64, reached: list[int]) -> bytes:
    """The steps to each tile. It adds the tiles to `reached`, nearest first."""
    steps = bytearray([UNREACHED]) * (ROWS * RING)
    steps[start] = steps_to_start
    reached.append(start)
    tile: i64
    way: i64
    for tile in reached:
        for way in range(4):
            if maze.is_open(tile, way):
                beyond = neighbour(tile, way)
                if steps[beyond] == UNREACHED and beyond != avoid:
                    steps[beyond] = steps[tile] + 1
                    reached.append(beyond)
    return bytes(steps)
