import random

from hypothesis import given, settings, strategies as st
from playing import KNOWN, position, put_ghost

from pacbench.analysis.judge import judge
from pacbench.analysis.lookahead import Search
from pacbench.game.engine.actors import BLINKY, PINKY
from pacbench.game.engine.game import take_turn
from pacbench.game.engine.geometry import DOWN, LEFT, RIGHT, UP, tile_at
from pacbench.game.replay.verification import load_replay


def leave_pellets(game, spots):
    kept = {tile_at(*spot) for spot in spots}
    game.pellets = bytearray(tile in kept for tile in game.maze.pellets)
    return game  # The count of pellets is left high, so that no level ends and Elroy stays off.


def test_dodge_blinky_is_in_the_corridor():
    game = position(6, 20)
    put_ghost(game, BLINKY, 6, 17, DOWN)
    assert judge(game)[:2] == ("dodge", ("left", "down", "right"))


def test_trap_all_ways_on_from_the_next_junction_are_held():
    """Left of (9,5) he reaches (6,5) alive, with a ghost closing in along each corridor."""
    game = position(9, 5, LEFT)
    for who, column, row, heading in [
        (0, 12, 5, LEFT),
        (1, 1, 5, RIGHT),
        (2, 6, 1, DOWN),
        (3, 6, 11, UP),
    ]:
        put_ghost(game, who, column, row, heading)
    assert judge(game)[:2] == ("trap", ("down",))


def test_graze_only_one_corridor_has_dots():
    """A dot takes 9 ticks. The shortest detour from (6,1), down and back, takes 64: 7 dots."""
    trail = [(x, 1) for x in range(7, 13)] + [(12, y) for y in range(2, 6)]
    game = leave_pellets(position(6, 1), trail + [(x, 5) for x in range(13, 22)])
    found = judge(game)
    assert (found.skill, found.right) == ("graze", ("right",))
    assert 60 <= found.lead <= 80


def test_hunt_a_blue_ghost_comes_down_one_corridor():
    game = leave_pellets(position(12, 29), [])
    game.fright = 2 * 60  # Too short to go another way first and come back.
    put_ghost(game, PINKY, 4, 29, RIGHT).blue = True
    assert judge(game)[:2] == ("hunt", ("left",))


def test_an_empty_maze_asks_nothing():
    assert judge(leave_pellets(position(12, 29), [])).skill is None


def test_the_seed_is_not_used():
    for referee, _ in load_replay(str(KNOWN / "test-player-300ms.jsonl")).questions():
        if referee.game.fright:
            other = referee.game.clone()
            other.seed += 1
            assert judge(other) == judge(referee.game)


def test_a_search_is_bounded():
    search = Search(most_turns=5)
    search.survives(position(6, 20), UP, 0, 18_000)
    assert search.has_given_up


def every_run(game, until):
    """Each run of answers to its end, as the games along it. Nothing is cut short."""
    for way in game.exits():
        after = game.clone()
        take_turn(after, way, 0)
        if after.rounds != game.rounds or after.is_over() or after.tick >= until:
            yield way, [game, after]
        else:
            yield from ((way, [game, *rest]) for _, rest in every_run(after, until))


POSITIONS = [
    referee.game.blind_clone()
    for name in ("mixed-b", "time-cap-a")
    for referee, _ in load_replay(str(KNOWN / f"{name}.jsonl")).questions()
]
random.Random(0).shuffle(POSITIONS)


@settings(max_examples=50)
@given(st.sampled_from(POSITIONS))
def test_a_plain_exhaustive_search_agrees_with_the_tuned_one(game):
    until = game.tick + 150
    points = dict.fromkeys(game.exits(), -1)
    alive = dict.fromkeys(points, False)
    for way, (*_, before, end) in every_run(game, until):
        alive[way] |= end.lives == game.lives or end.tick > until
        if end.lives == game.lives:
            last = end.score - before.score + 500 * (end.level.number - game.level.number)
            share = last * (min(until, end.tick) - before.tick) // (end.tick - before.tick)
            points[way] = max(points[way], before.score - game.score + share)
    search = Search()
    for way in points:
        assert search.most_points(game, search.after(game, way), until) == points[way]
        assert search.survives(game, way, 0, until) == alive[way]
