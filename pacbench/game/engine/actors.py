# Compiled with mypyc: annotations are checked at run time.
"""Pac-Man and the ghosts: what each remembers, and how each moves a pixel."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from pacbench.game.engine.geometry import DOOR_X, DOOR_Y, DOWN, LEFT, RING, UP, tile_at
from pacbench.game.engine.tables import SEAT_X

if TYPE_CHECKING:
    from mypy_extensions import i64

BLINKY: Final = 0
PINKY: Final = 1
INKY: Final = 2
CLYDE: Final = 3

ROAMING: Final = 0
EATEN: Final = 1
EYES: Final = 2
ENTERING: Final = 3
WAITING: Final = 4
LEAVING: Final = 5

DOORSTEP: Final = tile_at(13, 11)
START_Y: Final = 116

# By direction, modulo 256: so 255 is a step back, and the tunnel wraps.
_STEP_X: Final = bytes([0, 255, 0, 1])
_STEP_Y: Final = bytes([255, 0, 1, 0])


class Actor:
    def __init__(self, x: i64, y: i64, direction: i64) -> None:
        self.x = x
        self.y = y
        self.direction = direction
        self.credit: i64 = 0
        # These follow from x and y, and are kept because they are read far more than they change.
        self.tile = (y >> 3) * RING + (x >> 3)
        self.at_centre = x & 7 == 3 and y & 7 == 4

    def move_pixel(self) -> None:
        self.x = x = (self.x + _STEP_X[self.direction]) & 255
        self.y = y = (self.y + _STEP_Y[self.direction]) & 255
        self.tile = (y >> 3) * RING + (x >> 3)
        self.at_centre = x & 7 == 3 and y & 7 == 4


class PacMan(Actor):
    def __init__(self, x: i64, y: i64) -> None:
        super().__init__(x, y, LEFT)
        self.standing = True
        self.pause: i64 = 0
        self.emptied_tile: i64 = -1  # The last tile that he was checked for a pellet in.

    def clone(self) -> PacMan:
        twin = PacMan(self.x, self.y)
        twin.direction = self.direction
        twin.credit = self.credit
        twin.standing = self.standing
        twin.pause = self.pause
        twin.emptied_tile = self.emptied_tile
        return twin


class Ghost(Actor):
    def __init__(self, who: i64, x: i64, y: i64, direction: i64, state: i64) -> None:
        super().__init__(x, y, direction)
        self.who = who
        self.state = state
        self.next_tile: i64 = DOORSTEP
        self.plan: i64 = LEFT
        self.reverse = False
        self.blue = False

    def clone(self) -> Ghost:
        twin = Ghost(self.who, self.x, self.y, self.direction, self.state)
        twin.credit = self.credit
        twin.next_tile = self.next_tile
        twin.plan = self.plan
        twin.reverse = self.reverse
        twin.blue = self.blue
        return twin


def ghost_at_start(who: i64) -> Ghost:
    if who == BLINKY:
        return Ghost(who, DOOR_X, DOOR_Y, LEFT, ROAMING)
    return Ghost(who, SEAT_X[who], START_Y, DOWN if who == PINKY else UP, WAITING)
