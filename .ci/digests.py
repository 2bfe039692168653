"""Prints a line for each of many generated games. Both engines must print the same."""

import hashlib
import random

import orjson

from pacbench.game.referee import ANSWER, MAX_SEED, TIMEOUT, Reply
from pacbench.game.replay.batch import map_files
from pacbench.game.rulebook import RULEBOOKS, new_referee
from pacbench.players.bots import bot
from pacbench.prompts.questions.views import observe

GENERATED_GAMES = 200


def generated(number: int) -> str:
    """Mostly greedy play, so that games get far, with slips, waits and timeouts mixed in."""
    dice, greedy = random.Random(number), bot("greedy")
    seed, clock = dice.randint(0, MAX_SEED), dice.choice(["realtime", "paused"])
    referee = new_referee(seed, clock, 2000, dice.choice(list(RULEBOOKS)))
    slips, questions = dice.random() ** 3, hashlib.sha256()
    while not referee.game.is_over():
        questions.update(orjson.dumps(observe(referee)))
        if dice.random() > slips:
            referee.play(greedy(referee))
        elif dice.random() > 0.1:
            odds = {way: dice.uniform(0.01, 1) for way in referee.legal()}
            referee.play(Reply(ANSWER, dice.randint(0, 900), odds))
        else:
            referee.play(Reply(TIMEOUT, 2000))
    return f"generated-{number} {referee.ending().digest} {questions.hexdigest()}"


if __name__ == "__main__":
    print(*map_files(generated, range(GENERATED_GAMES)), sep="\n")
