"""Each rule, from a position where it matters."""

import ast

import pytest
from playing import ROOT, position, put_ghost, spot

from pacbench.game.engine import arcade, ghosts, house
from pacbench.game.engine.actors import (
    BLINKY,
    CLYDE,
    EATEN,
    ENTERING,
    EYES,
    INKY,
    LEAVING,
    PINKY,
    ROAMING,
    WAITING,
)
from pacbench.game.engine.chance import draw
from pacbench.game.engine.game import advance, take_turn
from pacbench.game.engine.geometry import DOWN, LEFT, RIGHT, UP, tile_at
from pacbench.game.engine.state import COUNTER_OFF
from pacbench.game.engine.tick import run_tick


def chasing(*place):
    game = position(*place)
    game.mode_flips = 1
    return game


def plan_of(game, ghost):
    ghosts.leave_centre(game, ghost)
    return ghost.plan


def run(game, ticks):
    for _ in range(ticks):
        run_tick(game, False)


def test_blinky_aims_at_pacman_in_chase_and_at_his_corner_in_scatter():
    for game, turn in [(chasing(6, 29), DOWN), (position(6, 29), RIGHT)]:
        assert plan_of(game, put_ghost(game, BLINKY, 5, 5, RIGHT)) == turn


@pytest.mark.parametrize(
    ("facing", "aim"), [(LEFT, (2, 20)), (RIGHT, (10, 20)), (DOWN, (6, 24)), (UP, (2, 16))]
)
def test_pinky_aims_four_ahead_with_the_overflow_bug(facing, aim):
    game = chasing(6, 20, facing)
    assert arcade.target(game, game.pinky) == aim


@pytest.mark.parametrize(
    ("state", "aim"),
    [(ROAMING, (-4, 35)), (EYES, (-4, 35)), (LEAVING, (3, 26)), (ENTERING, (3, 26))],
)
def test_inky_doubles_the_line_from_blinkys_next_tile(state, aim):
    game = chasing(6, 20, RIGHT)
    put_ghost(game, BLINKY, 21, 5, LEFT, state).next_tile = tile_at(20, 5)
    assert arcade.target(game, game.inky) == aim


@pytest.mark.parametrize(("row", "aim"), [(12, (6, 20)), (13, (0, 31))])
def test_clyde_turns_shy_inside_eight_tiles(row, aim):
    game = chasing(6, 20)
    assert arcade.target(game, put_ghost(game, CLYDE, 6, row, DOWN)) == aim


@pytest.mark.parametrize(("column", "reckoned"), [(29, 29), (30, -2), (31, -1)])
def test_hidden_columns_in_targets(column, reckoned):
    game = chasing(column, 14)
    assert arcade.target(game, game.blinky) == (reckoned, 14)


@pytest.mark.parametrize(
    ("pacman", "start", "turn"),
    [((1, 5), (5, 5, RIGHT), UP), ((6, 1), (6, 4, DOWN), LEFT), ((9, 8), (5, 5, RIGHT), DOWN)],
)
def test_ties_go_up_left_down_right(pacman, start, turn):
    game = chasing(*pacman)
    assert plan_of(game, put_ghost(game, BLINKY, *start)) == turn


def test_the_scatter_row_is_minus_four():
    game = position()
    assert arcade.target(game, game.pinky) == (2, -4)
    assert plan_of(game, put_ghost(game, PINKY, 5, 1, RIGHT)) == RIGHT  # Row -3 would tie.


@pytest.mark.parametrize(("state", "turn"), [(ROAMING, LEFT), (EYES, UP)])
def test_only_eyes_go_up_at_a_no_up_tile(state, turn):
    game = chasing(12, 1)
    assert plan_of(game, put_ghost(game, BLINKY, 13, 23, LEFT, state)) == turn


def test_a_blue_ghost_draws_its_turn_goes_clockwise_and_ignores_no_up_tiles():
    seen = {}
    for seed in range(30):
        game = position(seed=seed)
        ghost = put_ghost(game, BLINKY, 13, 23, LEFT)
        ghost.blue = True
        seen[draw(seed, "1:0:turn:0", 4)] = plan_of(game, ghost)
        assert game.blue_turns == 1
    assert seen == {UP: UP, LEFT: LEFT, DOWN: LEFT, RIGHT: LEFT}


def test_a_plan_is_never_revised():
    game = chasing(6, 29)
    ghost = put_ghost(game, BLINKY, 5, 5, RIGHT)
    run(game, 3)
    game.pacman = position(6, 1).pacman
    run(game, 14)
    assert (spot(ghost.tile), ghost.direction) == ((6, 6), DOWN)


def test_a_mode_flip_reverses_at_the_next_centre():
    game = position()
    ghost = put_ghost(game, BLINKY, 3, 29, RIGHT)
    run(game, 2)
    game.mode_clock = 419
    run(game, 1)
    assert game.is_chasing()
    assert [each.reverse for each in game.ghosts()] == [True] * 4
    assert ghost.direction == RIGHT
    run(game, 8)
    assert (ghost.direction, ghost.reverse) == (LEFT, False)


def test_a_ghost_flagged_in_the_house_goes_four_pixels_left_then_right():
    game = position()
    game.pinky.reverse = True
    run(game, 48)
    places = []
    for _ in range(12):
        run(game, 1)
        places.append(game.pinky.x)
    assert (min(places), game.pinky.direction) == (107, RIGHT)


def test_fright_pauses_the_mode_clock_and_ends_without_a_reversal():
    game = position()
    put_ghost(game, BLINKY, 3, 29, RIGHT)
    ghosts.frighten(game)
    assert [(each.blue, each.reverse) for each in game.ghosts()] == [(True, True)] * 4
    run(game, 359)
    assert (game.mode_clock, game.blinky.blue) == (0, True)
    run(game, 1)
    assert (game.mode_clock, game.blinky.blue, game.blinky.reverse) == (1, False, False)


def test_fright_ends_early_when_no_ghost_is_blue():
    game = position()
    game.fright = 500
    run(game, 1)
    assert game.fright == 0


@pytest.mark.parametrize(
    ("place", "blue", "elroy", "speed"),
    [
        ((3, 29), False, 0, 15),
        ((3, 29), False, 1, 16),
        ((3, 29), False, 2, 17),
        ((3, 29), True, 2, 10),
        ((4, 14), True, 2, 8),
        ((30, 14), False, 0, 8),
        ((5, 14), False, 0, 15),
    ],
)
def test_a_ghost_takes_the_first_speed_that_applies(place, blue, elroy, speed):
    game = position()
    ghost = put_ghost(game, BLINKY, *place, RIGHT)
    ghost.blue, game.elroy = blue, elroy
    ghosts.roam(game, ghost)
    assert ghost.credit == speed


@pytest.mark.parametrize(
    ("left", "clyde", "elroy"),
    [(21, LEAVING, 0), (20, LEAVING, 1), (10, LEAVING, 2), (10, WAITING, 0)],
)
def test_elroy_follows_the_pellets_unless_clyde_waits(left, clyde, elroy):
    game = position(6, 20)
    game.pellets_left, game.clyde.state = left, clyde
    run(game, 1)
    assert game.elroy == elroy
    assert arcade.target(game, game.blinky) == ((6, 20) if elroy else (25, -4))


def eat(game, pellets):
    for _ in range(pellets):
        house.count_pellet(game)
        house.release_by_counters(game)
    return [ghost.state == WAITING for ghost in game.ghosts()[1:]]


def test_personal_counters_free_inky_at_30_and_clyde_60_later():
    game = position()
    house.release_by_counters(game)
    assert eat(game, 29) == [False, True, True]
    assert eat(game, 1) == eat(game, 59) == [False, False, True]
    assert eat(game, 1) == [False, False, False]


def test_the_global_counter_frees_at_7_and_17_and_hands_clyde_back_at_32():
    game = position()
    game.global_counter = 0
    assert eat(game, 6) == [True, True, True]
    assert eat(game, 1) == eat(game, 9) == [False, True, True]
    assert eat(game, 1) == eat(game, 15) == [False, False, True]
    assert (game.global_counter, game.clyde_counter) == (COUNTER_OFF, 0)


def test_the_global_counter_stays_on_if_clyde_is_out_at_32():
    game = position()
    game.global_counter, game.clyde.state = 31, LEAVING
    eat(game, 2)
    assert game.global_counter == 33


@pytest.mark.parametrize(("level", "limit"), [(1, 240), (5, 180)])
def test_going_without_pellets_frees_the_first_waiting_ghost(level, limit):
    game = position(level=level)
    game.global_counter = 0
    run(game, limit - 1)
    assert game.pinky.state == WAITING
    run(game, 1)
    assert (game.pinky.state, game.inky.state, game.no_dot_timer) == (LEAVING, WAITING, 0)


def test_eating_ghosts_doubles_the_points_freezes_play_and_sends_eyes_home():
    game = position(6, 20)
    blinky, inky = (put_ghost(game, who, 6, 20, LEFT) for who in (BLINKY, INKY))
    ghosts.frighten(game)
    advance(game)
    assert (game.score, game.freeze, blinky.state, inky.state) == (600, 120, EATEN, EATEN)
    for _ in range(120):
        advance(game)
    assert (game.tick, game.fright, blinky.state) == (121, 720, EYES)
    states = []
    for _ in range(300):
        run(game, 1)
        states.append((blinky.state, blinky.blue))
    assert list(dict.fromkeys(states)) == [
        (EYES, True),
        (ENTERING, True),
        (LEAVING, False),
        (ROAMING, False),
    ]


def test_one_dangerous_ghost_among_blue_ones_kills():
    game = position(6, 20)
    put_ghost(game, BLINKY, 6, 20, LEFT).blue = True
    put_ghost(game, PINKY, 6, 20, LEFT)
    advance(game)
    assert (game.lives, game.score, game.global_counter) == (2, 0, 0)


@pytest.mark.parametrize("credit", range(0, 32, 4))
def test_nobody_passes_through(credit):
    game = position(12, 29)
    put_ghost(game, BLINKY, 7, 29, RIGHT).credit = credit
    take_turn(game, LEFT, 0)
    assert game.lives == 2


def test_the_last_pellet_clears_the_level_even_under_a_ghost():
    game = position(6, 20)
    game.pellets = bytearray(244)
    game.pellets[game.maze.pellet_index[tile_at(6, 20)]] = game.pellets_left = 1
    game.pacman.credit = 16
    put_ghost(game, BLINKY, 6, 20, LEFT)
    take_turn(game, LEFT, 0)
    assert (game.level.number, game.lives, game.pellets_left, game.tick) == (2, 3, 244, 1)


def test_fruit_comes_with_the_70th_pellet_and_is_eaten_on_its_pixel():
    game = position(6, 20)
    game.pellets_left = 175
    ticks = take_turn(game, UP, 0)
    assert game.fruit_timer == 541 + draw(0, "1:fruit:70", 60) - ticks
    game = position(9, 17)
    game.fruit_timer = 500
    take_turn(game, RIGHT, 0)
    assert (game.score, game.fruit_timer) == (100, 0)


def test_dying_while_he_waits_voids_the_answer():
    game = position(6, 20)
    put_ghost(game, BLINKY, 6, 18, DOWN)
    assert take_turn(game, RIGHT, 100) == 0
    assert (game.lives, game.pacman.standing, game.pacman.direction) == (2, True, LEFT)


def test_a_death_in_the_last_tick_counts():
    game = position(6, 20)
    game.tick = 17_999
    put_ghost(game, BLINKY, 6, 20, LEFT)
    advance(game)
    assert (game.is_over(), game.lives) == (True, 2)


def test_the_engine_has_no_floats_and_imports_nothing_that_could_vary():
    allowed = {"__future__", "collections.abc", "hashlib", "struct", "typing", "mypy_extensions"}
    sources = list((ROOT / "pacbench" / "game" / "engine").glob("*.py"))
    assert sources
    for node in (node for path in sources for node in ast.walk(ast.parse(path.read_bytes()))):
        assert not isinstance(node, ast.Import | ast.Div | ast.Set | ast.SetComp)
        assert not (isinstance(node, ast.Constant) and isinstance(node.value, float))
        if isinstance(node, ast.ImportFrom):
            assert node.module in allowed or node.module.startswith("pacbench.game.engine")
