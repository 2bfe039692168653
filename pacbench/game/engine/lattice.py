# Compiled with mypyc: annotations are checked at run time.
"""A new maze for each seed: a lattice of corridors, some of which are filled in."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from pacbench.game.engine.chance import draw
from pacbench.game.engine.geometry import (
    COLUMNS,
    DOWN,
    RIGHT,
    RING,
    ROWS,
    TUNNEL_ROW,
    column_of,
    neighbour,
    opposite,
    row_of,
    tile_at,
)

if TYPE_CHECKING:
    from mypy_extensions import i64

LONGEST_CORRIDOR: Final = 20  # steps, from junction to junction

_UPPER_ROWS: Final = [[4, 7], [4, 8], [5, 8]]
_LOWER_ROWS: Final = [[20, 23, 26], [20, 23, 26], [20, 24], [20, 25], [21, 25], [21, 26], [22, 26]]
_MOST_CELLS: Final = 4  # In a block of wall. More could close a ring, and cut the maze in two.
_PELLETS_A_SIDE: Final = 122
_MIDDLE: Final = 13  # The last column of the left half.
_OUTSIDE: Final = -1
_HOUSE: Final = ["###--###", "#HHHHHH#", "#HHHHHH#", "#HHHHHH#", "########"]  # From (10,12).

_WALL: Final = ord("#")
_BARE: Final = ord("_")
_DOT: Final = ord(".")
_NEAREST_THE_HOUSE_FIRST: Final = sorted(
    [tile_at(column, row) for row in range(ROWS) for column in range(_MIDDLE + 1)],
    key=lambda tile: _MIDDLE - column_of(tile) + abs(row_of(tile) - TUNNEL_ROW),
)


class _Link:
    """The tiles between two points of the lattice, and the cell on each side of them."""

    def __init__(self, start: i64, way: i64, steps: i64, cell: i64, other_cell: i64) -> None:
        self.start = start
        self.stride: i64 = RING if way == DOWN else 1
        self.end = start + steps * self.stride
        self.cell = cell
        self.other_cell = other_cell


class _Plan:
    def __init__(self, columns: list[int], rows: list[int]) -> None:
        self.tiles = [_WALL] * (ROWS * RING)  # Compiled, a list is far quicker than a bytearray.
        self.dots: i64 = 0  # In the left half.
        self._blocks = list(range(4 * len(rows)))  # The block that each cell belongs to.
        self._sizes = [1] * len(self._blocks)
        for row in rows:
            for column in range(1, 10 if row == TUNNEL_ROW else _MIDDLE + 1):
                self._open(column, row, columns[1])
        for column in columns:
            for row in range(1, ROWS - 1):
                if not (11 < row < 17 and (column == 1 or column == 12)):
                    self._open(column, row, columns[1])
        for column in [0, *range(COLUMNS - 1, RING)]:
            self.tiles[tile_at(column, TUNNEL_ROW)] = _BARE

    def _open(self, column: i64, row: i64, tunnel_end: i64) -> None:
        is_ring = column >= 9 and 11 <= row <= 17
        is_tunnel = row == TUNNEL_ROW and column < tunnel_end
        self.put(tile_at(column, row), _BARE if is_ring or is_tunnel else _DOT)

    def put(self, tile: i64, symbol: i64) -> None:
        """Sets a tile and its mirror image."""
        self.dots += int(symbol == _DOT) - int(self.tiles[tile] == _DOT)
        self.tiles[tile] = symbol
        self.tiles[tile_at(COLUMNS - 1 - column_of(tile), row_of(tile))] = symbol

    def try_filling(self, link: _Link) -> None:
        block = self._blocks[link.cell]
        other = _OUTSIDE if link.other_cell == _OUTSIDE else self._blocks[link.other_cell]
        size = self._sizes[block] + (_MOST_CELLS - 1 if other == _OUTSIDE else self._sizes[other])
        if block == other or size > _MOST_CELLS:
            return
        if self._exits(link.start) < 3 or self._exits(link.end) < 3:
            return
        self._lay(link, _WALL)
        longest = max(self._corridor_through(link.start), self._corridor_through(link.end))
        if self.dots < _PELLETS_A_SIDE or longest > LONGEST_CORRIDOR:
            self._lay(link, _DOT)
            return
        self._sizes[block] = size
        self._blocks = [block if each == other else each for each in self._blocks]

    def _lay(self, link: _Link, symbol: i64) -> None:
        tile = link.start + link.stride
        while tile < link.end and column_of(tile) <= _MIDDLE:
            self.put(tile, symbol)
            tile += link.stride

    def _is_open(self, tile: i64, way: i64) -> bool:
        return self.tiles[neighbour(tile, way)] != _WALL

    def _exits(self, tile: i64) -> i64:
        exits: i64 = 0
        way: i64
        for way in range(4):
            exits += self._is_open(tile, way)
        return exits

    def _corridor_through(self, point: i64) -> i64:
        """Returns the length of the corridor through a point, or 0 at a junction."""
        steps: i64 = 0
        first: i64
        for first in range(4):
            tile, way = point, first
            while self._exits(tile) == 2 and self._is_open(point, first):
                if not self._is_open(tile, way):
                    way = way ^ 1 if self._is_open(tile, way ^ 1) else opposite(way ^ 1)
                tile = neighbour(tile, way)
                steps += 1
        return steps


def _links(columns: list[int], rows: list[int]) -> list[_Link]:
    """Returns the links that may be filled. A cell has the number of its top left point."""
    links = []
    for index, row in enumerate(rows):
        for place, column in enumerate(columns):
            start, cell = tile_at(column, row), 4 * index + place
            across = [*columns, COLUMNS - 1 - columns[3]][place + 1] - column
            is_by_the_house = 11 <= row <= 17 and place != 1
            if row == 1 or row == ROWS - 2:
                if place == 3:
                    links.append(_Link(start, RIGHT, across, cell - 4 * (row > 1), _OUTSIDE))
            elif not is_by_the_house:
                links.append(_Link(start, RIGHT, across, cell, cell - 4))
            if row < ROWS - 2 and not (is_by_the_house and row < 17):
                is_outermost = place == 0 or 11 <= row < 17
                other = _OUTSIDE if is_outermost else cell - 1
                links.append(_Link(start, DOWN, rows[index + 1] - row, cell, other))
    return links


def wild_layout(seed: int) -> tuple[str, ...]:
    columns = [1, 4 + draw(seed, "maze:column", 3), 9, 12]
    upper = _UPPER_ROWS[draw(seed, "maze:upper", len(_UPPER_ROWS))]
    lower = _LOWER_ROWS[draw(seed, "maze:lower", len(_LOWER_ROWS))]
    rows = [1, *upper, 11, TUNNEL_ROW, 17, *lower, ROWS - 2]
    plan, links = _Plan(columns, rows), _links(columns, rows)
    while links:
        plan.try_filling(links.pop(draw(seed, f"maze:link:{len(links)}", len(links))))
    for tile in _NEAREST_THE_HOUSE_FIRST:
        if plan.dots <= _PELLETS_A_SIDE:
            break
        if plan.tiles[tile] == _DOT:
            plan.put(tile, _BARE)
    for half, first, last in [("upper", 1, 11), ("lower", 17, ROWS - 2)]:
        spots = [tile_at(1, row) for row in range(first, last) if row not in rows]
        spots = [tile for tile in spots if plan.tiles[tile] == _DOT]
        plan.put(spots[draw(seed, f"maze:energizer:{half}", len(spots))], ord("o"))
    for index, text in enumerate(_HOUSE):
        corner = tile_at(10, 12 + index)
        plan.tiles[corner : corner + len(text)] = list(text.encode())
    whole = bytes(plan.tiles).decode()
    return tuple([whole[row * RING : row * RING + COLUMNS] for row in range(ROWS)])
