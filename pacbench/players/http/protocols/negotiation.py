"""Finds parameters under which a server lets a model finish its answer. None suit every server."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Protocol

from pacbench.game.replay.player_info import ENFORCED, Fields, PlayerInfo
from pacbench.players.http.presets import OFF
from pacbench.players.http.protocols.base import Ask, Exchange
from pacbench.prompts.reading import Writing, opening_move
from pacbench.prompts.reading.answers import dig

ROOM_FOR_A_WORD = 16  # Also the least that some providers accept.
ROOM_TO_THINK = 8192

_ADVISED_ROOM = 25_000  # OpenAI's advice for a model that thinks,
_ADVISED_ROOM_AT_MOST_EFFORT = 64_000  # and Anthropic's at these levels.
_MOST_EFFORT = ("xhigh", "max")
_MOST_TRIES = 40
_ABOUT_THE_SCHEMA = re.compile(r"schema|response.?format|\bformat\b|structured|grammar|mime")


def room_to_think(player: PlayerInfo) -> int:
    if player.think in _MOST_EFFORT:
        return _ADVISED_ROOM_AT_MOST_EFFORT
    return _ADVISED_ROOM if player.provider else ROOM_TO_THINK


def most_room(player: PlayerInfo) -> int:
    is_advised = room_to_think(player) > ROOM_TO_THINK
    return _ADVISED_ROOM_AT_MOST_EFFORT if is_advised else 4 * ROOM_TO_THINK


class Negotiable(Protocol):
    """What a negotiation needs of a wire format. `TextProtocol` explains each part."""

    def first_parameters(self, player: PlayerInfo) -> dict[str, Any]: ...
    def remedies(self, player: PlayerInfo, current: Fields, complaint: str) -> Iterator[Fields]: ...
    def reductions(self, player: PlayerInfo, current: Fields) -> Iterator[Fields]: ...
    def quieter(self, player: PlayerInfo, current: Fields) -> Iterator[Fields]: ...
    def room(self, parameters: Fields) -> int: ...
    def with_room(self, parameters: Fields, tokens: int) -> Fields: ...
    def with_extra_body(self, body: dict[str, Any], player: PlayerInfo) -> dict[str, Any]: ...
    def writing_in(self, exchange: Exchange) -> Writing | None: ...


class Negotiation:
    def __init__(self, protocol: Negotiable, player: PlayerInfo, ask: Ask) -> None:
        self._protocol = protocol
        self._player = player
        self._ask = ask
        self._tried: list[Fields] = []

    async def settle(self) -> Exchange:
        """Parameters that were settled on an earlier question change only for want of room."""
        if self._player.parameters is None:
            current = await self._accepted(self._protocol.first_parameters(self._player))
        else:
            current = await self._try(self._player.parameters)
        assert current is not None  # Nothing had been tried.
        while writing := self._protocol.writing_in(current):
            better = await self._without_thought(current, writing)
            better = better or await self._with_more_room(current, writing)
            if better is None:
                break
            current = better
        return current

    def _as_sent(self, parameters: Fields | None) -> Fields:
        return self._protocol.with_extra_body(dict(parameters or {}), self._player)

    def _room(self, exchange: Exchange) -> int:
        return self._protocol.room(self._as_sent(exchange.player.parameters))

    async def _try(self, parameters: Fields) -> Exchange | None:
        """None if it would send nothing new, as when the extra body overrules the change."""
        if self._player.max_tokens:
            parameters = self._protocol.with_room(parameters, self._player.max_tokens)
        sent = self._as_sent(parameters)
        if sent in self._tried or len(self._tried) >= _MOST_TRIES:
            return None
        self._tried.append(sent)
        return await self._ask(replace(self._player, parameters=parameters))

    async def _accepted(self, parameters: Fields) -> Exchange | None:
        """Adapts to a refusal by what the server names, or else by one thing less at a time."""
        protocol, queue, last = self._protocol, deque([parameters]), None
        while queue:
            current = queue.popleft()
            last = (exchange := await self._try(current)) or last
            if exchange is None:
                continue
            complaint = _complaint(exchange)
            if complaint is None or self._is_about_the_schema(complaint):
                return exchange
            queue.extendleft(reversed(list(protocol.remedies(self._player, current, complaint))))
            queue.extend(protocol.reductions(self._player, current))
        return last

    def _is_about_the_schema(self, complaint: str) -> bool:
        return self._player.schema == ENFORCED and bool(_ABOUT_THE_SCHEMA.search(complaint))

    async def _without_thought(self, current: Exchange, writing: Writing) -> Exchange | None:
        """Settings that work are left as they are, unless thinking was to be off."""
        if not writing.has_thought or (current.is_answer and self._player.think != OFF):
            return None
        for parameters in self._protocol.quieter(self._player, current.player.parameters or {}):
            exchange = await self._try(parameters)
            heard = exchange and self._protocol.writing_in(exchange)
            if heard and not heard.has_thought:
                return exchange
        return None

    async def _with_more_room(self, current: Exchange, writing: Writing) -> Exchange | None:
        protocol, parameters = self._protocol, current.player.parameters or {}
        room = self._room(current)
        if not room:  # The user has lifted the limit.
            return None
        is_short = _is_short_of_room(current, writing, room)
        if not is_short and not _may_go_on(current, writing, room):
            return None
        ample, most = room_to_think(self._player), most_room(self._player)
        rooms = (ample, most) if writing.has_thought else (ROOM_FOR_A_WORD, ample, most)
        larger = [each for each in rooms if each > room]
        roomier = (
            await self._accepted(protocol.with_room(parameters, larger[0])) if larger else None
        )
        whole = roomier and protocol.writing_in(roomier)
        if not roomier or not whole or self._room(roomier) <= room:
            return None
        was_enough = not is_short and opening_move(whole) == opening_move(writing)
        return None if was_enough else roomier


def _complaint(exchange: Exchange) -> str | None:
    """What the server objects to, if other parameters might satisfy it."""
    failure = exchange.failure
    if failure is None or failure.wants_less_room:
        return None
    if failure.is_too_large:
        return "logprobs"
    if failure.is_negotiable or failure.status in (400, 422):
        return f"{dig(exchange.document, 'error', 'param')} {failure.said}".lower()
    return None


def _is_short_of_room(exchange: Exchange, writing: Writing, room: int) -> bool:
    if room < ROOM_FOR_A_WORD:  # One token is enough only with its odds.
        return not (exchange.is_answer and exchange.reply.odds and not writing.has_thought)
    if not exchange.is_answer:
        return writing.is_cut_off or not writing.text
    if room == ROOM_FOR_A_WORD:  # Reasons that come before the answer will not always be so short.
        return opening_move(writing) is None and not exchange.player.prefill
    return (exchange.reply.tokens_out or 0) > room // 2  # Harder questions take longer.


def _may_go_on(exchange: Exchange, writing: Writing, room: int) -> bool:
    """Whether the rest of a usable reply is worth a look: `Left` may go on `is a trap`."""
    if not writing.is_cut_off or exchange.player.prefill or room > ROOM_FOR_A_WORD:
        return False
    return not writing.is_bare or (room < ROOM_FOR_A_WORD and not writing.text.islower())
