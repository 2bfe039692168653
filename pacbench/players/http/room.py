"""How much room each request asks for. A run's `parameters` say only how much a reply may have.

Unused room is not free: providers count it against a rate limit, and servers against the context.
So a request asks for what replies have needed so far, and is sent again if that was the wrong size.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

from pacbench._util.options import option
from pacbench.errors import EndpointError
from pacbench.game.replay.player_info import ENFORCED, PlayerInfo
from pacbench.players.http.presets import OFF
from pacbench.players.http.protocols.base import Ask, Exchange, Protocol
from pacbench.players.http.protocols.negotiation import ROOM_FOR_A_WORD
from pacbench.prompts.questions.messages import prompt_of

_LEAST_USUAL = 256
_LEAST_FOR_A_THOUGHT = 4096
_GROWTH = 4
_WORTH_ANOTHER_TRY = 1.25  # times the room
_RUNNING_ON_MS = 15_000


@dataclass
class _Search:
    """What one question's tries have shown."""

    most: int
    too_little: int = 0
    too_much: int = 0
    cut_off: Exchange | None = None
    refusal: Exchange | None = None

    def next_room(self) -> int | None:
        if self.refusal is None:
            return (
                min(self.most, _GROWTH * self.too_little) if self.too_little < self.most else None
            )
        middle = (self.too_little + self.too_much) // 2
        is_worth_it = middle >= max(ROOM_FOR_A_WORD, _WORTH_ANOTHER_TRY * self.too_little)
        return middle if self.most and is_worth_it else None

    def outcome(self) -> Exchange:
        """A reply that used up a fair share of the model's own context is the model's doing."""
        failure = self.refusal and self.refusal.failure
        is_fair = not failure or (self.too_little >= _LEAST_USUAL and not failure.is_rate_limit)
        return cast(Exchange, self.cut_off if is_fair else self.refusal)


class Room:
    def __init__(self, protocol: Protocol) -> None:
        self.has_warmed_up = False
        self.last_cut_off_at = 0
        self._protocol = protocol
        self._needed = _LEAST_USUAL
        self._accepted: int | None = None  # The most that is asked for at first, after a refusal.

    def most(self, player: PlayerInfo) -> int:
        """0 if there is no limit, or if the extra body sets it."""
        own = self._protocol.room(player.parameters or {})
        return own if own and self.as_sent(self.resized(player, own + 1)) == own + 1 else 0

    def as_sent(self, player: PlayerInfo) -> int:
        body = self._protocol.with_extra_body(dict(player.parameters or {}), player)
        return self._protocol.room(body)

    def resized(self, player: PlayerInfo, tokens: int) -> PlayerInfo:
        return replace(player, parameters=self._protocol.with_room(player.parameters or {}, tokens))

    def usual(self, player: PlayerInfo, needed: int | None = None) -> PlayerInfo:
        if not (most := self.most(player)):
            return player
        is_chosen = player.max_tokens or player.think not in (None, OFF)
        wanted = most if is_chosen else needed or self._needed
        tokens = min(most, wanted, self._accepted or most)
        return player if tokens == most else self.resized(player, tokens)

    async def ask(
        self, ask: Ask, player: PlayerInfo, is_late: Callable[[Exchange], bool]
    ) -> Exchange:
        """With room that the server accepts, and that the reply fits into unless it is late."""
        search, sent, retries = _Search(self.most(player)), self.usual(player), 0
        while True:
            exchange, room = await ask(sent), self.as_sent(sent)
            exchange.reply.retries += retries
            retries = exchange.reply.retries + 1
            if exchange.failure and exchange.failure.wants_less_room:
                search.too_much, search.refusal = room, exchange
            elif self._has_run_out(exchange) and not is_late(exchange):
                search.too_little, search.cut_off, self.last_cut_off_at = room, exchange, room
            else:
                break
            if (next_room := search.next_room()) is None or self._ignores_the_form(exchange):
                exchange = search.outcome()
                break
            if not search.cut_off:
                self._accepted = next_room
            sent = self.resized(player, next_room)
        return exchange._replace(player=player)

    def _has_run_out(self, exchange: Exchange) -> bool:
        writing = self._protocol.writing_in(exchange)
        if writing is None:  # OpenAI's way to say that a thought was cut off.
            return bool(exchange.failure and "limit was reached" in (exchange.failure.said or ""))
        least = _LEAST_FOR_A_THOUGHT if writing.has_thought else 0
        if not writing.is_cut_off:
            self._needed = max(self._needed, least, _GROWTH * (exchange.reply.tokens_out or 0))
        return writing.is_cut_off

    def _ignores_the_form(self, exchange: Exchange) -> bool:
        """In the warm-up. Raises EndpointError rather than wait for ever longer replies."""
        writing, player = self._protocol.writing_in(exchange), exchange.player
        if self.has_warmed_up or writing is None or writing.has_thought:
            return False
        if player.schema == ENFORCED:
            return bool(writing.text) and not writing.text.startswith("{")
        is_slow = exchange.reply.latency_ms > _RUNNING_ON_MS
        if is_slow and not (exchange.is_answer or prompt_of(player).invites_reasoning):
            raise EndpointError(
                f"the model's replies run on: one had given no move after {self.as_sent(player):,} "
                f"tokens and {exchange.reply.latency_ms // 1000} s. Ask through an API that "
                f"enforces {option('prompt', 3)}, or say how long a reply may be, as with "
                f"{option('max_tokens', 64)}"
            )
        return False
