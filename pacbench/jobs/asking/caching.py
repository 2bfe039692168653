"""Finds a server whose answer to a question changes once it has that question in its cache.

llama.cpp rounds differently then. It stands by each second answer, and so it would pass for
another model than the one that gave the first.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import cycle, islice

from pacbench.game.referee import ANSWER, Referee, Reply
from pacbench.jobs.asking.consistency import PROOF, Ask, chance_of_at_least
from pacbench.jobs.asking.recorded import Recorded, answers_differ, is_from_the_model

_MOST_QUESTIONS = 80
_MOST_SHARE = 1 / 3  # Of the answers. Rounding changes only near-ties.
_PLAUSIBLE = 0.01


async def explains(ask: Ask, stored: Sequence[Recorded], differing: int, asked: int) -> bool:
    """Asks new questions twice, and tells whether as many of those differ as stored ones did."""
    if differing > _MOST_SHARE * asked:
        return False
    changes = 0
    for tried, question in enumerate(_new_questions(stored), 1):
        first, second = await ask(question), await ask(question)
        if is_from_the_model(first) and is_from_the_model(second):
            changes += answers_differ(second, first, question)
        chance = chance_of_at_least(differing, changes, asked / (asked + tried))
        if chance < PROOF or (changes and chance > _PLAUSIBLE):
            return chance > _PLAUSIBLE
    return False


def _new_questions(stored: Sequence[Recorded]) -> Iterator[Referee]:
    """Makes two random moves from each stored question, as an earlier check is cached too."""
    dice = random.Random()
    for referee, decision in islice(cycle(stored), _MOST_QUESTIONS):
        question = referee.clone()
        for avoided in (decision.move, None):
            if not question.game.is_over():
                way = dice.choice([each for each in question.legal() if each != avoided])
                question.play(Reply(ANSWER, choice=way))
        if not question.game.is_over():
            yield question
