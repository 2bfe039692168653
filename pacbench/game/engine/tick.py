# Compiled with mypyc: annotations are checked at run time.
"""One tick of a round: the order in which the rules apply, and collisions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from pacbench.game.engine.actors import EATEN, ENTERING, EYES, ROAMING, WAITING, Ghost
from pacbench.game.engine.ghosts import (
    fly_home,
    recompute_elroy,
    roam,
    run_fright_timer,
    run_mode_clock,
)
from pacbench.game.engine.house import enter, move_inside, release_by_counters, run_no_dot_timer
from pacbench.game.engine.pacman import act
from pacbench.game.engine.state import ATE_GHOST, CLEARED_LEVEL, DIED, NOBODY, GameState
from pacbench.game.engine.tables import FIRST_GHOST_POINTS, FREEZE_TICKS

if TYPE_CHECKING:
    from mypy_extensions import i64

# A tick ends in this, or in the event that cut it short: ATE_GHOST, DIED or CLEARED_LEVEL.
PLAY_ON: Final = -1


def run_tick(game: GameState, with_pacman: bool) -> i64:
    outcome: i64 = PLAY_ON
    if game.freeze > 0:
        _run_frozen_tick(game)
    else:
        outcome = _run_half_step(game, with_pacman)
        if outcome == PLAY_ON:
            outcome = _run_half_step(game, with_pacman)
        if outcome in (DIED, CLEARED_LEVEL):
            return outcome
        if outcome == PLAY_ON:
            _move_house(game)
            if game.fright == 0:
                run_mode_clock(game)
    run_no_dot_timer(game)
    if game.fruit_timer > 0:
        game.fruit_timer -= 1
    return outcome


def _run_frozen_tick(game: GameState) -> None:
    _move_eyes(game)
    _move_eyes(game)
    game.freeze -= 1
    if game.freeze == 0:
        for ghost in game.ghosts():
            if ghost.state == EATEN:
                ghost.state = EYES


def _run_half_step(game: GameState, with_pacman: bool) -> i64:
    if game.homebound > 0:
        _move_eyes(game)
    if with_pacman:
        act(game)
        if game.pellets_left == 0:
            game.report(CLEARED_LEVEL, 0, NOBODY)
            return CLEARED_LEVEL
        if _meets_a_ghost(game):
            return _collide(game)
    roam(game, game.blinky)
    roam(game, game.pinky)
    roam(game, game.inky)
    roam(game, game.clyde)
    if with_pacman and _meets_a_ghost(game):
        return _collide(game)
    if game.fright > 0:
        run_fright_timer(game)
    if game.pinky.state == WAITING or game.inky.state == WAITING or game.clyde.state == WAITING:
        release_by_counters(game)
    if game.pellets_left <= game.level.elroy_1_pellets:
        recompute_elroy(game)
    return PLAY_ON


def _move_eyes(game: GameState) -> None:
    _go_home(game, game.blinky)
    _go_home(game, game.pinky)
    _go_home(game, game.inky)
    _go_home(game, game.clyde)


def _go_home(game: GameState, ghost: Ghost) -> None:
    if ghost.state == EYES:
        fly_home(game, ghost)
    elif ghost.state == ENTERING:
        enter(game, ghost)


def _move_house(game: GameState) -> None:
    if game.house_moves_next:
        move_inside(game.blinky)
        move_inside(game.pinky)
        move_inside(game.inky)
        move_inside(game.clyde)
    game.house_moves_next = not game.house_moves_next


def _meets_a_ghost(game: GameState) -> bool:
    tile = game.pacman.tile
    return (
        (game.blinky.tile == tile and game.blinky.state == ROAMING)
        or (game.pinky.tile == tile and game.pinky.state == ROAMING)
        or (game.inky.tile == tile and game.inky.state == ROAMING)
        or (game.clyde.tile == tile and game.clyde.state == ROAMING)
    )


def _collide(game: GameState) -> i64:
    tile = game.pacman.tile
    met = [ghost for ghost in game.ghosts() if ghost.tile == tile and ghost.state == ROAMING]
    for ghost in met:
        if not ghost.blue:
            game.lives -= 1
            game.caught_by, game.caught_at = ghost.who, game.pacman.tile
            game.report(DIED, 0, ghost.who)
            return DIED
    for ghost in met:
        ghost.state = EATEN
        game.homebound += 1
        game.freeze += FREEZE_TICKS
        game.ghosts_eaten += 1
        game.report(ATE_GHOST, FIRST_GHOST_POINTS << game.chain, ghost.who)
        game.chain += 1
    return ATE_GHOST
