"""`wild-1`: sound mazes, the pack's rule, and games that end."""

import hashlib
import random
from collections import Counter

import pytest
from playing import ROOT, STANDARD, cycling, play, put_ghost, spot

from pacbench.game.build import IS_COMPILED
from pacbench.game.engine import pack
from pacbench.game.engine.actors import BLINKY, CLYDE, EYES, INKY, PINKY, WAITING, PacMan
from pacbench.game.engine.arcade import ARCADE_MAZE
from pacbench.game.engine.geometry import DOWN, LEFT, RIGHT, UP, neighbour, opposite, tile_at
from pacbench.game.engine.ghosts import fly_home
from pacbench.game.engine.lattice import wild_layout
from pacbench.game.engine.maze import Maze
from pacbench.game.engine.state import GameState
from pacbench.game.engine.tables import Level
from pacbench.game.referee import ANSWER, MAX_SEED, Reply

WILD = STANDARD._replace(rules="wild-1")
SEEDS = [*range(100), MAX_SEED, *random.Random(0).sample(range(MAX_SEED), 2899)]


@pytest.fixture(scope="module")
def layouts():
    return list(map(wild_layout, SEEDS))


def corridors(maze):
    for junction in maze.junctions:
        for way in maze.exits[junction]:
            tile, steps = neighbour(junction, way), 1
            while not maze.is_junction[tile]:
                way = maze.way_onward(tile, way)
                tile, steps = neighbour(tile, way), steps + 1
            yield junction, tile, steps


def reached(links, without):
    found = [next(junction for junction in links if junction != without)]
    for junction in found:
        found += links[junction] - {without, *found}
    return len(found)


def test_every_maze_is_sound_and_nearly_all_are_distinct(layouts):
    for layout in layouts:
        assert [len(row) for row in layout] == [28] * 31
        assert all(row == row[::-1] for row in layout)
        symbols, maze = Counter("".join(layout)), Maze(layout)
        assert (symbols["."], symbols["o"]) == (240, 4)
        assert [row[9:19] for row in layout[11:18:3]] == ["_" * 10, "_#HHHHHH#_", "_" * 10]
        floor = {tile for tile, exits in enumerate(maze.exits) if exits}
        assert len(floor) == sum(symbols[each] for each in "._o") + 4
        assert all(len(maze.exits[tile]) >= 2 for tile in floor)
        assert not any({tile + 1, tile + 32, tile + 33} <= floor for tile in floor)
        assert all(maze.distances_from(maze.junctions[0]).to(tile) < 255 for tile in floor)
        assert all(3 <= steps <= 20 for *_, steps in corridors(maze))
    walls = {"".join(layout).translate(str.maketrans(".o", "__")) for layout in layouts}
    assert len(walls) >= 0.99 * len(layouts)


def test_no_single_junction_holds_a_maze_together(layouts):
    for maze in map(Maze, layouts[:300]):
        links = {junction: set() for junction in maze.junctions}
        for start, end, _ in corridors(maze):
            links[start].add(end)
        assert {reached(links, junction) for junction in links} == {len(links) - 1}


def test_the_mazes_never_change(layouts):
    assert hashlib.sha256(repr(layouts).encode()).hexdigest()[:16] == "3a4c3374bbf1adcb"


def test_games_end_and_an_answer_within_300_ms_is_free():
    dice = random.Random(0)
    for seed in SEEDS if IS_COMPILED else SEEDS[:60]:
        game = play(
            seed, lambda referee: Reply(ANSWER, 300, None, dice.choice(referee.legal())), WILD
        )
        assert (game.ending.end, {decision.wait for decision in game.decisions}) == ("lives", {0})


def test_the_shortest_corridor_is_free_at_the_top_speed():
    referee = WILD.referee(0)
    game = referee.game
    start, end, _ = min(corridors(game.maze), key=lambda corridor: corridor[2])
    game.level, game.pellets = Level(5), bytearray(244)
    game.pacman = PacMan(8 * spot(start)[0] + 3, 8 * spot(start)[1] + 4)
    game.pacman.credit = 31
    for ghost in game.ghosts():
        ghost.state = WAITING
    game.global_counter = 0
    way = next(way for way in game.exits() if game.maze.corridor(start, way).tiles[-1] == end)
    referee.play(Reply(ANSWER, choice=["up", "left", "down", "right"][way]))
    assert (game.pacman.tile, referee.wait_for(300)) == (end, 0)


def hunted(column, row, facing):
    """On the arcade's maze, whose junctions are easy to look up."""
    game = GameState(0, ARCADE_MAZE, pack.PACK_POLICY, Level(1))
    game.pacman = PacMan(8 * column + 3, 8 * row + 4)
    game.pacman.direction = facing
    return game


def test_each_post_goes_to_the_nearest_ghost_that_is_left():
    game = hunted(6, 3, DOWN)  # He makes for (6,5), whose exits end at (6,1), (1,5), (6,8), (9,5).
    put_ghost(game, BLINKY, 21, 29, LEFT)
    put_ghost(game, PINKY, 6, 10, UP)
    put_ghost(game, INKY, 12, 2, UP)
    put_ghost(game, CLYDE, 3, 8, LEFT)
    assert [spot(pack.target(game, ghost)) for ghost in game.ghosts()] == [
        (6, 8),
        (6, 5),
        (6, 1),
        (1, 5),
    ]
    game.pinky.blue = True
    assert spot(pack.target(game, game.clyde)) == (6, 5)


def test_a_ghost_at_its_post_goes_for_him():
    game = hunted(3, 5, RIGHT)
    ghost = put_ghost(game, BLINKY, 6, 5, UP)
    assert (pack.target(game, ghost), pack.turn_along_path(game, ghost)) == (tile_at(3, 5), LEFT)


def test_eyes_get_home_from_everywhere(layouts):
    for maze in map(Maze, layouts[:12]):
        game = GameState(0, maze, pack.PACK_POLICY, Level(1))
        for junction in maze.junctions:
            for way in maze.exits[junction]:
                eyes = put_ghost(game, BLINKY, *spot(junction), opposite(way), EYES)
                eyes.plan = way
                pixels = 0
                while eyes.state == EYES:
                    fly_home(game, eyes)
                    pixels += 1
                    assert pixels < 8 * 100


def test_the_test_players_scores_are_those_in_the_docs():
    page = (ROOT / "docs/rules.md").read_text("utf-8")
    assert f"Row 4 of its left half is `{wild_layout(3)[4][:14]}`" in page
    for seed in range(4):
        ending = play(seed, cycling(0), WILD).ending
        assert f"| {seed} | {ending.score:,} | {ending.ticks:,} | `{ending.digest[:16]}` |" in page
    assert "\n".join(row[:14] for row in wild_layout(0)) in page
