# Compiled with mypyc: annotations are checked at run time.
"""Pac-Man's half-step, and what he eats."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pacbench.game.engine.chance import draw
from pacbench.game.engine.geometry import FRUIT_X, FRUIT_Y
from pacbench.game.engine.ghosts import frighten
from pacbench.game.engine.house import count_pellet
from pacbench.game.engine.state import ATE_DOT, ATE_ENERGIZER, ATE_FRUIT, NOBODY, GameState
from pacbench.game.engine.tables import (
    DOT_PAUSE,
    DOT_POINTS,
    ENERGIZER_PAUSE,
    ENERGIZER_POINTS,
    FIRST_FRUIT_PELLET,
    FRUIT_MIN_TICKS,
    FRUIT_TICK_CHOICES,
    PIXEL_COST,
    SECOND_FRUIT_PELLET,
)

if TYPE_CHECKING:
    from mypy_extensions import i64


def act(game: GameState) -> None:
    pacman = game.pacman
    if pacman.standing:
        return
    if pacman.pause > 0:
        pacman.pause -= 1
        return
    pacman.credit += game.level.pacman_fright_speed if game.fright > 0 else game.level.pacman_speed
    if pacman.credit < PIXEL_COST:
        return
    pacman.credit -= PIXEL_COST
    pacman.move_pixel()
    if pacman.tile != pacman.emptied_tile:
        pacman.emptied_tile = pacman.tile
        if game.has_pellet(pacman.tile):
            _eat_pellet(game, pacman.tile)
    if game.fruit_timer > 0 and pacman.x == FRUIT_X and pacman.y == FRUIT_Y:
        game.fruit_timer = 0
        game.fruits_eaten += 1
        game.report(ATE_FRUIT, game.level.fruit_points, NOBODY)
    if pacman.at_centre:
        if game.maze.is_junction[pacman.tile]:
            pacman.standing = True
        else:
            pacman.direction = game.maze.way_onward(pacman.tile, pacman.direction)


def _eat_pellet(game: GameState, tile: i64) -> None:
    game.pellets[game.maze.pellet_index[tile]] = 0
    game.pellets_left -= 1
    game.pellets_eaten += 1
    count_pellet(game)
    eaten = len(game.maze.pellets) - game.pellets_left
    if eaten in (FIRST_FRUIT_PELLET, SECOND_FRUIT_PELLET):
        label = f"{game.level.number}:fruit:{eaten}"
        game.fruit_timer = FRUIT_MIN_TICKS + draw(game.seed, label, FRUIT_TICK_CHOICES)
    if game.maze.is_energizer[tile]:
        game.pacman.pause = ENERGIZER_PAUSE
        game.energizers_eaten += 1
        frighten(game)
        game.report(ATE_ENERGIZER, ENERGIZER_POINTS, NOBODY)
    else:
        game.pacman.pause = DOT_PAUSE
        game.report(ATE_DOT, DOT_POINTS, NOBODY)
