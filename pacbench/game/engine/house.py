# Compiled with mypyc: annotations are checked at run time.
"""The ghost house: who may leave, and how ghosts move inside it."""

from typing import Final

from pacbench.game.engine.actors import BLINKY, DOORSTEP, LEAVING, ROAMING, WAITING, Ghost
from pacbench.game.engine.geometry import DOOR_X, DOOR_Y, DOWN, LEFT, RIGHT, UP
from pacbench.game.engine.state import COUNTER_OFF, GameState
from pacbench.game.engine.tables import GLOBAL_CLYDE, GLOBAL_INKY, GLOBAL_PINKY, SEAT_X

CEILING_Y: Final = 112
FLOOR_Y: Final = 120


def enter(game: GameState, ghost: Ghost) -> None:
    seat = SEAT_X[ghost.who]
    if ghost.y < FLOOR_Y:
        ghost.direction = DOWN
    else:
        ghost.direction = LEFT if seat < ghost.x else RIGHT
    ghost.move_pixel()
    if ghost.y == FLOOR_Y and ghost.x == seat:
        game.homebound -= 1
        ghost.blue = False
        ghost.state = LEAVING if ghost.who == BLINKY else WAITING


def move_inside(ghost: Ghost) -> None:
    if ghost.state == WAITING:
        _bob(ghost)
    elif ghost.state == LEAVING:
        _leave(ghost)


def _bob(ghost: Ghost) -> None:
    if ghost.y == CEILING_Y:
        ghost.direction = DOWN
    elif ghost.y == FLOOR_Y:
        ghost.direction = UP
    ghost.move_pixel()


def _leave(ghost: Ghost) -> None:
    if ghost.x == DOOR_X:
        ghost.direction = UP
    else:
        ghost.direction = LEFT if ghost.x > DOOR_X else RIGHT
    ghost.move_pixel()
    if ghost.y == DOOR_Y:
        ghost.state = ROAMING
        ghost.direction = LEFT
        ghost.plan = LEFT
        ghost.next_tile = DOORSTEP


def count_pellet(game: GameState) -> None:
    """Counts a pellet towards a ghost's release. Pinky's limit is always 0, so she needs none."""
    game.no_dot_timer = 0
    if game.global_counter != COUNTER_OFF:
        game.global_counter += 1
    elif game.clyde.state == WAITING:
        if game.inky.state != WAITING:
            game.clyde_counter += 1
        elif game.pinky.state != WAITING:
            game.inky_counter += 1


def release_by_counters(game: GameState) -> None:
    if game.global_counter == COUNTER_OFF:
        _release(game.pinky)
        if game.inky_counter >= game.level.inky_limit:
            _release(game.inky)
        if game.clyde_counter >= game.level.clyde_limit:
            _release(game.clyde)
    elif game.global_counter == GLOBAL_PINKY:
        _release(game.pinky)
    elif game.global_counter == GLOBAL_INKY:
        _release(game.inky)
    elif game.global_counter == GLOBAL_CLYDE and game.clyde.state == WAITING:
        game.global_counter = COUNTER_OFF


def run_no_dot_timer(game: GameState) -> None:
    game.no_dot_timer += 1
    if game.no_dot_timer >= game.level.no_dot_ticks:
        game.no_dot_timer = 0
        for ghost in game.ghosts():
            if ghost.state == WAITING:
                ghost.state = LEAVING
                return


def _release(ghost: Ghost) -> None:
    if ghost.state == WAITING:
        ghost.state = LEAVING
