"""The sets of solved positions."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import orjson

from pacbench._util import options
from pacbench._util.options import option
from pacbench.analysis.game_review import Move, legal_shares
from pacbench.analysis.judge import Judgement
from pacbench.errors import UsageError
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.referee import ANSWER, DEFAULT_DEADLINE_MS, PAUSED, Referee, Reply
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.rulebook import RULEBOOKS, checked_rules, new_referee
from pacbench.prompts.questions.views import FOG

# The rules of each set. Like its rules, a set never changes.
QUIZZES = {
    quiz: rules for rules, row in RULEBOOKS.items() for quiz in (row.quiz, row.hard_quiz) if quiz
}
USUAL_QUESTIONS = 400  # The default, and the size of a hard set.
LEAST_QUESTIONS = 4  # One of each skill.
BASELINES = ("backup", "random", "greedy", "search")

_WAYS = {name[0]: name for name in DIRECTION_NAMES}


class Position(NamedTuple):
    """One solved question. Directions are written as their first letters."""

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
        referee.is_quiz = True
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
    """Returns each bot's move in every position, with the search bot last."""
    moves: dict[str, Iterable[str]] = {
        name: [each.baselines[index] for each in positions(quiz)]
        for index, name in enumerate(BASELINES)
    }
    moves |= orjson.loads(_stored("later-baselines.json")).get(quiz, {})
    moves["search"] = moves.pop("search")
    return {name: spelt_out("".join(each)) for name, each in moves.items()}


def quiz_for(rules: str, hard: bool = False) -> str:
    """Returns the name of the rules' quiz set. Raises UsageError if they have none."""
    if not isinstance(hard, bool):
        raise options.wrong_type("hard", hard, "True or False")
    rules = checked_rules(rules)
    if quiz := RULEBOOKS[rules].hard_quiz if hard else RULEBOOKS[rules].quiz:
        return quiz
    raise UsageError(f"the rules {rules} have no {'hard quiz' if hard else 'quiz'}")


def require_fit_for_a_quiz(player: PlayerInfo) -> None:
    """Raises UsageError for a player whose settings would make its mark mean something else."""
    if player.view == FOG:
        raise UsageError(
            "the quiz cannot be asked in fog, as its right answers take sight of the whole maze"
        )
    if player.memory:
        raise UsageError(
            f"the quiz takes no {option('memory')}, as each of its positions stands alone"
        )


def checked_size(name: str, size: int, least: int, quiz: str) -> int:
    """Checks how many positions the option `name` asks of a set."""
    if (size := options.whole_number(name, size, least)) > (most := len(positions(quiz))):
        raise UsageError(f"{option(name)} is {size:,}, but the quiz has {most:,} positions")
    return size
