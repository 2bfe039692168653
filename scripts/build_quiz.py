"""Prints a quiz set, byte for byte: `python scripts/build_quiz.py [POSITIONS [SET]]`.

It takes a few minutes on the compiled engine. A smaller number gives the start of the same set.
"""

import sys
from itertools import islice

import orjson

from pacbench.analysis.judge import Judgement
from pacbench.game.referee import Referee
from pacbench.game.seeds import QUIZ_SEEDS
from pacbench.jobs.quizzing.building import quiz_positions
from pacbench.jobs.quizzing.sets import BASELINES, MOST_QUESTIONS, QUIZZES, Position, letters
from pacbench.players.bots import bot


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
    wanted = int(sys.argv[1]) if len(sys.argv) > 1 else MOST_QUESTIONS
    rules = QUIZZES[sys.argv[2] if len(sys.argv) > 2 else "quiz-1"]
    for solved in islice(quiz_positions(QUIZ_SEEDS, rules), wanted):
        sys.stdout.buffer.write(orjson.dumps(tuple(position(*solved))) + b"\n")
