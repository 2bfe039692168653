"""A game played by calling tools: the text of their results, and TRL's environment."""

from itertools import count

from pacbench._util import options
from pacbench._util.text import shorten
from pacbench.errors import PacbenchError, UnusableAnswerError
from pacbench.game.engine.chance import draw
from pacbench.game.engine.state import GameState
from pacbench.game.referee import ANSWER, DEFAULT_DEADLINE_MS, PAUSED, Referee, Reply
from pacbench.game.rulebook import DEFAULT_RULES, checked_rules, new_referee
from pacbench.game.seeds import checked_seed
from pacbench.jobs.training import training_seeds
from pacbench.player_settings import checked_wording
from pacbench.prompts.questions.turns import events_of
from pacbench.prompts.questions.views import (
    FOG,
    FULL,
    LANGUAGE_WORDING,
    MAZE,
    ROUTES,
    View,
    view_in,
)
from pacbench.prompts.questions.wording_1 import choices
from pacbench.prompts.reading.words import bare_direction


def read_direction(referee: Referee, direction: object, request: str) -> Reply:
    """Returns the reply for an open exit, or raises UnusableAnswerError in words for the model."""
    way = bare_direction(direction) if isinstance(direction, str) else None
    if way not in referee.legal():
        fault = (
            f"There is a wall {way}" if way else f"{shorten(repr(direction), 40)} is no direction"
        )
        raise UnusableAnswerError(f"{fault}, so nothing has moved. {request}")
    return Reply(ANSWER, choice=way)


def text_after_a_move(before: GameState, referee: Referee, view: View, request: str) -> str:
    """Returns the news, and then the next position, without what the reader has been told."""
    news = " ".join(event["text"] for event in events_of(referee, view))
    if referee.game.is_over():
        return f"{news}\nThe game is over, with {referee.game.score:,} points."
    return f"{news}\n{view.situation_after(before, referee.game)}\n{request}"


def call_to_move(referee: Referee, turn: int | None = None) -> str:
    call = f"Call move with {choices(referee.game)}."
    return call if turn is None else f"This is turn {turn}. {call}"


class ToolEnvironment:
    """A game for `GRPOTrainer(environment_factory=...)`, which offers the model `move` as a tool.

    The `view` is "routes", "full", "maze" or "fog". Raises UsageError for any other, or for unknown
    rules or an unknown wording.
    """

    def __init__(
        self, view: str = ROUTES, rules: str = DEFAULT_RULES, *, wording: int = LANGUAGE_WORDING
    ) -> None:
        self._view_name = options.one_of("view", view, (ROUTES, FULL, MAZE, FOG))
        self._wording = checked_wording(wording)
        self._rules = checked_rules(rules)
        self._referee: Referee | None = None
        self._draws = count()

    def reset(self, seed: int | None = None, **_: object) -> str:
        """Start the game of a dataset row's `seed`, and give its first question.

        With no seed, every environment draws the same training seeds in the same order, so the
        replies that a trainer compares are to one game.
        """
        if seed is None:
            seed = next(training_seeds(self._rules, lambda n: draw(next(self._draws), "tools", n)))
        deadline_ms = DEFAULT_DEADLINE_MS[PAUSED]
        self._referee = new_referee(checked_seed(seed), PAUSED, deadline_ms, self._rules)
        return f"{self._view().situation(self._referee.game)}\n{call_to_move(self._referee)}"

    def move(self, direction: str) -> str:
        """Send Pac-Man down one exit, as far as the next junction.

        Args:
            direction: One of up, left, down and right. It must be open.
        """
        referee = self._referee
        if referee is None or referee.game.is_over():
            raise PacbenchError("the game is over" if referee else "call reset() first")
        before = referee.game.clone()
        referee.play(read_direction(referee, direction, call_to_move(referee)))
        return text_after_a_move(before, referee, self._view(), call_to_move(referee))

    def get_reward(self) -> float:
        """Returns the points so far."""
        return float(self._referee.game.score if self._referee else 0)

    def _view(self) -> View:
        return view_in(self._wording, self._view_name)
