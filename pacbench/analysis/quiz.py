"""The sets of solved positions, and the marks that answers to them earn."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from statistics import fmean
from typing import NamedTuple

import orjson

from pacbench.analysis.decision_log import legal_shares
from pacbench.analysis.game_review import Move
from pacbench.analysis.judge import Judgement
from pacbench.analysis.review import Review
from pacbench.engine.geometry import DIRECTION_NAMES
from pacbench.referee import ANSWER, DEFAULT_DEADLINE_MS, PAUSED, Referee, Reply
from pacbench.rulebook import new_referee

QUIZZES = {"quiz-1": "classic-1"}  # Each with its rules. Like those, a set never changes.
DEFAULT_QUIZ = "quiz-1"
BASELINES = ("backup", "random", "greedy", "search")

_WAYS = {name[0]: name for name in DIRECTION_NAMES}


class Position(NamedTuple):
    """Directions are written by their first letters."""

    seed: int
    moves: str
    legal: str
    skill: str
    right: str
    baselines: str  # The move of each of BASELINES.

    def referee(self, quiz: str) -> Referee:
        referee = new_referee(self.seed, PAUSED, DEFAULT_DEADLINE_MS[PAUSED], QUIZZES[quiz])
        for way in spelt_out(self.moves):
            referee.play(Reply(ANSWER, choice=way))
        return referee

    def move(self, number: int, way: str | None, reply: Reply | None = None) -> Move:
        legal = spelt_out(self.legal)
        judgement = Judgement(self.skill, spelt_out(self.right), ())
        return Move(
            self.seed, number, legal, judgement, way, legal_shares(reply, legal) if reply else {}
        )


def spelt_out(letters: str) -> tuple[str, ...]:
    return tuple(_WAYS[letter] for letter in letters)


@cache
def positions(quiz: str) -> list[Position]:
    lines = (files("pacbench.analysis") / "quizzes" / f"{quiz}.jsonl").read_bytes().splitlines()
    return [Position(*orjson.loads(line)) for line in lines]


class Mark(NamedTuple):
    accuracy: float  # The mean of the skills' rates.
    margin: float
    chance: float


def mark_of(review: Review) -> Mark:
    skills = [skill for skill in review.skills.values() if skill.rate.questions]
    halves = [(high - low) / 2 for low, high in (skill.rate.interval() for skill in skills)]
    return Mark(
        fmean(skill.rate.share for skill in skills),
        sum(half**2 for half in halves) ** 0.5 / len(skills),
        fmean(skill.chance for skill in skills),
    )


def baseline_marks(quiz: str, numbers: Sequence[int]) -> dict[str, float]:
    asked = {number: positions(quiz)[number] for number in numbers}
    return {
        f"bot:{name}": mark_of(
            Review(name, [each.move(n, _WAYS[each.baselines[index]]) for n, each in asked.items()])
        ).accuracy
        for index, name in enumerate(BASELINES)
    }
