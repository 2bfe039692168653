"""What an agent gets at each junction, and what it may give back."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from pacbench.errors import PacbenchError
from pacbench.jobs.stepping import Game
from pacbench.players.chat import Written
from pacbench.players.function import Answer


@dataclass(frozen=True)
class Turn:
    """One question of a game, for an agent. Nothing in it gives away the seed.

    `messages` is the question as chat messages, and `question` is the same as an `odds` request.
    `events` says what has happened since the agent's last turn. Each is a dict with a `kind`, and
    with a sentence as `text`. `number` counts the game's turns from 0. `is_retry` is true if the
    agent gave a blank reply to this turn, or raised an exception. Only after an exception do its
    events come again.
    """

    messages: list[dict[str, Any]]
    question: dict[str, Any]
    events: list[dict[str, Any]]
    number: int = 0
    is_warm_up: bool = False
    is_retry: bool = False
    _game: Game | None = field(default=None, repr=False, compare=False)

    def blind_copy(self, luck: int | None = None) -> Game:
        """A game to look ahead in, as from `Game.blind_copy`.

        Raises PacbenchError if the turn came over HTTP or is itself a copy, as it then has no game.
        """
        if self._game is None:
            raise PacbenchError("a turn that came over HTTP, or was copied, has no game")
        return self._game.blind_copy(luck)

    def __getstate__(self) -> dict[str, Any]:
        """So that an agent can keep a turn, or send it to another process."""
        return vars(self) | {"_game": None}


Agent = Callable[[Turn], Written | Answer | Awaitable[Written | Answer]]
MakeAgent = Callable[[], Agent | Awaitable[Agent]]
