# Compiled with mypyc: annotations are checked at run time.
"""Ghosts in the maze: their targets, turns and speeds."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pacbench.engine.actors import (
    BLINKY,
    CLYDE,
    DOORSTEP,
    ENTERING,
    EYES,
    LEAVING,
    PINKY,
    ROAMING,
    WAITING,
    Ghost,
)
from pacbench.engine.maze import (
    DOOR_X,
    DOOR_Y,
    DOWN,
    IS_JUNCTION,
    IS_NO_UP,
    IS_TUNNEL,
    LEFT,
    UP,
    clockwise,
    column_of,
    is_open,
    neighbour,
    opposite,
    row_of,
    signed_column,
    way_onward,
)
from pacbench.engine.state import GameState
from pacbench.engine.tables import CLYDE_SHYNESS, PIXEL_COST, SCATTER_TARGETS, TICKS_PER_SECOND

if TYPE_CHECKING:
    from mypy_extensions import i64


def is_hunting(game: GameState, ghost: Ghost) -> bool:
    """Whether the ghost aims at Pac-Man, not at its corner."""
    return game.is_chasing() or (ghost.who == BLINKY and game.elroy > 0)


def target(game: GameState, ghost: Ghost) -> tuple[i64, i64]:
    if ghost.state == EYES:
        return column_of(DOORSTEP), row_of(DOORSTEP)
    if not is_hunting(game, ghost):
        return SCATTER_TARGETS[ghost.who]
    if ghost.who == BLINKY:
        return _ahead_of_pacman(game, 0)
    if ghost.who == PINKY:
        return _ahead_of_pacman(game, 4)
    if ghost.who == CLYDE:
        return _clyde_target(game)
    return _inky_target(game)


def _ahead_of_pacman(game: GameState, tiles: i64) -> tuple[i64, i64]:
    column, row = signed_column(game.pacman.tile), row_of(game.pacman.tile)
    facing = game.pacman.direction
    if facing == UP:
        return column - tiles, row - tiles  # The arcade's overflow bug.
    if facing == DOWN:
        return column, row + tiles
    return (column - tiles if facing == LEFT else column + tiles), row


def _inky_target(game: GameState) -> tuple[i64, i64]:
    column, row = _ahead_of_pacman(game, 2)
    blinky = game.blinky
    if blinky.state == LEAVING or blinky.state == ENTERING:
        return 2 * column - 13, 2 * row - 14
    return 2 * column - signed_column(blinky.next_tile), 2 * row - row_of(blinky.next_tile)


def _clyde_target(game: GameState) -> tuple[i64, i64]:
    column, row = _ahead_of_pacman(game, 0)
    if _squared_distance(game.clyde.next_tile, column, row) >= CLYDE_SHYNESS:
        return column, row
    return SCATTER_TARGETS[CLYDE]


def _squared_distance(tile: i64, column: i64, row: i64) -> i64:
    across, down = signed_column(tile) - column, row_of(tile) - row
    return across * across + down * down


def _turn_towards_target(game: GameState, ghost: Ghost) -> i64:
    column, row = target(game, ghost)
    junction = ghost.next_tile
    best_way: i64 = UP
    best_distance: i64 = 1 << 30
    way: i64
    for way in range(4):
        if way == opposite(ghost.direction) or not is_open(junction, way):
            continue
        if way == UP and IS_NO_UP[junction] and ghost.state == ROAMING:
            continue
        distance = _squared_distance(neighbour(junction, way), column, row)
        if distance < best_distance:
            best_way, best_distance = way, distance
    return best_way


def _turn_at_random(game: GameState, ghost: Ghost) -> i64:
    way = game.draw_for_round(f"turn:{game.blue_turns}", 4)
    game.blue_turns += 1
    while way == opposite(ghost.direction) or not is_open(ghost.next_tile, way):
        way = clockwise(way)
    return way


def leave_centre(game: GameState, ghost: Ghost) -> None:
    """Take the turn that was planned a tile ago, and plan the next."""
    ghost.direction = opposite(ghost.direction) if ghost.reverse else ghost.plan
    ghost.reverse = False
    ghost.next_tile = neighbour(ghost.tile, ghost.direction)
    if not IS_JUNCTION[ghost.next_tile]:
        ghost.plan = way_onward(ghost.next_tile, ghost.direction)
    elif ghost.blue and ghost.state == ROAMING:
        ghost.plan = _turn_at_random(game, ghost)
    else:
        ghost.plan = _turn_towards_target(game, ghost)


def roam(game: GameState, ghost: Ghost) -> None:
    """Advance at the first speed that applies: tunnel, blue, Elroy, normal."""
    if ghost.state != ROAMING:
        return
    if IS_TUNNEL[ghost.tile]:
        ghost.credit += game.level.tunnel_speed
    elif ghost.blue:
        ghost.credit += game.level.blue_speed
    elif game.elroy > 0 and ghost.who == BLINKY:
        ghost.credit += game.level.elroy_1_speed if game.elroy == 1 else game.level.elroy_2_speed
    else:
        ghost.credit += game.level.ghost_speed
    if ghost.credit >= PIXEL_COST:
        ghost.credit -= PIXEL_COST
        if ghost.at_centre:
            leave_centre(game, ghost)
        ghost.move_pixel()


def fly_home(game: GameState, eyes: Ghost) -> None:
    if eyes.at_centre:
        leave_centre(game, eyes)
    eyes.move_pixel()
    if eyes.x == DOOR_X and eyes.y == DOOR_Y:
        eyes.state = ENTERING


def run_mode_clock(game: GameState) -> None:
    """Every flip falls on a whole second, so the table is read only then."""
    game.mode_clock += 1
    if game.mode_clock % TICKS_PER_SECOND == 0 and game.mode_clock in game.level.mode_flips:
        game.mode_flips += 1
        for ghost in game.ghosts():
            ghost.reverse = True


def frighten(game: GameState) -> None:
    game.chain = 0
    game.fright = game.level.fright_half_steps
    for ghost in game.ghosts():
        ghost.reverse = True
        ghost.blue = True


def run_fright_timer(game: GameState) -> None:
    game.fright -= 1
    any_blue = game.blinky.blue or game.pinky.blue or game.inky.blue or game.clyde.blue
    if game.fright == 0 or not any_blue:
        game.fright = 0
        for ghost in game.ghosts():
            ghost.blue = False


def recompute_elroy(game: GameState) -> None:
    """For when pellets are few. A waiting Clyde holds Elroy as it is, so a death suspends it."""
    if game.clyde.state != WAITING:
        game.elroy = 2 if game.pellets_left <= game.level.elroy_2_pellets else 1
