"""Prints the set quiz-1, byte for byte: `python scripts/build_quiz.py [POSITIONS]`.

It takes a few minutes on the compiled engine. A smaller number gives the start of the same set.
"""

import sys
from itertools import islice

import orjson

from pacbench.analysis.judge import Judgement
from pacbench.players.bots import bot
from pacbench.quizzing.building import quiz_positions
from pacbench.quizzing.sets import BASELINES, Position, letters
from pacbench.referee import Referee
from pacbench.seeds import QUIZ_SEEDS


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
    wanted = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    for solved in islice(quiz_positions(QUIZ_SEEDS), wanted):
        sys.stdout.buffer.write(orjson.dumps(tuple(position(*solved))) + b"\n")
