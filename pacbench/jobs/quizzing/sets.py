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
USUAL_QUIZZES = {"quiz-1": DEFAULT_RULES, "quiz-wild-1": WILD_RULES}
HARD_QUIZZES = {"quiz-hard-1": DEFAULT_RULES, "quiz-hard-wild-1": WILD_RULES}
QUIZZES = USUAL_QUIZZES | HARD_QUIZZES
MOST_QUESTIONS = 2000  # In each usual set.
USUAL_QUESTIONS = 400  # And all that a hard set has.
LEAST_QUESTIONS = 4  # One of each skill.
BASELINES = ("backup", "random", "greedy", "search")
LATER_BASELINES = ("hints", "flood")  # A set never changes, so their moves are in another file.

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


def _stored(name: str) -> bytes:
    return (files("pacbench.jobs.quizzing") / "quizzes" / name).read_bytes()


@cache
def positions(quiz: str) -> list[Position]:
    return [Position(*orjson.loads(line)) for line in _stored(f"{quiz}.jsonl").splitlines()]


def baseline_moves(quiz: str) -> dict[str, tuple[str, ...]]:
    """Each bot's move in every position, with the search last."""
    moves: dict[str, Iterable[str]] = {
        name: [each.baselines[index] for each in positions(quiz)]
        for index, name in enumerate(BASELINES)
    }
    moves |= orjson.loads(_stored("later-baselines.json"))[quiz]
    moves["search"] = moves.pop("search")
    return {name: spelt_out("".join(each)) for name, each in moves.items()}


def quiz_for(rules: str, hard: bool = False) -> str:
    if not isinstance(hard, bool):
        raise options.wrong_type("hard", hard, "True or False")
    sets = HARD_QUIZZES if hard else USUAL_QUIZZES
    return next(quiz for quiz, own in sets.items() if own == checked_rules(rules))


def checked_size(name: str, size: int, least: int, quiz: str) -> int:
    """A number of a set's first positions."""
    if (size := options.whole_number(name, size, least)) > (most := len(positions(quiz))):
        raise UsageError(f"{option(name)} is {size:,}, but the quiz has {most:,} positions")
    return size
