"""Prints the set quiz-1, byte for byte: `python scripts/build_quiz.py [POSITIONS]`.

It takes a few minutes on the compiled engine. A smaller number gives the start of the same set.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

import orjson

from pacbench.analysis.judge import SKILLS, Judgement, judge
from pacbench.engine.chance import draw
from pacbench.engine.geometry import DIRECTION_NAMES
from pacbench.players.bots import bot
from pacbench.quizzing.sets import BASELINES, Position
from pacbench.referee import ANSWER, PAUSED, Referee, Reply
from pacbench.rulebook import new_referee
from pacbench.seeds import QUIZ_SEEDS

# A baseline, and how many of its moves in a hundred slip to a random exit.
PLAYERS = [("greedy", 0), ("greedy", 20), ("search", 40), ("search", 25), ("search", 10)]
MOST_MOVES = 150  # Each position is reached by playing its game, so this bounds the start-up.
MOST_FROM_A_GAME = 2
MOST_IMBALANCE = 1  # In any first N, no direction is right more than this many times too often.


def questions(seed: int) -> list[Referee]:
    """Of one game, in a seeded order."""
    name, slips = PLAYERS[seed % len(PLAYERS)]
    referee, found = new_referee(seed, PAUSED, 30_000), []
    while not referee.game.is_over() and len(found) < MOST_MOVES:
        found.append(referee.clone())
        has_slipped = draw(seed, f"quiz:slip:{len(found)}", 100) < slips
        referee.play(Reply(ANSWER, choice=bot("random" if has_slipped else name)(referee).choice))
    return sorted(found, key=lambda each: draw(seed, f"quiz:order:{len(each.decisions)}", 1 << 32))


def with_imbalance(before: Counter, referee: Referee, judgement: Judgement) -> Counter:
    """How much more often than by chance each direction is right, and going straight on."""
    after, legal = before.copy(), referee.legal()
    heading = DIRECTION_NAMES[referee.game.pacman.direction]
    for way in legal:
        excess = (way in judgement.right) - Fraction(len(judgement.right), len(legal))
        after[way] += excess
        after["straight on"] += excess if way == heading else 0
    return after


def position(referee: Referee, judgement: Judgement) -> Position:
    def letters(ways) -> str:
        return "".join(way[0] for way in ways)

    return Position(
        referee.game.seed,
        letters(decision.move for decision in referee.decisions),
        letters(referee.legal()),
        judgement.skill,
        letters(judgement.right),
        letters(bot(name)(referee).choice for name in BASELINES),
    )


def positions() -> Iterator[Position]:
    """One of each skill in turn, without end."""
    waiting = {}
    imbalance = {skill: Counter() for skill in SKILLS}
    for seed in QUIZ_SEEDS:
        taken = 0
        for referee in questions(seed):
            wanted = [skill for skill in SKILLS if skill not in waiting]
            if not wanted or taken == MOST_FROM_A_GAME:
                break
            judgement = judge(referee.game)
            if (skill := judgement.skill) not in wanted:
                continue
            after = with_imbalance(imbalance[skill], referee, judgement)
            if max(map(abs, after.values())) <= MOST_IMBALANCE:
                imbalance[skill] = after
                waiting[skill] = position(referee, judgement)
                taken += 1
        if len(waiting) == len(SKILLS):
            yield from (waiting.pop(skill) for skill in SKILLS)


if __name__ == "__main__":
    wanted = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    for _, each in zip(range(wanted), positions(), strict=False):
        sys.stdout.buffer.write(orjson.dumps(tuple(each)) + b"\n")
