"""Prints a hard quiz set, byte for byte: `python scripts/build_hard_quiz.py SET`.

It takes several minutes on the compiled engine. docs/judging.md gives the method.
"""

import sys

import numpy as np
import orjson
from build_quiz import position
from shallow_rules import gains, looks

from pacbench.analysis.judge import GRAZE, TRAP, judge
from pacbench.analysis.lookahead import Search
from pacbench.game.engine.actors import ROAMING
from pacbench.game.engine.chance import draw
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.engine.maze import Maze
from pacbench.game.referee import ANSWER, DEFAULT_DEADLINE_MS, PAUSED, Reply
from pacbench.game.rulebook import RULEBOOKS, new_referee
from pacbench.game.seeds import QUIZ_SEEDS
from pacbench.jobs.quizzing.sets import QUIZZES, USUAL_QUESTIONS
from pacbench.players.bots import BOTS

SEEDS = QUIZ_SEEDS[50_000:62_000]
# Traps are rarer, and take all the games.
GAMES_FOR_GRAZING_IN_ONE_MAZE, GAMES_FOR_GRAZING_IN_NEW_MAZES = 2000, 6000
MOST_MOVES = 150
SLIPS = (20, 50, 80)  # In a hundred moves.
RULES = 1500
TICKS, LONGER_TICKS, SLIP_TICKS = 300, 240, 3


def hides_nothing(game):
    """Returns whether no hidden timer, and no random turn of a ghost, can decide the answer."""
    flips = game.level.mode_flips if game.policy.scatters else ()
    return (
        not game.fright
        and all(ghost.state == ROAMING and not ghost.reverse for ghost in game.ghosts())
        and not any(0 < flip - game.mode_clock <= TICKS for flip in flips)
    )


def questions(seed, rules):
    """Yields questions with their safe exits. Wandering among those gives many close calls."""
    referee = new_referee(seed, PAUSED, DEFAULT_DEADLINE_MS[PAUSED], rules)
    for move in range(MOST_MOVES):
        safe = safe_exits(referee.game.blind_clone(), 0)
        if not safe or referee.game.is_over():
            return
        if hides_nothing(referee.game):
            yield referee, safe
        way = BOTS["greedy"](referee)
        if way not in safe or draw(seed, f"hard:slip:{move}", 100) < SLIPS[seed % len(SLIPS)]:
            way = safe[draw(seed, f"hard:way:{move}", len(safe))]
        referee.play(Reply(ANSWER, choice=DIRECTION_NAMES[way]))


def safe_exits(game, wait):
    until = game.tick + TICKS
    return [way for way in game.exits() if Search().survives(game, way, wait, until)]


def lasts(game, way, junctions):
    after = Search().after(game, way)
    return after.lives == game.lives and (
        junctions == 1 or any(lasts(after, each, junctions - 1) for each in after.exits())
    )


def is_deep_trap(game, safe):
    """Returns whether each wrong exit lasts two junctions, and a short wait changes nothing."""
    wrong = [way for way in game.exits() if way not in safe]
    return all(lasts(game, way, 2) for way in wrong) and safe_exits(game, SLIP_TICKS) == safe


def leads_for_longer(game, right):
    until, search = game.tick + LONGER_TICKS, Search()
    points = {way: search.most_points(game, search.after(game, way), until) for way in game.exits()}
    others = (points[way] for way in points if way not in right)
    return not search.has_given_up and min(points[way] for way in right) > max(others)


def candidates(seed, rules):
    """Yields the positions on which the judge and bot:search agree."""
    has_one_maze = isinstance(RULEBOOKS[rules].maze, Maze)
    games = GAMES_FOR_GRAZING_IN_ONE_MAZE if has_one_maze else GAMES_FOR_GRAZING_IN_NEW_MAZES
    wants_grazing = seed < SEEDS.start + games
    for referee, safe in questions(seed, rules):
        game = referee.game.blind_clone()
        is_calm = len(safe) == len(game.exits())
        is_drawn = wants_grazing and not draw(seed, f"hard:graze:{game.tick}", 3)
        if not (is_drawn if is_calm else is_deep_trap(game, safe)):
            continue
        judgement = judge(game)
        right = [DIRECTION_NAMES.index(way) for way in judgement.right]
        if judgement.skill not in (TRAP, GRAZE) or BOTS["search"](referee) not in right:
            continue
        if judgement.skill == TRAP or leads_for_longer(game, right):
            yield position(referee, judgement), looks(referee)


def balanced(pool, size, rules=RULES):
    """Yields, each time, the position that leaves all the shallow rules nearest to chance."""
    rights = [[way in each.right for way in each.legal] for each, _ in pool]
    gain = gains([each for _, each in pool], rights, rules).astype(np.int64)
    seeds, spread = np.array([each.seed for each, _ in pool]), (gain * gain).sum(1)
    is_free, so_far = np.ones(len(pool), bool), np.zeros(gain.shape[1], np.int64)
    for _ in range(size):
        cost = np.where(is_free, 2 * (gain @ so_far) + spread, 2**62)
        best = int(cost.argmin())
        so_far += gain[best]
        is_free &= seeds != seeds[best]
        yield pool[best][0]


def hard_set(pool):
    """Returns the set, in which the two skills take turns."""
    pools = ([each for each in pool if each[0].skill == skill] for skill in (TRAP, GRAZE))
    chosen = (balanced(each, USUAL_QUESTIONS // 2) for each in pools)
    return [each for pair in zip(*chosen, strict=True) for each in pair]


if __name__ == "__main__":
    rules = QUIZZES[sys.argv[1]]
    for each in hard_set([each for seed in SEEDS for each in candidates(seed, rules)]):
        sys.stdout.buffer.write(orjson.dumps(tuple(each)) + b"\n")
