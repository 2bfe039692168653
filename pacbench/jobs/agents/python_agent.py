"""`agent_player`: a new Python function for each game, which may remember its turns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any, cast

from pacbench._util import options
from pacbench.game.referee import Referee, Reply
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import USUAL_THOUGHT_LENGTH, Settings
from pacbench.jobs.agents.turn import Agent, MakeAgent, Turn, checked_agent
from pacbench.jobs.stepping import Game
from pacbench.players.chat import ChatPlayer, ChatReply, ChatSession, chat_player
from pacbench.players.function import reply_of
from pacbench.players.local import STALLS_IN_A_ROW
from pacbench.players.player import JobContext, Player, PlayerSession, held_to_deadline
from pacbench.players.warmup import WarmUp
from pacbench.prompts.questions.messages import chat_messages
from pacbench.prompts.questions.prompts import DEFAULT_PROMPT
from pacbench.prompts.questions.turns import fields_to_send
from pacbench.prompts.questions.views import FULL, own_observation


def agent_player(
    make: MakeAgent,
    *,
    model: str | None = None,
    prompt: int | str = DEFAULT_PROMPT,
    view: str = FULL,
    system: str | None = None,
    keep_thoughts: int = USUAL_THOUGHT_LENGTH,
    price: tuple[float, float] | None = None,
) -> Player:
    """A player with a memory. pacbench calls `make()` for each game, and for the warm-up.

    `make` returns the agent: a function, sync or async, that takes a `Turn`. That returns a written
    reply, a `ChatReply` or a dict of odds. What either raises stops the job, and is never scored.
    The settings are those of `chat_player`.

    Raises TypeError for an argument of the wrong type, and UsageError for a senseless setting.
    """
    if not callable(make):
        raise options.wrong_type("make", make, "a function")
    plain = chat_player(
        cast(Any, make),
        model=model,
        prompt=prompt,
        view=view,
        system=system,
        keep_thoughts=keep_thoughts,
        price=price,
    )
    assert isinstance(plain, ChatPlayer)
    info = replace(plain.info, agent=True)
    return _AgentPlayer(cast(Any, call), info, plain.thought_length, plain.price, make)


@dataclass(repr=False, eq=False)
class _AgentPlayer(ChatPlayer):
    """Its `function` calls what it is given, so that each agent runs as a chat function would."""

    make: MakeAgent

    def session(self, context: JobContext) -> PlayerSession:
        return _AgentSession(self, context)


@dataclass
class _Seat:
    agent: Agent
    last_turn: int = -1
    stalls_in_a_row: int = 0


class _AgentSession(ChatSession):
    def __init__(self, player: _AgentPlayer, context: JobContext) -> None:
        super().__init__(player, context)
        self._make = player.make
        self._seats: dict[str, _Seat] = {}
        self._warm_up_seat: _Seat | None = None

    async def warm_up(self, settings: Settings, *, is_timed: bool = True) -> WarmUp:
        self._rules = settings.rules
        return await super().warm_up(settings, is_timed=is_timed)

    async def ask(self, referee: Referee, *, is_timed: bool) -> Reply:
        """To ask again would change its memory, so a stall of this process is taken off instead."""
        if not is_timed:
            return await self._unless_blank(referee)
        seat = await self._seat_for(referee, is_warm_up=False)
        before = self._heartbeat.stalled_seconds()
        reply = await self._unless_blank(referee)
        stalled_ms = round(1000 * (self._heartbeat.stalled_seconds() - before))
        seat.stalls_in_a_row = seat.stalls_in_a_row + 1 if stalled_ms else 0
        # Native code that waits without letting other threads run looks just like a stall.
        if seat.stalls_in_a_row < STALLS_IN_A_ROW:
            reply.latency_ms = max(0, reply.latency_ms - stalled_ms)
        return held_to_deadline(reply, referee.deadline_ms)

    async def _seat_for(self, referee: Referee, is_warm_up: bool) -> _Seat:
        story = referee.game_id
        seat = self._seats.get(story) if story else self._warm_up_seat if is_warm_up else None
        if seat is None:
            seat = _Seat(checked_agent((await self.call(self._make))[0], self._make))
        if story:
            self._seats[story] = seat
        elif is_warm_up:
            self._warm_up_seat = seat
        return seat

    async def _call_at(self, referee: Referee, info: PlayerInfo) -> tuple[object, int]:
        told = fields_to_send(referee)
        seat = await self._seat_for(referee, told["warm_up"])
        is_repeated, seat.last_turn = seat.last_turn == told["turn"], told["turn"]
        turn = Turn(
            chat_messages(referee.game, info),
            own_observation(referee, info.view or FULL),
            [] if is_repeated else told["events"],
            told["turn"],
            told["warm_up"],
            Game._at(referee.blind_clone(0), self._rules),
        )
        return await self.call(partial(seat.agent, turn))

    def _read(self, returned: object, referee: Referee, info: PlayerInfo) -> tuple[Reply, bool]:
        if isinstance(returned, Mapping):
            return reply_of(returned, referee), False
        if not isinstance(returned, str | ChatReply | None):
            raise TypeError(
                "an agent must return the reply's text, a pacbench.ChatReply or a dict of odds, "
                f"not {type(returned).__name__}"
            )
        return super()._read(returned, referee, info)
