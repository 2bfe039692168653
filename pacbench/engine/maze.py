# Compiled with mypyc: annotations are checked at run time.
"""The maze and its geometry. A tile is one number: row * 32 + column."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from mypy_extensions import i64

# `#` wall, `.` dot, `o` energizer, `_` empty floor, `-` house door, `H` house.
LAYOUT: Final = (
    "############################",
    "#............##............#",
    "#.####.#####.##.#####.####.#",
    "#o####.#####.##.#####.####o#",
    "#.####.#####.##.#####.####.#",
    "#..........................#",
    "#.####.##.########.##.####.#",
    "#.####.##.########.##.####.#",
    "#......##....##....##......#",
    "######.#####_##_#####.######",
    "######.#####_##_#####.######",
    "######.##__________##.######",
    "######.##_###--###_##.######",
    "######.##_#HHHHHH#_##.######",
    "______.___#HHHHHH#___.______",
    "######.##_#HHHHHH#_##.######",
    "######.##_########_##.######",
    "######.##__________##.######",
    "######.##_########_##.######",
    "######.##_########_##.######",
    "#............##............#",
    "#.####.#####.##.#####.####.#",
    "#.####.#####.##.#####.####.#",
    "#o..##.......__.......##..o#",
    "###.##.##.########.##.##.###",
    "###.##.##.########.##.##.###",
    "#......##....##....##......#",
    "#.##########.##.##########.#",
    "#.##########.##.##########.#",
    "#..........................#",
    "############################",
)
ROWS: Final = 31
COLUMNS: Final = 28
RING: Final = 32  # The tunnel row has four more columns, hidden off the screen.
TUNNEL_ROW: Final = 14

# This order breaks every tie.
UP: Final = 0
LEFT: Final = 1
DOWN: Final = 2
RIGHT: Final = 3
DIRECTION_NAMES: Final = ["up", "left", "down", "right"]

DOOR_X: Final = 111
DOOR_Y: Final = 92
FRUIT_X: Final = 111
FRUIT_Y: Final = 140


def opposite(direction: i64) -> i64:
    return direction ^ 2


def clockwise(direction: i64) -> i64:
    return (direction + 3) & 3


def tile_at(column: i64, row: i64) -> i64:
    return row * RING + column


def column_of(tile: i64) -> i64:
    return tile & 31


def row_of(tile: i64) -> i64:
    return tile >> 5


def signed_column(tile: i64) -> i64:
    """The column as ghosts reckon it: the hidden 30 and 31 lie left of the maze."""
    column = tile & 31
    return column - RING if column >= 30 else column


def neighbour(tile: i64, direction: i64) -> i64:
    if direction == UP:
        return tile - RING
    if direction == DOWN:
        return tile + RING
    column = tile & 31
    return tile - column + ((column + (31 if direction == LEFT else 1)) & 31)


def _symbol(tile: i64) -> str:
    column, row = column_of(tile), row_of(tile)
    if column < COLUMNS:
        return LAYOUT[row][column]
    return "_" if row == TUNNEL_ROW else "#"


def _exits(tile: i64) -> list[int]:
    if _symbol(tile) not in "._o":
        return []
    return [way for way in range(4) if _symbol(neighbour(tile, way)) in "._o"]


def _onward(tile: i64, heading: i64) -> i64:
    ways = [way for way in EXITS[tile] if way != opposite(heading)]
    return heading if heading in ways or not ways else ways[0]


def _is_tunnel(tile: i64) -> bool:
    return row_of(tile) == TUNNEL_ROW and not 4 < column_of(tile) < 23


TILES: Final = range(ROWS * RING)
EXITS: Final = [_exits(tile) for tile in TILES]
FLOOR: Final = [tile for tile in TILES if EXITS[tile]]
JUNCTIONS: Final = [tile for tile in TILES if len(EXITS[tile]) > 2]
PELLETS: Final = [tile for tile in TILES if _symbol(tile) in ".o"]
PELLET_COUNT: Final = len(PELLETS)
NO_UP_TILES: Final = [tile_at(12, 11), tile_at(15, 11), tile_at(12, 23), tile_at(15, 23)]

# Lookups by tile are bytes, which the compiled engine reads without making an object.
IS_JUNCTION: Final = bytes([len(EXITS[tile]) > 2 for tile in TILES])
IS_TUNNEL: Final = bytes([_is_tunnel(tile) for tile in TILES])
IS_ENERGIZER: Final = bytes([_symbol(tile) == "o" for tile in TILES])
IS_NO_UP: Final = bytes([tile in NO_UP_TILES for tile in TILES])
NO_PELLET: Final = 255
PELLET_INDEX: Final = bytes(
    [PELLETS.index(tile) if _symbol(tile) in ".o" else NO_PELLET for tile in TILES]
)
_OPEN_WAYS: Final = bytes([sum([1 << way for way in EXITS[tile]]) for tile in TILES])
_ONWARD: Final = bytes(
    [_onward(tile, heading) if EXITS[tile] else 0 for tile in TILES for heading in range(4)]
)


def is_open(tile: i64, direction: i64) -> bool:
    return (_OPEN_WAYS[tile] >> direction) & 1 == 1


def way_onward(tile: i64, heading: i64) -> i64:
    """Straight on if that is open, else the first exit that is not straight back."""
    return _ONWARD[tile * 4 + heading]
