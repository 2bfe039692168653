"""The one host of agents, for `agent_player` and for `serve --agent` alike."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from pacbench.errors import PacbenchError
from pacbench.jobs.asking.terms import MOST_AT_ONCE
from pacbench.jobs.stepping import Game
from pacbench.players.calling import name_of
from pacbench.players.chat import ChatReply, Written, as_chat_reply, is_blank
from pacbench.players.function import Answer
from pacbench.players.player import ForgottenGameError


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


_MOST_GAMES = 2 * MOST_AT_ONCE  # No request says that a game is over.

Odds = Mapping[str, float]
# Calls a function of the user's, and gives its result and the milliseconds that it took.
Caller = Callable[[Callable[[], Any]], Awaitable[tuple[Any, int]]]


@dataclass
class _AgentState:
    agent: Agent
    turn: int = -1
    has_had_events: bool = False
    answer: ChatReply | Odds | None = None


class AgentHost:
    """It keeps an agent for each game, and knows a turn that is asked again."""

    def __init__(self, make: MakeAgent, call: Caller) -> None:
        self._make, self._call = make, call
        self._games: OrderedDict[str, _AgentState] = OrderedDict()

    async def play(self, game: str, turn: Turn) -> tuple[ChatReply | Odds, int]:
        """Returns the agent's answer and its milliseconds. What the agent raises comes through."""
        state = await self._state_of(game, turn)
        if turn.number != state.turn or turn.is_warm_up:
            state.turn, state.has_had_events, state.answer = turn.number, False, None
        elif state.answer is not None:  # It was lost on its way.
            return state.answer, 0
        else:
            turn = replace(turn, events=[] if state.has_had_events else turn.events, is_retry=True)
        returned, latency_ms = await self._call(partial(state.agent, turn))
        answer = _checked_answer(returned)
        state.has_had_events = True
        state.answer = None if isinstance(answer, ChatReply) and is_blank(answer) else answer
        return answer, latency_ms

    def forget(self, game: str) -> None:
        self._games.pop(game, None)

    async def _state_of(self, game: str, turn: Turn) -> _AgentState:
        if game not in self._games:
            if turn.number:
                raise ForgottenGameError("this server does not know that game")
            agent, _ = await self._call(self._make)
            if not callable(agent):
                raise TypeError(
                    f"{name_of(self._make)}() must return a function that takes a turn, "
                    f"not {type(agent).__name__}"
                )
            self._games[game] = _AgentState(agent)
        self._games.move_to_end(game)
        if len(self._games) > _MOST_GAMES:
            self._games.popitem(last=False)
        return self._games[game]


def _checked_answer(returned: object) -> ChatReply | Odds:
    if isinstance(returned, Mapping):
        return returned
    if not isinstance(returned, str | ChatReply | None):
        raise TypeError(
            "an agent must return the reply's text, a pacbench.ChatReply or a dict of odds, "
            f"not {type(returned).__name__}"
        )
    return as_chat_reply(returned)
