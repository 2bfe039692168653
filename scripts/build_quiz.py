"""Prints a quiz set, byte for byte: `python scripts/build_quiz.py [POSITIONS [SET]]`.

It takes a few minutes on the compiled engine. A smaller number gives the start of the same set.
"""

import sys
from collections.abc import Iterable, Iterator
from itertools import islice

import orjson

from pacbench.analysis.judge import SKILLS, Judgement, judge
from pacbench.game.referee import Referee
from pacbench.game.seeds import QUIZ_SEEDS
from pacbench.jobs.quizzing.sets import BASELINES, QUIZZES, Position, letters
from pacbench.jobs.training import Balance, shuffled_questions
from pacbench.players.bots import bot

POSITIONS_IN_A_SET = 2000
MOST_FROM_A_GAME = 2

Solved = tuple[Referee, Judgement]


def quiz_positions(seeds: Iterable[int], rules: str) -> Iterator[Solved]:
    """Yields a position of each skill in turn. The sets depend on every detail here."""
    waiting: dict[str, Solved] = {}
    balance = Balance()
    for seed in seeds:
        taken = 0
        for referee in shuffled_questions(seed, rules):
            if len(waiting) == len(SKILLS) or taken == MOST_FROM_A_GAME:
                break
            judgement = judge(referee.game)
            skill = judgement.skill
            if skill and skill not in waiting and balance.admits(skill, referee, judgement):
                waiting[skill] = referee, judgement
                taken += 1
        if len(waiting) == len(SKILLS):
            yield from (waiting.pop(skill) for skill in SKILLS)


def position(referee: Referee, judgement: Judgement) -> Position:
    return Position(
        referee.game.seed,
        letters(decision.move for decision in referee.decisions),
        letters(referee.legal()),
        judgement.skill,
        letters(judgement.right),
        letters(bot(name)(referee).choice for name in BASELINES),
    )


if __name__ == "__main__":
    wanted = int(sys.argv[1]) if len(sys.argv) > 1 else POSITIONS_IN_A_SET
    rules = QUIZZES[sys.argv[2] if len(sys.argv) > 2 else "quiz-1"]
    for solved in islice(quiz_positions(QUIZ_SEEDS, rules), wanted):
        sys.stdout.buffer.write(orjson.dumps(tuple(position(*solved))) + b"\n")
