"""Pac-Man and the ghosts: what each remembers, and how each moves a pixel."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from pacbench.engine.maze import DOOR_X, DOOR_Y, DOWN, LEFT, RIGHT, RING, UP, tile_at
from pacbench.engine.tables import SEAT_X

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
        x, y, direction = self.x, self.y, self.direction
        if direction == LEFT:
            self.x = x = (x + 255) & 255
        elif direction == RIGHT:
            self.x = x = (x + 1) & 255
        elif direction == UP:
            self.y = y = y - 1
        else:
            self.y = y = y + 1
        self.tile = (y >> 3) * RING + (x >> 3)
        self.at_centre = x & 7 == 3 and y & 7 == 4


class PacMan(Actor):
    def __init__(self, x: i64, y: i64) -> None:
        super().__init__(x, y, LEFT)
        self.standing = True
        self.pause: i64 = 0

    def clone(self) -> PacMan:
        twin = PacMan(self.x, self.y)
        twin.direction = self.direction
        twin.credit = self.credit
        twin.standing = self.standing
        twin.pause = self.pause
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
