"""`serve --agent`: the agents of the games under way, behind one address."""

from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pacbench.jobs.agents.turn import Agent, MakeAgent, Turn, checked_agent
from pacbench.jobs.asking.job import MOST_AT_ONCE
from pacbench.players.calling import awaited
from pacbench.players.serving import RefusedError
from pacbench.prompts.reading.answers import dig

_MOST_GAMES = 2 * MOST_AT_ONCE  # No request says that a game is over.


@dataclass
class _Seat:
    agent: Agent
    turn: int = -1
    answer: object = None


class AgentHost:
    def __init__(self, make: MakeAgent) -> None:
        self._make = make
        self._seats: OrderedDict[str, _Seat] = OrderedDict()

    async def __call__(self, request: dict[str, Any]) -> object:
        told = request.pop("agent", None)
        game, number = dig(told, "game"), dig(told, "turn")
        if not isinstance(game, str) or not isinstance(number, int):
            raise RefusedError(400, "this is an agent: record it with --agent")
        if number == 0 and game not in self._seats:
            self._seats[game] = _Seat(checked_agent(await awaited(self._make()), self._make))
        if (seat := self._seats.get(game)) is None:
            raise RefusedError(410, "this server does not know that game")
        self._seats.move_to_end(game)
        if len(self._seats) > _MOST_GAMES:
            self._seats.popitem(last=False)
        is_repeated = number == seat.turn
        if not (is_repeated and seat.answer):  # A reply that was lost on its way is sent again.
            seat.turn, seat.answer = number, None
            messages = request.get("messages", [])
            events = [] if is_repeated else told.get("events", [])
            turn = Turn(
                messages, {} if messages else request, events, number, bool(told.get("warm_up"))
            )
            seat.answer = await awaited(seat.agent(turn))
        if "messages" in request and isinstance(seat.answer, Mapping):
            raise RefusedError(404, "this agent gives odds, so serve it without --chat")
        return seat.answer
