"""The sets of solved positions."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import orjson

from pacbench._util import options
from pacbench._util.options import option
from pacbench.analysis.decision_log import legal_shares
from pacbench.analysis.game_review import Move
from pacbench.analysis.judge import Judgement
from pacbench.errors import UsageError
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.referee import ANSWER, DEFAULT_DEADLINE_MS, PAUSED, Referee, Reply
from pacbench.game.rulebook import DEFAULT_RULES, WILD_RULES, checked_rules, new_referee

# Each with its rules. Like those, a set never changes.
QUIZZES = {"quiz-1": DEFAULT_RULES, "quiz-wild-1": WILD_RULES}
MOST_QUESTIONS = 2000  # In each set.
USUAL_QUESTIONS = 400
LEAST_QUESTIONS = 4  # One of each skill.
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
        odds, mass = (legal_shares(reply, legal), reply.legal_mass) if reply else ({}, None)
        return Move(self.seed, number, legal, judgement, way, odds, legal_mass=mass)


def spelt_out(letters: str) -> tuple[str, ...]:
    return tuple(_WAYS[letter] for letter in letters)


def letters(ways: Iterable[str]) -> str:
    return "".join(way[0] for way in ways)


@cache
def positions(quiz: str) -> list[Position]:
    lines = (
        (files("pacbench.jobs.quizzing") / "quizzes" / f"{quiz}.jsonl").read_bytes().splitlines()
    )
    return [Position(*orjson.loads(line)) for line in lines]


def quiz_for(rules: str) -> str:
    return next(quiz for quiz, own in QUIZZES.items() if own == checked_rules(rules))


def checked_size(name: str, size: int, least: int) -> int:
    """A number of a set's first positions."""
    if (size := options.whole_number(name, size, least)) > MOST_QUESTIONS:
        raise UsageError(
            f"{option(name)} is {size:,}, but the quiz has {MOST_QUESTIONS:,} positions"
        )
    return size
