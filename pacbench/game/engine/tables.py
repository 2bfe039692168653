# Compiled with mypyc: annotations are checked at run time.
"""The numbers of the game. A speed of n is n/16 pixels a tick."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from mypy_extensions import i64

TICKS_PER_SECOND: Final = 60
MAX_TICKS: Final = 18_000
LIVES: Final = 3

PIXEL_COST: Final = 32
DOT_POINTS: Final = 10
DOT_PAUSE: Final = 2
ENERGIZER_POINTS: Final = 50
ENERGIZER_PAUSE: Final = 7
FIRST_GHOST_POINTS: Final = 200
FREEZE_TICKS: Final = 60

FIRST_FRUIT_PELLET: Final = 70
SECOND_FRUIT_PELLET: Final = 170
FRUIT_MIN_TICKS: Final = 541
FRUIT_TICK_CHOICES: Final = 60

HEAD_START_CHOICES: Final = 240
START_CLEARANCE: Final = 8

GHOST_NAMES: Final = ["blinky", "pinky", "inky", "clyde"]
SEAT_X: Final = [111, 111, 95, 127]

# Where the global counter frees Pinky and Inky, and where it hands Clyde back to his own.
GLOBAL_PINKY: Final = 7
GLOBAL_INKY: Final = 17
GLOBAL_CLYDE: Final = 32

# Each table starts at level 1, and its last entry holds for all later levels.
_PACMAN_SPEED: Final = [16, 18, 18, 18, 20]
_PACMAN_FRIGHT_SPEED: Final = [18, 19, 19, 19, 20]
_GHOST_SPEED: Final = [15, 17, 17, 17, 19]
_BLUE_SPEED: Final = [10, 11, 11, 11, 12]
_TUNNEL_SPEED: Final = [8, 9, 9, 9, 10]
_ELROY_1_SPEED: Final = [16, 18, 18, 18, 20]
_ELROY_2_SPEED: Final = [17, 19, 19, 19, 21]
_FRIGHT_SECONDS: Final = [6, 5, 4, 3, 2, 5, 2, 2, 1, 5]
_ELROY_PELLETS: Final = [20, 30, 40, 40, 40, 50, 50, 50, 60]
_FRUIT_POINTS: Final = [100, 300, 500, 500, 700, 700, 1000, 1000, 2000]
_INKY_LIMIT: Final = [30, 0]
_CLYDE_LIMIT: Final = [60, 50, 0]
_NO_DOT_TICKS: Final = [240, 240, 240, 240, 180]
_FRUIT_NAMES: Final = {
    100: "cherry",
    300: "strawberry",
    500: "orange",
    700: "apple",
    1000: "melon",
    2000: "galaxian",
}


def _at(table: list[int], level: i64) -> i64:
    return table[min(level, len(table)) - 1]


def _mode_flips(level: i64) -> list[int]:
    if level == 1:
        return [420, 1620, 2040, 3240, 3540, 4740, 5040]
    if level <= 4:
        return [420, 1620, 2040, 3240, 3540]
    return [300, 1500, 1800, 3000, 3300]


class Level:
    """One level's column of every table."""

    def __init__(self, number: i64) -> None:
        self.number = number
        self.pacman_speed = _at(_PACMAN_SPEED, number)
        self.pacman_fright_speed = _at(_PACMAN_FRIGHT_SPEED, number)
        self.ghost_speed = _at(_GHOST_SPEED, number)
        self.blue_speed = _at(_BLUE_SPEED, number)
        self.tunnel_speed = _at(_TUNNEL_SPEED, number)
        self.elroy_1_speed = _at(_ELROY_1_SPEED, number)
        self.elroy_2_speed = _at(_ELROY_2_SPEED, number)
        self.fright_half_steps = _at(_FRIGHT_SECONDS, number) * 2 * TICKS_PER_SECOND
        self.elroy_1_pellets = _at(_ELROY_PELLETS, number)
        self.elroy_2_pellets = _at(_ELROY_PELLETS, number) // 2
        self.fruit_points = _at(_FRUIT_POINTS, number)
        self.fruit = _FRUIT_NAMES[_at(_FRUIT_POINTS, number)]
        self.inky_limit = _at(_INKY_LIMIT, number)
        self.clyde_limit = _at(_CLYDE_LIMIT, number)
        self.no_dot_ticks = _at(_NO_DOT_TICKS, number)
        self.mode_flips = _mode_flips(number)
