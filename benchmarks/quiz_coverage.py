"""Prints how often the quiz's margin covers a player's true accuracy, by simulation.

A player is right at each skill with a chance of its own. Each of many players is tried 2,000 times.
"""

import random
from statistics import fmean

from pacbench.analysis.judge import SKILLS
from pacbench.analysis.review import Review
from pacbench.jobs.quizzing.score import score_of
from pacbench.jobs.quizzing.sets import positions, spelt_out

PLAYERS = [
    *([rate] * 4 for rate in (0.1, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97)),
    [0.95, 0.6, 0.8, 0.4],
    [1, 0.9, 0.5, 0.2],
]


def coverage(rates: list[float], questions: int, trials: int = 2000) -> float:
    dice, chances = random.Random(questions), dict(zip(SKILLS, rates, strict=True))
    asked = list(enumerate(positions("quiz-1")[:questions]))
    moves = [(p.skill, p.move(n, spelt_out(p.right)[0]), p.move(n, None)) for n, p in asked]
    hits = 0
    for _ in range(trials):
        made = [right if dice.random() < chances[skill] else wrong for skill, right, wrong in moves]
        score = score_of(Review("", made))
        hits += abs(score.accuracy - fmean(rates)) <= score.margin
    return hits / trials


if __name__ == "__main__":
    for questions in (20, 40, 400):
        found = [coverage(rates, questions) for rates in PLAYERS]
        print(f"| {questions} | {fmean(found):.1%} | {min(found):.1%} |", flush=True)
