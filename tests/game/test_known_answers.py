import struct

import pytest
from playing import KNOWN, cycling, cycling_way, play, position, spot

from pacbench.analysis.lookahead import Search
from pacbench.game.engine.actors import BLINKY, ENTERING, EYES, ROAMING, Ghost
from pacbench.game.engine.arcade import ARCADE_MAZE
from pacbench.game.engine.chance import draw
from pacbench.game.engine.game import advance, open_round, take_turn
from pacbench.game.engine.geometry import LEFT
from pacbench.game.engine.ghosts import fly_home, leave_centre
from pacbench.game.engine.packing import pack_state
from pacbench.game.engine.tables import Level
from pacbench.game.engine.tick import run_tick
from pacbench.game.referee import TIMEOUT, Reply
from pacbench.game.replay.verification import load_replay
from pacbench.game.rulebook import start_game
from pacbench.prompts.questions.routes import routes

LAYOUT, EXITS, JUNCTIONS = ARCADE_MAZE.layout, ARCADE_MAZE.exits, ARCADE_MAZE.junctions
FLOOR = [tile for tile, ways in enumerate(EXITS) if ways]

GAMES = sorted(KNOWN.glob("*.jsonl"))


def test_the_maze_has_its_published_shape():
    assert (len(LAYOUT), {len(row) for row in LAYOUT}) == (31, {28})
    assert all(row == row[::-1] for row in LAYOUT)
    assert len(FLOOR) == 300 + 4  # and the hidden ones
    assert ("".join(LAYOUT).count("."), "".join(LAYOUT).count("o")) == (240, 4)
    exits = [len(EXITS[tile]) for tile in FLOOR]
    assert (min(exits), exits.count(3), exits.count(4)) == (2, 28, 6)
    lengths = sorted(
        routes(position(*spot(tile)))[way].length for tile in JUNCTIONS for way in EXITS[tile]
    )
    assert (len(lengths) // 2, lengths[0], lengths[-3:]) == (54, 3, [16, 17, 17])


@pytest.mark.parametrize(
    ("seed", "head_start", "junction", "prompt", "late"),
    [
        (0, 159, (15, 5), (2480, 3500, 67), (1760, 2224, 36)),
        (1, 202, (12, 29), (1300, 3053, 56), (980, 1563, 28)),
        (2, 166, (9, 23), (2920, 2384, 43), (1390, 2247, 41)),
    ],
)
def test_the_engine_alone(seed, head_start, junction, prompt, late):
    assert draw(seed, "1:0:hold", 240) == head_start
    assert spot(start_game(seed).pacman.tile) == junction
    for wait, expected in [(0, prompt), (6, late)]:
        game, questions = start_game(seed), 0
        while not game.is_over():
            take_turn(game, cycling_way(game, game.exits(), questions), wait)
            questions += 1
        assert (game.score, game.tick, questions) == expected
        assert (game.lives, game.level.number) == (0, 1)


@pytest.mark.parametrize(
    ("ask", "expected"),
    [
        (cycling(300), [(2480, 3500, 67, 0), (1300, 3053, 56, 0), (2920, 2384, 43, 0)]),
        (cycling(700), [(3580, 3373, 51, 316), (1200, 2074, 36, 294), (1310, 2071, 38, 273)]),
        (
            lambda referee: Reply(TIMEOUT, 2000),
            [(240, 713, 10, 651), (510, 1636, 17, 1022), (290, 802, 11, 691)],
        ),
    ],
)
def test_the_referee(ask, expected):
    replays = [play(seed, ask) for seed in range(3)]
    assert [
        (r.ending.score, r.ending.ticks, len(r.decisions), sum(d.wait for d in r.decisions))
        for r in replays
    ] == expected


@pytest.mark.parametrize("path", GAMES, ids=lambda path: path.stem)
def test_a_second_engines_games_verify_state_for_state(path):
    expected = path.with_suffix(".states").read_text().replace("|", "").splitlines()[1:]
    for (referee, _), line in zip(load_replay(str(path)).questions(), expected, strict=True):
        *fields, pellets = struct.unpack("<IIBB23BHH244s", pack_state(referee.game))
        assert [*fields, sum(pellets)] == [int(number) for number in line.split()]


def test_all_the_known_games_are_here():
    assert len(GAMES) == 12


@pytest.mark.parametrize(
    ("who", "length", "corners"),
    [
        (0, 18, [(21, 1), (26, 1), (26, 5), (21, 5)]),
        (1, 18, [(6, 1), (1, 1), (1, 5), (6, 5)]),
        (2, 34, [(18, 23), (21, 23), (21, 26), (26, 26), (26, 29), (15, 29), (15, 26), (18, 26)]),
        (3, 34, [(9, 23), (6, 23), (6, 26), (1, 26), (1, 29), (12, 29), (12, 26), (9, 26)]),
    ],
)
def test_scatter_loops(who, length, corners):
    game = position()
    ghost = Ghost(who, 107, 92, LEFT, ROAMING)
    path = []
    for _ in range(200):
        arriving = ghost.direction
        leave_centre(game, ghost)
        path.append((spot(ghost.tile), ghost.direction != arriving))
        for _ in range(8):
            ghost.move_pixel()
    assert path[-length:] == path[-2 * length : -length]
    turns = [tile for tile, is_turn in path[-length:] if is_turn]
    first = turns.index(corners[0])
    assert turns[first:] + turns[:first] == corners


def test_pinky_starts_roaming_after_48_ticks():
    game, ticks = position(), 0
    while game.pinky.state != ROAMING:
        run_tick(game, False)
        ticks += 1
    assert ticks == 48


def test_eyes_reach_the_door_within_387_pixels():
    game, longest = position(), 0
    for tile in FLOOR:
        for way in EXITS[tile]:
            eyes = Ghost(BLINKY, 8 * spot(tile)[0] + 3, 8 * spot(tile)[1] + 4, way, EYES)
            eyes.plan, pixels = way, 0
            while eyes.state != ENTERING and pixels < 1000:
                fly_home(game, eyes)
                pixels += 1
            longest = max(longest, pixels)
    assert longest <= 387


@pytest.mark.parametrize("level", [1, 2, 3, 5])
@pytest.mark.parametrize("after_death", [False, True])
def test_openings_are_safe_for_47_ticks_and_can_be_survived_for_300(level, after_death):
    for seed in range(12):
        game = position(level=level, seed=seed)
        if after_death:
            game.lives, game.global_counter = 2, 0
        open_round(game)
        assert any(Search().survives(game, way, 0, 300) for way in game.exits())
        for _ in range(47):
            advance(game)
        assert game.rounds == 1


def test_12_to_27_junctions_qualify_for_the_start():
    counts = set()
    for level in (1, 2, 3, 5):
        for counter in (-1, 0):
            game = position(level=level)
            game.global_counter = counter
            for _ in range(240):
                ghosts = [spot(ghost.tile) for ghost in game.ghosts()]
                counts.add(
                    sum(
                        all(abs(x - column) + abs(y - row) >= 8 for x, y in ghosts)
                        for column, row in map(spot, JUNCTIONS)
                    )
                )
                run_tick(game, False)
    assert (min(counts), max(counts)) == (12, 27)


def test_no_corridor_takes_under_19_ticks():
    times = []
    for tile in JUNCTIONS:
        for way in EXITS[tile]:
            game = position(*spot(tile), level=5)
            game.pellets = bytearray(244)
            game.pacman.credit = 31
            times.append(take_turn(game, way, 0) if game.blinky.tile != tile else 99)
            if game.lives < 3:
                times.pop()
    assert min(times) == 19


def test_the_level_tables():
    levels = [Level(number) for number in range(1, 12)]
    assert [each.fright_half_steps // 120 for each in levels] == [6, 5, 4, 3, 2, 5, 2, 2, 1, 5, 5]
    assert [each.elroy_1_pellets for each in levels] == [20, 30, 40, 40, 40, 50, 50, 50, 60, 60, 60]
    assert [(each.fruit, each.fruit_points) for each in levels[::2]] == [
        ("cherry", 100),
        ("orange", 500),
        ("apple", 700),
        ("melon", 1000),
        ("galaxian", 2000),
        ("galaxian", 2000),
    ]
