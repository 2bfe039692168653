# Compiled with mypyc: annotations are checked at run time.
"""Ghosts in the maze: their turns, speeds and modes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pacbench.game.engine.actors import BLINKY, ENTERING, ROAMING, WAITING, Ghost
from pacbench.game.engine.geometry import DOOR_X, DOOR_Y, IS_TUNNEL, clockwise, neighbour, opposite
from pacbench.game.engine.state import GameState
from pacbench.game.engine.tables import PIXEL_COST, TICKS_PER_SECOND

if TYPE_CHECKING:
    from mypy_extensions import i64


def is_hunting(game: GameState, ghost: Ghost) -> bool:
    """Returns whether the ghost aims at Pac-Man, and not at its corner."""
    return game.is_chasing() or (ghost.who == BLINKY and game.elroy > 0)


def _turn_at_random(game: GameState, ghost: Ghost) -> i64:
    way = game.draw_for_round(f"turn:{game.blue_turns}", 4)
    game.blue_turns += 1
    while way == opposite(ghost.direction) or not game.maze.is_open(ghost.next_tile, way):
        way = clockwise(way)
    return way


def leave_centre(game: GameState, ghost: Ghost) -> None:
    """Takes the turn that was planned a tile ago, and plans the next."""
    ghost.direction = opposite(ghost.direction) if ghost.reverse else ghost.plan
    ghost.reverse = False
    ghost.next_tile = neighbour(ghost.tile, ghost.direction)
    if not game.maze.is_junction[ghost.next_tile]:
        ghost.plan = game.maze.way_onward(ghost.next_tile, ghost.direction)
    elif ghost.blue and ghost.state == ROAMING:
        ghost.plan = _turn_at_random(game, ghost)
    else:
        ghost.plan = game.policy.turn(game, ghost)


def roam(game: GameState, ghost: Ghost) -> None:
    """Advances a ghost at the first speed that applies: tunnel, blue, Elroy, normal."""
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
    """Switches between scatter and chase. Every switch falls on a whole second."""
    game.mode_clock += 1
    if game.mode_clock % TICKS_PER_SECOND != 0 or not game.policy.scatters:
        return
    if game.mode_clock in game.level.mode_flips:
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
    """Sets Blinky's speed-up when pellets are few. It is frozen while Clyde waits in the house."""
    if game.clyde.state != WAITING:
        game.elroy = 2 if game.pellets_left <= game.level.elroy_2_pellets else 1
